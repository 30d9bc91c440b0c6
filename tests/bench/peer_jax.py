"""JAX and Optax, with the whole epoch as one jitted scan."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from datasets import Array
from peer import Form
from peer_rows import Rows, encodings, require_finite
from workloads import LEARNING_RATE, Workload

Tree = Any

OPTIMIZERS = {
    "momentum": partial(optax.sgd, momentum=0.9),
    "nag": partial(optax.sgd, momentum=0.9, nesterov=True),
}
LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "mse": optax.squared_error,
    "mae": lambda output, target: jnp.abs(output - target),
    "huber": optax.huber_loss,
    "cross_entropy": optax.sigmoid_binary_cross_entropy,
}


def initial_weights(rows: Rows) -> Tree:
    workload, rng = rows.workload, np.random.default_rng(0)
    widths = [rows.dense.shape[1], *workload.hidden, workload.outputs]
    layers = [
        (rng.standard_normal((n, m), np.float32) / n**0.5, np.zeros(m, np.float32))
        for n, m in zip(widths, widths[1:])
    ]
    table = np.zeros((sum(workload.levels), widths[1]), np.float32) if rows.levels.size else None
    return jax.device_put((layers, table))


def mean_loss(workload: Workload, weights: Tree, batch: Tree, key: Array | None) -> Array:
    (layers, table), (values, levels, target) = weights, batch
    values = values @ layers[0][0] + layers[0][1]
    if table is not None:
        values += table[levels].sum(axis=1)
    for depth, (weight, bias) in enumerate(layers[1:]):
        values = getattr(jax.nn, workload.activation)(values)
        if key is not None:
            keep = 1 - workload.dropout
            values *= (
                jax.random.bernoulli(jax.random.fold_in(key, depth), keep, values.shape) / keep
            )
        values = values @ weight + bias
    if workload.outputs > 1:
        return optax.softmax_cross_entropy_with_integer_labels(values, target).mean()
    return LOSSES[workload.loss](values[:, 0], target).mean()


def take(data: Tree, rows: Array | slice) -> Tree:
    return jax.tree.map(lambda array: array[rows], data)


def trainer(rows: Rows, gather_each_step: bool) -> Callable[[], None]:
    workload, rng = rows.workload, np.random.default_rng(0)
    count, batch = workload.train_rows, workload.batch_rows
    optimizer = (OPTIMIZERS.get(workload.optimizer) or getattr(optax, workload.optimizer))(
        LEARNING_RATE
    )
    if workload.clip_norm:
        optimizer = optax.chain(optax.clip_by_global_norm(workload.clip_norm), optimizer)

    def step(state: Tree, data: Tree) -> tuple[Tree, Array]:
        weights, moments, key = state
        key, mask_key = jax.random.split(key) if workload.dropout else (None, None)
        loss, gradient = jax.value_and_grad(partial(mean_loss, workload))(weights, data, mask_key)
        updates, moments = optimizer.update(gradient, moments, weights)
        return (optax.apply_updates(weights, updates), moments, key), loss

    def epoch(state: Tree, train: Tree, held_out: Tree, order: Array) -> tuple[Tree, Array]:
        if batch == count:
            state, loss = step(state, train)
        else:
            whole = order[: count - count % batch].reshape(-1, batch)
            if gather_each_step:
                state, losses = jax.lax.scan(lambda s, i: step(s, take(train, i)), state, whole)
            else:
                state, losses = jax.lax.scan(step, state, take(train, whole))
            loss = losses.mean()
            if count % batch:
                state, _ = step(state, take(train, order[whole.size :]))
        if workload.validation:
            loss += mean_loss(workload, state[0], held_out, None)
        return state, loss

    data = (rows.dense, rows.levels if rows.levels.size else None, rows.target)
    train, held_out = jax.device_put((take(data, slice(count)), take(data, slice(count, None))))
    weights = initial_weights(rows)
    state = (weights, optimizer.init(weights), jax.random.key(0) if workload.dropout else None)
    compiled = jax.jit(epoch)

    def run() -> None:
        nonlocal state
        order = rng.permutation(count).astype(np.int32) if batch < count else None
        state, loss = jax.block_until_ready(compiled(state, train, held_out, order))
        require_finite(float(loss))

    return run


def forms(task: dict[str, Any]) -> Iterator[Form]:
    for rows in encodings(task):
        yield Form(rows.form_name("scan"), trainer(rows, gather_each_step=True))
        if rows.workload.batch:
            yield Form(
                rows.form_name("scan, shuffled first"), trainer(rows, gather_each_step=False)
            )
