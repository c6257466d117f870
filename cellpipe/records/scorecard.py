"""A scorecard as it is stored. It is in model.onnx too, so that file alone gives points and SQL."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from cellpipe.fields.field import MISSING, OTHER, Codes, Field, Kind
from cellpipe.values.cells import Form, Mask, Numbers
from cellpipe.versions import Format

METADATA_KEY = "cellpipe.scorecard"
FORMAT = Format("scorecards")
SPECIAL = " (special)"
"""It ends the name of a special value's bin."""

Units = NDArray[np.int64]


class Column(BaseModel):
    """A field, with only the values of a category that have a place in the scorecard."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    name: str
    kind: Kind
    edges: list[float]
    values: list[Any]
    form: Form

    @cached_property
    def field(self) -> Field:
        return Field(self.name, self.kind, self.edges, self.values)

    def codes(self, cells: np.ndarray, missing: Sequence[str]) -> Codes:
        """From the cells as the ONNX graph takes them."""
        if self.kind != "category":
            return self.field.of_numbers(cells)
        known = self.field.text_codes(["", *missing])
        return np.array([known.get(cell, OTHER) for cell in cells.tolist()], np.int32)


class Bins(BaseModel):
    column: int
    of_code: list[int]
    """The last bin holds the missing values."""
    names: list[str]


class Table(BaseModel):
    bins: list[Bins]
    """One field's, or a pair's. The other lists have an entry for each cell, row by row."""
    units: list[int]
    rows: list[int]
    totals: list[float]
    """Of the training rows' labels."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(bins.names) for bins in self.bins)

    @property
    def grid(self) -> Units:
        return np.reshape(self.units, self.shape)

    def cells(self, codes: Sequence[Codes]) -> NDArray[np.intp]:
        """`codes` has each column's."""
        places = [np.take(bins.of_code, codes[bins.column]) for bins in self.bins]
        return np.ravel_multi_index(places, self.shape)

    def units_of(self, codes: Sequence[Codes]) -> Units:
        return np.take(self.units, self.cells(codes))


class Scorecard(BaseModel):
    """Points are added up as whole units, so that no rounding can step the wrong way."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: int = FORMAT.number
    columns: list[Column]
    tables: list[Table]
    """Each column's own, in their order, and then the pairs'."""
    base: int
    """The units that every row starts from."""
    decimals: int
    """A unit is this place after the point. A regression's points are its prediction."""
    slope: float
    intercept: float
    """The logit, or a regression's prediction, is this plus `slope` times the units."""

    def names(self, table: Table) -> list[str]:
        return [self.columns[bins.column].name for bins in table.bins]

    def total(self, codes: Sequence[Codes]) -> Units:
        return self.base + np.sum([table.units_of(codes) for table in self.tables], axis=0)

    def points(self, units: Units | Iterable[int]) -> Numbers:
        return np.round(np.asarray(units) / 10**self.decimals, self.decimals)

    def unlinked(self, units: Units | int) -> Numbers:
        return np.asarray(self.intercept + self.slope * units)

    def harm(self, adverse_sign: int) -> int:
        """The sign of a change in units that is bad for the client."""
        return adverse_sign * int(np.sign(self.slope))

    def ordinary_bins(self, binned: Bins) -> Mask:
        """A number's ranges, or the bins that hold a category's listed values."""
        if self.columns[binned.column].kind != "number":
            return np.isin(np.arange(len(binned.names)), binned.of_code[OTHER + 1 :])
        return np.array([not name.endswith(SPECIAL) for name in binned.names[:-1]] + [False])

    def unseen_codes(self, column: int) -> Mask:
        """Those of the missing, special or unlisted values that no training row had."""
        own = self.tables[column]
        binned = own.bins[0]
        is_unseen = (np.equal(own.rows, 0) & ~self.ordinary_bins(binned))[binned.of_code]
        # No special value that training saw shares a bin with the missing ones.
        is_unseen[1:] |= np.equal(binned.of_code[1:], binned.of_code[MISSING])
        return is_unseen

    def unseen_bins(self, binned: Bins) -> Mask:
        """Those that hold nothing else."""
        is_seen = ~self.unseen_codes(binned.column)
        return np.bincount(binned.of_code, is_seen, len(binned.names)) == 0
