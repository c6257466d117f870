"""Which of a table's first rows are a title, names, units or data, going by their cells."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cellpipe.sources.markers import NO_NUMBER
from cellpipe.sources.text_files import MAX_ROW_BYTES

# A number or a date, however it is written.
_FIGURE = re.compile(r"\W*\d[\d\W]*((e|t)[\d\W]+z?)?", re.IGNORECASE)
_ROWS_TO_JUDGE_BY = 5

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


class Row(NamedTuple):
    line: int
    """How many lines lie above it."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


def rows(lines: Iterable[str], separator: str) -> list[Row]:
    """Those that have a cell with something in it."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    found, above = [], 0
    for row in reader:
        found.append(Row(above, list(map(str.strip, row))))
        above = reader.line_num
    return [row for row in found if row.filled]


def title_lines(head: Sequence[Row]) -> int:
    """The lines above the header: the last row that is fuller than all above it, and has names."""
    header, fullest = 0, 0
    for at, row in enumerate(head):
        if 0 < fullest < row.filled and _holds_names(row, head[:at], head[at + 1 :]):
            header = row.line
        fullest = max(fullest, row.filled)
    return header


def holds_units(row: Row, below: Sequence[Row], missing: Collection[str]) -> bool:
    """Whether it has no number, but words of its own above the numbers, such as kg or EUR."""
    if len(below) < _ROWS_TO_JUDGE_BY or any(map(_FIGURE.fullmatch, row.cells)):
        return False
    words = [
        place
        for place, cell in enumerate(row.cells)
        if cell.lower() not in NO_NUMBER and cell not in missing
    ]
    numeric = [place for place in range(len(row.cells)) if _holds_figures(place, below, 0.9)]
    return len(numeric) > 1 and bool({*words} & {*numeric}) and not _recurs(row, words, below)


def is_data(row: Row, sample: Row) -> bool:
    """Whether it has numbers as a row of data does, and no word where that has a number."""
    if len(row.cells) != len(sample.cells):
        return False
    pairs = zip(row.cells, sample.cells, strict=True)
    beside = [cell for cell, other in pairs if _FIGURE.fullmatch(other)]
    present = [cell for cell in beside if cell.lower() not in NO_NUMBER]
    return bool(present) and all(map(_FIGURE.fullmatch, present))


def _holds_names(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    below = [other for other in below if other.cells != row.cells]
    named = [place for place, cell in enumerate(row.cells) if cell]
    if any(map(_FIGURE.fullmatch, row.cells)) or _recurs(row, named, below):
        return False
    words = (place for place in named if row.cells[place].lower() not in NO_NUMBER)
    # Of two columns, one without a name is more likely pandas' index than the margin of a title.
    is_titled = row.filled > 2 or bool(above[-1].cells[0])
    stands_out = is_titled and all(row.filled >= 2 * other.filled for other in above)
    return stands_out or any(_holds_figures(place, below) for place in words)


def _recurs(row: Row, places: Iterable[int], below: Sequence[Row]) -> bool:
    return any(row.cells[place] == other.cell(place) for place in places for other in below)


def _holds_figures(place: int, below: Sequence[Row], share: float = 0.5) -> bool:
    column = [row.cell(place) for row in below if row.cell(place).lower() not in NO_NUMBER]
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in column) > share * len(column)
