"""Some rows of every column, with each cell as its rank, from which to find clients and a trend."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.preparation.engine import Engine, Strip, by_columns, strips
from cellpipe.preparation.splitting import marking
from cellpipe.preparation.table import Table
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import cells, hashing, lists

MISSING = 0
_MOST_ROWS, _CELLS, _BLOCK = 100_000, 10_000_000, 128
# Two of a client's rows must both be drawn, so the rows that it takes grow with the table's root.
_ROOTS = 25
_MARKS = -2


class Column(NamedTuple):
    name: str
    ranks: NDArray[np.int32]
    """From 1, and equal for equal cells. Texts are in no order."""
    is_text: bool
    whole_range: float
    """The span of its numbers if all are whole, and otherwise 0."""


class Sample(NamedTuple):
    """Labelled rows in a random order, which no order of the files changes."""

    columns: list[Column]
    """The fields and the dropped columns that vary."""
    labels: cells.Numbers
    times: cells.Numbers
    share: float
    """Of the table's rows."""


class _Piece(NamedTuple):
    chunk: int
    numbers: cells.Numbers
    """(columns, rows)."""
    is_text: list[bool]
    is_date: list[bool]


def draw(table: Table, settings: Settings, engine: Engine, folder: str) -> Sample:
    names = [*table.fields, *table.dropped]
    rows = round(max(min(_MOST_ROWS, _CELLS / max(len(names), 1)), _ROOTS * math.sqrt(table.rows)))
    work = partial(_sample, table.without_chunks(), table.rows, rows, settings.input, folder)
    tasks = strips(table.chunks, len(names))
    blocks = by_columns(engine, work, partial(_ranked, names), tasks, "looking for clients")
    *hashes, labels, times = blocks.pop(_MARKS)
    order = np.lexsort((times, labels, *hashes))
    order = order[np.random.default_rng(0).permutation(len(order))]
    columns = [
        one._replace(ranks=one.ranks[order]) for at in sorted(blocks) for one in blocks.pop(at)
    ]
    return Sample(columns, labels[order], times[order], min(rows / table.rows, 1))


def _sample(
    table: Table, all_rows: int, rows: int, options: InputSettings, folder: str, strip: Strip
) -> Iterator[tuple[int, _Piece]]:
    chunk, span = strip
    marks = marking.stored(folder, chunk.number)
    is_used = marking.in_sample(marks["hash"], all_rows, rows) & ~np.isnan(marks["label"])
    # A float holds half a hash.
    halves = marks["hash"].view(np.uint32).reshape(-1, 2).T
    own = np.vstack([halves, marks["label"], marks.get("time", np.full(chunk.rows, np.nan))])
    if not span.start:
        yield _MARKS, _Piece(chunk.number, own[:, is_used], [], [])

    fields = table.fields[span.start : span.stop]
    unused = [*table.fields, *table.dropped][span.start + len(fields) : span.stop]
    dropped, taken = dict(marking.readable(chunk, unused)), pa.array(np.flatnonzero(is_used))
    others = ((name, dropped.get(name, pa.nulls(chunk.rows))) for name in unused)
    block = []
    for end, (name, column) in enumerate(chain(chunk.read(fields), others), span.start + 1):
        block.append(_as_numbers(name, column.take(taken), options))
        if len(block) == _BLOCK or end == span.stop:
            numbers, is_text, is_date = zip(*block, strict=True)
            piece = _Piece(chunk.number, np.stack(numbers), [*is_text], [*is_date])
            yield end - len(block), piece
            block = []


def _as_numbers(
    name: str, column: pa.Array, options: InputSettings
) -> tuple[cells.Numbers, bool, bool]:
    """(the cells, whether they are texts, whether they are dates)."""
    if lists.holds(name, column, options):
        return np.full(len(column), np.nan), False, False
    plain = cells.plain(name, column)
    if pa.types.is_floating(plain.type):
        return cells.numbers(name, plain, options), False, pa.types.is_temporal(column.type)
    values, index = cells.texts(name, plain, options)
    used, index = np.unique(index, return_inverse=True)
    hashes = hashing.of_texts(values.take(used)).astype(np.float64)
    return np.where(hashes, hashes, np.nan)[index], True, False


def _ranked(names: list[str], first: int, pieces: list[_Piece]) -> Any:
    """The columns of a block, from the `first` on, or the marks as they are."""
    pieces = sorted(pieces, key=lambda piece: piece.chunk)
    numbers = np.concatenate([piece.numbers for piece in pieces], axis=1)
    if first == _MARKS:
        return numbers
    columns = []
    for at, own in enumerate(numbers):
        values, ranks = np.unique(own, return_inverse=True)
        if len(values) < 2:
            continue
        is_text = any(piece.is_text[at] for piece in pieces)
        values = values[np.isfinite(values)]
        is_whole = (values == np.floor(values)).all() and not any(p.is_date[at] for p in pieces)
        whole_range = float(np.ptp(values)) + 1 if is_whole and len(values) else 0.0
        known = np.where(np.isnan(own), MISSING, ranks + 1).astype(np.int32)
        columns.append(Column(names[first + at], known, is_text, whole_range))
    return columns
