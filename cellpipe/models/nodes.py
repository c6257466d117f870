"""An ONNX graph, written a node at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from cellpipe.fields.recoding import Recoding
from cellpipe.models.interface import CODES, ML_OPSET, OPSET

ML = "ai.onnx.ml"
_IR_VERSION = 10


def shape(width: int) -> list[str | int]:
    """Of a value for each row. A width of 1 has no axis."""
    return ["N", width] if width > 1 else ["N"]


class Nodes:
    """Each method returns the name of its result."""

    def __init__(self, prefix: str = "node") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._prefix, self._weights = prefix, list[TensorProto]()

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{self._prefix}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, array: np.ndarray) -> str:
        return self.add("Constant", value=numpy_helper.from_array(array))

    def columns(self, matrix: str, places: Any) -> str:
        return self.add("Gather", matrix, self.constant(np.array(places, np.int64)), axis=1)

    def recoded(self, codes: str, recoding: Recoding, kind: int = TensorProto.INT64) -> str:
        table, starts = recoding.joined
        places = self.add("Add", self.columns(codes, recoding.slots), self.constant(starts))
        return self.add("Cast", self.add("Gather", self.constant(table), places), to=kind)

    def include(self, model: onnx.ModelProto, codes: str) -> str:
        """Another model's graph, on these codes."""
        graph = compose.add_prefix(model, f"{self._prefix}_{len(self.nodes)}/").graph
        self.nodes += [helper.make_node("Identity", [codes], [graph.input[0].name]), *graph.node]
        self._weights += graph.initializer
        return graph.output[0].name

    def model(self, slots: int, margins: str, width: int = 1) -> onnx.ModelProto:
        """From `CODES` to the `margins`."""
        graph = helper.make_graph(
            self.nodes,
            "cellpipe",
            [helper.make_tensor_value_info(CODES, TensorProto.INT64, ["N", slots])],
            [helper.make_tensor_value_info(margins, TensorProto.FLOAT, shape(width))],
            self._weights,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(ML, ML_OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
