"""The first pass over a table. It stores each row's *marks*: its hash, label, weight and time.

The hash is of all the row's cells, dropped ones too, so that dropping a column moves no row to
another side. Left out are the label, ids that differ in every row, and the date of an export: rows
that differ only in those belong together.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.labels import targets, weights
from cellpipe.preparation.engine import Engine, Strip, strips
from cellpipe.preparation.table import Chunk, Role, Table
from cellpipe.settings import InputSettings, Settings
from cellpipe.sources import arrow_types
from cellpipe.values import cells, hashing, lists

Stored = dict[str, NDArray[Any]]

_SAMPLE, _SAMPLE_SALT = 200_000, 2
_FEW_DISTINCT_ROWS = 1000
_GLANCE, _FEWEST_IDS, _DISTINCT, _LONG_ID = 200, 100, 0.99, 1e6


class Marked(NamedTuple):
    times: cells.Numbers
    """A sample of the labelled rows that are to be split."""
    spans: dict[Role, tuple[float, float]]
    """The first and the last time of each role's labelled rows."""
    newest: float
    """Of any row."""
    lightest: float
    heaviest: float
    weightless: int
    """Rows with a label and a weight of 0, which then count as having no label."""
    alike: int = 0
    """So few rows differ that each is known by its place, or else 0."""


class _Sketch(NamedTuple):
    """Of a column that may be an id or the date of an export."""

    lowest_hashes: hashing.Hashes
    low: float
    high: float


class _Seen(NamedTuple):
    marked: Marked
    lowest_hashes: hashing.Hashes
    """Of the fields alone."""
    sketches: dict[str, _Sketch]


class _Hashed(NamedTuple):
    """What some columns add to each row's hash."""

    chunk: Chunk
    total: hashing.Hashes
    sketches: dict[str, _Sketch]


def mark(
    table: Table, settings: Settings, engine: Engine, folder: str, by_fields: bool = False
) -> Marked:
    """`by_fields` hashes just the fields, as releases up to 0.2.0 did."""
    starts = {chunk.role: chunk.first_row for chunk in reversed(table.chunks)}
    work = partial(_mark, table.without_chunks(), table.rows, starts, settings, folder)
    # With related tables, a row's key and time may be all that it has.
    named = [*settings.split.key, *filter(None, [settings.time_column])] * bool(settings.related)
    fields = list(dict.fromkeys([*table.fields, *named]))
    hashed = partial(_hashed, fields, settings.input)
    seen = engine.shuffle(hashed, work, strips(table.chunks, len(fields)), "hashing rows")
    parts, lowest, sketches = zip(*(seen[chunk.number] for chunk in table.chunks), strict=True)

    def if_few(lowest: Sequence[hashing.Hashes]) -> int:
        distinct = len(np.unique(np.concatenate(lowest)))
        return distinct * (distinct < min(_FEW_DISTINCT_ROWS, table.rows / 10))

    def hash_again(without: list[str], by_place: bool = False) -> list[hashing.Hashes]:
        again = partial(_hash_again, without, by_place, settings.input, folder)
        return engine.map(again, table.chunks, "hashing rows")

    idle = [
        name
        for name in sorted(set.intersection(*map(set, sketches)))
        if _says_nothing([one[name] for one in sketches], table.rows)
    ]
    if (alike := if_few(lowest)) or by_fields:
        hash_again(table.dropped, by_place=bool(alike))
    elif idle and if_few(hash_again(idle)):
        hash_again([])
    times, spans, newest, lightest, heaviest, weightless, _ = zip(*parts, strict=True)
    by_role = {role: np.array([one[role] for one in spans if role in one]) for role in starts}
    return Marked(
        np.concatenate(times),
        {role: (ends[:, 0].min(), ends[:, 1].max()) for role, ends in by_role.items()},
        *(max(newest), min(lightest), max(heaviest)),
        weightless=sum(weightless),
        alike=alike,
    )


def stored(folder: str, number: int, kind: str = "marks") -> Stored:
    table = storage.read_table(f"{folder}/{kind}/{number:06}.parquet")
    return {name: table[name].to_numpy() for name in table.column_names}


def store(folder: str, number: int, columns: Stored, kind: str = "marks") -> None:
    storage.write_table(f"{folder}/{kind}/{number:06}.parquet", pa.table(columns))


def in_sample(hashes: hashing.Hashes, all_rows: int, rows: float = _SAMPLE) -> cells.Mask:
    return hashing.uniform(hashes, _SAMPLE_SALT) < rows / all_rows


def readable(chunk: Chunk, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    """For dropped columns, of which a faulty one must not stop the run."""
    for name in names:
        with suppress(CellpipeError):
            ((_, column),) = chunk.read([name])
            hashing.of_column(name, _as_hashed(column), chunk.schema.options)
            yield name, column


def _hashed(
    fields: list[str], options: InputSettings, strip: Strip
) -> Iterator[tuple[int, _Hashed]]:
    chunk, span = strip
    yield chunk.number, _summed(chunk, chunk.read(fields[span.start : span.stop]), options)


def _summed(
    chunk: Chunk, columns: Iterator[tuple[str, pa.Array]], options: InputSettings
) -> _Hashed:
    total, sketches = np.zeros(chunk.rows, np.uint64), {}
    for name, column in columns:
        total += (added := hashing.of_column(name, _as_hashed(column), options))
        if sketch := _sketch(name, column, added, options):
            sketches[name] = sketch
    return _Hashed(chunk, total, sketches)


def _mark(
    table: Table,
    all_rows: int,
    role_starts: dict[Role, int],
    settings: Settings,
    folder: str,
    number: int,
    pieces: list[_Hashed],
) -> _Seen:
    chunk = pieces[0].chunk
    ((_, label_column),) = chunk.read([settings.label])
    values = targets.encode(label_column, table.classes, settings)
    labelled, given = ~np.isnan(values), np.ones(chunk.rows)
    if settings.weight:
        ((_, column),) = chunk.read([settings.weight])
        before = chunk.first_row - role_starts[chunk.role]
        given = weights.read(settings.weight, column, settings.input, labelled, before)
    weightless, labelled = int(np.sum(labelled & (given == 0))), labelled & (given > 0)

    total = np.sum([piece.total for piece in pieces], axis=0)
    lowest = np.unique(hashing.mix(total))[:_FEW_DISTINCT_ROWS]
    dropped = _summed(chunk, readable(chunk, table.dropped), settings.input)
    total += dropped.total
    sketches = {name: one for piece in (*pieces, dropped) for name, one in piece.sketches.items()}
    hashes, times = hashing.mix(total), np.full(chunk.rows, np.nan)
    marks: Stored = {"hash": hashes, "total": total, "label": np.where(labelled, values, np.nan)}
    if settings.weight:
        marks["weight"] = given
    if settings.time_column:
        marks["time"] = times = _times(chunk, settings.time_column, labelled, settings)
    store(folder, number, marks)

    is_timed = np.isfinite(times)
    used = times[labelled & is_timed]
    marked = Marked(
        times[labelled & is_timed & in_sample(hashes, all_rows) & (chunk.role == "data")],
        {chunk.role: (used.min(initial=np.inf), used.max(initial=-np.inf))},
        times[is_timed].max(initial=-np.inf),
        given[labelled].min(initial=np.inf),
        given[labelled].max(initial=0),
        weightless,
    )
    return _Seen(marked, lowest, sketches)


def _hash_again(
    without: list[str], by_place: bool, options: InputSettings, folder: str, chunk: Chunk
) -> hashing.Hashes:
    """Returns the lowest hashes."""
    marks = stored(folder, chunk.number)
    total = marks["total"].copy()
    for name, column in readable(chunk, without):
        total -= hashing.of_column(name, _as_hashed(column), options)
    hashes = hashing.mix(total)
    if by_place:
        hashes = hashing.mix(hashes + (chunk.first_row + np.arange(chunk.rows)).astype(np.uint64))
    store(folder, chunk.number, marks | {"hash": hashes})
    return np.unique(hashes)[:_FEW_DISTINCT_ROWS]


def _as_hashed(column: pa.Array) -> pa.Array:
    return arrow_types.as_written(arrow_types.common(column))


def _sketch(
    name: str, column: pa.Array, hashes: hashing.Hashes, options: InputSettings
) -> _Sketch | None:
    """None, if the first cells show that it is neither."""
    first = hashes[:_GLANCE]
    is_stamp = pa.types.is_temporal(column.type) and (first == first[0]).all()
    if not is_stamp and len(np.unique(first)) < 0.9 * len(first) - 1:
        return None
    if lists.holds(name, column, options):
        return None
    low = high = _LONG_ID
    if pa.types.is_floating(cells.plain(name, column[:1]).type) and not is_stamp:
        numbers = cells.numbers(name, column, options)
        if (numbers > np.floor(numbers)).any():
            return None
        low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=0)
    return _Sketch(np.sort(hashes)[:_FEW_DISTINCT_ROWS], low, high)


def _says_nothing(sketches: Sequence[_Sketch], rows: int) -> bool:
    hashes, lows, highs = zip(*sketches, strict=True)
    lowest = np.sort(np.concatenate(hashes))[:_FEW_DISTINCT_ROWS]
    distinct = len(np.unique(lowest))
    if min(lows) >= _LONG_ID and distinct == 1:
        return True
    # Amounts too may all differ in a short table, and would cease to as it grows.
    is_numbering = min(lows) >= _LONG_ID or max(highs) - min(lows) < 10 * rows
    return is_numbering and distinct >= max(_DISTINCT * len(lowest), _FEWEST_IDS)


def _times(chunk: Chunk, name: str, labelled: cells.Mask, settings: Settings) -> cells.Numbers:
    """Rows that are given as a side need none."""
    if chunk.role != "data" and name not in chunk.columns():
        return np.full(chunk.rows, np.nan)
    ((_, column),) = chunk.read([name])
    try:
        times = cells.numbers(name, column, settings.input)
    except CellpipeError as error:
        raise CellpipeError(
            f"The time column needs numbers or dates, such as 2024-01-31. {error}"
        ) from None
    if chunk.role == "data" and not np.isfinite(times[labelled]).all():
        raise CellpipeError(f"The time column {name!r} is missing in some rows. Fill or drop them.")
    return times
