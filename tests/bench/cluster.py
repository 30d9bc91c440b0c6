"""A real nats-server, a daemon that trains nothing itself, and one-thread workers."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import machine
from contest import Bench
from daemon import Daemon

NATS_SERVER = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")


@dataclass
class Cluster:
    daemon: Daemon
    nats: "subprocess.Popen[str]"

    def counted(self, name: str) -> float:
        """The sum of a series of /metrics."""
        with self.daemon.open("GET", "/metrics") as response:
            lines = response.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def thread_seconds(pid: int) -> dict[int, float]:
    """The processor time that each thread of a process has used."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return {
        int(task.name): int((task / "schedstat").read_text().split()[0]) / 1e9 for task in tasks
    }


@contextmanager
def running(
    command: Sequence[object], cores: Sequence[int], log: Path
) -> "Iterator[subprocess.Popen[str]]":
    with log.open("a") as file:
        process = machine.start(command, cores, file.fileno())
    try:
        yield process
    finally:
        process.terminate()
        process.communicate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def cluster(bench: Bench, workers: int) -> Iterator[Cluster]:
    """Each worker has a core. The daemon and NATS take their time from those same cores."""
    binary, log, port = bench.build / "descentd", bench.cache / "cluster.log", free_port()
    url = f"nats://127.0.0.1:{port}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=bench.cache)))
        command = [NATS_SERVER, "--jetstream", "-sd", folder, "-a", "127.0.0.1", "-p", port]
        nats = stack.enter_context(running(command, bench.cores, log))
        flags = ["--nats", url, "--threads", "0"]
        daemon = stack.enter_context(closing(Daemon(binary, bench.cache, bench.cores, *flags)))
        command = [binary, "worker", "--nats", url, "--server", f"http://{daemon.address}"]
        for core in bench.cores[:workers]:
            stack.enter_context(running([*command, "--cache-dir", folder], [core], log))
        deadline = time.monotonic() + 30
        while len(daemon.call("GET", "/v1/workers")["data"]) < workers:
            if time.monotonic() > deadline:
                raise RuntimeError(f"the workers did not join: see {log}")
            time.sleep(0.05)
        yield Cluster(daemon, nats)
