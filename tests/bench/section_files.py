"""Uploads and predictions, beside the same work in Python."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import datasets
from contest import Bench, Contender, show, show_peers
from daemon import Daemon
from workloads import STANDING

ROWS = 1_000_000
MEGABYTE = 1e6


def show_result(bench: Bench, what: str, ours: Contender, peers: Sequence[Contender]) -> None:
    best = show_peers(peers)
    if best:
        verdict = bench.verdict(what, "1×", ours.seconds <= best)
        show(ours, f"{best / ours.seconds:.2f}× the best peer", verdict)
    else:
        show(ours)


def uploading(daemon: Daemon, source: Path) -> Contender:
    def turn() -> list[float]:
        start = time.perf_counter()
        dataset = daemon.upload(source)
        seconds = time.perf_counter() - start
        if dataset["rows"] != ROWS:
            raise RuntimeError(f"{source} was read as {dataset['rows']} rows")
        daemon.call("DELETE", f"/v1/datasets/{dataset['id']}")
        time.sleep(0.2)  # so that removing the files falls in nobody's turn
        return [seconds]

    return Contender("descentd", turn)


def upload(bench: Bench) -> None:
    """A million rows in each format (csv, csv.gz, ..., npy), until they are stored."""
    for file_format in filter(bench.wants, datasets.UPLOAD_FORMATS):
        source = datasets.upload_file(bench.cache, ROWS, file_format)
        print(
            f"\nUpload of {file_format}: {ROWS:,} rows, {source.stat().st_size / MEGABYTE:.0f} MB"
        )
        with (
            tempfile.TemporaryDirectory(dir=bench.cache) as scratch,
            bench.peers(["polars"], {"source": str(source), "scratch": scratch}) as peers,
            bench.daemon() as daemon,
        ):
            ours = uploading(daemon, source)
            bench.race([ours, *peers])
        show_result(bench, f"upload {file_format}", ours, peers)


def memory(bench: Bench) -> None:
    """The daemon's peak memory while it takes a 163 MB and a 2 GB CSV."""
    small = datasets.upload_file(bench.cache, ROWS, "csv")
    print("\nPeak memory of an upload, mapped files aside")
    for source in (small, datasets.repeated_csv(small, 2_000_000_000)):
        with bench.daemon() as daemon, daemon.memory_samples() as samples:
            start = time.perf_counter()
            daemon.upload(source)
            seconds = time.perf_counter() - start
        peak, size = max(samples) / MEGABYTE, source.stat().st_size / MEGABYTE
        verdict = bench.verdict(f"memory for {size:.0f} MB", "200 MB", peak <= 200)
        print(f"  {peak:10.0f} MB  for {size:.0f} MB, stored in {seconds:.1f} s; {verdict}")


def predict(bench: Bench) -> None:
    """A million rows from CSV to CSV, through the small workload's network."""
    workload = STANDING["small"]
    source = datasets.training_csv(bench.cache, replace(workload, rows=ROWS))
    print(f"\nPrediction: {ROWS:,} rows, {source.stat().st_size / MEGABYTE:.0f} MB, CSV to CSV")
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch, bench.daemon() as daemon:
        model, our_out, peer_out = (Path(scratch, name) for name in ("model", "ours", "peer"))
        job = workload.job(daemon.upload(datasets.training_csv(bench.cache, workload)))
        # Without scaling, the exported layers are the whole model.
        path = "/v1/jobs/" + daemon.train(job | {"epochs": 3, "scale": "none"}).job
        daemon.download("GET", path + "/model?format=safetensors", None, model)

        def turn() -> list[float]:
            start = time.perf_counter()
            daemon.download("POST", path + "/predict?format=csv", source, our_out)
            return [time.perf_counter() - start]

        ours = Contender("descentd", turn)
        task = {"model": str(model), "source": str(source), "out": str(peer_out)}
        with bench.peers(["onnxruntime"], task) as peers:
            bench.race([ours, *peers])
        if peers:
            answers = [np.loadtxt(out, skiprows=1) for out in (our_out, peer_out)]
            np.testing.assert_allclose(*answers, atol=1e-4, err_msg="the predictions differ")
    show_result(bench, "prediction", ours, peers)
