"""One ONNX graph from raw values to a probability: bucketing, then the calibrated network."""

import copy
import logging
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, compose, helper, numpy_helper
from torch import Tensor, nn

from cellpipe.data.fields import MISSING, OTHER, Field
from cellpipe.errors import CellpipeError
from cellpipe.models.embedding import FieldEmbedding
from cellpipe.onnx_inputs import METADATA_KEY, OUTPUT, Input, Inputs
from cellpipe.settings import InputSettings, Settings
from cellpipe.training import Calibrated
from cellpipe.versions import FORMAT

OPSET, ML_OPSET = 18, 4
MAX_WEIGHT_BYTES = 1_800_000_000
# Columns name the inputs, so every other name in the graph needs a prefix that none has.
_PREFIX = "cellpipe::"
_CODES = f"{_PREFIX}codes"


def to_onnx(
    model: Calibrated, fields: Sequence[Field], settings: Settings, headerless: list[str]
) -> onnx.ModelProto:
    proto = compose.add_prefix(_network(model, len(fields)), _PREFIX)
    graph, network_nodes = proto.graph, list(proto.graph.node)
    columns = {field.name for field in fields}
    spare = next(name for n in range(1, 99) if (name := OUTPUT + "_" * n) not in columns)
    inputs = [
        Input(
            column=field.name,
            name=spare if field.name == OUTPUT else field.name,
            type="string" if field.kind == "category" else "double",
            unknown_share=field.unknown_share,
        )
        for field in fields
    ]
    front = _Bucketing(settings.input)
    codes = [front.codes(field, given.name) for field, given in zip(fields, inputs, strict=True)]
    joined = helper.make_node("Concat", codes, [_CODES], axis=1)
    named = helper.make_node("Identity", [graph.output[0].name], [OUTPUT])

    for part in (graph.node, graph.input, graph.output, graph.value_info, graph.metadata_props):
        del part[:]
    for node in network_nodes:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that trained.
    graph.node.extend([*front.nodes, joined, *network_nodes, named])
    types = {"string": TensorProto.STRING, "double": TensorProto.DOUBLE}
    graph.input.extend(helper.make_tensor_value_info(i.name, types[i.type], ["N"]) for i in inputs)
    graph.output.append(helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["N"]))
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", ML_OPSET))
    described = Inputs(
        format=FORMAT,
        inputs=inputs,
        label=settings.label,
        options=settings.input,
        headerless=headerless,
    )
    helper.set_model_props(proto, {METADATA_KEY: described.model_dump_json()})
    onnx.checker.check_model(proto)
    return proto


class _FoldedEmbedding(nn.Module):
    """A trained embedding as one plain table."""

    def __init__(self, embedding: FieldEmbedding) -> None:
        super().__init__()
        self.offsets = nn.Buffer(embedding.offsets.long())
        self.table = nn.Embedding.from_pretrained(embedding.table().detach())

    def forward(self, codes: Tensor) -> Tensor:
        return self.table(codes + self.offsets)


def _network(model: Calibrated, width: int) -> onnx.ModelProto:
    if sum(weight.nbytes for weight in model.parameters()) > MAX_WEIGHT_BYTES:
        raise CellpipeError(
            "The model is above ONNX's limit of 2 GB. Raise profile.min_count, or lower "
            "retrain.embedding_size or retrain.members."
        )
    folded = nn.Sequential(copy.deepcopy(model), nn.Sigmoid()).eval()
    for name, module in list(folded.named_modules()):
        if isinstance(module, FieldEmbedding):
            folded.set_submodule(name, _FoldedEmbedding(module))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            folded,
            (torch.zeros(3, width, dtype=torch.int64),),
            input_names=["codes"],
            dynamic_shapes=({0: "N"},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    return program.model_proto


class _Bucketing:
    """`Field.encode` as ONNX nodes."""

    def __init__(self, options: InputSettings) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._missing = ["", *options.missing]

    def codes(self, field: Field, raw: str) -> str:
        """The name of the field's (N, 1) codes."""
        last_axis = self._constant(np.array([1]))
        column = self._add("Unsqueeze", raw, last_axis)
        if field.kind == "category":
            codes = {value: code for code, value in enumerate(field.values, 2)}
            # A whole number that went through a float is the same category.
            codes |= {f"{v}.0": code for v, code in codes.items() if re.fullmatch("-?[0-9]+", v)}
            codes |= dict.fromkeys(self._missing, MISSING)
            return self._look_up(column, list(codes.values()), keys_strings=list(codes))
        if field.kind == "id":
            keys = numpy_helper.from_array(np.array([np.nan, *field.values]))
            present = self._look_up(column, [MISSING, *range(2, field.size)], keys_tensor=keys)
        else:
            # Every number is at or above -infinity, which makes the first code 1.
            edges = self._constant(np.array([-np.inf, *field.edges]))
            passed = self._add("GreaterOrEqual", column, edges)
            present = self._add(
                "ReduceSum", self._add("Cast", passed, to=TensorProto.INT64), last_axis
            )
        is_missing = self._add("IsNaN", column)
        return self._add("Where", is_missing, self._constant(np.array(MISSING)), present)

    def _look_up(self, column: str, codes: list[int], **keys: object) -> str:
        return self._add(
            "LabelEncoder",
            column,
            domain="ai.onnx.ml",
            values_int64s=codes,
            default_int64=OTHER,
            **keys,
        )

    def _constant(self, array: np.ndarray) -> str:
        return self._add("Constant", value=numpy_helper.from_array(array))

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{_PREFIX}bucketing_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
