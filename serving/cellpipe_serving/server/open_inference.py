"""The Open Inference protocol's (KServe V2) tensors, as JSON and with its binary extension."""

import io
import math
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import HTTPException, Response
from pydantic import BaseModel, Field, InstanceOf
from pydantic_core import to_json

from cellpipe.errors import CellpipeError, listing
from cellpipe_serving.predictor import REFER
from cellpipe_serving.server import bodies
from cellpipe_serving.server.admission import Limits
from cellpipe_serving.server.recorder import Recorder
from cellpipe_serving.server.served import Served, Version

HEADER_LENGTH = "Inference-Header-Content-Length"
MOST_TENSORS = 10_000
_MOST_OTHER_CELLS = 2**20

Datatype = Annotated[str, Field(pattern="^(BOOL|BYTES|FP(16|32|64)|U?INT(8|16|32|64))$")]
Size = Annotated[int, Field(ge=0, lt=2**63)]


class Parameters(BaseModel, frozen=True):
    binary_data_size: Size | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False


class InputTensor(BaseModel):
    name: str
    shape: list[Size] = Field(max_length=32, fail_fast=True)
    datatype: Datatype
    data: InstanceOf[list[Any]] = []
    parameters: Parameters = Parameters()


class WantedOutput(BaseModel):
    name: Literal["probability", "prediction"]
    parameters: Parameters = Parameters()


class InferenceRequest(BaseModel):
    """One input for each field, of shape [N] or [N, 1], or [N, L] for a list."""

    id: str | None = Field(None, max_length=2**16)
    inputs: list[InputTensor] = Field(max_length=MOST_TENSORS, fail_fast=True)
    outputs: list[WantedOutput] = Field([], max_length=MOST_TENSORS, fail_fast=True)
    parameters: Parameters = Parameters()


def metadata(name: str, version: Version) -> dict[str, Any]:
    types = {"string": "BYTES", "double": "FP64"}
    inputs = [
        {"name": one.column, "datatype": types[one.type], "shape": [-1, -1] if one.length else [-1]}
        for one in version.inputs
    ]
    about = {"name": name, "versions": [version.number], "platform": "onnxruntime_onnx"}
    return about | {"inputs": inputs, "outputs": [_output(version, -1)]}


def infer(
    served: Served,
    pinned: Version | None,
    limits: Limits,
    recorder: Recorder,
    header_length: str | None,
    body: bytes,
) -> Response:
    if header_length is not None and not (header_length.isdecimal() and len(header_length) < 12):
        raise HTTPException(400, f"{HEADER_LENGTH} must be a number of bytes.")
    stream = io.BytesIO(body)
    sent = bodies.parsed(stream.read(int(header_length or -1)), limits)
    request = InferenceRequest.model_validate(sent)
    names = {tensor.name for tensor in request.inputs}
    version, warning = (pinned, "") if pinned else served.choose(lambda needed: needed <= names)
    _check_shapes(request.inputs, limits, version)
    if any(wanted.name != version.output for wanted in request.outputs):
        raise CellpipeError(f"This model's output is {version.output!r}.")
    if absent := sorted(version.columns - names):
        raise CellpipeError(f"There is no input {listing(absent)}, which the model needs.")
    columns = _columns(request.inputs, stream, version, recorder.columns)
    scores = version.score(feed := version.feed(columns))
    recorder.add(version, columns, feed, scores, len(body))

    output = _output(version, len(scores))
    answer = {"model_name": served.name, "model_version": version.number, "outputs": [output]}
    answer |= {} if request.id is None else {"id": request.id}
    warning = f"{warning} {bodies.unknown_keys(_objects(sent))}".strip()
    parameters = {"warning": warning} if warning else {}
    if any(marks := version.referral.marks(feed).tolist()):
        parameters[REFER] = to_json(marks).decode()
    extra = {"parameters": parameters} if parameters else {}
    wish = request.outputs[0].parameters.binary_data if request.outputs else None
    if not (request.parameters.binary_data_output if wish is None else wish):
        output["data"] = scores.ravel().tolist()
        return Response(to_json(answer | extra), media_type="application/json")
    output["parameters"] = output.get("parameters", {}) | {"binary_data_size": scores.nbytes}
    header = to_json(answer | extra)
    content = header + scores.astype(f"<f{scores.itemsize}").tobytes()
    return Response(content, 200, {HEADER_LENGTH: str(len(header))}, "application/octet-stream")


def _output(version: Version, rows: int) -> dict[str, Any]:
    datatype = f"FP{8 * version.predictor.dtype.itemsize}"
    output: dict[str, Any] = {"name": version.output, "datatype": datatype, "shape": [rows]}
    if classes := version.predictor.objective.names:
        output["shape"].append(len(classes))
        # The protocol's parameters are plain values.
        output["parameters"] = {"classes": to_json(classes).decode()}
    return output


def _objects(request: dict[str, Any]) -> Iterator[tuple[dict[str, Any], type[BaseModel]]]:
    """Each object of a valid request, with its model."""
    parts: list[tuple[dict[str, Any], type[BaseModel]]] = [(request, InferenceRequest)]
    parts += [(tensor, InputTensor) for tensor in request["inputs"]]
    parts += [(wanted, WantedOutput) for wanted in request.get("outputs", [])]
    yield from parts
    yield from ((part["parameters"], Parameters) for part, _ in parts if "parameters" in part)


def _check_shapes(tensors: list[InputTensor], limits: Limits, version: Version) -> None:
    """All that can be refused before any cell is read."""
    lengths, names = {one.column: one.length for one in version.inputs}, set()
    surplus = texts = 0
    for tensor in tensors:
        if tensor.name in names:
            raise _bad(tensor, "is given twice")
        names.add(tensor.name)
        is_plain = lengths.get(tensor.name) == 0
        if len(tensor.shape) not in (1, 2) or (is_plain and tensor.shape[1:] not in ([], [1])):
            raise _bad(tensor, f"must have the shape [N] or [N, {1 if is_plain else 'L'}]")
        rows, cells = tensor.shape[0], math.prod(tensor.shape)
        limits.check_rows(rows)
        if rows != tensors[0].shape[0]:
            raise _bad(tensor, f"differs in rows from {listing([tensors[0].name])}")
        if tensor.name in lengths:
            surplus += max(cells - rows * (lengths[tensor.name] or 1), 0)
            is_binary = tensor.parameters.binary_data_size is not None
            texts += cells * (is_binary and tensor.datatype == "BYTES")
    limits.check_pieces(surplus, "list items beyond those that the model reads")
    limits.check_pieces(texts, "texts in binary tensors")


def _columns(
    tensors: list[InputTensor], binary: io.BytesIO, version: Version, others: Mapping[str, bool]
) -> dict[str, list[Any]]:
    """The cells of the inputs that the model reads, and of the `others`, which may be lists.

    Those fail no request, so what is wrong or too large in them is left out.
    """
    columns: dict[str, list[Any]] = {}
    lists = {one.column for one in version.inputs if one.length}
    room = _MOST_OTHER_CELLS
    for tensor in tensors:
        size = tensor.parameters.binary_data_size
        content = binary.read(size or 0)
        # Even for an input that is not read, a wrong size would shift those after it.
        has_fixed_size = size is not None and tensor.datatype != "BYTES"
        if has_fixed_size and len(content) != math.prod(tensor.shape) * _dtype(tensor).itemsize:
            raise _bad(tensor, "has bytes that do not fit its shape")
        if tensor.name in version.columns:
            columns[tensor.name] = _cells(tensor, content, tensor.name in lists)
        elif tensor.name in others and (cells := math.prod(tensor.shape)) <= room:
            is_list, room = others[tensor.name], room - cells
            if is_list or tensor.shape[1:] in ([], [1]):
                with suppress(CellpipeError):
                    columns[tensor.name] = _cells(tensor, content, is_list)
    return columns


def _cells(tensor: InputTensor, content: bytes, is_list: bool) -> list[Any]:
    rows, width = tensor.shape[0], math.prod(tensor.shape[1:])
    if tensor.parameters.binary_data_size is None:
        cells = _flat(tensor.data, rows, width)
    elif tensor.datatype == "BYTES":
        cells = _texts(tensor, content)
    else:
        cells = np.frombuffer(content, _dtype(tensor)).tolist()
    if len(cells) != rows * width:
        raise _bad(tensor, f"does not hold its shape's {rows} rows")
    if is_list and len(tensor.shape) == 2:
        return [_unpadded(cells[row * width : (row + 1) * width]) for row in range(rows)]
    return cells


def _flat(data: list[Any], rows: int, width: int) -> list[Any]:
    """The protocol allows a list for each row, or all the cells end to end."""
    if len(data) > rows * (width or 1) or list not in set(map(type, data)):
        return data
    nested = (cell if isinstance(cell, list) and len(cell) == width else [cell] for cell in data)
    return list(chain.from_iterable(nested))


def _unpadded(items: list[Any]) -> list[Any]:
    """Padding must not push items out of a model that reads only the last few."""
    while items and (items[-1] in (None, "") or items[-1] != items[-1]):
        items.pop()
    return items


def _dtype(tensor: InputTensor) -> np.dtype:
    return np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")


def _texts(tensor: InputTensor, content: bytes) -> list[str]:
    """Each is its length in four bytes, and then UTF-8. One too many is enough to refuse."""
    texts: list[str] = []
    length_at, end, size = struct.Struct("<I").unpack_from, 0, len(content)
    try:
        for _ in range(math.prod(tensor.shape) + 1):
            if end == size:
                break
            start = end + 4
            if start > size or (end := start + length_at(content, end)[0]) > size:
                raise ValueError("it is cut short")
            texts.append(content[start:end].decode())
    except ValueError as error:
        raise CellpipeError(f"Row {len(texts)}, field {tensor.name!r}: {error}.") from None
    return texts


def _bad(tensor: InputTensor, reason: str) -> CellpipeError:
    return CellpipeError(f"The input {listing([tensor.name])} {reason}.")
