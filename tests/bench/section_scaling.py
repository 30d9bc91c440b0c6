"""How training holds up with more jobs, other programs, more rows and more columns."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import datasets
import machine
from contest import Bench, Contender, Training, show
from daemon import Daemon, Json
from workloads import LEARNING_RATE, STANDING, Workload

# How far above its ideal a time may be.
TOLERANCE = 1.1


def show_against(bench: Bench, what: str, ours: Contender, ideal: float, of: str) -> None:
    ratio = ours.seconds / ideal
    show(ours, f"{ratio:.2f}× {of}", bench.verdict(what, f"{TOLERANCE}×", ratio <= TOLERANCE))


def uploaded_job(bench: Bench, daemon: Daemon, workload: Workload) -> Json:
    return workload.job(daemon.upload(datasets.training_file(bench.cache, workload)))


def at_once(name: str, daemon: Daemon, job: Json, count: int) -> Contender:
    """From the first request until the last job has ended."""

    def turn() -> list[float]:
        start = time.perf_counter()
        jobs = [daemon.call("POST", "/v1/jobs", job)["id"] for _ in range(count)]
        for job_id in jobs:
            daemon.call("GET", f"/v1/jobs/{job_id}?wait=true")
        return [time.perf_counter() - start]

    return Contender(name, turn)


def shared_workloads(bench: Bench) -> Iterator[Workload]:
    return (STANDING[name] for name in ("small", "mid") if bench.wants(name))


def sharing(bench: Bench) -> None:
    """One job on one core, a job for each core, and four jobs for each core."""
    cores = len(bench.cores)
    for workload in shared_workloads(bench):
        print(f"\nSharing the cores, {workload.describe()}")
        with bench.daemon(1) as narrow, bench.daemon() as wide:
            alone, job = (uploaded_job(bench, daemon, workload) for daemon in (narrow, wide))
            length = {"epochs": Training("", narrow, alone).job["epochs"]}
            one = at_once("1 job on 1 core", narrow, alone | length, 1)
            each = at_once(f"{cores} jobs on {cores} cores", wide, job | length, cores)
            crowd = at_once(f"{4 * cores} jobs on {cores} cores", wide, job | length, 4 * cores)
            bench.race([one, each, crowd])
        show(one)
        show_against(bench, f"sharing {workload.name}", each, one.seconds, "that time")
        show_against(bench, f"crowding {workload.name}", crowd, 4 * each.seconds, "the time a job")


@contextmanager
def busy_cores(cores: list[int]) -> Iterator[None]:
    loops = [machine.start([sys.executable, "-c", "while True: pass"], [core]) for core in cores]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.communicate()


def busy(bench: Bench) -> None:
    """With other programs spinning on the cores, several threads must not be worse than one."""
    for workload in shared_workloads(bench):
        for taken in (bench.cores[1:], bench.cores):
            print(f"\nOther programs on {len(taken)} of the cores, {workload.describe()}")
            with bench.daemon(1) as narrow, bench.daemon() as wide:
                alone, job = (uploaded_job(bench, daemon, workload) for daemon in (narrow, wide))
                with busy_cores(taken):
                    one = Training("on the first core", narrow, alone)
                    every = Training("on every core", wide, job)
                    bench.race([one, every])
            show(one)
            show_against(
                bench, f"busy {len(taken)} {workload.name}", every, one.seconds, "that time"
            )


def rows(bench: Bench) -> None:
    """Time and memory at 200,000 rows and at ten times that."""
    sizes = (200_000, 2_000_000)
    print(f"\nTen times the rows, {STANDING['small'].describe()}")
    with ExitStack() as stack:
        trainings, memory = [], []
        for size in sizes:
            daemon = stack.enter_context(bench.daemon())
            idle = daemon.private_memory()
            job = uploaded_job(bench, daemon, replace(STANDING["small"], rows=size))
            with daemon.memory_samples() as samples:
                trainings.append(Training(f"{size:,} rows", daemon, job))
            memory.append((max(samples) - idle) / size)
        bench.race(trainings)
    few, many = trainings
    show(few)
    show_against(bench, "time per row", many, 10 * few.seconds, "the time a row")
    verdict = bench.verdict("memory per row", "no more", memory[1] <= memory[0])
    print(f"  peak memory: {memory[0]:.0f} bytes a row, then {memory[1]:.0f}; {verdict}")


def sparse(bench: Bench) -> None:
    """The same number of entries in a thousand columns and in a million."""
    size, entries = 100_000, 25
    print(f"\nSparse: {size:,} LIBSVM rows of {entries} entries, logistic regression, batch 32")
    with bench.daemon() as daemon:
        uploads = {
            columns: daemon.upload(datasets.sparse_file(bench.cache, size, columns, entries))["id"]
            for columns in (1000, 1_000_000)
        }
        for optimizer in filter(bench.wants, ("sgd", "adagrad")):
            job = {"target": "label", "model": "linear", "batch_size": 32, "validation": 0}
            job["optimizer"] = {"name": optimizer, "lr": LEARNING_RATE}
            narrow, wide = (
                Training(f"{optimizer}, {columns:,} columns", daemon, job | {"dataset": dataset})
                for columns, dataset in uploads.items()
            )
            bench.race([narrow, wide])
            show(narrow)
            show(wide, f"{wide.seconds / narrow.seconds:.2f}× the time for 1,000× the weights")
