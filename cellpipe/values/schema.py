"""A table's notations: the one reader of cells, for files, frames, requests and monitoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings, Settings
from cellpipe.sources import arrow_types
from cellpipe.values import lists
from cellpipe.values.categories import Category
from cellpipe.values.dates import Date, Duration
from cellpipe.values.notation import Cell, UnreadableError
from cellpipe.values.numbers import Number

AnyNotation = Annotated[Number | Date | Duration | Category, Field(discriminator="kind")]
Notations = dict[str, AnyNotation]


@dataclass(frozen=True)
class Schema:
    columns: Notations = field(default_factory=dict)
    """A list's notation is that of its items. A column without one stays as it is."""
    options: InputSettings = field(default_factory=InputSettings)
    """They name the markers of a missing value, and the separators of lists."""

    def read(self, batch: Mapping[str, pa.Array], first_row: int = 1) -> dict[str, pa.Array]:
        """Floats, booleans, timestamps, and texts in one spelling. A second read changes none."""
        return {name: self.column(name, array, first_row) for name, array in batch.items()}

    def column(self, name: str, array: pa.Array, first_row: int = 1) -> pa.Array:
        array, notation = arrow_types.common(array), self.columns.get(name)
        if not notation or pa.types.is_null(array.type):
            return array
        items = (
            lists.items(name, array, self.options)
            if lists.holds(name, array, self.options)
            else None
        )
        try:
            read = notation.apply(name, items.values if items else array, self.options)
        except UnreadableError as error:
            row = items.rows[error.place] if items else error.place
            raise _refusal(f"Row {first_row + row:,}, column", name, error) from None
        if not items:
            return read
        return pa.LargeListArray.from_arrays(np.append(0, items.lengths.cumsum()), read)

    def values(self, name: str, cells: Sequence[Cell], cells_a_row: int = 1) -> Sequence[Any]:
        """`column` for a request, whose few cells are read before Arrow would have begun."""
        try:
            return self.columns[name].values(cells, self.options.missing)
        except UnreadableError as error:
            raise _refusal(f"Row {error.place // cells_a_row}, field", name, error) from None

    def overruled(self, settings: Settings) -> "Schema":
        """For a table of which the user says that it is written otherwise than training's."""
        decimal = settings.input.decimal
        for_all = {"decimal": decimal} if decimal != self.options.decimal else {}
        columns = {}
        for name, notation in self.columns.items():
            given = settings.of_column(name)
            columns[name] = notation.overruled(given.model_copy(update=for_all)).overruled(given)
        return Schema(columns, settings.input)


def _refusal(where: str, name: str, error: UnreadableError) -> CellpipeError:
    cell = error.cell[:60] if isinstance(error.cell, str) else error.cell
    return CellpipeError(f"{where} {name!r}: {cell!r} {str(error).replace('{name}', name)}")
