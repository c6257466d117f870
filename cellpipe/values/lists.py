"""Cells that hold a list: a Parquet list, or text with a separator between its items."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.values import cells


class Items(NamedTuple):
    values: pa.Array
    """Every row's items, end to end."""
    lengths: NDArray[np.int64]

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each item."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    def padded(self, length: int) -> pa.Array:
        """`length` cells a row: its last items, in order, and then nulls."""
        slots, skipped = np.arange(length), np.maximum(self.lengths - length, 0)
        index = (self.starts + skipped)[:, None] + slots
        return self.values.take(pa.array(index.ravel(), mask=~self._filled(length).ravel()))

    def counted(self, length: int) -> cells.Mask:
        """Which cells of `padded` count: the items, and one missing cell for an empty list."""
        return (self._filled(length) | (np.arange(length) == 0)).ravel()

    def _filled(self, length: int) -> cells.Mask:
        return np.arange(length) < self.lengths[:, None]


def is_list_type(kind: pa.DataType) -> bool:
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and cells.is_usable(kind.value_type)


def holds(name: str, array: pa.Array, options: InputSettings) -> bool:
    return name in options.lists or is_list_type(array.type)


def items(name: str, array: pa.Array, options: InputSettings) -> Items:
    """A missing cell is an empty list."""
    array = as_lists(name, array, options)
    lengths = pc.list_value_length(array).fill_null(0).to_numpy().astype(np.int64)
    return Items(cells.plain(name, array.flatten()), lengths)


def flat(name: str, array: pa.Array, options: InputSettings, length: int) -> pa.Array:
    """A plain column (`length` 0) as it is, and a list column as `length` cells a row."""
    return items(name, array, options).padded(length) if length else array


def as_lists(name: str, array: pa.Array, options: InputSettings) -> pa.Array:
    if is_list_type(array.type):
        return array
    values, index = cells.texts(name, array, options)
    values = pc.if_else(pc.equal(values, ""), None, values)
    if name not in options.lists and values.take(index).null_count < len(index):
        raise CellpipeError(
            f"Column {name!r} must hold lists. If they are text, name the separator, as in "
            f"--set 'input.lists.{name}=|'."
        )
    pieces = pc.split_pattern(values, options.lists.get(name, ","))
    trimmed = pc.utf8_trim_whitespace(pieces.values).dictionary_encode()
    return pa.LargeListArray.from_arrays(pieces.offsets, trimmed).take(index)
