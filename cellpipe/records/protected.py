"""What a model knows of its protected columns. It reads none of them when it scores."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from cellpipe.fields.field import MISSING, OTHER, Field, Kind
from cellpipe.settings import InputSettings
from cellpipe.values.schema import AnyNotation, Schema

Groups = NDArray[np.integer]
"""Each row's group, as its place among a `Grouping`'s names."""


class Grouping(BaseModel):
    """A protected column as *groups*: its frequent values, or a number's ranges."""

    column: str
    kind: Kind
    edges: list[float]
    values: list[Any]
    names: list[str]
    notation: AnyNotation | None = None

    @cached_property
    def field(self) -> Field:
        return Field(self.column, self.kind, self.edges, self.values)

    @property
    def proper(self) -> range:
        """The groups but "(missing)" and "(other)", whose rows have no value in common."""
        return range(1 + (MISSING if self.kind == "number" else OTHER), len(self.names))

    def of(self, cells: pa.Array, options: InputSettings, first_row: int = 1) -> Groups:
        schema = Schema({self.column: self.notation} if self.notation else {}, options)
        read = schema.column(self.column, cells, first_row)
        return self.field.encode(read, options).astype(np.int16)


class Protected(BaseModel):
    """What the gate and monitoring go by."""

    groupings: list[Grouping]
    accepted: float
    """The share of the rows that the main cut-off accepts."""
    adverse_sign: int
    cutoff: float
    """The probability that accepts that share of the validation rows."""
    lowest: dict[str, tuple[float, float]]
    """Each column's lowest impact ratio on those rows, and its standard error."""
