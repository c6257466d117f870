"""What every notation does: it turns each cell of a column into a value, by that cell alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.values import cells
from cellpipe.values.cells import Numbers

Cell = str | float | int | bool | None
Habits = tuple[tuple[str, str], ...]
"""Each is a matter in which writers differ, such as the decimal mark, and a way in it."""

NO_VALUE = frozenset([*NO_NUMBER, "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"])
"""In lower case: what is missing among numbers and dates."""
LONGEST_VALUE = 100
"""No number or date has more letters."""


class Reading(NamedTuple):
    value: Any
    shows: Habits = ()
    """What the cell proves about its writer."""
    assumes: Habits = ()
    """What was taken from training, because the cell has two readings."""


class UnreadableError(ValueError):
    """Its text goes on from the cell, as in "is not a number". {name} stands for the column."""

    cell: Cell = None
    place: int = 0


@dataclass(frozen=True)
class Notation:
    """How a column is written. Training decides that, and scoring only applies it."""

    nothing: ClassVar[Any] = np.nan
    """The value of a missing cell."""

    def of_text(self, text: str) -> Reading:
        """Of a cell that is not missing, without the spaces around it."""
        raise NotImplementedError

    def of_number(self, number: float) -> Reading:
        return Reading(number)

    def having_seen(self, values: Numbers) -> Self:
        """With what training's values tell about cells that have two readings."""
        return self

    def overruled(self, given: ColumnSettings) -> Self:
        """For a table of which the user says that it is written otherwise."""
        return self

    def reading(self, cell: Cell, missing: Collection[str] = ()) -> Reading:
        if not isinstance(cell, str):
            is_missing = cell is None or cell != cell
            return Reading(self.nothing) if is_missing else self.of_number(_as_float(cell))
        if (text := cell.strip()).lower() in NO_VALUE or text in missing:
            return Reading(self.nothing)
        return self.of_text(text)

    def values(self, given: Sequence[Cell], missing: Collection[str] = ()) -> Sequence[Any]:
        """No cell changes another's value. But one that proves a habit which another was assumed
        not to have, as 12,5 does beside 1,234, shows that to be a guess, and it is refused.
        """
        values: list[Any] = []
        shown: dict[tuple[str, str], Cell] = {}
        assumed: dict[tuple[str, str], tuple[int, Cell]] = {}
        for place, cell in enumerate(given):
            try:
                value, shows, assumes = self.reading(cell, missing)
            except UnreadableError as error:
                error.place, error.cell = place, cell
                raise
            values.append(value)
            for habit in shows:
                shown.setdefault(habit, cell)
            for habit in assumes:
                assumed.setdefault(habit, (place, cell))
        for (matter, way), (place, cell) in assumed.items():
            for other in (shown[one] for one in shown if one[0] == matter and one[1] != way):
                clash = UnreadableError(
                    f"has two readings, since {other!r} in this column has another {matter}. "
                    f"Write them alike{_SETTINGS.get(matter, '')}."
                )
                clash.place, clash.cell = place, cell
                raise clash
        return values

    def apply(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        """`values` for a whole column. Applied to its own result, it changes nothing."""
        array = cells.plain(name, in_microseconds(array))
        if pa.types.is_floating(array.type):
            return self.typed(self.of_numbers(array.to_numpy(zero_copy_only=False)))
        texts, index = cells.texts(name, array, options)
        used = np.flatnonzero(np.bincount(index, minlength=len(texts)))
        texts, numbers = pc.utf8_trim_whitespace(texts.take(used)), np.full(len(texts), np.nan)
        is_absent = pc.is_in(pc.ascii_lower(texts), pa.array(NO_VALUE))
        try:
            quick = self.at_once(pc.if_else(is_absent, None, texts))
        except UnreadableError:
            quick = None  # The long way finds the row.
        numbers[used] = (
            self.of_distinct(texts.to_pylist(), used, index, options.missing)
            if quick is None
            else quick
        )
        return self.typed(numbers[index])

    def of_distinct(
        self,
        distinct: list[Any],
        used: np.ndarray,
        index: np.ndarray,
        missing: Collection[str] = (),
    ) -> Sequence[Any]:
        """`values`, with an error's place among the rows: those of distinct[i] have used[i]."""
        try:
            return self.values(distinct, missing)
        except UnreadableError as error:
            error.place = int(np.argmax(index == used[error.place]))
            raise

    def of_numbers(self, numbers: Numbers) -> Numbers:
        return numbers

    def at_once(self, texts: pa.Array) -> Numbers | None:
        """A short cut to the same values, if all the texts have the usual form."""
        return None

    def typed(self, numbers: Numbers) -> pa.Array:
        return pa.array(numbers)


_SETTINGS = {
    "decimal mark": ", or name the mark, as in --set 'columns.{name}.decimal=,'",
    "order": ", or name the order, as in --set columns.{name}.date_format=month-first",
}


def cast(texts: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Nothing, unless Arrow reads them all."""
    try:
        texts[:8].cast(kind)  # Failing on many is slow.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def in_microseconds(array: pa.Array) -> pa.Array:
    """So that a moment is the same float, whatever unit it came in."""
    if is_time(array.type):
        if getattr(array.type, "unit", "") == "ns":
            array = pc.floor_temporal(array.cast(pa.timestamp("ns")), unit="microsecond")
        return array.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(array.type) and array.type.unit == "ns":
        return array.cast(pa.duration("us"), safe=False)
    return array


def _as_float(number: float | None) -> float:
    try:
        return float(number or 0)
    except OverflowError:  # As its digits would be read.
        return np.inf if (number or 0) > 0 else -np.inf
