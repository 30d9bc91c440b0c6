"""
Runs the Python in docs/models.md on many kinds of model, and compares its answers with /predict.
Usage: check_exports.py DAEMON
"""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd

from daemon import Daemon, Json

MANUAL = Path("docs/models.md")
TOLERANCE = 1e-4  # of a probability, or of the target's standard deviation
FORMATS = ("onnx", "safetensors")  # in the manual's order
ROWS = 400

# The manual's PyTorch lines cover these columns, and ONNX all.
TIDY = ["size", "price", "stamp", "never", "colour"]
TEXTBOOK = {"preset": "textbook", "epochs": 5, "optimizer": {"name": "adam", "lr": 0.01}}


def make_table(seed: int, later: bool) -> Any:
    """Later rows bring what training never saw: levels, gaps, far values and other years."""
    rng = np.random.default_rng(seed)
    seconds = rng.integers(1.5e9, 1.7e9, ROWS) - later * rng.integers(2, size=ROWS) * int(1.8e9)
    colours = ["red", "green", "blue"] + later * ["mauve"]
    towns = ["Café", "CAFÉ", " Café", "Cafe\u0301\u00a0", "Oslo", "oslo ", "?", " n/a"]
    table = pd.DataFrame(
        {
            "size": rng.normal(size=ROWS) * (1 + 30 * later * (rng.random(ROWS) < 0.05)),
            "price": np.round(rng.lognormal(3, 1, ROWS) * (rng.random(ROWS) < 0.6)),
            "stamp": 1.7e9 + rng.integers(50, size=ROWS),
            "never": rng.normal(size=ROWS),
            "colour": rng.choice(colours, ROWS),
            "town": rng.choice(towns + later * ["Lima", "NA"], ROWS),
            "code": np.char.add("code", rng.zipf(1.5, ROWS).clip(1, 40).astype(str)),
            "when": pd.to_datetime(seconds, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    )
    late = rng.integers(8, size=ROWS)  # seconds, which make a wave's bins very narrow
    table["shift"] = pd.to_datetime(seconds // 43200 * 43200 + late, unit="s")
    table["odd"] = late % 2 + rng.normal(size=ROWS) / 10
    signal = np.sin(2 * table["size"]) + np.log1p(table.price) / 3 + (table.colour == "red")
    signal += table.town.str.contains("slo") + (table.stamp - 1.7e9) / 50 + np.cos(seconds / 5e6)
    table["amount"] = 1e9 + 10 * signal
    table["side"] = np.where(signal > signal.median(), "high", "low")
    table["grade"] = pd.qcut(signal, 4, labels=list("abcd"))
    for name in ["size", "price", "colour", "when"] + later * ["never", "code"]:
        table[name] = table[name].mask(rng.random(ROWS) < 0.1)
    return table


def write_libsvm(path: Path, seed: int) -> Any:
    """Three features are in most rows, and the rest in few."""
    rng = np.random.default_rng(seed)
    shares = np.where(np.arange(30) < 3, 0.9, 0.1)
    values = np.round(rng.lognormal(size=(ROWS, 30)), 3) * (rng.random((ROWS, 30)) < shares)
    with path.open("w") as file:
        for row in values:
            entries = [f"{index}:{value}" for index, value in enumerate(row, 1) if value]
            print(int(row[0] + row[5:15].sum() > 2.5), *entries, file=file)
    return pd.DataFrame(values, columns=[f"column_{index}" for index in range(1, 31)])


@dataclass
class Case:
    name: str
    job: Json
    formats: tuple[str, ...] = FORMATS


def table_cases() -> Iterator[Case]:
    jobs: dict[str, Json] = {
        "recipe": {},
        "linear": TEXTBOOK | {"model": "linear"},
        "linear in folds": TEXTBOOK | {"model": "linear", "validation": {"folds": 3}},
        "robust": TEXTBOOK | {"scale": "robust", "model": {"name": "mlp", "input_scale": True}},
        "refit": {"refit": True, "epochs": 5},
        "schedule-free": TEXTBOOK | {"optimizer": "schedule_free"},
    }
    for activation in ("relu", "tanh", "sigmoid", "silu", "gelu"):
        jobs[activation] = TEXTBOOK | {"model": {"name": "mlp", "activation": activation}}
    for embedding in ("periodic", "piecewise", "both"):
        for model in ("linear", "mlp"):
            jobs[f"{embedding} {model}"] = TEXTBOOK | {
                "model": {"name": model, "embedding": embedding}
            }
    targets = ("amount", "side", "grade")
    everything = {"features": TIDY + ["town", "code", "when"], "max_levels": 8}
    for turn, (name, job) in enumerate(jobs.items()):
        for target in targets if name == "recipe" else targets[turn % 3 :][:1]:
            yield Case(f"{name}, {target}", job | {"target": target, "features": TIDY})
            yield Case(
                f"{name}, {target}, all columns", job | {"target": target} | everything, FORMATS[:1]
            )
    yield Case("categories alone", {"target": "grade", "features": ["colour"]})
    yield Case("one number alone", {"target": "amount", "features": ["size"]})
    yield Case("a date alone", {"target": "amount", "features": ["when"]}, FORMATS[:1])
    yield Case("times seconds apart", {"target": "odd", "features": ["shift"]}, FORMATS[:1])
    unscaled = {"target": "side", "features": ["size", "price"], "scale": "none"}
    yield Case("unscaled", TEXTBOOK | unscaled | {"model": {"name": "mlp", "embedding": "both"}})


def libsvm_cases() -> Iterator[Case]:
    yield Case("LIBSVM, recipe", {"target": "label"})
    yield Case("LIBSVM, linear", TEXTBOOK | {"target": "label", "model": "linear"})


def check(daemon: Daemon, lines: dict[str, str], case: Case, train: Path, rows: Path) -> bool:
    """The manual's lines read rows.csv, which holds the same as `rows`."""
    path = "/v1/jobs/" + daemon.train(case.job | {"dataset": daemon.upload(train)["id"]}).job
    answer = daemon.call("POST", path + "/predict", rows)
    expected = np.array(answer.get("probabilities") or answer["predictions"]).reshape(ROWS, -1)
    unit = 1 if "classes" in answer else pd.read_csv(train)[case.job["target"]].std()
    if not expected.std(axis=0).min() > 10 * TOLERANCE * unit:
        raise RuntimeError(f"{case.name}: answers so much alike would prove nothing")
    errors = {}
    for kind in case.formats:
        daemon.download("GET", f"{path}/model?format={kind}", None, Path(f"model.{kind}"))
        names: dict[str, Any] = {}
        exec(lines[kind], names)
        found = np.asarray(names["answers"])
        if found.shape != expected.shape:
            raise RuntimeError(f"{case.name}: {kind} gives {found.shape}, not {expected.shape}")
        errors[kind] = np.abs(found - expected).max() / unit
    onnx.checker.check_model("model.onnx", full_check=True)
    passed = all(error <= TOLERANCE for error in errors.values())
    shown = ", ".join(f"{kind} {error:.0e}" for kind, error in errors.items())
    print(f"{'ok' if passed else 'FAILED':6} {case.name}: {shown}")
    return passed


def main(binary: Path) -> None:
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    lines = dict(zip(FORMATS, blocks, strict=True))
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        contextlib.closing(Daemon(binary, Path(scratch), list(os.sched_getaffinity(0)))) as daemon,
    ):
        train, rows = Path("train.csv"), Path("rows.csv")
        make_table(1, later=False).to_csv(train, index=False)
        make_table(2, later=True).to_csv(rows, index=False)
        passed = [check(daemon, lines, case, train, rows) for case in table_cases()]
        train, sparse_rows = Path("train.libsvm"), Path("rows.libsvm")
        write_libsvm(train, 3)
        write_libsvm(sparse_rows, 4).to_csv(rows, index=False)
        passed += [check(daemon, lines, case, train, sparse_rows) for case in libsvm_cases()]
    if not all(passed):
        sys.exit(f"{passed.count(False)} of {len(passed)} models differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
