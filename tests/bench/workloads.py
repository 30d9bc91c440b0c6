"""What is trained: the six standing workloads, and shapes drawn at random."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

T = TypeVar("T")

OPTIMIZERS = ("sgd", "momentum", "nag", "adagrad", "rmsprop", "adadelta", "adam", "adamw")
ACTIVATIONS = ("relu", "tanh", "sigmoid", "silu", "gelu")
LOSSES = ("mse", "mae", "huber", "cross_entropy")
BATCHES = (1, 7, 100, 1000)

# Low enough that no workload diverges.
LEARNING_RATE = 0.001


@dataclass(frozen=True)
class Target:
    """Met by either figure."""

    speedup: float | None = None
    share_of_limit: float | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    numbers: int
    hidden: Sequence[int]
    classes: int  # 0 for regression
    batch: int  # 0 for the full batch
    optimizer: str = "adam"
    activation: str = "relu"
    regression_loss: str = "mse"
    dropout: float = 0
    clip_norm: float = 0
    validation: float = 0
    levels: Sequence[int] = ()  # of each category column

    @property
    def loss(self) -> str:
        return "cross_entropy" if self.classes else self.regression_loss

    @property
    def outputs(self) -> int:
        """Two classes take one logit, for the peers too."""
        return self.classes if self.classes > 2 else 1

    @property
    def train_rows(self) -> int:
        return self.rows - round(self.rows * self.validation)

    @property
    def batch_rows(self) -> int:
        return min(self.batch or self.rows, self.train_rows)

    def operations(self) -> float:
        """In an epoch's products alone. A category counts as one input, since it is a look-up."""
        widths = [self.numbers + len(self.levels), *self.hidden, self.outputs]
        weights = [inputs * outputs for inputs, outputs in zip(widths, widths[1:])]
        backward = 4 * sum(weights) - 2 * weights[0]
        return 2 * sum(weights) * self.rows + backward * self.train_rows

    def at_most(self, steps: int) -> "Workload":
        """The same work on fewer rows, for a peer whose whole epoch would take too long."""
        share = min(1, steps * self.batch_rows / self.train_rows)
        return replace(self, rows=round(self.rows * share))

    def describe(self) -> str:
        layers = "→".join(map(str, [self.numbers, *self.hidden, self.classes or 1]))
        words = [f"{self.rows:,} rows", layers, f"batch {self.batch or 'full'}", self.optimizer]
        words += [self.activation, self.loss] if self.hidden else [self.loss]
        for option in ("dropout", "clip_norm", "validation", "levels"):
            if getattr(self, option):
                words.append(f"{option} {getattr(self, option)}")
        return f"{self.name}: {', '.join(words)}"

    def job(self, dataset: dict[str, Any]) -> dict[str, Any]:
        """For a dataset whose last column is the target."""
        model = {"hidden": self.hidden, "activation": self.activation, "dropout": self.dropout}
        return {
            "dataset": dataset["id"],
            "target": dataset["columns"][-1]["name"],
            "task": "classification" if self.classes else "regression",
            "model": {"name": "mlp", **model} if self.hidden else "linear",
            "optimizer": {"name": self.optimizer, "lr": LEARNING_RATE},
            "loss": self.loss,
            "batch_size": self.batch or "full",
            "validation": self.validation,
            **({"clip_norm": self.clip_norm} if self.clip_norm else {}),
        }


STANDING = {
    workload.name: workload
    for workload in (
        Workload("stochastic", 100_000, 100, (), classes=0, batch=1, optimizer="sgd"),
        Workload("full", 1_000_000, 32, (), classes=0, batch=0, optimizer="sgd"),
        Workload("softmax", 60_000, 784, (), classes=10, batch=128),
        Workload("small", 20_000, 8, (64, 64), classes=0, batch=32),
        Workload("mid", 48_000, 108, (256, 256), classes=2, batch=256),
        Workload("wide", 60_000, 784, (256, 128), classes=10, batch=128),
    )
}

TARGETS = {
    ("stochastic", "fp32"): Target(speedup=5),
    ("full", "fp32"): Target(speedup=2),
    ("softmax", "fp32"): Target(speedup=4),
    ("small", "fp32"): Target(speedup=2),
    ("mid", "fp32"): Target(share_of_limit=0.78),
    ("mid", "bf16"): Target(speedup=2.5),
    ("wide", "fp32"): Target(share_of_limit=0.78),
    ("wide", "bf16"): Target(speedup=2.2),
}
ANY_SHAPE_TARGET = Target(speedup=2, share_of_limit=0.7)


def each_in_turn(rng: random.Random, choices: Sequence[T]) -> Iterator[T]:
    """In random order, and none twice before all have come up."""
    while True:
        yield from rng.sample(choices, len(choices))


def draw(seed: int) -> Iterator[Workload]:
    """One odd shape that is always the same, then one for each optimizer."""
    yield Workload("odd", 50_001, 37, (100, 50), classes=3, batch=100)
    rng = random.Random(seed)
    batches, depths = each_in_turn(rng, BATCHES), each_in_turn(rng, (0, 1, 1, 2, 2, 2, 3, 3))
    activations, losses = each_in_turn(rng, ACTIVATIONS), each_in_turn(rng, LOSSES)
    extras = [each_in_turn(rng, (True, False, False)) for _ in range(4)]

    def width(most: int) -> int:
        return round(most ** rng.uniform(0.35, 1)) | 1

    for number, optimizer in enumerate(rng.sample(OPTIMIZERS, len(OPTIMIZERS)), 1):
        dropout, clip_norm, validation, categories = (next(extra) for extra in extras)
        hidden, loss = [width(400) for _ in range(next(depths))], next(losses)
        shape = Workload(
            f"shape{number}",
            rows=1,
            numbers=width(300),
            hidden=hidden,
            classes=rng.choice((2, 3, 7, 26)) if loss == "cross_entropy" else 0,
            batch=next(batches),
            optimizer=optimizer,
            activation=next(activations) if hidden else "relu",
            regression_loss=loss,
            dropout=0.2 if dropout and hidden else 0,
            clip_norm=1 if clip_norm else 0,
            levels=[width(500) for _ in range(rng.randint(1, 6))] if categories else (),
        )
        rows = min(60_000, 10_000 * shape.batch, round(5e9 / shape.operations()))
        yield replace(shape, rows=rows | 1, validation=0.2 if validation else 0)
