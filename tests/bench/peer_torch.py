"""PyTorch, indexing tensors directly, with the fused optimizer where there is one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

from datasets import Array
from peer import Form
from peer_rows import MOST_PYTHON_STEPS, Rows, encodings, require_finite
from workloads import LEARNING_RATE

OPTIMIZERS = {
    "sgd": partial(torch.optim.SGD, fused=True),
    "momentum": partial(torch.optim.SGD, momentum=0.9, fused=True),
    "nag": partial(torch.optim.SGD, momentum=0.9, nesterov=True, fused=True),
    "adagrad": partial(torch.optim.Adagrad, fused=True),
    "rmsprop": partial(torch.optim.RMSprop, foreach=True),
    "adadelta": partial(torch.optim.Adadelta, foreach=True),
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
}
LOSSES = {
    "mse": F.mse_loss,
    "mae": F.l1_loss,
    "huber": F.huber_loss,
    "cross_entropy": F.binary_cross_entropy_with_logits,
}


def trainer(rows: Rows, bf16: bool, compiled: bool) -> Callable[[], None]:
    workload = rows.workload
    count, batch = workload.train_rows, workload.batch_rows
    dense, levels, target = map(torch.from_numpy, (rows.dense, rows.levels, rows.target))
    widths = [dense.shape[1], *workload.hidden, workload.outputs]
    layers = [torch.nn.Linear(n, m) for n, m in zip(widths, widths[1:])]
    weights = [weight for layer in layers for weight in layer.parameters()]
    table = None
    if rows.levels.size:
        table = torch.zeros(sum(workload.levels), widths[1], requires_grad=True)
        weights.append(table)
    optimizer = OPTIMIZERS[workload.optimizer](weights, lr=LEARNING_RATE)
    activation = getattr(F, workload.activation)

    def mean_loss(index: Array | slice, dropout: float) -> Array:
        def take(array: Array) -> Array:
            return array[index] if isinstance(index, slice) else array.index_select(0, index)

        values = layers[0](take(dense))
        if table is not None:
            values = values + F.embedding_bag(take(levels), table, mode="sum")
        for layer in layers[1:]:
            values = activation(values)
            values = layer(F.dropout(values, dropout) if dropout else values)
        if workload.outputs > 1:
            return F.cross_entropy(values, take(target))
        return LOSSES[workload.loss](values.squeeze(1), take(target))

    def mixed_loss(index: Array | slice, dropout: float) -> Array:
        with torch.autocast("cpu", torch.bfloat16):
            return mean_loss(index, dropout)

    eager = mixed_loss if bf16 else mean_loss
    fast = torch.compile(eager, dynamic=False) if compiled else eager

    def run() -> None:
        for index in torch.randperm(count).split(batch) if batch < count else [slice(count)]:
            loss = fast(index, workload.dropout)
            optimizer.zero_grad()
            loss.backward()
            if workload.clip_norm:
                torch.nn.utils.clip_grad_norm_(weights, workload.clip_norm, foreach=True)
            optimizer.step()
        if workload.validation:
            with torch.no_grad():
                loss = eager(slice(count, None), 0)
        require_finite(loss.item())

    return run


def forms(task: dict[str, Any], compiled: bool = False) -> Iterator[Form]:
    torch.set_flush_denormal(True)
    for rows in encodings(task, MOST_PYTHON_STEPS):
        yield Form(rows.form_name("fp32"), trainer(rows, False, compiled), rows.scale)
        if torch.ops.mkldnn._is_mkldnn_bf16_supported():
            yield Form(rows.form_name("bf16"), trainer(rows, True, compiled), rows.scale)
