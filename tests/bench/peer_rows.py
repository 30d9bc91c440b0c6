"""A workload's rows, laid out for the training peers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from datasets import Array
from workloads import Workload

# A peer that takes each step from Python is timed on this many, and its time is scaled up.
MOST_PYTHON_STEPS = 1000


@dataclass
class Rows:
    """The training rows come first, then the validation rows."""

    workload: Workload
    scale: float  # the task's rows over these
    encoding: str
    dense: Array
    levels: Array  # rows of one table that holds every category's levels; may have no columns
    target: Array

    def form_name(self, *words: str) -> str:
        return ", ".join(word for word in (*words, self.encoding) if word)


def encodings(task: dict[str, Any], most_steps: int | None = None) -> Iterator[Rows]:
    """The rows with categories one-hot and then, if there are any, as look-ups."""
    whole = Workload(**task["workload"])
    workload = whole.at_most(most_steps) if most_steps else whole
    scale = whole.rows / workload.rows
    matrix = np.load(task["matrix"], mmap_mode="r")[: workload.rows]
    numbers = np.array(matrix[:, : workload.numbers])
    starts = np.cumsum([0, *workload.levels])
    levels = np.array(matrix[:, workload.numbers : -1], np.int64) + starts[:-1]
    target = np.array(matrix[:, -1], np.int64 if workload.outputs > 1 else np.float32)
    if not workload.levels:
        yield Rows(workload, scale, "", numbers, levels, target)
        return
    one_hot = np.zeros((workload.rows, starts[-1]), np.float32)
    np.put_along_axis(one_hot, levels, 1, axis=1)
    yield Rows(workload, scale, "one-hot", np.hstack([numbers, one_hot]), levels[:, :0], target)
    yield Rows(workload, scale, "look-ups", numbers, levels, target)


def require_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise ArithmeticError("the peer diverged")
