"""The real daemon on a scratch data directory, driven over HTTP."""

import http.client
import json
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import machine

Json = dict[str, Any]


@dataclass
class Run:
    """A finished job as its listener saw it."""

    job: str
    events: list[Json]  # each with its time of `arrival`

    @property
    def epochs(self) -> list[Json]:
        return [event for event in self.events if event["type"] == "epoch"]

    def noticed(self, code: str) -> bool:
        return any(event.get("code") == code for event in self.events)

    def reported_epoch_times(self) -> list[float]:
        """By the daemon's clock, without the first epoch."""
        ends = [event["seconds"] for event in self.epochs]
        return [end - start for start, end in zip(ends, ends[1:])]

    def observed_epoch_time(self) -> float:
        """By the client's clock. Events come in bursts, so it counts between the ends of bursts."""
        epochs = self.epochs
        # The last epoch is left out: it may arrive with the job's final scoring.
        ends = [a for a, b in zip(epochs, epochs[1:]) if b["arrival"] - a["arrival"] > 0.002]
        if len(ends) < 2:
            raise RuntimeError("the epochs arrived all at once, so their pace cannot be checked")
        first, last = ends[0], ends[-1]
        return (last["arrival"] - first["arrival"]) / (last["epoch"] - first["epoch"])


class Daemon:
    def __init__(self, binary: Path, scratch: Path, cores: Sequence[int], *flags: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="daemon-", dir=scratch))
        self.data, self.cores = self.folder / "data", cores
        self.command = [binary, "--listen", "127.0.0.1:0", "--data-dir", self.data, *flags]
        self.start()

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = machine.start(self.command, self.cores, log.fileno())
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip().partition("http://")[2]
        if not self.address:
            raise RuntimeError(f"the daemon did not start: see {log.name}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.communicate()
        if self.process.returncode:
            raise RuntimeError(
                f"the daemon ended with {self.process.returncode}: see {self.folder}"
            )

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    @contextmanager
    def open(
        self, method: str, path: str, body: Json | Path | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection(self.address, timeout=600)
        try:
            if isinstance(body, Path):
                headers = {"Content-Length": str(body.stat().st_size)}
                connection.request(method, path, headers=headers)
                with body.open("rb") as file:
                    connection.sock.sendfile(file)
            elif body is not None:
                headers = {"Content-Type": "application/json"}
                connection.request(method, path, json.dumps(body), headers)
            else:
                connection.request(method, path)
            response = connection.getresponse()
            if response.status >= 300:
                raise RuntimeError(f"{method} {path}: {response.read().decode()}")
            yield response
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Json | Path | None = None) -> Json:
        with self.open(method, path, body) as response:
            return json.loads(response.read() or "{}")

    def download(self, method: str, path: str, body: Path | None, out: Path) -> None:
        with self.open(method, path, body) as response, out.open("wb") as file:
            shutil.copyfileobj(response, file, 1 << 20)

    def upload(self, file: Path) -> Json:
        return self.call("POST", "/v1/datasets", file)

    def train(self, job: Json) -> Run:
        """Parses nothing until the job has ended, to leave the cores to it."""
        with self.open("POST", "/v1/train", job) as response:
            pieces = [(piece, time.perf_counter()) for piece in iter(response.read1, b"")]
        events, rest = [], b""
        for piece, arrival in pieces:
            *lines, rest = (rest + piece).split(b"\n")
            events += [json.loads(line) | {"arrival": arrival} for line in lines if line]
        if events[-1].get("status") != "succeeded":
            raise RuntimeError(f"the job did not succeed: {events[-1]}")
        return Run(events[-1]["job"], events)

    def memory(self, kind: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition(kind + ":")[2].split()[0])

    def private_memory(self) -> int:
        """Resident bytes, mapped files aside."""
        return self.memory("RssAnon")

    @contextmanager
    def memory_samples(self) -> Iterator[list[int]]:
        """The first sample is from before the block."""
        samples, done = [self.private_memory()], threading.Event()

        def sample() -> None:
            while not done.wait(0.005):
                samples.append(self.private_memory())

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield samples
        finally:
            done.set()
            sampler.join()
