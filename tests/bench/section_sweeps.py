"""How soon a sweep reaches the best validation loss that Optuna finds with a JAX trainer."""

import json
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import machine
from contest import Bench
from daemon import Daemon, Json
from holdout import Holdout, Table

TABLES = (Table("california_housing.csv", "median_house_value"), Table("adult.csv", "income"))
JOB = {"model": {"name": "mlp", "hidden": [64, 64]}, "epochs": 27}
NARROW: Json = {
    "optimizer.name": ["nag", "adam"],
    "optimizer.lr": {"log": [1e-4, 0.1]},
    "model.dropout": {"uniform": [0, 0.3]},
}
WIDE = NARROW | {
    "optimizer.weight_decay": {"log": [1e-6, 0.01]},
    "model.activation": ["relu", "tanh", "silu"],
    "batch_size": [32, 64, 128],
}
SPACES = {"narrow": NARROW, "wide": WIDE}
PEER_TRIALS = 64
MOST_TRIALS = 1000


@dataclass
class Chase:
    seconds: float
    epochs: int
    loss: float


def chase(daemon: Daemon, sweep: Json, goal: float, patience: float) -> Chase:
    """From the request until the client has an epoch at `goal` or below, or loses patience."""
    start = time.perf_counter()
    path = "/v1/sweeps/" + daemon.call("POST", "/v1/sweeps", sweep)["id"]
    lowest, seconds, epochs = math.inf, 0.0, 0
    with daemon.open("GET", f"/v1/events?types=epoch&sweep={Path(path).name}") as stream:
        for event in map(json.loads, stream):
            seconds = time.perf_counter() - start
            if event["type"] == "epoch":
                lowest = min(lowest, event["val_loss"])
                epochs += 1
            if lowest <= goal or seconds > patience:
                break
    if daemon.call("GET", path)["status"] == "running":
        daemon.call("POST", path + "/cancel")
    daemon.call("DELETE", path)
    return Chase(seconds, epochs, lowest)


@contextmanager
def optuna(bench: Bench, split: Holdout, job: Json) -> Iterator["Popen[str]"]:
    task = {
        "train": str(split.train),
        "validation": str(split.test),
        "target": split.target,
        "classifies": bool(split.classes),
        "job": job,
        "trials": PEER_TRIALS,
    }
    script = Path(__file__).with_name("sweep_peer.py")
    command, cache = [sys.executable, script, json.dumps(task)], str(bench.cache / "jax")
    with machine.start(command, bench.cores, JAX_COMPILATION_CACHE_DIR=cache) as process:
        yield process


def ask(peer: "Popen[str]", question: Json) -> Json:
    assert peer.stdout
    print(json.dumps(question), file=peer.stdin, flush=True)
    line = peer.stdout.readline()
    if not line:
        raise RuntimeError("Optuna failed")
    return json.loads(line)


def scouts(daemon: Daemon, job: Json, space: Json) -> list[Json]:
    """The params that a sweep opens with: the job's defaults, then each other item of a list."""
    count = 1 + sum(len(values) - 1 for values in space.values() if isinstance(values, list))
    untrained = job | {"epochs": 0, "space": space, "search": "tpe"}
    sweep = daemon.call("POST", "/v1/train?wait=true", untrained)
    daemon.call("DELETE", f"/v1/sweeps/{sweep['id']}")
    return [row["params"] for row in sweep["history"][:count]]


def as_ratio(share: float) -> str:
    return f"{share:.3f}×" if math.isfinite(share) else "over 1×"


def race(
    bench: Bench, name: str, daemon: Daemon, peer: "Popen[str]", job: Json, space: Json
) -> None:
    print(f"\nA sweep on {name}, until it has the best val_loss of {PEER_TRIALS} trials of Optuna")
    opening, shares = scouts(daemon, job, space), []
    for seed in range(bench.seed, bench.seed + bench.rounds):
        study = ask(peer, {"space": space, "opening": opening, "seed": seed})
        sweep = {"job": job | {"seed": seed}, "space": space, "trials": MOST_TRIALS}
        ours = chase(daemon, sweep, study["loss"], patience=study["seconds"])
        shares.append(ours.seconds / study["seconds"] if ours.loss <= study["loss"] else math.inf)
        print(
            f"  seed {seed}: {as_ratio(shares[-1]):7}"
            f"  descentd {ours.loss:.5f} in {ours.seconds:.2f} s ({ours.epochs} epochs);"
            f" Optuna {study['loss']:.5f} in {study['seconds']:.2f} s ({study['epochs']} epochs;"
            f" it had that after {study['found']:.2f} s; {study['form']})"
        )
    median = statistics.median(shares)
    verdict = bench.verdict(f"sweep on {name}", "0.333×", median <= 1 / 3)
    print(f"  median {as_ratio(median)}; {verdict}")


def race_on(bench: Bench, split: Holdout, spaces: dict[str, Json]) -> None:
    with bench.daemon() as daemon, optuna(bench, split, JOB | bench.vary) as peer:
        job: Json = JOB | bench.vary | {"target": split.target}
        job["dataset"] = daemon.upload(split.train)["id"]
        job["validation"] = {"dataset": daemon.upload(split.test)["id"]}
        for name, space in spaces.items():
            race(bench, name, daemon, peer, job, space)


def sweeps(bench: Bench) -> None:
    """Time to Optuna's best loss from --tables; parts: adult-wide, '*-narrow' and so on."""
    if not bench.tables or not {"all", "optuna"} & set(bench.peer_names):
        print("\nSweeps: skipped; it needs the peer optuna, and the tables' folder as --tables")
        return
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch:
        for table in TABLES:
            spaces = {
                f"{table.name}-{name}": space
                for name, space in SPACES.items()
                if bench.wants(table.name) or bench.wants(f"{table.name}-{name}")
            }
            if not (bench.tables / table.file).exists():
                print(f"\nA sweep on {table.name}: skipped; {bench.tables} has no {table.file}")
            elif spaces:
                race_on(bench, table.split(bench.tables, Path(scratch)), spaces)
