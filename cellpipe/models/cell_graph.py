"""CELL's network as ONNX, written directly: PyTorch's exporter takes seconds to load and to trace.

It is the twin of `Cell.forward`, and every export checks the one against the other.
"""

from itertools import pairwise

import numpy as np
import onnx
from torch import Tensor, nn

from cellpipe.models.interface import CODES
from cellpipe.models.nodes import Nodes
from cellpipe.networks.cell import RELEVANCE_SCALE, Cell
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.records.genome import PRODUCT, PRODUCT_FF, SUM


def to_onnx(cell: Cell, calibration: Tensor) -> onnx.ModelProto:
    """Of a network without list fields."""
    nodes, embedding = Nodes(), cell.embedding
    assert isinstance(embedding, FieldEmbedding)

    def constant(tensor: Tensor) -> str:
        return nodes.constant(tensor.detach().contiguous().numpy())

    def picked(places: Tensor | range) -> str:
        return nodes.add("Gather", embedded, nodes.constant(np.array([*map(int, places)])), axis=2)

    def reshaped(tensor: str, *sizes: int) -> str:
        return nodes.add("Reshape", tensor, nodes.constant(np.array(sizes)))

    def dense(inputs: str, layer: nn.Module) -> str:
        product = nodes.add("MatMul", inputs, constant(layer.get_parameter("weight")))
        return nodes.add("Add", product, constant(layer.get_parameter("bias")))

    def combined(operation: int, left: str, right: str) -> str:
        if operation in (SUM, PRODUCT):
            return nodes.add("Add" if operation == SUM else "Mul", left, right)
        if operation == PRODUCT_FF:
            inputs, layer = nodes.add("Mul", left, right), cell.operations.product_ff
        else:
            inputs, layer = nodes.add("Concat", left, right, axis=3), cell.operations.concat_ff
        return nodes.add("Relu", nodes.add("MatMul", inputs, constant(layer.weight.T)))

    def looked_up(table: Tensor, offsets: Tensor, first: int) -> str:
        codes = nodes.columns(CODES, range(first, first + len(offsets)))
        return nodes.add("Gather", constant(table), nodes.add("Add", codes, constant(offsets)))

    vectors = looked_up(embedding.table().unflatten(1, (cell.members, -1)), embedding.offsets, 0)
    embedded = nodes.add("Transpose", vectors, perm=[2, 0, 1, 3])  # (members, rows, fields, size)
    terms = [picked(range(cell.mains))] if cell.mains else []
    for operation, (start, end) in enumerate(pairwise(cell.bounds)):
        if start < end:
            pair = (picked(places[start:end]) for places in (cell.left, cell.right))
            terms.append(combined(operation, *pair))
    weighed = nodes.add(
        "Mul", nodes.add("Concat", *terms, axis=2), constant(cell.relevance[:, None])
    )
    state, slots = reshaped(weighed, 0, 0, -1), cell.slots
    if isinstance(further := cell.further, FieldEmbedding):
        shared = looked_up(RELEVANCE_SCALE * further.table(), further.offsets, slots)
        shared = nodes.add("Flatten", shared, axis=1)
        each = nodes.add("Expand", shared, nodes.constant(np.array([cell.members, 1, 1])))
        state, slots = nodes.add("Concat", state, each, axis=2), slots + len(further.offsets)
    for layer in list(cell.mlps.hidden)[::2]:
        state = dense(state, layer)
        if cell.mlps.heads > 1 and layer is cell.mlps.hidden[0]:
            state = nodes.add("Unsqueeze", state, nodes.constant(np.array([1])))
            state = nodes.add("Mul", state, constant(cell.mlps.signs))
            state = nodes.add("Add", state, constant(cell.mlps.shifts))
            state = reshaped(state, cell.members, -1, cell.mlps.signs.shape[-1])
        state = nodes.add("Relu", state)
    if cell.mlps.heads > 1:
        heads, width, _ = cell.mlps.output.weight.shape
        state = reshaped(state, heads, -1, width)
    axes = nodes.constant(np.array([0] if cell.outputs > 1 else [0, 2]))
    margins = nodes.add("ReduceMean", dense(state, cell.mlps.output), axes, keepdims=0)
    scaled = nodes.add("Mul", margins, constant(calibration[:1]))
    return nodes.model(slots, nodes.add("Add", scaled, constant(calibration[1:])), cell.outputs)
