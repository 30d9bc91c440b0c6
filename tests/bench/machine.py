"""The cores that a run uses, and their measured multiply-add limit."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

# Some hosts set these for old OpenBLAS builds. They slow a current one.
SLOWING_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def physical_cores() -> list[int]:
    """One allowed processor for each core, so that no two share an arithmetic unit."""
    first: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(first.values())


def processor_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return os.uname().machine


def start(
    command: Sequence[object], cores: Sequence[int], stderr: int | None = None, **variables: str
) -> "subprocess.Popen[str]":
    """Starts a process on these cores, with pipes to and from it. It dies with this one."""
    kept = {name: value for name, value in os.environ.items() if name not in SLOWING_VARIABLES}
    confine = ["setpriv", "--pdeathsig", "KILL", "taskset", "-c", ",".join(map(str, cores))]
    return subprocess.Popen(
        confine + [str(word) for word in command],
        env=kept | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )


def limit(program: Path, precision: str, cores: Sequence[int]) -> tuple[str, float] | None:
    """The instruction set, and the operations a second of all the cores at once."""
    runs = [start([program, precision], [core], subprocess.DEVNULL) for core in cores]
    answers = [run.communicate()[0].split() for run in runs]
    if not all(answers):
        return None
    return answers[0][0], sum(float(rate) for _, rate in answers)
