"""The notes and totals below a table. In doubt, a row is data."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.sources import layout
from cellpipe.sources.layout import Dialect, Row, Sample

_NOTE = re.compile(r"[^\W\d]:(\s|$)|^\(\d+ \w.*\)$|^(\*+ |©)")
_TOTAL = re.compile(
    r"\b((sub)?tota+l[es]?|sum(me|ma|a)?|gesamt\w*|итого|合[计計])\b", re.IGNORECASE
)
_MEAN = re.compile(r"\b(average|avg|mean|mittelwert|durchschnitt|moyenne)\b", re.IGNORECASE)
_MOST_TOTALS, _MOST_COLUMNS, _END_CHARACTERS = 3, 30, 2**19
# So many numbers do not add up to another by chance.
_CONVINCING = 10


def find(end: str, dialect: Dialect, table: Callable[[], Iterable[pa.RecordBatch]]) -> list[Row]:
    """Those in the text that ends a file. The `table` is read only if a row may hold totals."""
    bare = f' \t\r\n"{dialect.separator}'
    lines = list(layout.lines_of(end[-_END_CHARACTERS:]))
    while lines and not lines[-1].strip(bare):
        lines.pop()
    del lines[: -layout.ROWS_LOOKED_AT]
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
        figures, words = sample.figures_and_words(row)
        if len(row.cells) != width or (row.cells[0].endswith(":") and row.filled < 3):
            return True
        if width == 1:
            return words > 0 or bool(re.fullmatch(r"\(\d+ rows?\b.*\)", row.cells[0]))
        return row.filled < 3 and figures <= words and not sample.is_wide(row)

    def is_prose(row: Row) -> bool:
        place, text = next((place, cell) for place, cell in enumerate(row.cells) if cell)
        column = [one.cell(place) for one in rows if one.line < row.line and sample.is_wide(one)]
        longest = max([2, *(len(cell.split()) for cell in column[-20:])])
        is_marked = bool(_NOTE.search(text)) and not any(map(_NOTE.search, column[-20:]))
        if row.line - 1 not in blank:
            is_terse = longest < 4 and len(column) > 5
            return is_marked and row.filled == 1 and (len(row.cells) != width or is_terse)
        figures, words = sample.figures_and_words(row)
        is_misplaced = width > 1 and not figures and (words > 0 or len(row.cells) != width)
        is_odd = is_misplaced or len(text.split()) > longest
        return is_marked or (is_odd and not sample.recurs(row, place))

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
    seen = _numbers([pa.array([row.cells[at] for row in rows + notes], "string") for at in places])
    sizes, label = np.abs(seen[..., : len(rows)]), " ".join(rows[-1].cells)
    is_huge = 2 * sizes[..., -1] > np.nansum(sizes[..., -_CONVINCING - 1 : -1], -1)
    is_suspect = 2 * is_huge.sum(-1).max() > np.isfinite(sizes[0, :, -1]).sum()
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
    # Totals are often shown rounded, but a small whole number would then pass for anything.
    size = np.abs(numbers)
    leeway = np.minimum(np.where(numbers % 1, 0.051, 0.5), 0.01 * size) + 1e-6 * size
    if _MEAN.search(label):
        means = (np.abs(numbers - sums / np.maximum(counts, 1)) <= leeway).sum(-1)
        return bool(((means == given) & (given > 1)).any() and addends.max() >= _CONVINCING)
    is_sum = (np.abs(numbers - sums) <= leeway) & (size > 0) & (addends > 1)
    # Small numbers of both signs may add up to another by chance.
    is_many = (addends * is_sum * (size >= addends)).sum(-1) >= _CONVINCING
    # Two of three signs: it is named a total, most of its numbers are sums, and they are of many.
    signs = sum([bool(_TOTAL.search(label)), 2 * is_sum.sum(-1) > given, is_many])
    return bool(np.any(signs > 1))


def _numbers(columns: Sequence[pa.Array]) -> NDArray[np.float64]:
    """[decimal mark, column, row]: the cells as read with a point, and with a comma."""
    cells, readings = pa.concat_arrays(columns), []
    for mark in ".,":
        digits = pc.replace_substring_regex(cells, rf"[^\d{mark}-]", "")
        text = pc.replace_substring(digits, mark, ".")
        number = pc.if_else(pc.match_substring_regex(text, r"^-?\d*\.?\d{1,30}$"), text, None)
        readings.append(number.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return np.reshape(readings, (2, len(columns), -1))


def _tally(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each column's sum, its count of numbers, and its count of those that are not zero."""
    return np.nansum([numbers, np.isfinite(numbers), np.abs(numbers) > 0], axis=-1)
