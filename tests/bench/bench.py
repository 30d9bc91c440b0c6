"""Times the real daemon, through HTTP, beside its peers. `make bench` runs it."""

import argparse
import json
import os
import random
import sys
from pathlib import Path

import machine
import section_accuracy
import section_cluster
import section_files
import section_load
import section_precision
import section_scaling
import section_sweeps
import section_training
from contest import Bench

USUAL = (
    section_training.workloads,
    section_training.shapes,
    section_scaling.sharing,
    section_scaling.busy,
    section_scaling.rows,
    section_scaling.sparse,
    section_files.upload,
    section_files.predict,
    section_load.load,
    section_cluster.workers,
    section_accuracy.accuracy,
    section_sweeps.sweeps,
)
ON_REQUEST = (section_files.memory, section_precision.precision)
SECTIONS = {section.__name__: section for section in (*USUAL, *ON_REQUEST)}
PEERS = (
    "jax",
    "torch",
    "torch-compiled",
    "sklearn",
    "polars",
    "onnxruntime",
    "catboost",
    "lightgbm",
    "optuna",
)


def words(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    listing = [f"  {name:10} {section.__doc__}" for name, section in SECTIONS.items()]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(["sections (the last two run only when named):", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION")
    add("--only", type=words, default=["*"], help="parts of a section: small,mid or 'shape[1-4]'")
    add(
        "--peers",
        type=words,
        default=["all"],
        help=f"none, or of {','.join(PEERS)}; jax:1 is 1 core",
    )
    add("--rounds", type=int, default=5, help="turns for each contender (5)")
    add("--cores", type=int, default=2, help="how many cores everyone gets (2)")
    add(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="for the random shapes, and the sweeps' first",
    )
    add("--vary", type=json.loads, default={}, help="changes the workloads: '{\"batch\": 7}'")
    add("--tables", type=Path, help="a folder of real tables, for accuracy and precision")
    add("--manifest", type=Path, help="lists those tables, in place of their manifest.json")
    add("--seeds", type=int, default=1, help="how many seeds our accuracy is averaged over (1)")
    add("--build", type=Path, default=Path("build"), help="the folder with the daemon")
    arguments = parser.parse_args()
    unknown = set(arguments.sections) - set(SECTIONS)
    unknown |= {name.partition(":")[0] for name in arguments.peers} - {"all", "none", *PEERS}
    if unknown:
        parser.error(f"no such section or peer: {', '.join(sorted(unknown))}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    bench = Bench(
        build=arguments.build.resolve(),
        cores=machine.physical_cores()[: arguments.cores],
        rounds=arguments.rounds,
        only=arguments.only,
        peer_names=arguments.peers,
        seed=arguments.seed,
        vary=arguments.vary,
        tables=arguments.tables,
        manifest=arguments.manifest,
        seeds=arguments.seeds,
    )
    os.sched_setaffinity(0, bench.cores)
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, encoding="utf-8", closefd=False)
    print(f"{machine.processor_name()}, {len(bench.cores)} cores; medians of {bench.rounds} rounds")
    for section in [SECTIONS[name] for name in arguments.sections] or USUAL:
        section(bench)
    print(f"\nMissed targets: {', '.join(bench.missed) or 'none'}")


if __name__ == "__main__":
    main()
