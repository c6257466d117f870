"""History fields: for each value of a category or of a cross, its training rows and their labels.

A *cross* is the combination of two or three fields' values, and a number takes part as a band.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding, banded
from cellpipe.values.cells import Numbers

Cross = tuple[str, ...]
"""The names of one to three fields."""
Integers = NDArray[np.int64]

_SPREAD = 8
BANDS = 16
LONGEST = 3
KEY_BITS = 55
"""The bits above these say which cross a key is of, when several share one look-up."""
UNIT = 2**16
"""Labels are summed as whole multiples of 1/UNIT, so that the order of the rows changes no bit."""


class Keys:
    """From the codes of some plain fields to one whole number for each value of a cross."""

    def __init__(self, fields: Sequence[Field], crosses: Sequence[Cross]) -> None:
        names = [field.name for field in fields]
        used = sorted({names.index(name) for cross in crosses for name in cross})
        self.cells = Recoding(used, [banded(fields[at], BANDS) for at in used])
        self.places = np.zeros((len(crosses), LONGEST), np.int64)
        """Among the cells. A stride of 0 fills up a shorter cross."""
        self.strides = np.zeros_like(self.places)
        for number, cross in enumerate(crosses):
            places = [used.index(names.index(name)) for name in cross]
            sizes = [fields[used[at]].size for at in places]
            self.places[number, : len(cross)] = places
            self.strides[number, : len(cross)] = np.cumprod([1, *sizes[:-1]])

    def of(self, cells: Codes, number: int) -> Integers:
        return cells[:, self.places[number]] @ self.strides[number]


def has_keys(fields: Sequence[Field]) -> bool:
    """Whether the cross of these fields has few enough values."""
    return math.prod(field.size for field in fields) < 2**KEY_BITS


def in_units(labels: NDArray[Any]) -> Integers:
    return np.rint(labels.astype(np.float64) * UNIT).astype(np.int64)


def amounts(labels: NDArray[Any], weights: Numbers | None, width: int = 1) -> Integers:
    """(rows, columns), `in_units`: what each row adds to its value's sums.

    That is its label, or a 1 for its class if there are several margins. A weight multiplies it,
    and is a last column of its own.
    """
    columns = np.eye(width)[labels] if width > 1 else labels[:, None]
    if weights is not None:
        columns = np.column_stack([columns, np.ones(len(labels))]) * weights[:, None]
    return in_units(columns)


def summed(keys: Integers, *added: Integers) -> tuple[Integers, ...]:
    """The distinct keys in order, and each amount's total for them."""
    order = np.argsort(keys)
    distinct, starts = np.unique(keys[order], return_index=True)
    return distinct, *(np.add.reduceat(one[order], starts) for one in added)


@dataclass(frozen=True, eq=False)
class RateTable:
    cross: Cross
    keys: Integers
    """Sorted."""
    rows: Integers
    sums: Integers
    """(keys, columns), of the rows' `amounts`."""
    floor: int
    """A value with fewer rows is not in the table, and counts as never seen."""

    def places(self, keys: Integers) -> NDArray[np.intp]:
        """Of each key. One that is not here has the place after the last."""
        if self._by_key is not None:
            return self._by_key.take(keys, mode="clip")
        places = np.searchsorted(self.keys, keys)
        return np.where(self.keys.take(places, mode="clip") == keys, places, len(self.keys))

    @cached_property
    def _by_key(self) -> NDArray[np.intp] | None:
        """Where the keys lie close enough together, no search is needed."""
        if (highest := self.keys.max(initial=0)) > _SPREAD * (len(self.keys) + 2**13):
            return None
        by_key = np.full(highest + 2, len(self.keys))
        by_key[self.keys] = np.arange(len(self.keys))
        return by_key

    def look_up(self, places: NDArray[np.intp]) -> tuple[Integers, Integers]:
        """(rows, sums), with zeros for a key that is not here."""
        return np.append(self.rows, 0)[places], np.pad(self.sums, [(0, 1), (0, 0)])[places]


def write_tables(uri: str, tables: Sequence[RateTable]) -> None:
    integers = pa.large_list(pa.int64())
    columns = {
        "cross": pa.array([table.cross for table in tables], pa.list_(pa.string())),
        "floor": pa.array([table.floor for table in tables], pa.int64()),
    }
    for name in ("keys", "rows", "sums"):
        columns[name] = pa.array([getattr(table, name).ravel() for table in tables], integers)
    columns["columns"] = pa.array([table.sums.shape[1] for table in tables], pa.int64())
    storage.write_table(uri, pa.table(columns))


def read_tables(uri: str) -> list[RateTable]:
    stored = storage.read_table(uri)
    return [
        RateTable(
            tuple(stored["cross"][at].as_py()),
            floor=stored["floor"][at].as_py(),
            sums=stored["sums"][at].values.to_numpy().reshape(-1, stored["columns"][at].as_py()),
            **{name: stored[name][at].values.to_numpy() for name in ("keys", "rows")},
        )
        for at in range(len(stored))
    ]
