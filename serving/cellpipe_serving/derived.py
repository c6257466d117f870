"""A model's graph from its fields on, without the nodes that derive them from columns.

A reason tries other values of one field, such as the hour, which no input of the whole graph has.
"""

import onnx
from onnx import TensorProto, helper

from cellpipe.onnx_inputs import DERIVED, Inputs

_TYPES = {"string": TensorProto.STRING, "double": TensorProto.DOUBLE}


def without_derivations(model: bytes, described: Inputs) -> bytes:
    proto = onnx.load_model_from_string(model)
    graph = proto.graph
    # They come first.
    del graph.node[: sum(node.output[0].startswith(DERIVED) for node in graph.node)]
    del graph.input[:]
    for one in described.fields:
        sizes: list[str | int] = ["N", one.length] if one.length else ["N"]
        graph.input.append(helper.make_tensor_value_info(one.name, _TYPES[one.type], sizes))
    return proto.SerializeToString()
