"""Storing an upload in Python: a synced copy, read with polars, written as a synced Arrow file."""

import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from peer import Form


def read_zip(path: Path) -> pl.DataFrame:
    with zipfile.ZipFile(path) as archive:
        return pl.read_csv(archive.read(archive.namelist()[0]))


def read_libsvm(path: Path) -> pl.DataFrame:
    """polars has no reader for it."""
    from sklearn.datasets import load_svmlight_file

    matrix, _ = load_svmlight_file(path)
    return pl.DataFrame({"index": matrix.indices, "value": matrix.data})


READERS: dict[str, Callable[[Path], pl.DataFrame]] = {
    ".csv": pl.read_csv,
    ".gz": pl.read_csv,
    ".zst": pl.read_csv,
    ".zip": read_zip,
    ".json": pl.read_json,
    ".jsonl": pl.read_ndjson,
    ".libsvm": read_libsvm,
    ".npy": lambda path: pl.from_numpy(np.load(path)),
}


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def forms(task: dict[str, Any]) -> Iterator[Form]:
    source, scratch = Path(task["source"]), Path(task["scratch"])
    copy, table = scratch / source.name, scratch / "table.arrow"

    def store() -> None:
        shutil.copyfile(source, copy)
        sync(copy)
        READERS[source.suffix](copy).write_ipc(table)
        sync(table)

    def remove() -> None:
        copy.unlink()
        table.unlink()

    yield Form("copy, read, write Arrow", store, tidy=remove)
