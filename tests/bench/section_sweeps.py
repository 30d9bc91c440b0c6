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
SPACE = {
    "optimizer.name": ["nag", "adam"],
    "optimizer.lr": {"log": [1e-4, 0.1]},
    "optimizer.weight_decay": {"log": [1e-6, 0.01]},
    "model.dropout": {"uniform": [0, 0.3]},
    "model.activation": ["relu", "tanh", "silu"],
    "batch_size": [32, 64, 128],
}
PEER_TRIALS = 64
MOST_TRIALS = 1000


@dataclass
class Chase:
    seconds: float  # infinite if it gave up
    trials: int  # that had begun
    loss: float


def chase(daemon: Daemon, sweep: Json, goal: float, patience: float) -> Chase:
    """From the request until the client has an epoch at `goal` or below."""
    start = time.perf_counter()
    path = "/v1/sweeps/" + daemon.call("POST", "/v1/sweeps", sweep)["id"]
    lowest, seconds, trials = math.inf, 0.0, set()
    with daemon.open("GET", f"/v1/events?types=epoch&sweep={Path(path).name}") as stream:
        for event in map(json.loads, stream):
            seconds = time.perf_counter() - start
            if event["type"] == "epoch":
                lowest = min(lowest, event["val_loss"])
                trials.add(event["job"])
            if lowest <= goal or seconds > patience:
                break
    if daemon.call("GET", path)["status"] == "running":
        daemon.call("POST", path + "/cancel")
    daemon.call("DELETE", path)
    return Chase(seconds if lowest <= goal else math.inf, len(trials), lowest)


@contextmanager
def optuna(bench: Bench, split: Holdout, job: Json) -> Iterator["Popen[str]"]:
    task = {
        "train": str(split.train),
        "validation": str(split.test),
        "target": split.target,
        "classifies": bool(split.classes),
        "job": job,
        "space": SPACE,
        "trials": PEER_TRIALS,
    }
    script = Path(__file__).with_name("sweep_peer.py")
    command, cache = [sys.executable, script, json.dumps(task)], str(bench.cache / "jax")
    with machine.start(command, bench.cores, JAX_COMPILATION_CACHE_DIR=cache) as process:
        yield process


def ask(peer: "Popen[str]", seed: int) -> Json:
    assert peer.stdout
    print(seed, file=peer.stdin, flush=True)
    line = peer.stdout.readline()
    if not line:
        raise RuntimeError("Optuna failed")
    return json.loads(line)


def race_on(bench: Bench, name: str, split: Holdout) -> None:
    print(f"\nA sweep on {name}, until it has the best val_loss of {PEER_TRIALS} trials of Optuna")
    shares = []
    with bench.daemon() as daemon, optuna(bench, split, JOB | bench.vary) as peer:
        job: Json = JOB | bench.vary | {"target": split.target}
        job["dataset"] = daemon.upload(split.train)["id"]
        job["validation"] = {"dataset": daemon.upload(split.test)["id"]}
        for seed in range(bench.seed, bench.seed + bench.rounds):
            study = ask(peer, seed)
            sweep = {"job": job | {"seed": seed}, "space": SPACE, "trials": MOST_TRIALS}
            ours = chase(daemon, sweep, study["loss"], patience=study["seconds"] / 2)
            shares.append(ours.seconds / study["seconds"])
            outcome = f"in {ours.seconds:.2f} s, {shares[-1]:.3f}×"
            print(
                f"  seed {seed}: Optuna {study['loss']:.5f} in {study['seconds']:.2f} s"
                f" ({study['epochs']} epochs; {study['form']}); descentd {ours.loss:.5f}"
                f" {outcome if math.isfinite(ours.seconds) else 'after half that time'}"
                f" ({ours.trials} trials)"
            )
    median = statistics.median(shares)
    verdict = bench.verdict(f"sweep on {name}", "0.333×", median <= 1 / 3)
    print(f"  median {f'{median:.3f}×' if math.isfinite(median) else 'over 0.5×'}; {verdict}")


def sweeps(bench: Bench) -> None:
    """Time to Optuna's best loss on california_housing and adult, from --tables."""
    if not bench.tables or not {"all", "optuna"} & set(bench.peer_names):
        print("\nSweeps: skipped; it needs the peer optuna, and the tables' folder as --tables")
        return
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch:
        for table in TABLES:
            if not (bench.tables / table.file).exists():
                print(f"\nA sweep on {table.name}: skipped; {bench.tables} has no {table.file}")
            elif bench.wants(table.name):
                race_on(bench, table.name, table.split(bench.tables, Path(scratch)))
