"""A column of values as numbers or as texts, whatever its Arrow type."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.sources.markers import NO_NUMBER

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]
Form = Literal["", "whole", "truth", "time", "weekday", "month"]
"""How a column's numbers are written."""

LETTER = r"[A-Za-z\x{b5}-\x{10ffff}]"
"""Near enough. Arrow compiles a pattern at each call, which takes 1 ms for Unicode's own class."""
MAX_CELL_BYTES = 2**20


_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_COMMA_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?|inf|infinity)$"
_TIME = r"^\d{4}-\d\d-\d\d([t ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(z|[+-]\d\d(:?\d\d)?)?)?$"
_MISSING = pa.array([""])
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_usable(kind: pa.DataType) -> bool:
    return arrow_types.is_single(kind)


def matches(texts: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def plain(name: str, array: pa.Array) -> pa.Array:
    """The column as float64 where that loses nothing, and otherwise as dictionary-coded text."""
    try:
        return _plain(arrow_types.common(array))
    except pa.ArrowException as error:
        reason = "it holds lists or records" if pa.types.is_nested(array.type) else error
        raise CellpipeError(
            f"Column {name!r} cannot be read as single values ({reason}). Correct it, or drop it."
        ) from None


def _plain(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        if pa.types.is_string(array.type.value_type) and not array.dictionary.null_count:
            return array
        array = array.dictionary_decode()
    kind = array.type
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return array.cast(pa.float64())
    if pa.types.is_integer(kind):
        low, high = (bound or 0 for bound in pc.min_max(array).as_py().values())
        if max(-low, high) <= EXACT_INTEGERS:
            return array.cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale:
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_temporal(kind):
        timed = array.cast(pa.timestamp("s")) if pa.types.is_date(kind) else array
        ticks = timed.view(pa.int32() if timed.type.bit_width == 32 else pa.int64())
        return pc.divide(ticks.cast(pa.float64(), safe=False), _PER_SECOND[timed.type.unit])
    return array.cast(pa.string()).dictionary_encode()


def texts(name: str, array: pa.Array, options: InputSettings) -> tuple[pa.Array, NDArray[np.intp]]:
    """(values, index): cell i is values[index[i]], and a missing cell is "".

    7, 7.0, "7" and "7.0" all give "7". `values` may repeat, and may hold unused entries.
    """
    array = plain(name, array)
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    values = array.dictionary
    if pa.types.is_floating(values.type):
        values = as_text(values.to_numpy())
    if (pc.max(pc.binary_length(values)).as_py() or 0) > MAX_CELL_BYTES:
        raise CellpipeError(f"Column {name!r} has a cell above the limit of 1 MiB. Drop it.")
    if pc.any(pc.ends_with(values, ".0")).as_py():
        values = pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")
    if options.missing:
        values = pc.if_else(pc.is_in(values, pa.array(options.missing)), "", values)
    index = array.indices
    if index.null_count:
        index = pc.coalesce(index, pa.scalar(len(values), pa.int32()))
    return pa.concat_arrays([values, _MISSING]), index.to_numpy().astype(np.intp)


def as_text(numbers: Numbers) -> pa.Array:
    whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
    others = pa.array(numbers, from_pandas=True).cast(pa.string()).fill_null("")
    return pc.if_else(pa.array(whole), integers, others)


def parse(values: pa.Array, options: InputSettings) -> tuple[Numbers, Mask]:
    """(numbers, unreadable) for texts. true is 1, and an ISO date is seconds since 1970, UTC.

    Rows are hashed by this, so it never changes. A field's cells go by their notation.
    """
    values = pc.ascii_lower(pc.utf8_trim_whitespace(values))
    if options.decimal == ",":
        is_number = pc.match_substring_regex(values, _COMMA_NUMBER)
        digits = pc.replace_substring(pc.replace_substring(values, ".", ""), ",", ".")
    else:
        is_number, digits = pc.match_substring_regex(values, _NUMBER), values
    numbers = _floats(pc.if_else(is_number, digits, None).cast(pa.float64())).copy()
    rest = np.flatnonzero(np.isnan(numbers))
    words = values.take(rest)
    truth = _floats(pc.index_in(words, pa.array(["false", "true"])).cast(pa.float64()))
    numbers[rest] = np.fmax(truth, _seconds(words))
    unreadable = np.isnan(numbers)
    unreadable[rest] &= ~pc.is_in(words, pa.array(NO_NUMBER)).to_numpy(zero_copy_only=False)
    return numbers, unreadable


def numbers(name: str, array: pa.Array, options: InputSettings) -> Numbers:
    """Each cell as a number; a missing cell is NaN."""
    array = plain(name, array)
    if pa.types.is_floating(array.type):
        return _floats(array)
    values, index = texts(name, array, options)
    parsed, unreadable = parse(values, options)
    if unreadable.any() and (wrong := index[unreadable[index]]).size:
        raise CellpipeError(
            f"Column {name!r} holds numbers, but {values[wrong[0]].as_py()[:60]!r} is not one. "
            "Correct it, add it to input.missing, or check input.decimal."
        )
    return parsed[index]


def form(name: str, array: pa.Array, options: InputSettings) -> Form:
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "time"
    if pa.types.is_boolean(kind):
        return "truth"
    values, _ = texts(name, array, options)
    parsed, unreadable = parse(values, options)
    if unreadable.any():
        return ""
    words = pc.ascii_lower(pc.utf8_trim_whitespace(values))
    if pc.any(pc.match_substring_regex(words, _TIME)).as_py():
        return "time"
    if pc.any(pc.is_in(words, pa.array(["false", "true"]))).as_py():
        return "truth"
    return "" if (parsed > np.floor(parsed)).any() else "whole"


def common_form(forms: Iterable[Form]) -> Form:
    """Of a column's parts. One whose cells are all missing seems to hold whole numbers."""
    order: list[Form] = ["time", "", "truth", "whole"]
    return min(forms, key=order.index, default="")


def _floats(array: pa.Array) -> Numbers:
    return array.to_numpy(zero_copy_only=False)


def _seconds(words: pa.Array) -> Numbers:
    is_time = pc.match_substring_regex(words, _TIME)
    if not pc.any(is_time).as_py():
        return np.full(len(words), np.nan)
    import pandas as pd  # Only tables with dates as text pay for this import, in every worker.

    written = pc.ascii_upper(pc.if_else(is_time, words, None)).to_pandas()
    times = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    return _floats(_plain(pa.array(times)))
