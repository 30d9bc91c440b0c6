"""What bfloat16 costs in validation error, on real data."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import datasets
from contest import Bench
from daemon import Json

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
TABLES = {
    "adult": ("adult.csv", {"target": "income"}),
    "california": ("california_housing.csv", {"target": "median_house_value"}),
}
# The falling rate lets each run settle, so that its last steps' noise does not hide the difference.
TRAINING = {"model": "mlp", "optimizer": "adam", "schedule": "cosine", "epochs": 10}


def problems(bench: Bench) -> Iterator[tuple[str, Path, Json]]:
    if bench.wants("fashion"):
        if FASHION_MNIST.exists():
            job = {"target": "column_785", "task": "classification", "batch_size": 128}
            job["model"] = {"name": "mlp", "hidden": [256, 128]}
            yield "fashion", datasets.fashion_mnist(bench.cache, FASHION_MNIST), job
        else:
            print("  fashion: skipped; install Debian's dataset-fashion-mnist")
    for name in filter(bench.wants, TABLES):
        file, fields = TABLES[name]
        if bench.tables:
            yield name, bench.tables / file, fields
        else:
            print(f"  {name}: skipped; name the folder that holds {file} with --tables")


def precision(bench: Bench) -> None:
    """bf16's final validation error against fp32's: fashion, adult, california."""
    print(f"\nValidation error (share misclassified, or RMSE), the mean of {bench.rounds} seeds")
    with bench.daemon() as daemon:
        for name, file, fields in problems(bench):
            job = TRAINING | fields | {"dataset": daemon.upload(file)["id"]} | bench.vary
            errors: dict[str, list[float]] = {"bf16": [], "fp32": []}
            for seed in range(bench.rounds):
                for kind, found in errors.items():
                    run = daemon.train(job | {"seed": seed, "precision": kind})
                    if run.noticed("precision_unavailable"):
                        print("  skipped: this processor has no bfloat16 products")
                        return
                    metrics = run.events[-1]["metrics"]
                    found.append(metrics["rmse"] if "rmse" in metrics else 1 - metrics["accuracy"])
            bf16, fp32 = (statistics.fmean(found) for found in errors.values())
            verdict = bench.verdict(f"bf16 error on {name}", "+1%", bf16 <= 1.01 * fp32)
            print(f"  {name}: fp32 {fp32:.5g}, bf16 {bf16:.5g}, {bf16 / fp32 - 1:+.2%}; {verdict}")
