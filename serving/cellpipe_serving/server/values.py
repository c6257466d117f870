"""A request's cells, to the arrays of the ONNX graph. What each means is the schema's matter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Input
from cellpipe.settings import InputSettings
from cellpipe.values import categories, cells
from cellpipe.values.schema import Schema

ABSENT = object()
"""Stands where a row has no such key."""


def to_array(given: Input, values: Sequence[Any], schema: Schema) -> np.ndarray:
    slots = given.length or 1
    if given.length:
        rows = (_padded(row, given, items, schema.options) for row, items in enumerate(values))
        values = [cell for items in rows for cell in items]
    if not set(map(type, values)) <= {type(None), bool, int, float, str}:
        at = next(at for at, value in enumerate(values) if type(value) in (object, list, dict))
        reason = "a value must be a number, a text, true, false or null"
        if values[at] is ABSENT:
            reason = "it is absent, and the model needs it; null means missing"
        raise _bad(at // slots, given, reason)
    kind = object if given.type == "string" else np.float64
    array = np.array(schema.values(given.column, values, slots), kind)
    return array.reshape(-1, slots) if given.length else array


def as_key(values: Sequence[Any]) -> pa.Array:
    """Plain cells as text, with null for a missing one."""
    return pa.array([categories.as_text(value) or None for value in values], pa.string())


def _padded(row: int, given: Input, value: Any, options: InputSettings) -> list[Any]:
    separator = options.lists.get(given.column)
    if value is None or value in ("", *options.missing):
        value = []
    elif separator and isinstance(value, str):
        # Training takes no longer text. Of one, only the items that the model reads are made.
        is_long = len(value) > cells.MAX_CELL_BYTES
        items = value.rsplit(separator, given.length) if is_long else value.split(separator)
        value = [item.strip() for item in items[-given.length :]]
    elif value is ABSENT or (separator and isinstance(value, int | float)):
        value = [value]
    elif not isinstance(value, list):
        raise _bad(row, given, "a value must be a list, or null")
    return value[-given.length :] + [None] * (given.length - len(value))


def _bad(row: int, given: Input, reason: str) -> CellpipeError:
    return CellpipeError(f"Row {row}, field {given.column!r}: {reason}.")
