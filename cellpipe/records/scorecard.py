"""A scorecard as it is stored. It is in model.onnx too, so that file alone gives points and SQL."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from cellpipe.fields.field import OTHER, Codes, Field, Kind
from cellpipe.values.cells import Form, Numbers
from cellpipe.versions import Format

METADATA_KEY = "cellpipe.scorecard"
FORMAT = Format("scorecards")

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

    def units_of(self, codes: Sequence[Codes]) -> Units:
        """`codes` has each column's."""
        places = [np.take(bins.of_code, codes[bins.column]) for bins in self.bins]
        return np.take(self.units, np.ravel_multi_index(places, self.shape))


class Scorecard(BaseModel):
    """Points are added up as whole units, so that no rounding can step the wrong way."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: int = FORMAT.number
    columns: list[Column]
    tables: list[Table]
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

    def effects(self, codes: Sequence[Codes]) -> Numbers:
        """(rows, columns): what each adds to the unlinked score. A pair's two share it evenly."""
        effects = np.zeros((len(self.columns), len(codes[0])))
        for table in self.tables:
            share = self.slope * table.units_of(codes) / len(table.bins)
            for bins in table.bins:
                effects[bins.column] += share
        return effects.T
