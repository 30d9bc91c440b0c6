"""Predicting from CSV to CSV with polars and ONNX Runtime, on the daemon's own weights."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import polars as pl
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from peer import Form


def relu_network(weights: dict[str, Any]) -> bytes:
    layers = len(weights) // 2
    nodes = []
    for n in range(layers):
        operands = [f"in{n}", f"layers.{n}.weight", f"layers.{n}.bias"]
        nodes.append(helper.make_node("Gemm", operands, [f"out{n}"], transB=1))
        nodes.append(helper.make_node("Relu", [f"out{n}"], [f"in{n + 1}"]))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])]
        for name in ("in0", f"out{layers - 1}")
    )
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes[:-1], "mlp", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def forms(task: dict[str, Any]) -> Iterator[Form]:
    with safe_open(task["model"], "numpy") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}
        columns = json.loads(file.metadata()["inputs"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(relu_network(weights), options)

    def predict(batch: int) -> None:
        types = dict.fromkeys(columns, pl.Float32)
        frame = pl.read_csv(task["source"], columns=columns, schema_overrides=types)
        rows = frame.select(columns).to_numpy(order="c")
        parts = [
            session.run(None, {"in0": rows[first : first + batch]})[0]
            for first in range(0, len(rows), batch)
        ]
        pl.DataFrame({"prediction": np.concatenate(parts)[:, 0]}).write_csv(Path(task["out"]))

    for batch in (1024, 8192):
        yield Form(f"with polars, {batch} rows a call", partial(predict, batch))
