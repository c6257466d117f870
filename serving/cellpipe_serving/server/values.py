"""Cells as a request holds them, to the arrays of the ONNX graph.

The rule is that of `cellpipe.values.notation`. Plain numbers and texts take a short cut past it,
since Arrow's set-up costs more than scoring a row does.
"""

import math
import sys
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas  # noqa: F401  Arrow would import it in the middle of a request.
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Input
from cellpipe.settings import InputSettings
from cellpipe.values import cells, dates, settling
from cellpipe.values.notation import Notation, UnreadableError

ABSENT = object()
"""Stands where a row has no such key."""

# Whether a category's text is sure to stay as it is.
_IS_AS_READ: dict[str, Callable[[str], bool]] = {
    "text": lambda text: text == text.strip() and unicodedata.is_normalized("NFKC", text),
    "number": lambda text: text.isascii() and text.isdigit(),
    "truth": lambda text: text in ("true", "false"),
}


def to_array(
    given: Input, values: Sequence[Any], options: InputSettings, trained: Notation | None = None
) -> np.ndarray:
    """A list has no notation, nor has any input of a model in format 1."""
    if not given.length:
        return _cells(given, values, options, trained)
    padded = [
        cell for row, items in enumerate(values) for cell in _padded(row, given, items, options)
    ]
    return _cells(given, padded, options).reshape(-1, given.length)


def as_key(values: Sequence[Any]) -> pa.Array:
    """Plain cells as text, with null for a missing one."""
    texts = _categories(values, set(map(type, values)))
    return pa.array(texts, pa.string(), mask=texts == "")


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


def _cells(
    given: Input, values: Sequence[Any], options: InputSettings, trained: Notation | None = None
) -> np.ndarray:
    kinds, slots = set(map(type, values)), given.length or 1
    if not kinds <= {type(None), bool, int, float, str}:
        at = next(at for at, v in enumerate(values) if type(v) in (object, list, dict))
        if values[at] is ABSENT:
            raise _bad(
                at // slots, given, "it is absent, and the model needs it; null means missing"
            )
        raise _bad(at // slots, given, "a value must be a number, a text, true, false or null")
    if given.type == "string":
        return (
            _names(given, values, kinds, options, trained)
            if trained
            else _categories(values, kinds)
        )
    if str not in kinds:
        try:
            return _as_meant(np.array(values, np.float64), trained)
        except OverflowError:
            pass  # As digits, an integer beyond any float reads as infinity.
    return _numbers(given, values, options, trained)


def _names(
    given: Input, values: Sequence[Any], kinds: set[type], options: InputSettings, trained: Notation
) -> np.ndarray:
    if bool in kinds:
        values = [str(value).lower() if type(value) is bool else value for value in values]
    texts = _categories(values, kinds)
    if (is_as_read := _IS_AS_READ.get(trained.holds)) and all(map(is_as_read, filter(None, texts))):
        return texts
    read, index = cells.texts(given.column, _read(given, texts, options, trained), options)
    return read.to_numpy(zero_copy_only=False)[index]


def _as_meant(numbers: cells.Numbers, trained: Notation | None) -> cells.Numbers:
    return dates.of_numbers(numbers) if trained and trained.holds == "time" else numbers


def _read(given: Input, texts: Any, options: InputSettings, trained: Notation) -> pa.Array:
    name, array = given.column, pa.array(texts, pa.string())
    (found,) = settling.of_arrays({name: trained}, {name: array}, options).values()
    try:
        return found.read(name, array, options)
    except UnreadableError as error:
        what = "a date as training had them" if trained.holds == "time" else "a number"
        raise _bad(error.row, given, f"{error.cell!r} is not {what}") from None


def _categories(values: Sequence[Any], kinds: set[type]) -> np.ndarray:
    texts = np.array(values if kinds == {str} else _texts(values), object)
    if float in kinds:
        places = [at for at, value in enumerate(values) if type(value) is float]
        texts[places] = cells.as_text(np.array([values[at] for at in places])).to_pylist()
    return texts


def _texts(values: Sequence[Any]) -> list[str]:
    """A float is left empty."""
    return [v if type(v) is str else _digits(v) if isinstance(v, int) else "" for v in values]


def _digits(number: int) -> str:
    if number.bit_length() > sys.float_info.max_exp:  # Thousands of digits are slow to write.
        return "inf" if number > 0 else "-inf"
    return str(int(number))


def _numbers(
    given: Input, values: Sequence[Any], options: InputSettings, trained: Notation | None
) -> np.ndarray:
    texts = _texts(values)
    floats = np.array([value if isinstance(value, float) else math.nan for value in values])
    if trained:
        numbers = cells.numbers(given.column, _read(given, texts, options, trained), options)
        return np.fmax(numbers, _as_meant(floats, trained))
    known, index = cells.texts(given.column, pa.array(texts, pa.string()), options)
    numbers, unreadable = cells.parse(known, options)
    for at in np.flatnonzero(unreadable[index]).tolist():
        raise _bad(at // (given.length or 1), given, f"{texts[at][:60]!r} is not a number")
    return np.fmax(numbers[index], floats)


def _bad(row: int, given: Input, reason: str) -> CellpipeError:
    return CellpipeError(f"Row {row}, field {given.column!r}: {reason}.")
