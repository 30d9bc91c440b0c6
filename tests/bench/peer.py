"""
One peer library in a process of its own. Usage: peer.py LIBRARY TASK

It tries each form of the task, keeps the fastest, and times that again for each line of input.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

TURN_SECONDS = 0.3


@dataclass
class Form:
    name: str
    run: Callable[[], object]
    scale: float = 1  # above 1 if `run` does only a part of the task
    tidy: Callable[[], object] | None = None  # after each run, untimed

    def time(self) -> float:
        start = time.perf_counter()
        self.run()
        seconds = time.perf_counter() - start
        if self.tidy:
            self.tidy()
        return seconds

    def times(self) -> list[float]:
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            times.append(self.time())
        return [seconds * self.scale for seconds in times]


def main(library: str, task: str) -> None:
    # Whatever a library prints must not get into the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    tried = []
    module = importlib.import_module("peer_" + library.replace("-", "_"))
    for form in module.forms(json.loads(task)):
        form.time()  # compiles and warms up
        tried.append((form.times(), form))
    times, best = min(tried, key=lambda pair: statistics.median(pair[0]))
    name = best.name + (f", from 1/{best.scale:.1f} of the rows" if best.scale > 1 else "")
    print(json.dumps({"form": name, "times": times}), file=answers)
    for _ in sys.stdin:
        print(json.dumps({"times": best.times()}), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
