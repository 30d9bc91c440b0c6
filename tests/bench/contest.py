"""Contenders that take turns, so that the machine's drift falls on them all alike."""

import json
import math
import os
import signal
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import machine
from daemon import Daemon, Json

TURN_SECONDS = 0.6
# A peer this far behind the best one after its try-out takes no turns.
OUT_OF_REACH = 1.5


@dataclass
class Contender:
    name: str
    turn: Callable[[], list[float]] | None  # gives times in seconds
    times: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


class Training(Contender):
    """The daemon's epoch: by its own events or by the client's clock, whichever is worse."""

    def __init__(self, name: str, daemon: Daemon, job: Json) -> None:
        super().__init__(name, self.run_job)
        self.trial = daemon.train(job | {"epochs": 3})
        epochs = math.ceil(TURN_SECONDS / min(self.trial.reported_epoch_times()))
        self.daemon, self.job = daemon, job | {"epochs": min(max(epochs, 6), 20_000)}
        self.observed: list[float] = []

    def run_job(self) -> list[float]:
        run = self.daemon.train(self.job)
        self.observed.append(run.observed_epoch_time())
        return run.reported_epoch_times()

    @property
    def seconds(self) -> float:
        return max(statistics.median(self.times), statistics.median(self.observed))

    def clocks(self) -> str:
        events, wall = (1000 * statistics.median(times) for times in (self.times, self.observed))
        return f"events {events:.2f}, wall clock {wall:.2f}"


class Peer(Contender):
    """A process of peer.py. It is stopped between turns, because idle thread pools spin."""

    def __init__(self, library: str, task: Json, cores: Sequence[int], cache: Path) -> None:
        super().__init__(library, self.take_turn)
        self.process = machine.start(
            [sys.executable, Path(__file__).with_name("peer.py"), library, json.dumps(task)],
            cores,
            OMP_NUM_THREADS=str(len(cores)),
            POLARS_MAX_THREADS=str(len(cores)),
            TORCHINDUCTOR_CACHE_DIR=str(cache / "inductor"),
        )
        try_out = self.answer()
        self.name += f" on {len(cores)} ({try_out['form']})"
        self.times = try_out["times"]

    def answer(self) -> Json:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"{self.name} failed")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def take_turn(self) -> list[float]:
        self.process.send_signal(signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        return self.answer()["times"]

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


@dataclass
class Bench:
    """One run's settings and its missed targets."""

    build: Path
    cores: list[int]
    rounds: int
    only: list[str]
    peer_names: list[str]
    seed: int
    vary: Json
    tables: Path | None
    manifest: Path | None
    seeds: int
    missed: list[str] = field(default_factory=list)

    @property
    def cache(self) -> Path:
        return self.build / "bench"

    def wants(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.only)

    def limit(self, precision: str) -> tuple[str, float] | None:
        return machine.limit(self.cache / "limit", precision, self.cores)

    def daemon(self, cores: int | None = None) -> closing[Daemon]:
        return closing(Daemon(self.build / "descentd", self.cache, self.cores[:cores]))

    @contextmanager
    def peers(self, libraries: Sequence[str], task: Json) -> Iterator[list[Peer]]:
        """Each chosen library in its best form, on one core and on all."""
        with ExitStack() as stack:
            started = [
                stack.enter_context(closing(Peer(library, task, self.cores[:cores], self.cache)))
                for library in libraries
                for cores in sorted({1, len(self.cores)})
                if {"all", library, f"{library}:{cores}"} & set(self.peer_names)
            ]
            best = min((peer.seconds for peer in started), default=0)
            for peer in started:
                if peer.seconds > OUT_OF_REACH * best:
                    peer.name, peer.turn = peer.name + ", try-out only", None
                else:
                    peer.times = []
            yield started

    def race(self, contenders: Sequence[Contender]) -> None:
        os.sync()
        for _ in range(self.rounds):
            for contender in contenders:
                if contender.turn:
                    contender.times += contender.turn()

    def verdict(self, what: str, target: str, met: bool) -> str:
        if not met:
            self.missed.append(what)
        return f"target {target}: {'met' if met else 'MISSED'}"


def show(contender: Contender, *remarks: str) -> None:
    print(f"  {contender.seconds * 1000:10.2f} ms  {'; '.join([contender.name, *remarks])}")


def show_peers(peers: Sequence[Contender]) -> float | None:
    """Returns the best one's time."""
    for peer in sorted(peers, key=lambda peer: peer.seconds):
        show(peer)
    return min((peer.seconds for peer in peers), default=None)
