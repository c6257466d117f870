"""The notes and totals below a table. In doubt, a row is data."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile, islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.sources import layout
from cellpipe.sources.layout import Dialect, Row, Sample

_NOTE = re.compile(r"[^\W\d]:(\s|$)|^\(\d+ \w.*\)$|^(\*+ |©)")
_TOTAL = re.compile(r"\b((sub)?tota+l|sum|gesamt|razem|celkem|итог|всего|合[计計])", re.IGNORECASE)
_MEAN = re.compile(r"\b(average|avg|mean|mittel|durchschn|moyenne|prom|m[eé]dia)", re.IGNORECASE)
_MOST_TOTALS, _MOST_COLUMNS = 3, 30
# So many numbers do not add up to another by chance.
_CONVINCING = 10


def find(end: str, dialect: Dialect, table: Callable[[], Iterable[pa.RecordBatch]]) -> list[Row]:
    """Those in the text that ends a file. The `table` is read only if a row may hold totals."""
    bare = f' \t\r\n"{dialect.separator}'
    backwards = dropwhile(lambda line: not line.strip(bare), reversed(layout.lines_of(end)))
    lines = list(islice(backwards, layout.ROWS_LOOKED_AT))[::-1]
    while "".join(lines).count('"') % 2:  # They begin within a quoted cell.
        del lines[0]
    rows = list(layout.split(lines, dialect.separator))
    blank = {at for at, line in enumerate(lines) if not line.strip(bare)}
    notes = _notes(rows, blank, Sample(rows, dialect.options.missing), dialect.width)
    whole = [row for row in rows if len(row.cells) == dialect.width]
    above = [row for row in whole if row not in notes and row.cells != dialect.header]
    return _totals(above, [row for row in notes if row in whole], table) + notes


def _notes(rows: list[Row], blank: set[int], sample: Sample, width: int) -> list[Row]:
    """The last rows, if they are too empty or uneven for the table, from a line of prose on."""

    def is_slight(row: Row) -> bool:
        most = 2 if width > 3 or row.cells[0].endswith(":") else 1
        return row.filled <= most or len(row.cells) != width

    def is_prose(row: Row) -> bool:
        place, text = next((place, cell) for place, cell in enumerate(row.cells) if cell)
        column = [one.cell(place) for one in rows if one.line < row.line and sample.is_wide(one)]
        is_marked = bool(_NOTE.search(text)) and not any(map(_NOTE.search, column[-20:]))
        if row.line - 1 not in blank:
            return is_marked and row.filled == 1 < width
        is_wordy = len(text.split()) > max([2, *(len(cell.split()) for cell in column[-20:])])
        figures, words = sample.figures_and_words(row)
        is_misplaced = width > 1 and not figures and (words > 0 or len(row.cells) != width)
        return is_marked or ((is_wordy or is_misplaced) and not sample.recurs(row, place))

    slight = list(takewhile(is_slight, reversed(rows[1:])))[::-1]
    return list(dropwhile(lambda row: not is_prose(row), slight))


def _totals(
    rows: list[Row], notes: list[Row], table: Callable[[], Iterable[pa.RecordBatch]]
) -> list[Row]:
    """The last rows, if their numbers are the sums or means of all those above."""
    last = rows[1:][-_MOST_TOTALS:]
    figures = {at for row in last for at, cell in enumerate(row.cells) if re.search(r"\d", cell)}
    if not (places := sorted(figures)[-_MOST_COLUMNS:]):
        return []
    seen = _numbers([pa.array(row.cells[at] for row in rows + notes) for at in places])
    sizes = np.abs(seen[..., : len(rows)])
    is_huge = (sizes[..., -1] > np.nansum(sizes[..., :-1][..., -_CONVINCING:], -1) / 2).sum(-1)
    label = " ".join(rows[-1].cells)
    is_suspect = 2 * is_huge.max() > np.isfinite(sizes[0, :, -1]).sum()
    if not (is_suspect or _TOTAL.search(label) or _MEAN.search(label)):
        return []
    whole = sum(_tally(_numbers([batch.column(at) for at in places])) for batch in table())
    for start in range(len(rows) - len(last), len(rows)):
        above = whole - _tally(seen[..., start:])
        if all(_is_total(rows[at], seen[..., at], *above) for at in range(start, len(rows))):
            return rows[start:]
    return []


def _is_total(row: Row, numbers: NDArray[np.float64], *above: NDArray[np.float64]) -> bool:
    sums, counts, addends = above
    label, given = " ".join(row.cells), np.isfinite(numbers).sum(-1)
    # Totals are often shown rounded.
    leeway = np.where(numbers % 1, 0.051, 0.5) + 1e-6 * np.abs(numbers)
    is_sum = (np.abs(numbers - sums) <= leeway) & (np.abs(numbers) > 2 * leeway)
    is_mean = np.abs(numbers - sums / np.maximum(counts, 1)) <= leeway
    if _MEAN.search(label) and ((is_mean.sum(-1) == given) & (given > 0)).any():
        return bool(addends.max() >= _CONVINCING)
    is_named, evidence = bool(_TOTAL.search(label)), (addends * is_sum).sum(-1)
    is_most = 2 * (is_sum | is_mean | (numbers == counts)).sum(-1) > given
    signs = is_named + is_most.astype(int) + (evidence >= _CONVINCING)
    return bool(((signs >= 2) & (evidence >= 2)).any())


def _numbers(columns: Sequence[pa.Array]) -> NDArray[np.float64]:
    """[decimal mark, column, row]: the cells as read with a point, and with a comma."""

    def read(column: pa.Array, mark: str) -> NDArray[np.float64]:
        text = pc.replace_substring(
            pc.replace_substring_regex(column, rf"[^\d{mark}-]", ""), mark, "."
        )
        number = pc.if_else(pc.match_substring_regex(text, r"^-?\d*\.?\d{1,30}$"), text, None)
        return number.cast(pa.float64()).to_numpy(zero_copy_only=False)

    return np.array([[read(column, mark) for column in columns] for mark in ".,"])


def _tally(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each column's sum, its count of numbers, and its count of those that are not zero."""
    return np.nansum([numbers, np.isfinite(numbers), np.abs(numbers) > 0], axis=-1)
