"""An epoch's time beside the peers and the multiply-add limit."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import datasets
import peer_sklearn
from contest import Bench, Contender, Training, show, show_peers
from workloads import ANY_SHAPE_TARGET, STANDING, TARGETS, Target, Workload, draw


def limit_contender(bench: Bench, workload: Workload, precision: str) -> Contender | None:
    measured = bench.limit(precision)
    if not measured:
        return None

    def turn() -> list[float]:
        again = bench.limit(precision)
        assert again
        return [workload.operations() / again[1]]

    return Contender(f"limit of {measured[0]} in {precision}", turn)


def standing(
    bench: Bench, what: str, target: Target | None, speedup: float | None, share: float | None
) -> Iterable[str]:
    if speedup:
        yield f"{speedup:.2f}× the best peer"
    if share:
        yield f"{share:.0%} of the limit"
    if not target:
        return
    goals = {}
    if target.speedup and speedup:
        goals[f"{target.speedup}×"] = speedup >= target.speedup
    if target.share_of_limit and share:
        goals[f"{target.share_of_limit:.0%}"] = share >= target.share_of_limit
    # Without a peer, a target that a speedup would meet cannot be called missed.
    if any(goals.values()) or goals and (speedup or not target.speedup):
        yield bench.verdict(what, " or ".join(goals), any(goals.values()))


def compare(bench: Bench, workload: Workload, targets: dict[str, Target | None]) -> None:
    """`targets` is by precision."""
    workload = replace(workload, **bench.vary)
    print(f"\n{workload.describe()}")
    matrix = datasets.training_matrix(bench.cache, workload)
    libraries = ["jax", "torch", "torch-compiled"]
    libraries += ["sklearn"] if peer_sklearn.can_train(workload) else []
    task = {"workload": asdict(workload), "matrix": str(matrix)}
    with bench.peers(libraries, task) as peers, bench.daemon() as daemon:
        job = workload.job(daemon.upload(datasets.training_file(bench.cache, workload)))
        ours, limits = {}, {}
        for precision in targets:
            training = Training(f"descentd {precision}", daemon, job | {"precision": precision})
            if not training.trial.noticed("precision_unavailable"):
                ours[precision] = training
                if limit := limit_contender(bench, workload, precision):
                    limits[precision] = limit
        bench.race([*ours.values(), *peers, *limits.values()])

    best = show_peers(peers)
    for limit in limits.values():
        show(limit, f"{workload.operations() / limit.seconds / 1e9:.0f} GFLOP/s")
    for precision, training in ours.items():
        speedup = best / training.seconds if best else None
        share = limits[precision].seconds / training.seconds if precision in limits else None
        target = None if bench.vary else targets[precision]
        remarks = standing(bench, f"{workload.name} {precision}", target, speedup, share)
        show(training, training.clocks(), *remarks)


def workloads(bench: Bench) -> None:
    """The six standing workloads, in float32 and, where the processor has it, bfloat16."""
    for name, workload in STANDING.items():
        if bench.wants(name):
            compare(bench, workload, {kind: TARGETS.get((name, kind)) for kind in ("fp32", "bf16")})


def shapes(bench: Bench) -> None:
    """An odd shape, then shape1 to shape8, which are drawn from the seed."""
    print(f"\nShapes from --seed {bench.seed}")
    for workload in draw(bench.seed):
        if bench.wants(workload.name):
            compare(bench, workload, {"fp32": ANY_SHAPE_TARGET})
