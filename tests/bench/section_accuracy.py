"""A job that names only its target, beside boosted trees and an MLP at their defaults."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import holdout
import machine
from contest import Bench
from daemon import Daemon, Json
from holdout import Holdout, Score, Table

OURS, YARDSTICK = "descentd", "catboost"
PEERS = (YARDSTICK, "lightgbm", "sklearn")
Scores = dict[str, Score]  # by contender


def label_text(label: object) -> str:
    return label if isinstance(label, str) else json.dumps(label)


def score_job(daemon: Daemon, split: Holdout, job: Json) -> Score:
    start = time.perf_counter()
    dataset = daemon.upload(split.train)["id"]
    path = "/v1/jobs/" + daemon.train(job | {"dataset": dataset}).job
    seconds = time.perf_counter() - start
    answer = daemon.call("POST", path + "/predict", split.test)
    # So that the next upload is not answered from the store.
    daemon.call("DELETE", path)
    daemon.call("DELETE", f"/v1/datasets/{dataset}")
    answers = np.array(answer["probabilities" if split.classes else "predictions"], float)
    return split.score(answers, [label_text(label) for label in answer.get("classes", [])], seconds)


def score_ours(bench: Bench, daemon: Daemon, split: Holdout) -> Score:
    job: Json = {"target": split.target} | bench.vary
    if split.task_to_name:
        job["task"] = split.task_to_name
    seeds = [{"seed": seed} if seed else {} for seed in range(bench.seeds)]
    scores = [score_job(daemon, split, job | seed) for seed in seeds]
    losses = [score.log_loss for score in scores if score.log_loss is not None]
    return Score(
        statistics.fmean(score.error for score in scores),
        statistics.fmean(losses) if losses else None,
        statistics.median(score.seconds for score in scores),
    )


def score_peer(bench: Bench, library: str, table: Table, split: Holdout) -> Score:
    task = {
        "train": str(split.train),
        "test": str(split.test),
        "delimiter": table.delimiter,
        "target": split.target,
        "classifies": bool(split.classes),
        "ignore": table.peers_ignore,
    }
    script = Path(__file__).with_name("accuracy_peer.py")
    process = machine.start([sys.executable, script, library, json.dumps(task)], bench.cores)
    output = process.communicate()[0]
    if process.returncode:
        raise RuntimeError(f"{library} failed on {table.name}")
    result = json.loads(output.splitlines()[-1])
    return split.score(np.array(result["answers"]), result["classes"], result["seconds"])


def ratios(tables: Iterable[Scores], name: str) -> dict[str, float]:
    """The geometric mean of each measure over the yardstick's, on the tables that have it."""
    pairs = [(vars(scores[name]), vars(scores[YARDSTICK])) for scores in tables]
    lists = {
        measure: [own[measure] / other[measure] for own, other in pairs if other[measure]]
        for measure in pairs[0][0]
    }
    return {measure: statistics.geometric_mean(found) for measure, found in lists.items() if found}


def show_table(scores: Scores) -> None:
    for name, score in scores.items():
        over = ratios([scores], name) if YARDSTICK in scores else {}
        cells = [
            f"{measure.replace('_', ' ')} {value:9.{digits}g}"
            + (f" {over[measure]:6.3f}×" if measure in over else "")
            for (measure, value), digits in zip(vars(score).items(), (5, 4, 3))
            if value is not None
        ]
        print(f"  {name:9} {'   '.join(cells)}")


def show_means(bench: Bench, tables: list[Scores]) -> None:
    print(f"\nGeometric means over {len(tables)} tables, as multiples of CatBoost's")
    for name in tables[0]:
        means = ratios(tables, name).items()
        print(f"  {name:9} " + "   ".join(f"{m.replace('_', ' ')} {x:.3f}×" for m, x in means))
    ours = ratios(tables, OURS)
    print("  error: " + bench.verdict("accuracy", "1×", ours["error"] <= 1))
    print("  time: " + bench.verdict("time to accuracy", "0.5×", ours["seconds"] <= 0.5))


def accuracy(bench: Bench) -> None:
    """Test error and seconds on each table of --tables, with only the target named."""
    if not bench.tables:
        print("\nAccuracy: skipped; name a folder of tables with --tables")
        return
    peers = [name for name in PEERS if {"all", name} & set(bench.peer_names)]
    tables = holdout.tables_in(bench.tables, bench.manifest)
    results: list[Scores] = []
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch, bench.daemon() as daemon:
        for table in (table for table in tables if bench.wants(table.name)):
            split = table.split(bench.tables, Path(scratch))
            kind = f"{len(split.classes)} classes" if split.classes else "regression"
            print(f"\nAccuracy on {table.name}: {split.rows:,} rows, {kind}")
            scores = {OURS: score_ours(bench, daemon, split)}
            results.append(scores | {name: score_peer(bench, name, table, split) for name in peers})
            show_table(results[-1])
    if not results:
        raise SystemExit(f"{bench.tables} has no such table")
    if YARDSTICK in peers:
        show_means(bench, results)
