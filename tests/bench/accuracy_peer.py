"""
A peer at its defaults, fitted to one table. Usage: accuracy_peer.py LIBRARY TASK

It prints its answers to the test rows and how long the fit took; reading the file is not counted.
"""

import json
import os
import sys
import time
import warnings
from typing import Any

import pandas as pd


def catboost(categories: list[str], classifies: bool) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if classifies else CatBoostRegressor
    cores = len(os.sched_getaffinity(0))
    return kind(cat_features=categories, thread_count=cores, silent=True, allow_writing_files=False)


def lightgbm(categories: list[str], classifies: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if classifies else LGBMRegressor
    return kind(n_jobs=len(os.sched_getaffinity(0)), verbose=-1)


def sklearn(categories: list[str], classifies: bool) -> Any:
    from sklearn.compose import TransformedTargetRegressor, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    inputs = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    if classifies:
        return make_pipeline(inputs, MLPClassifier(random_state=0))
    network = make_pipeline(inputs, MLPRegressor(random_state=0))
    return TransformedTargetRegressor(network, transformer=StandardScaler())


LIBRARIES = {library.__name__: library for library in (catboost, lightgbm, sklearn)}


def read(path: str, task: dict[str, Any]) -> Any:
    options = {"sep": task["delimiter"], "skipinitialspace": True}
    target = [
        name for name in pd.read_csv(path, nrows=0, **options) if name.strip() == task["target"]
    ]
    # Labels stay as they are written.
    labels = dict.fromkeys(target, str.strip) if task["classifies"] else None
    frame = pd.read_csv(path, converters=labels, low_memory=False, **options)
    return frame.rename(columns=str.strip).drop(columns=task["ignore"])


def main(library: str, task: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    train, test = read(task["train"], task), read(task["test"], task)
    count, target = len(train), train[task["target"]]
    frame = pd.concat([train, test]).drop(columns=task["target"])
    frame.columns = [f"column{n}" for n in range(frame.shape[1])]  # LightGBM refuses many names
    categories = list(frame.select_dtypes(exclude="number"))
    for name in categories:
        frame[name] = frame[name].fillna("").astype(str).astype("category")

    model = LIBRARIES[library](categories, task["classifies"])
    start = time.perf_counter()
    model.fit(frame[:count], target)
    result: dict[str, Any] = {
        "seconds": time.perf_counter() - start,
        "classes": list(model.classes_) if task["classifies"] else [],
    }
    predict = model.predict_proba if task["classifies"] else model.predict
    print(json.dumps(result | {"answers": predict(frame[count:]).tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
