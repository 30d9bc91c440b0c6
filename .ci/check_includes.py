"""Fails on an include that points up a floor, and on a cycle between folders."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')

# The prefixes that each floor may include from this repository.
ALLOWED = {
    "core": ("core/",),
    "api": ("api/", "core/descent.h"),
    "server": ("server/", "api/", "core/descent.h"),
}

SERVICE_LIBRARIES = ("microhttpd.h", "uv.h", "sqlite3.h", "sys/socket.h", "netdb.h")
FORBIDDEN_LIBRARIES = {
    "core": SERVICE_LIBRARIES + ("jansson.h", "pthread.h", "threads.h", "omp.h"),
    "api": SERVICE_LIBRARIES,
    "server": (),
}

# It ties the folders together, and nothing includes it.
ENTRY_POINT = Path("server/main.c")


def includes(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Yields each include's line, its name, and whether it is one of ours."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            yield number, match[2], match[1] == '"' or match[2].split("/")[0] in ALLOWED


def fault(floor: str, name: str, ours: bool) -> str | None:
    if not ours:
        return f"{floor} may not use <{name}>" if name in FORBIDDEN_LIBRARIES[floor] else None
    if ".." in Path(name).parts or not name.startswith(ALLOWED[floor]):
        return f'{floor} includes only {", ".join(ALLOWED[floor])} (from the root), not "{name}"'
    return None


def faults() -> Iterator[str]:
    uses: dict[Path, dict[Path, str]] = {}
    for floor in ALLOWED:
        for path in sorted(Path(floor).rglob("*")):
            if path.suffix not in (".c", ".cpp", ".h"):
                continue
            for number, name, ours in includes(path):
                folder = Path(name).parent
                if message := fault(floor, name, ours):
                    yield f"{path}:{number}: {message}"
                elif ours and folder != path.parent and path != ENTRY_POINT:
                    uses.setdefault(path.parent, {})[folder] = f"{path}:{number} includes {name}"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        steps = [uses[user][used] for used, user in zip(cycle, cycle[1:])]
        yield "a cycle between folders:\n  " + "\n  ".join(steps)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
