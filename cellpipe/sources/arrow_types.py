"""Arrow's and pandas' rarer types, as the common ones that hold the same values."""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    import pandas as pd

EXACT_INTEGERS = 2**53
"""A float holds every whole number up to this."""
# As PostgreSQL counts an interval's month.
_MONTH_DAYS = 30
_LONGEST_KEY = 1024


def is_single(kind: pa.DataType) -> bool:
    """Whether a cell of this type is one value."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return is_single(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return _is_of_pandas(kind) or is_single(kind.storage_type)
    return not pa.types.is_nested(kind)


def common(array: pa.Array) -> pa.Array:
    """A period, an interval, a UUID or raw bytes become the text that a CSV file would hold."""
    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        return common(pc.run_end_decode(array))
    if pa.types.is_dictionary(kind) and not pa.types.is_string(kind.value_type):
        return common(array.dictionary).take(array.indices)
    if isinstance(kind, pa.BaseExtensionType):
        if _is_of_pandas(kind):
            return from_pandas(array.to_pandas())
        if isinstance(kind, pa.UuidType):
            return pa.array([one and str(one) for one in array.to_pylist()], pa.string())
        is_truth = isinstance(kind, pa.Bool8Type)
        return array.storage.cast(pa.bool_()) if is_truth else common(array.storage)
    if pa.types.is_string_view(kind) or "binary" in str(kind).partition("<")[0]:
        try:
            return array.cast(pa.string())
        except pa.ArrowInvalid:
            return pa.array(map(_of_bytes, array.to_pylist()), pa.string())
    if pa.types.is_interval(kind):
        spans = (
            one and (one.months * _MONTH_DAYS + one.days) * 86_400 + one.nanoseconds / 1e9
            for one in array.to_pylist()
        )
        return pa.array((None if s is None else round(s * 1e6) for s in spans), pa.duration("us"))
    return array


def as_written(array: pa.Array) -> pa.Array:
    """A float32 as the shortest decimal that stands for it, so that 0.1 is a CSV file's 0.1."""
    if pa.types.is_float16(array.type):
        return pa.array(array.to_numpy(zero_copy_only=False).astype(str).astype(np.float64))
    return array.cast(pa.string()).cast(pa.float64()) if pa.types.is_float32(array.type) else array


def from_pandas(series: "pd.Series") -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype != "str":
        codes = series.cat.codes.to_numpy()
        return from_pandas(pd.Series(series.cat.categories)).take(pa.array(codes, mask=codes < 0))
    array = None
    if not isinstance(series.dtype, pd.IntervalDtype | pd.PeriodDtype):
        # Arrow takes neither mixed types, as JSON gives them, nor integers beyond 64 bits.
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(series, from_pandas=True)
    if array is None:
        cells = series.astype(object).map(_as_text, na_action="ignore").astype(object)
        array = pa.array(cells.where(series.notna(), None), from_pandas=True)
    return common(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def _as_text(cell: object) -> str | list[object] | None:
    if isinstance(cell, list | tuple | np.ndarray):
        return list(map(_as_text, cell))
    return None if cell is None else str(cell)


def _of_bytes(cell: bytes | None) -> str | None:
    """Text stays text, as Impala stores it. A key is in hexadecimal, and an image is hashed."""
    if cell is None:
        return None
    try:
        return cell.decode()
    except UnicodeError:
        return cell.hex() if len(cell) <= _LONGEST_KEY else hashlib.sha256(cell).hexdigest()


def _is_of_pandas(kind: pa.BaseExtensionType) -> bool:
    return kind.extension_name in ("pandas.interval", "pandas.period")
