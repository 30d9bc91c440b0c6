"""What workers gain, what dispatch costs, and how many workers a daemon can feed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import datasets
from cluster import NATS_SERVER, Cluster, cluster, thread_seconds
from contest import Bench, Contender, show
from daemon import Daemon, Json
from workloads import Workload

SPEEDUP, DISPATCH_SECONDS = 1.8, 0.020
TINY_JOBS, STEADY_SECONDS = 100, 3

TABLE = Workload("cluster", 20_000, 20, (64, 64), classes=0, batch=64, validation=0.2)
TINY = replace(TABLE, name="cluster-tiny", rows=200)
SPACE = {"optimizer.lr": {"log": [1e-4, 0.03]}}
SWEEPS: dict[str, tuple[Workload, int, Json]] = {
    "long": (TABLE, 60, {"search": "random", "trials": 8, "prune": "none"}),
    "short": (TABLE, 20, {"search": "random", "trials": 16, "prune": "none"}),
    "pruned": (TABLE, 27, {"search": "tpe", "trials": 64, "prune": "asha"}),
    "brief": (TABLE, 2, {"search": "random", "trials": 64, "prune": "none"}),
}

# What one thread of a worker does in a second: jobs, and events.
LOADS = {
    "long jobs, 20 epochs a second": (0.0, 20.0),
    "one-second trials of 100 epochs": (1.0, 100.0),
    "trials of 50 ms and 10 epochs": (20.0, 200.0),
    "a tiny table, 20,000 epochs a second": (0.0, 20_000.0),
}
# A job's worker sends this many bulletins, or more once each would hold more events than this.
BULLETINS_PER_SECOND, BULLETIN_EVENTS = 10, 1000


def job_of(bench: Bench, daemon: Daemon, workload: Workload) -> Json:
    return workload.job(daemon.upload(datasets.training_file(bench.cache, workload)))


def finish(daemon: Daemon, collection: str, request: Json) -> Json:
    created = daemon.call("POST", f"/v1/{collection}", request)
    return daemon.call("GET", f"/v1/{collection}/{created['id']}?wait=true")


def timed(name: str, work: Callable[[], object], repeats: int = 1) -> Contender:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return Contender(name, lambda: [once() for _ in range(repeats)])


def race_sweep(bench: Bench, name: str, daemons: dict[str, Daemon]) -> None:
    workload, epochs, search = SWEEPS[name]
    print(f"\nA sweep, {name}: {search}, {epochs} epochs of {workload.describe()}")

    def contender(place: str, daemon: Daemon) -> Contender:
        job = job_of(bench, daemon, workload) | {"epochs": epochs, "optimizer": "adam"}
        return timed(place, lambda: finish(daemon, "sweeps", {"job": job, "space": SPACE} | search))

    alone, both, one, two = contenders = [contender(*item) for item in daemons.items()]
    bench.race(contenders)
    speedup = one.seconds / two.seconds
    show(alone)
    show(both, f"{alone.seconds / both.seconds:.2f}× as fast as one")
    show(one, f"{one.seconds / alone.seconds:.2f}× that time")
    verdict = bench.verdict(f"two workers, {name}", f"{SPEEDUP}×", speedup >= SPEEDUP)
    show(two, f"{speedup:.2f}× as fast as one", verdict)


def race_dispatch(bench: Bench, local: Daemon, remote: Daemon) -> None:
    print(f"\nDispatch: one epoch of {TINY.describe()}, from the request to the result")

    def contender(place: str, daemon: Daemon) -> Contender:
        job = job_of(bench, daemon, TINY) | {"epochs": 1}
        return timed(place, lambda: finish(daemon, "jobs", job), TINY_JOBS // bench.rounds)

    here, there = contender("on the daemon", local), contender("on a worker", remote)
    bench.race([here, there])
    added = there.seconds - here.seconds
    show(here)
    verdict = bench.verdict(
        "dispatch", f"{DISPATCH_SECONDS * 1000:.0f} ms", added < DISPATCH_SECONDS
    )
    show(there, f"{added * 1000:.2f} ms more", verdict)


@dataclass
class Usage:
    """Processor seconds, by who used them, and what they were used for."""

    seconds: dict[str, float]
    bulletins: float
    events: float


def usage(servers: Cluster, jobs: list[Json]) -> Usage:
    def read() -> tuple[dict[str, float], float]:
        pid = servers.daemon.process.pid
        threads = thread_seconds(pid)
        seconds = {"the daemon's loop": threads[pid], "the whole daemon": sum(threads.values())}
        seconds["NATS"] = sum(thread_seconds(servers.nats.pid).values())
        return seconds, servers.counted("descentd_worker_bulletins_total")

    before, bulletins_before = read()
    epochs = sum(finish(servers.daemon, "jobs", job)["progress"]["epoch"] for job in jobs)
    after, bulletins = read()
    return Usage(
        {who: after[who] - before[who] for who in after}, bulletins - bulletins_before, epochs
    )


def capacity(bench: Bench, servers: Cluster) -> None:
    """Three runs give three costs, each after those before it have been taken off."""
    tiny, table = (job_of(bench, servers.daemon, workload) for workload in (TINY, TABLE))
    steady = {"epochs": 900_000, "max_seconds": STEADY_SECONDS}
    jobs = usage(servers, [tiny | {"epochs": 1}] * TINY_JOBS)
    few, many = (usage(servers, [job | steady]) for job in (table, tiny))
    print("\nProcessor time for remote work, and the worker threads that would fill one core")
    for who in jobs.seconds:
        job = jobs.seconds[who] / TINY_JOBS
        bulletin = (few.seconds[who] - job) / few.bulletins
        event = max(many.seconds[who] - job - bulletin * many.bulletins, 0) / many.events
        costs = f"{job * 1e3:.2f} ms a job, {bulletin * 1e3:.3f} ms a bulletin"
        print(f"  {who}: {costs}, {event * 1e6:.2f} µs an event")
        for load, (job_rate, event_rate) in LOADS.items():
            bulletin_rate = max(min(event_rate, BULLETINS_PER_SECOND), event_rate / BULLETIN_EVENTS)
            busy = job_rate * job + bulletin_rate * bulletin + event_rate * event
            print(f"  {1 / busy:10.0f}     {load}")


def workers(bench: Bench) -> None:
    """Sweeps on one worker and on two, the cost of dispatch, and the daemon's capacity."""
    if not NATS_SERVER or len(bench.cores) < 2:
        print("\nWorkers: left out, for want of nats-server or of two cores")
        return
    with (
        bench.daemon(1) as alone,
        bench.daemon(2) as both,
        cluster(bench, 1) as one,
        cluster(bench, 2) as two,
    ):
        places = {"the daemon's own thread": alone, "two of them": both, "one worker": one.daemon}
        for name in filter(bench.wants, SWEEPS):
            race_sweep(bench, name, places | {"two workers": two.daemon})
        if bench.wants("dispatch"):
            race_dispatch(bench, alone, one.daemon)
        if bench.wants("capacity"):
            capacity(bench, one)
