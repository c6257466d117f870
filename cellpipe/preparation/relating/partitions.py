"""Events and rows, brought together by their key on either engine.

A *part* has all the events of some keys, in files of bounded size. A task holds only a part's rows,
and reads its files one at a time.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import gathering
from cellpipe.preparation.splitting.marking import Stored
from cellpipe.preparation.table import Chunk
from cellpipe.related import events
from cellpipe.related.computing import Computation
from cellpipe.related.definitions import Link, Relations
from cellpipe.related.events import Events
from cellpipe.related.spans import Span
from cellpipe.values import hashing

_PART_ROWS, _PART_EVENTS, _MANY_PARTS, _FILE_CELLS = 100_000, 1_000_000, 64, 2**24


@dataclass(frozen=True)
class Parts:
    folder: str
    files: list[list[int]]
    """The numbers of each part's."""

    def batches(self, part: int, names: list[str] | None = None) -> Iterator[Events]:
        for number in self.files[part]:
            yield Events.of_table(storage.read_table(f"{self.folder}/{number}.parquet", names))


def partition(
    relations: Relations,
    chunks: dict[str, list[Chunk]],
    rows: int,
    engine: Engine,
    folder: str,
) -> dict[str, tuple[Parts, Span]]:
    """Every table by the key of the main table's `rows`."""
    done: dict[str, tuple[Parts, Span]] = {}
    for number, (name, link) in enumerate(relations.links.items()):
        own, place = chunks[name], f"{folder}/{number}"
        most = max(chunk.rows for chunk in own) * (len(link.notations) + 2)
        busy = min(sum(chunk.rows for chunk in own) / _PART_EVENTS, _MANY_PARTS)
        count, step = math.ceil(max(rows / _PART_ROWS, busy)), max(_FILE_CELLS // most, 1)
        shuffled = partial(_shuffled, link, count, step, engine)
        read = partial(_read, link, relations.children(name), relations.columns_of(name))
        done[name] = shuffled(read, own, place)
        if link.parent:
            above, (theirs, _) = relations.links[link.parent], done[link.parent]
            tasks = [(part, file) for part, files in enumerate(theirs.files) for file in files]
            parents, _ = shuffled(partial(_as_parents, theirs, name), tasks, f"{place}-parents")
            mine, _ = done[name]
            tasks = [(part, file) for part, files in enumerate(mine.files) for file in files]
            attach = partial(_attached, link, mine, above, parents)
            done[name] = _shuffled(link, count, count, engine, attach, tasks, f"{place}-attached")
    return done


def computed(
    computation: Computation,
    parts: Parts,
    rows_of: Callable[[Chunk], Stored],
    chunks: Sequence[Chunk],
    engine: Engine,
) -> Stored:
    """For a sample. `rows_of` gives each row's `key` and `time`, and whatever is to come back.

    Added are the aggregates as `numbers`, and whether each row's key `is_matched`.
    """
    emit = partial(_by_key, rows_of, len(parts.files))
    found = engine.shuffle(
        emit, partial(_computed, computation, parts), chunks, "trying aggregates"
    )
    return gathering.in_order([found[part] for part in sorted(found)], "hash", "label")


def write(
    computation: Computation,
    parts: Parts,
    rows_of: Callable[[Chunk], Stored],
    chunks: Sequence[Chunk],
    engine: Engine,
    folder: str,
) -> int:
    """A file of the aggregates for each chunk. Returns the rows whose key the table has."""
    emit = partial(_by_key, partial(gathering.placed, rows_of), len(parts.files))
    combine = partial(_stored, computation, parts, folder)
    matched = engine.shuffle(emit, combine, chunks, "computing aggregates")
    gathering.by_chunk(folder, sorted(matched), partial(_written, computation, folder), engine)
    return sum(matched.values())


def _shuffled(
    link: Link,
    count: int,
    step: int,
    engine: Engine,
    read: Callable[[Any], tuple[Events, hashing.Hashes]],
    tasks: Sequence[Any],
    folder: str,
) -> tuple[Parts, Span]:
    """A file holds one part's events from `step` tasks. `read` gives them, and what parts them."""
    emit, numbered = partial(_by_part, read, count, step), list(enumerate(tasks))
    spans = (
        engine.shuffle(emit, partial(_file, link, folder), numbered, f"sorting {link.name}")
        if tasks
        else {}
    )
    if not spans:
        raise CellpipeError(
            f"No row of the related table {link.name} has a key and a time"
            + f", and a row of {link.parent} to belong to" * bool(link.parent)
            + f". Check related.{link.name}.key."
        )
    files = [[number for number in sorted(spans) if number % count == at] for at in range(count)]
    return Parts(folder, files), Span.joined(spans.values())


def _read(
    link: Link, children: list[Link], names: list[str], chunk: Chunk
) -> tuple[Events, hashing.Hashes]:
    try:
        found = events.read(link, dict(chunk.read(names)), children, first_row=chunk.first_row + 1)
    except CellpipeError as error:
        raise CellpipeError(f"The related table {link.name}: {error}") from None
    return found, found.keys


def _as_parents(parts: Parts, child: str, task: tuple[int, int]) -> tuple[Events, hashing.Hashes]:
    (found,) = Parts(parts.folder, [[task[1]]]).batches(0, events.stored_names([], [child]))
    found = events.as_parents(found, child)
    return found, found.offered[child]


def _attached(
    link: Link, parts: Parts, above: Link, parents: Parts, task: tuple[int, int]
) -> tuple[Events, hashing.Hashes]:
    (own,), theirs = Parts(parts.folder, [[task[1]]]).batches(0), [*parents.batches(task[0])]
    found = (
        events.attached(link, own, above, Events.joined(theirs))
        if theirs
        else own.take(np.arange(0))
    )
    return found, found.keys


def _by_part(
    read: Callable[[Any], tuple[Events, hashing.Hashes]],
    count: int,
    step: int,
    task: tuple[int, Any],
) -> Iterator[tuple[int, tuple[int, Events]]]:
    found, keys = read(task[1])
    for part, rows in hashing.grouped(keys, count):
        yield task[0] // step * count + part, (task[0], found.take(rows))


def _file(link: Link, folder: str, number: int, pieces: list[tuple[int, Events]]) -> Span:
    whole = Events.joined(piece for _, piece in sorted(pieces, key=lambda one: one[0])).in_order()
    storage.write_table(f"{folder}/{number}.parquet", whole.as_table())
    return Span.of(link, whole)


def _by_key(
    rows_of: Callable[[Chunk], Stored], count: int, chunk: Chunk
) -> Iterator[tuple[int, Stored]]:
    columns = rows_of(chunk)
    for part, rows in hashing.grouped(columns["key"], count):
        yield part, gathering.taken(columns, rows)


def _computed(computation: Computation, parts: Parts, part: int, pieces: list[Stored]) -> Stored:
    rows = gathering.in_order(pieces, "key", "time")
    keys, names = rows["key"], events.stored_names(computation.columns)
    numbers, is_matched = [], np.zeros(len(keys), bool)
    # One file, as most parts have, is read once.
    kept = [*parts.batches(part, names)] if len(parts.files[part]) == 1 else None

    def batches(own: slice) -> Iterator[Events]:
        for batch in kept or parts.batches(part, names):
            starts, ends = (batch.keys.searchsorted(keys[own], side) for side in ("left", "right"))
            is_matched[own] |= starts < ends
            yield batch.take(np.arange(starts[0], ends[-1]))

    for start in range(0, len(keys), step := computation.rows_at_a_time):
        own = slice(start, start + step)
        numbers.append(computation.numbers(keys[own], rows["time"][own], batches(own)).T)
    return rows | {"numbers": np.concatenate(numbers), "is_matched": is_matched}


def _stored(
    computation: Computation, parts: Parts, folder: str, part: int, pieces: list[Stored]
) -> int:
    rows = _computed(computation, parts, part, pieces)
    numbers = {f"number {at}": own for at, own in enumerate(rows["numbers"].T)}
    gathering.store_part(folder, part, numbers | {name: rows[name] for name in ("chunk", "row")})
    return int(rows["is_matched"].sum())


def _written(computation: Computation, folder: str, number: int, columns: Stored) -> None:
    table = pa.table(computation.as_columns(np.stack([*columns.values()])))
    storage.write_table(f"{folder}/{number:06}.parquet", table)
