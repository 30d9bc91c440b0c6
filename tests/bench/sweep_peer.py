"""
Optuna's TPE and successive halving, driving a JAX trainer. Usage: sweep_peer.py TASK

It tries each form of the trainer, keeps the fastest, and then runs a study for each line of its
input: a space, the trials to open with, and a seed. Every combination of the space's lists is
compiled first, so no trial compiles anything.
"""

import itertools
import json
import math
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import optuna
import pandas as pd

from datasets import Array

Tree = Any
Json = dict[str, Any]

REDUCTION = 3
LISTS = ("optimizer.name", "model.activation", "batch_size")
RANGES = ("optimizer.lr", "optimizer.weight_decay", "model.dropout")
# The daemon's defaults, for what a space leaves out. A weight decay of None is not computed.
USUAL: Json = {
    "optimizer.name": "adam",
    "optimizer.lr": 1e-3,
    "optimizer.weight_decay": None,
    "model.dropout": 0.0,
    "model.activation": "relu",
    "batch_size": 64,
}
CORES = len(os.sched_getaffinity(0))
# At a rate of 1, and as the daemon defines them: its velocity is an average.
OPTIMIZERS = {"nag": optax.sgd(1 - 0.9, momentum=0.9, nesterov=True), "adam": optax.adam(1.0)}


def encodings(task: Json) -> Iterator[tuple[str, Tree, Tree]]:
    """The daemon's inputs, with categories one-hot and then as look-ups: training, validation."""
    parts = [pd.read_csv(task[side], skipinitialspace=True) for side in ("train", "validation")]
    frame, count = pd.concat(parts, ignore_index=True), len(parts[0])

    def standard(values: Any) -> Any:
        return (values - values[:count].mean()) / values[:count].std(ddof=0)

    labels = frame.pop(task["target"])
    target = np.array(labels == labels.max() if task["classifies"] else standard(labels), "f4")
    numbers = frame.select_dtypes("number")
    gaps = numbers.isna().loc[:, numbers[:count].isna().any()]
    dense = np.hstack([standard(numbers).fillna(0), gaps]).astype("f4")
    categories = frame.select_dtypes(exclude="number")
    codes = [pd.factorize(frame[name], use_na_sentinel=False)[0] for name in categories]
    starts = np.cumsum([0] + [column.max() + 1 for column in codes])
    levels = (np.column_stack(codes) + starts[:-1]).astype("i4")
    one_hot = np.zeros((len(frame), starts[-1]), "f4")
    np.put_along_axis(one_hot, levels, 1, axis=1)
    forms = {
        "one-hot": (np.hstack([dense, one_hot]), levels[:, :0], target),
        "look-ups": (dense, levels, target),
    }
    for name, rows in forms.items():
        yield name, take(rows, slice(count)), take(rows, slice(count, None))


def take(rows: Tree, which: Array | slice) -> Tree:
    return tuple(array[which] for array in rows)


def kept_units(shape: tuple[int, ...], salt: Array, dropout: Array) -> Array:
    """A hash of each unit's place, which is far cheaper here than jax.random."""
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) + salt
    for multiplier in (0x7FEB352D, 0x846CA68B):
        bits = (bits ^ (bits >> 16)) * jnp.uint32(multiplier)
    return (bits >> 8).astype(jnp.float32) >= dropout * 2**24


class Trainer:
    def __init__(self, task: Json, train: Tree, held_out: Tree, shuffles_first: bool) -> None:
        self.task, self.shuffles_first = task, shuffles_first
        self.count = len(train[2])
        self.n_levels = int(max(rows[1].max(initial=-1) for rows in (train, held_out))) + 1
        self.rows = jax.device_put((train, held_out))
        self.compiled = jax.jit(self.epoch, static_argnums=0)
        self.starts = {name: jax.jit(rule.init) for name, rule in OPTIMIZERS.items()}

    def draw_weights(self, seed: int, activation: str) -> Tree:
        """As the daemon's: uniform, with He's variance ahead of a rectifier, else Glorot's."""
        rng, dense = np.random.default_rng(seed), self.rows[0][0].shape[1]
        widths = [dense + self.n_levels, *self.task["job"]["model"]["hidden"], 1]
        fans = [n + m if activation == "tanh" or m == 1 else n for n, m in zip(widths, widths[1:])]
        layers = [
            [rng.uniform(-1, 1, (n, m)).astype("f4") * (6 / fan) ** 0.5, np.zeros(m, "f4")]
            for n, m, fan in zip(widths, widths[1:], fans)
        ]
        layers[0][0], table = np.split(layers[0][0], [dense])
        return jax.device_put((layers, table))

    def loss(self, weights: Tree, activation: str, rows: Tree, noise: Tree) -> Array:
        (layers, table), (values, levels, target) = weights, rows
        values = values @ layers[0][0] + layers[0][1]
        if self.n_levels:
            values += table[levels].sum(axis=1)
        for depth, (weight, bias) in enumerate(layers[1:]):
            values = getattr(jax.nn, activation)(values)
            if noise:
                salt, dropout = noise
                kept = kept_units(values.shape, salt + depth * 0x3C6EF372, dropout)
                values = jnp.where(kept, values / (1 - dropout), 0)
            values = values @ weight + bias
        classifies = self.task["classifies"]
        measure = optax.sigmoid_binary_cross_entropy if classifies else optax.squared_error
        return measure(values[:, 0], target).mean()

    def epoch(self, choices: Tree, state: Tree, rows: Tree, order: Array, rates: Tree) -> Tree:
        (name, activation, batch), (train, held_out), (lr, decay, dropout) = choices, rows, rates

        def step(state: Tree, data: Tree) -> tuple[Tree, None]:
            weights, moments, salt = state
            gradient = jax.grad(self.loss)(weights, activation, data, (salt, dropout))
            if decay is not None:
                gradient = jax.tree.map(
                    lambda slope, weight: slope + decay * weight if weight.ndim == 2 else slope,
                    gradient,
                    weights,
                )
            updates, moments = OPTIMIZERS[name].update(gradient, moments)
            weights = jax.tree.map(lambda weight, update: weight + lr * update, weights, updates)
            return (weights, moments, salt + jnp.uint32(0x9E3779B9)), None

        whole = order[: self.count - self.count % batch].reshape(-1, batch)
        if self.shuffles_first:
            state, _ = jax.lax.scan(step, state, take(train, whole))
        else:
            state, _ = jax.lax.scan(lambda s, i: step(s, take(train, i)), state, whole)
        if self.count % batch:
            state, _ = step(state, take(train, order[whole.size :]))
        return state, self.loss(state[0], activation, held_out, None)

    def losses(self, params: Json, weights: Tree, orders: list[Array]) -> Iterator[float]:
        choices = tuple(params[path] for path in LISTS)
        rates = jax.device_put(jax.tree.map(np.float32, [params[path] for path in RANGES]))
        state = (weights, self.starts[choices[0]](weights), np.uint32(1))
        for order in orders:
            state, loss = self.compiled(choices, state, self.rows, order, rates)
            yield float(loss)

    def draw_orders(self, seed: int, epochs: int) -> list[Array]:
        rng = np.random.default_rng(seed)
        return [jax.device_put(rng.permutation(self.count).astype("i4")) for _ in range(epochs)]

    def rehearse(self, params: Json, epochs: int) -> None:
        weights, orders = self.draw_weights(0, "relu"), self.draw_orders(0, epochs)
        list(self.losses(USUAL | params, weights, orders))

    def try_out(self, at_once: int) -> float:
        """Seconds for a few epochs at the daemon's defaults."""
        self.rehearse(USUAL, 1)
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda _: self.rehearse(USUAL, 6), range(at_once)))
        return (time.perf_counter() - start) / at_once


def suggest(trial: Any, path: str, values: Any) -> Any:
    if isinstance(values, list):
        return trial.suggest_categorical(path, values)
    ((kind, ends),) = values.items()
    return trial.suggest_float(path, *ends, log=kind == "log")


def combinations(space: Json) -> list[Json]:
    """Of the lists, each with the ranges' lower ends."""
    items = [v if isinstance(v, list) else [min(*v.values())] for v in space.values()]
    return [dict(zip(space, values)) for values in itertools.product(*items)]


def study(trainer: Trainer, at_once: int, space: Json, opening: list[Json], seed: int) -> Json:
    """As in a sweep, trials share their initial weights and row orders, and keep the best epoch."""
    task, losses = trainer.task, []
    activations = space.get("model.activation", [USUAL["model.activation"]])
    starts = {name: trainer.draw_weights(seed, name) for name in activations}
    orders = trainer.draw_orders(seed, task["job"]["epochs"])
    rungs = [REDUCTION**level for level in range(20) if REDUCTION ** level < len(orders)]

    def objective(trial: Any) -> float:
        params = USUAL | {path: suggest(trial, path, values) for path, values in space.items()}
        weights, lowest = starts[params["model.activation"]], math.inf
        for epoch, loss in enumerate(trainer.losses(params, weights, orders), 1):
            if not math.isfinite(loss):
                raise optuna.TrialPruned
            losses.append((loss, time.perf_counter() - start))
            lowest = min(lowest, loss)
            if epoch in rungs:
                trial.report(lowest, epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned
        return lowest

    start = time.perf_counter()
    search = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=REDUCTION),
    )
    for params in opening:
        search.enqueue_trial(params)
    search.optimize(objective, n_trials=task["trials"], n_jobs=at_once)
    seconds, (loss, found) = time.perf_counter() - start, min(losses)
    return {"seconds": seconds, "loss": loss, "found": found, "epochs": len(losses)}


def main(task: Json) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # An epoch then runs on the thread that asks for it, so that trials can run side by side.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    tried = []
    for encoding, train, held_out in encodings(task):
        for shuffles_first in (False, True):
            trainer = Trainer(task, train, held_out, shuffles_first)
            for at_once in sorted({1, CORES}):
                form = f"{encoding}, {'shuffled first, ' * shuffles_first}{at_once} at once"
                tried.append((trainer.try_out(at_once), form, trainer, at_once))
    _, form, trainer, at_once = min(tried, key=lambda entry: entry[0])
    rehearsed = None
    for question in map(json.loads, sys.stdin):
        if question["space"] != rehearsed:
            rehearsed = question["space"]
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(lambda params: trainer.rehearse(params, 1), combinations(rehearsed)))
        print(json.dumps(study(trainer, at_once, **question) | {"form": form}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
