"""Where the table lies in a text file or a sheet: below any title, under a header or none."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.sources import decoding
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.sources.parts import Part

ROWS_LOOKED_AT = 60
_SEPARATORS = ";\t|,"
_EXCELS_HINT = re.compile(r'\A"?sep=([ -~\t])"?[,;]*(?=[\r\n])', re.IGNORECASE)
# A number or a date, however it is written.
_FIGURE = re.compile(r"\W*+\d[\d\W]*([et][\d\W]+z?)?", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), 4 * decoding.MAX_ROW_BYTES))


class Row(NamedTuple):
    line: int
    """How many lines lie above it."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


@dataclass(frozen=True)
class Dialect:
    options: InputSettings
    separator: str
    skip_rows: int
    width: int
    header: list[str]
    """Its cells, or none."""
    units: list[str]
    """The cells of a row of units below the header, or none."""
    is_padded: bool
    """A space may stand before a quoted cell."""


class Sample:
    """Some rows, by which each of them is judged."""

    def __init__(self, rows: Sequence[Row], missing: Collection[str]) -> None:
        self.absent = {*NO_NUMBER, *map(str.lower, missing)}
        self.fullest = max((row.filled for row in rows), default=0)
        self.body = [row for row in rows if row.filled > 1 or self.fullest < 3]
        self.numeric, last = [], self.body[1:][-20:]
        for place in range(max((len(row.cells) for row in rows), default=0)):
            figures, words = self._count(row.cell(place) for row in last)
            self.numeric += [place] * (figures >= max(words, 1))

    def figures_and_words(self, row: Row) -> tuple[int, int]:
        """How many of each it has in the columns of numbers."""
        return self._count(map(row.cell, self.numeric))

    def is_wide(self, row: Row) -> bool:
        # Of two columns, one without a name is more likely pandas' index than a title's margin.
        return 2 * row.filled > self.fullest or (len(row.cells) == 2 and not row.cells[0])

    def recurs(self, row: Row, place: int) -> bool:
        others = (one for one in self.body if one.cells != row.cells and self.is_wide(one))
        return any(one.cell(place) == row.cell(place) for one in others)

    def may_be_data(self, row: Row) -> bool:
        figures, words = self.figures_and_words(row)
        is_whole = len(row.cells) == len(self.body[-1].cells)
        return is_whole and figures >= words and (figures > 0 or self.is_wide(row))

    def lacks_numbers(self, row: Row) -> bool:
        figures, words = self.figures_and_words(row)
        return figures <= words

    def holds_units(self, row: Row) -> bool:
        """No figure, but words of its own above the numbers, such as kg or EUR, or dashes."""
        if row.filled > 1 and not "".join(row.cells).strip("-–—"):
            return not any(self.recurs(row, at) for at, cell in enumerate(row.cells) if cell)
        figures, words = self._count(row.cells)
        units = self.figures_and_words(row)[1]
        if figures or not units or len(self.numeric) < 2 or len(self.body) < 7:
            return False
        # A client's name beside "unknown" is a row of data.
        own = {at: cell for at, cell in enumerate(row.cells) if cell.lower() not in self.absent}
        is_no_client = units == words or len({own.get(at) for at in self.numeric} - {None}) > 1
        return is_no_client and not any(self.recurs(row, place) for place in own)

    def _count(self, cells: Iterable[str]) -> tuple[int, int]:
        present = [cell for cell in cells if cell.lower() not in self.absent]
        figures = sum(map(bool, map(_FIGURE.fullmatch, present)))
        return figures, len(present) - figures


@lru_cache(2**16)
def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def lines_of(text: str) -> io.StringIO:
    # Files that were joined whole bring their byte-order marks along.
    return io.StringIO(text.replace("\ufeff", ""), newline="")


def split(lines: Iterable[str], separator: str, first_line: int = 0) -> Iterable[Row]:
    """The rows that have a cell with something in it."""
    reader, above = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "), 0
    for cells in reader:
        if (row := Row(first_line + above, list(map(str.strip, cells)))).filled:
            yield row
        above = reader.line_num


def find(
    part: Part, options: InputSettings, known: Collection[str], is_inherited: bool
) -> Dialect | None:
    """None for a file without rows.

    A row with most of the `known` names is the header, whatever the settings say, since they may
    be another file's. If skip_rows `is_inherited` from training, it passes over no data.
    """
    text = next(decoding.blocks(part, options.encoding), ("", ""))[1].removeprefix("\ufeff")
    given = {None: "", "tab": "\t", "space": " "}.get(options.separator, options.separator or "")
    if hint := _EXCELS_HINT.match(text):
        given, text = hint[1], text[hint.end() :]
    lines, skip, names = lines_of(text), options.skip_rows or 0, set(map(fold, known))
    if max(map(len, islice(lines, skip + ROWS_LOOKED_AT)), default=0) >= decoding.MAX_ROW_BYTES:
        raise CellpipeError(f"{part.source} has a row above the limit of 4 MiB.")

    @cache
    def head(separator: str) -> list[Row]:
        lines.seek(0)
        above = split(islice(lines, skip), separator)
        return [*above, *islice(split(lines, separator, skip), ROWS_LOOKED_AT)]

    def places(row: Row) -> list[int]:
        found = [place for place, cell in enumerate(row.cells) if fold(cell) in names]
        return found if 2 * len(found) > len(names) else []

    def fit(separator: str) -> int:
        """How many cells line up under known names."""
        widths = [len(row.cells) for row in head(separator)]
        named = (len(row.cells) for row in head(separator) if places(row))
        return max((width * widths.count(width) for width in named), default=0)

    separator = "," if part.is_sheet else max(given + _SEPARATORS, key=fit)
    if not part.is_sheet and not fit(separator):
        is_given = given and given in text
        separator = given if is_given else _sniffed(islice(lines_of(text), skip, None))
    rows = head(separator)
    sample = Sample(rows, options.missing)
    # A label may be named like one of its values.
    named = list(
        takewhile(
            lambda row: not all(sample.recurs(row, at) for at in places(row)), filter(places, rows)
        )
    )
    spared = sample.may_be_data if is_inherited else lambda _: False
    kept = list(dropwhile(lambda row: row.line < skip and not spared(row), rows))
    if not (header := _header(sample, named, kept, options)) and not kept:
        return None
    first = header or kept[0]
    below = [row for row in rows if row.line > first.line and row.cells != first.cells]
    units = below[0].cells if header and below and sample.holds_units(below[0]) else []
    is_padded = separator != " " and bool(re.search(f'{re.escape(separator)} +"', text[: 2**18]))
    width, cells = _width(first, below), header.cells if header else []
    return Dialect(options, separator, first.line, width, cells, units, is_padded)


def _sniffed(lines: Iterable[str]) -> str:
    import clevercsv  # Training and serving import this package without it.

    text = "".join(islice(filter(str.strip, lines), ROWS_LOOKED_AT))[: 2**15].replace("\0", "")
    found = clevercsv.Sniffer().sniff(text, list(_SEPARATORS)) if text else None
    return (found and found.delimiter) or ","


def _header(
    sample: Sample, named: list[Row], kept: list[Row], options: InputSettings
) -> Row | None:
    """Of the rows above the data, the first with the most words above the columns of numbers."""
    wide = list(filter(sample.is_wide, kept)) if options.skip_rows is None else kept[:1]
    above = list(takewhile(sample.lacks_numbers, wide)) or wide[: bool(options.header)]

    def merit(row: Row) -> tuple[int, ...]:
        is_named, words = row in named, sample.figures_and_words(row)[1]
        is_set = is_named and row.line == options.skip_rows
        return is_set, sample.is_wide(row), words, is_named, words and row.filled, -row.line

    return max(named + above * (options.header is not False), key=merit, default=None)


def _width(first: Row, below: list[Row]) -> int:
    """The first row's, unless only it or only the other rows end in a separator."""
    second = below[0] if below else first
    shorter, longer = sorted([first.cells, second.cells], key=len)
    return len(second.cells if len(longer) == len(shorter) + 1 and not longer[-1] else first.cells)
