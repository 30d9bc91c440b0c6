"""The service under load: listeners, latency, request rates, start-up, long lists and queues."""

import http.client
import json
import re
import resource
import select
import socket
import sqlite3
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import machine
from contest import Bench, Contender, show
from daemon import Daemon, Json
from section_scaling import at_once, uploaded_job
from workloads import STANDING

PENGUINS = Path(__file__).parents[1] / "data" / "penguins.csv"
ENDLESS = {"epochs": 900_000}
LISTENERS = 10_000
STORED_JOBS = 100_000
LONG_JOBS = 20


def show_within(bench: Bench, ours: Contender, seconds: float, *remarks: str) -> None:
    show(
        ours, *remarks, bench.verdict(ours.name, f"{1000 * seconds:g} ms", ours.seconds <= seconds)
    )


def penguin_job(daemon: Daemon) -> Json:
    return {"dataset": daemon.upload(PENGUINS)["id"], "target": "species", "optimizer": "adam"}


def submit(daemon: Daemon, job: Json) -> str:
    return "/v1/jobs/" + daemon.call("POST", "/v1/jobs", job)["id"]


def timed_get(connection: http.client.HTTPConnection, path: str) -> float:
    start = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise RuntimeError(f"GET {path}: {body.decode()}")
    return time.perf_counter() - start


def read_until(streams: list[socket.socket], mark: bytes) -> None:
    unread = {stream.fileno(): stream for stream in streams}
    with select.epoll() as poller:
        for number in unread:
            poller.register(number, select.EPOLLIN)
        while unread:
            ready = poller.poll(10)
            if not ready:
                raise RuntimeError(f"{len(unread)} listeners never got {mark!r}")
            for number, _ in ready:
                text = unread[number].recv(65536)
                if not text:
                    raise RuntimeError("a listener was cut off")
                if mark in text:
                    poller.unregister(number)
                    del unread[number]


def listeners(bench: Bench) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    sizes = []

    def turn() -> list[float]:
        with bench.daemon() as daemon, ExitStack() as stack:
            path = submit(daemon, penguin_job(daemon) | ENDLESS)
            daemon.call("POST", path + "/pause")
            host, _, port = daemon.address.partition(":")
            request = f"GET {path}/events?types=status,done HTTP/1.1\r\nHost: {host}\r\n\r\n"
            before, streams = daemon.private_memory(), []
            for _ in range(LISTENERS):
                streams.append(stack.enter_context(socket.create_connection((host, int(port)))))
                streams[-1].sendall(request.encode())
            read_until(streams, b"paused")
            sizes.append((daemon.private_memory() - before) / LISTENERS / 1024)
            start = time.perf_counter()
            daemon.call("POST", path + "/cancel")
            read_until(streams, b"cancelled")
            seconds = time.perf_counter() - start
        return [seconds]

    ours = Contender(f"from a cancel until {LISTENERS:,} listeners have its event", turn)
    bench.race([ours])
    show_within(bench, ours, 0.3)
    verdict = bench.verdict("a listener's memory", "32 KiB", max(sizes) <= 32)
    print(f"  {max(sizes):10.1f} KiB for each; {verdict}")


def status(bench: Bench) -> None:
    def asking(name: str, path: str) -> Contender:
        def turn() -> list[float]:
            times = []
            with closing(http.client.HTTPConnection(daemon.address)) as connection:
                for _ in range(200):
                    time.sleep(0.002)
                    times.append(timed_get(connection, path))
            return times

        return Contender(f"p99 of {name} job's status while all cores train", turn)

    with bench.daemon() as daemon:
        ended = "/v1/jobs/" + daemon.train(penguin_job(daemon)).job
        job = uploaded_job(bench, daemon, STANDING["mid"]) | ENDLESS
        running = [submit(daemon, job) for _ in range(2 * len(bench.cores))]
        askers = [asking("a running", running[0]), asking("an ended", ended)]
        bench.race(askers)
    for ours in askers:
        median = f"median {1000 * ours.seconds:.2f} ms"
        ours.times = [statistics.quantiles(ours.times, n=100)[-1]]
        show_within(bench, ours, 0.01, median)


def hammering(bench: Bench, name: str, *arguments: object) -> Contender:
    """Its time is that of one request."""

    def turn() -> list[float]:
        command = ["wrk", "--threads", 1, "--connections", 32, "--duration", "1s", *arguments]
        report = machine.start(command, bench.cores).communicate()[0]
        rate = re.search(r"Requests/sec: *([\d.]+)", report)
        if not rate or "Non-2xx" in report or "errors" in report:
            raise RuntimeError(f"wrk: {report}")
        return [1 / float(rate[1])]

    return Contender(name, turn)


def one_row(bench: Bench) -> None:
    def predicting(name: str, daemon: Daemon) -> Contender:
        job = uploaded_job(bench, daemon, STANDING["small"])
        columns = daemon.call("GET", f"/v1/datasets/{job['dataset']}")["columns"]
        row = {each["name"]: 0.125 for each in columns if each["name"] != job["target"]}
        script = daemon.folder / "row.lua"
        script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(row)}'\n")
        url = f"http://{daemon.address}/v1/jobs/{daemon.train(job | {'epochs': 1}).job}/predict"
        return hammering(bench, name, "--script", script, url)

    with (
        bench.daemon() as daemon,
        closing(
            Daemon(bench.build / "descentd", bench.cache, bench.cores, "--log-level=error")
        ) as quiet,
    ):
        health = hammering(bench, "/healthz", f"http://{daemon.address}/healthz")
        ours = predicting("one-row predictions", daemon)
        unlogged = predicting("the same without the log of requests", quiet)
        bench.race([health, ours, unlogged])
    for each in (health, ours, unlogged):
        print(f"  {1 / each.seconds:10,.0f} /s  {each.name}")
    share = health.seconds / ours.seconds
    print(f"  {share:10.0%}     of /healthz; {bench.verdict(ours.name, '33%', share >= 1 / 3)}")


def first_loss(bench: Bench) -> None:
    part = b'--x-x\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    body = part % (b"target", b"species") + part % (b"data", PENGUINS.read_bytes()) + b"--x-x--"
    headers = {"Content-Type": "multipart/form-data; boundary=x-x"}

    def turn() -> list[float]:
        start = time.perf_counter()
        with bench.daemon() as daemon, closing(http.client.HTTPConnection(daemon.address)) as http1:
            http1.request("POST", "/v1/train?types=epoch", body, headers)
            if "loss" not in json.loads(http1.getresponse().readline()):
                raise RuntimeError("the stream did not start with a loss")
            return [time.perf_counter() - start]

    ours = Contender("from starting on a new directory to the penguins' first loss", turn)
    bench.race([ours])
    show_within(bench, ours, 0.05)


def idle(bench: Bench) -> None:
    with bench.daemon() as daemon:
        daemon.call("GET", "/healthz")
        fresh = daemon.memory("VmRSS") / 1e6
        daemon.train(penguin_job(daemon))
        used = daemon.memory("VmRSS") / 1e6
    verdict = bench.verdict("idle memory", "20 MB", max(fresh, used) <= 20)
    print(f"  {fresh:10.1f} MB  resident when idle, and {used:.1f} MB after a job; {verdict}")


def store_jobs(daemon: Daemon, count: int) -> dict[str, str]:
    """Copies a real job's row, after one that is unlike the rest. Returns lists to ask for."""
    job = penguin_job(daemon)
    rare = daemon.call("POST", f"/v1/datasets?from={job['dataset']}&name=rare")["id"]
    daemon.call("POST", submit(daemon, job | ENDLESS | {"dataset": rare}) + "/cancel")
    original = daemon.train(job).job
    daemon.stop()

    def job_id(number: int) -> str:
        """The newer half are trials."""
        return f"{number:016x}" if number < count // 2 else f"{number:012x}-000"

    with closing(sqlite3.connect(daemon.data / "descentd.db")) as db, db:
        names = [column[1] for column in db.execute("PRAGMA table_info(jobs)")]
        rest = ", ".join(name for name in names if name not in ("number", "id"))
        db.executemany(
            f"INSERT INTO jobs (id, {rest}) SELECT ?, {rest} FROM jobs WHERE id = ?",
            ((job_id(number), original) for number in range(count - 2)),
        )
    daemon.start()
    return {
        "the first page": "",
        "the last page": "after=101",
        "a common status": "status=succeeded",
        "a rare status": "status=cancelled",
        "a rare dataset": f"dataset={rare}",
        "a common dataset and a rare status": f"dataset={job['dataset']}&status=cancelled",
        "all but trials": "sweep=none",
    }


def lists(bench: Bench) -> None:
    def listing(name: str, daemon: Daemon, query: str) -> Contender:
        def turn() -> list[float]:
            with closing(http.client.HTTPConnection(daemon.address)) as connection:
                return [timed_get(connection, f"/v1/jobs?{query}") for _ in range(5)]

        return Contender(name, turn)

    with bench.daemon() as few, bench.daemon() as many:
        store_jobs(few, 100)
        base = listing("the list of 100 stored jobs", few, "")
        pages = [
            listing(f"of {STORED_JOBS:,}, {name}", many, query)
            for name, query in store_jobs(many, STORED_JOBS).items()
        ]
        bench.race([base, *pages])
    show(base)
    for page in pages:
        show(page, bench.verdict(page.name, "1.5× that", page.seconds <= 1.5 * base.seconds))


def short_job(bench: Bench) -> None:
    for name in ("small", "mid"):
        with bench.daemon() as daemon:
            job = uploaded_job(bench, daemon, STANDING[name])
            epoch = statistics.median(daemon.train(job | {"epochs": 6}).reported_epoch_times())
            short = job | {"epochs": round(1 / epoch)}
            alone = at_once(f"a job of {name} alone", daemon, short, 1)

            def turn() -> list[float]:
                queue = [submit(daemon, job | ENDLESS) for _ in range(LONG_JOBS)]
                start = time.perf_counter()
                daemon.call("GET", submit(daemon, short) + "?wait=true")
                seconds = time.perf_counter() - start
                for path in queue:
                    daemon.call("POST", path + "/cancel")
                return [seconds]

            behind = Contender(f"{name} right behind {LONG_JOBS} long ones", turn)
            bench.race([alone, behind])
        ratio = behind.seconds / alone.seconds
        show(alone)
        show(behind, f"{ratio:.2f}× that", bench.verdict(behind.name, "3×", ratio <= 3))


PARTS: tuple[Callable[[Bench], None], ...] = (
    listeners,
    status,
    one_row,
    first_loss,
    idle,
    lists,
    short_job,
)


def load(bench: Bench) -> None:
    """The service: listeners, status, one_row, first_loss, idle, lists and short_job."""
    for part in PARTS:
        if bench.wants(part.__name__):
            print(f"\nLoad: {part.__name__}")
            part(bench)
