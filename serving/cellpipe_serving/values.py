"""Cells as a request holds them, to the arrays of the ONNX graph.

The rule is that of `cellpipe.data.cells`. Plain numbers and texts take a short cut past it,
since Arrow's set-up costs more than scoring a row does.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.data import cells
from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Input
from cellpipe.settings import InputSettings

ABSENT = object()
"""Stands where a row has no such key."""


def to_array(given: Input, values: Sequence[Any], options: InputSettings) -> np.ndarray:
    kinds = set(map(type, values))
    if not kinds <= {type(None), bool, int, float, str}:
        row = next(at for at, v in enumerate(values) if type(v) in (object, list, dict))
        if values[row] is ABSENT:
            raise _bad(row, given, "it is absent, and the model needs it; null means missing")
        raise _bad(row, given, "a value must be a number, a text, true, false or null")
    if given.type == "string":
        return np.array(values if kinds == {str} else list(map(_text, values)), object)
    if str not in kinds:
        try:
            return np.array(values, np.float64)
        except OverflowError:
            pass  # As digits, an integer beyond any float reads as infinity.
    return _numbers(given, values, options)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return cells.as_text(np.array([value]))[0].as_py()
    return "" if value is None else value if isinstance(value, str) else str(int(value))


def _numbers(given: Input, values: Sequence[Any], options: InputSettings) -> np.ndarray:
    texts = ["" if isinstance(value, float) else _text(value) for value in values]
    known, index = cells.texts(given.column, pa.array(texts, pa.string()), options)
    numbers, unreadable = cells.parse(known, options)
    for row in np.flatnonzero(unreadable[index]).tolist():
        raise _bad(row, given, f"{texts[row][:60]!r} is not a number")
    floats = np.array([value if isinstance(value, float) else math.nan for value in values])
    return np.fmax(numbers[index], floats)


def _bad(row: int, given: Input, reason: str) -> CellpipeError:
    return CellpipeError(f"Row {row}, field {given.column!r}: {reason}.")
