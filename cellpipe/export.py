"""One ONNX graph from raw values to a score: bucketing, then the calibrated network."""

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
from torch import nn

from cellpipe.data.fields import MISSING, OTHER, Field
from cellpipe.data.labels import Target
from cellpipe.data.typical import typical
from cellpipe.errors import CellpipeError
from cellpipe.models.embedding import FieldEmbedding
from cellpipe.onnx_inputs import METADATA_KEY, OUTPUTS, Input, Inputs
from cellpipe.settings import InputSettings, Settings
from cellpipe.training import Calibrated
from cellpipe.versions import FORMAT

OPSET, ML_OPSET = 18, 4
MAX_WEIGHT_BYTES = 1_800_000_000
# Columns name the inputs, so every other name in the graph needs a prefix that none has.
_PREFIX = "cellpipe::"
_CODES = f"{_PREFIX}codes"


def to_onnx(
    model: Calibrated,
    fields: Sequence[Field],
    settings: Settings,
    headerless: list[str],
    target: Target | None = None,
) -> onnx.ModelProto:
    width, output = sum(field.slots for field in fields), OUTPUTS[settings.objective]
    proto = compose.add_prefix(_network(model, width), _PREFIX)
    graph, network_nodes = proto.graph, list(proto.graph.node)
    columns = {field.name for field in fields}
    spare = next(name for n in range(1, 99) if (name := output + "_" * n) not in columns)
    inputs = [
        Input(
            column=field.name,
            name=spare if field.name == output else field.name,
            type="string" if field.kind == "category" else "double",
            unknown_share=field.unknown_share,
            length=field.length,
            typical=typical(field),
        )
        for field in fields
    ]
    ends = _Ends(settings.input)
    codes = [ends.codes(field, given.name) for field, given in zip(fields, inputs, strict=True)]
    ends.nodes += [helper.make_node("Concat", codes, [_CODES], axis=1), *network_nodes]
    score = ends.score(graph.output[0].name, target)

    for part in (graph.node, graph.input, graph.output, graph.value_info, graph.metadata_props):
        del part[:]
    for node in network_nodes:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that trained.
    graph.node.extend([*ends.nodes, helper.make_node("Identity", [score], [output])])
    types = {"string": TensorProto.STRING, "double": TensorProto.DOUBLE}
    for one in inputs:
        shape: list[str | int] = ["N", one.length] if one.length else ["N"]
        graph.input.append(helper.make_tensor_value_info(one.name, types[one.type], shape))
    kind = TensorProto.DOUBLE if target else TensorProto.FLOAT
    graph.output.append(helper.make_tensor_value_info(output, kind, ["N"]))
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", ML_OPSET))
    described = Inputs(
        format=FORMAT,
        inputs=inputs,
        label=settings.label,
        options=settings.input,
        headerless=headerless,
        objective=settings.objective,
        score_edges=target.restored(np.arange(-6, 7) / 2).tolist() if target else [],
    )
    helper.set_model_props(proto, {METADATA_KEY: described.model_dump_json()})
    onnx.checker.check_model(proto)
    return proto


def _network(model: Calibrated, width: int) -> onnx.ModelProto:
    if sum(weight.nbytes for weight in model.parameters()) > MAX_WEIGHT_BYTES:
        raise CellpipeError(
            "The model is above ONNX's limit of 2 GB. Raise profile.min_count, or lower "
            "retrain.embedding_size or retrain.members."
        )
    folded = nn.Sequential(copy.deepcopy(model)).eval()
    for name, module in list(folded.named_modules()):
        if isinstance(module, FieldEmbedding):
            folded.set_submodule(name, module.folded())
    for exporter in ("torch.onnx", "onnxscript"):
        logging.getLogger(exporter).setLevel(logging.ERROR)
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


class _Ends:
    """The nodes around the network: `Field.encode` before it, and the score's scale after it."""

    def __init__(self, options: InputSettings) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._missing = ["", *options.missing]

    def codes(self, field: Field, raw: str) -> str:
        """The name of the field's (N, slots) codes."""
        column = raw if field.length else self._on_last_axis("Unsqueeze", raw)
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
            cells = self._on_last_axis("Unsqueeze", column) if field.length else column
            passed = self._add(
                "Cast", self._add("GreaterOrEqual", cells, edges), to=TensorProto.INT64
            )
            present = self._on_last_axis("ReduceSum", passed, keepdims=int(not field.length))
        is_missing = self._add("IsNaN", column)
        return self._add("Where", is_missing, self._constant(np.array(MISSING)), present)

    def score(self, logit: str, target: Target | None) -> str:
        if not target:
            return self._add("Sigmoid", logit)
        precise = self._add("Cast", logit, to=TensorProto.DOUBLE)
        scaled = self._add("Mul", precise, self._constant(np.array(target.scale)))
        return self._add("Add", scaled, self._constant(np.array(target.mean)))

    def _look_up(self, column: str, codes: list[int], **keys: object) -> str:
        return self._add(
            "LabelEncoder",
            column,
            domain="ai.onnx.ml",
            values_int64s=codes,
            default_int64=OTHER,
            **keys,
        )

    def _on_last_axis(self, operator: str, tensor: str, **attributes: Any) -> str:
        return self._add(operator, tensor, self._constant(np.array([-1])), **attributes)

    def _constant(self, array: np.ndarray) -> str:
        return self._add("Constant", value=numpy_helper.from_array(array))

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{_PREFIX}end_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
