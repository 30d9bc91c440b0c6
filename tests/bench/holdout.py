"""Real tables, each split into training and test rows, and the error of answers to the latter."""

import csv
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from datasets import Array

OPEN_TABLES = Path(__file__).with_name("open_tables.json")
TEST_EVERY = 5
MISSING = ("", "NA")
MOST_WHOLE_NUMBER_CLASSES = 10
LEAST_PROBABILITY = 1e-15


def spelled_alike(labels: list[str]) -> list[str]:
    """The daemon answers `1.0` with 1, and `TRUE` with true."""
    try:
        return [repr(float(label)) for label in labels]
    except ValueError:
        return [label.casefold() for label in labels]


@dataclass
class Score:
    error: float  # RMSE, or the root of the Brier score
    log_loss: float | None
    seconds: float


@dataclass
class Holdout:
    """A table as two files."""

    train: Path
    test: Path
    target: str
    task_to_name: str | None  # if the daemon would guess the other
    classes: list[str]  # none for regression
    truth: list[str]
    rows: int

    def score(self, answers: Array, classes: list[str], seconds: float) -> Score:
        """`answers` has a number for each test row, or a probability for each of `classes`."""
        if not self.classes:
            misses = answers - np.array(self.truth, float)
            return Score(float(np.sqrt(np.mean(misses**2))), None, seconds)
        is_true = np.array(spelled_alike(self.truth))[:, None] == np.array(spelled_alike(classes))
        if not is_true.any():
            raise RuntimeError(f"the classes {classes} are not those of {self.test}")
        # A class that no training row has gets no probability at all.
        of_truth = (answers * is_true).sum(axis=1)
        brier = np.mean((answers**2 * ~is_true).sum(axis=1) + (1 - of_truth) ** 2)
        log_loss = -np.mean(np.log(np.maximum(of_truth, LEAST_PROBABILITY)))
        return Score(float(np.sqrt(brier)), float(log_loss), seconds)


@dataclass
class Table:
    """An entry of a manifest."""

    file: str
    target: str | None = None  # the last column
    task: str | None = None
    delimiter: str = ","
    ignore: list[str] = field(default_factory=list)  # hidden from every contender
    peers_ignore: list[str] = field(default_factory=list)  # ids, free text and dates

    @property
    def name(self) -> str:
        return Path(self.file).stem

    def split(self, folder: Path, out: Path) -> Holdout:
        with (folder / self.file).open(newline="", encoding="utf-8-sig") as file:
            header, *rows = filter(None, csv.reader(file, delimiter=self.delimiter))
        names = [name.strip() for name in header]
        target = self.target or names[-1]
        if unknown := {target, *self.ignore, *self.peers_ignore} - set(names):
            raise SystemExit(f"{self.file} has no column {', '.join(sorted(unknown))}")
        at = names.index(target)
        rows = [row for row in rows if row[at].strip() not in MISSING]
        test = rows[TEST_EVERY - 1 :: TEST_EVERY]
        train = [row for number, row in enumerate(rows, 1) if number % TEST_EVERY]
        kept = [column for column, name in enumerate(names) if name not in self.ignore]
        paths = out / f"{self.name}.train.csv", out / f"{self.name}.test.csv"
        for path, part in zip(paths, (train, test)):
            with path.open("w", newline="", encoding="utf-8") as file:
                writer = csv.writer(file, delimiter=self.delimiter, lineterminator="\n")
                writer.writerows([row[column] for column in kept] for row in [header, *part])
        labels = sorted({row[at].strip() for row in train})
        guess = look_like_classes(labels)
        classifies = self.task != "regression" if self.task else guess
        task = None if classifies == guess else "classification" if classifies else "regression"
        truth = [row[at].strip() for row in test]
        classes = labels if classifies else []
        return Holdout(*paths, target, task, classes, truth, len(rows))


def look_like_classes(labels: list[str]) -> bool:
    """The daemon's own rule for `task: auto`."""
    try:
        whole = all(float(label).is_integer() for label in labels)
        return len(labels) == 2 or whole and len(labels) <= MOST_WHOLE_NUMBER_CLASSES
    except ValueError:
        return True


def tables_in(folder: Path, manifest: Path | None) -> list[Table]:
    """By the manifest named; else the open tables, the folder's manifest, or every CSV file."""
    entries: list[dict[str, Any]] = json.loads((manifest or OPEN_TABLES).read_text())
    if not manifest and not all((folder / entry["file"]).exists() for entry in entries):
        if (folder / "manifest.json").exists():
            return tables_in(folder, folder / "manifest.json")
        entries = [{"file": path.name} for path in sorted(folder.glob("*.csv"))]
    keys = {key.name for key in fields(Table)}
    tables = [Table(**{key: entry[key] for key in keys & set(entry)}) for entry in entries]
    return [table for table in tables if table.file.endswith(".csv")]
