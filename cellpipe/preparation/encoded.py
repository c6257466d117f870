"""The integer-encoded table: written by the engine, and read a shard at a time by training.

Rows go to a shard by their hash and are sorted by it there. So each shard is a random sample,
and the table is the same however the input was ordered or divided into files.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.data.fields import Field, read_fields, spans
from cellpipe.data.hashing import Hashes
from cellpipe.data.objective import Objective
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.split import NO_SIDE, SIDES, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings

Shard = tuple[NDArray[np.int32], NDArray[Any]]

_SHARD_CELLS = 2**24
_SHARD_ROWS = 2**18
_BLOCK_ROWS = 1024


class _Rows(NamedTuple):
    hashes: Hashes
    labels: NDArray[np.int8]
    values: NDArray[np.float64]
    codes: NDArray[Any]  # (slots, rows)


def write(
    table: Table,
    split: SplitPlan,
    fields_uri: str,
    options: InputSettings,
    engine: Engine,
    folder: str,
    width: int = 0,
) -> dict[str, list[int]]:
    """Returns the numbers of each side's shards.

    With the `width` of another table of these rows, they come in that table's order.
    """
    width = width or sum(field.slots for field in read_fields(fields_uri))
    size = min(_SHARD_ROWS, _SHARD_CELLS // width)
    shards = np.array([math.ceil(split.rows(side) / size) for side in SIDES])
    written = engine.shuffle(
        partial(_encode, fields_uri, split.splitter, shards, options),
        partial(_write_shard, folder, split.splitter.objective),
        table.chunks,
        "encoding",
    )
    side_of = np.repeat(SIDES, shards)
    return {side: [at for at in sorted(written) if side_of[at] == side] for side in SIDES}


def _encode(
    fields_uri: str,
    splitter: Splitter,
    shards: NDArray[np.int64],
    options: InputSettings,
    chunk: Chunk,
) -> Iterator[tuple[int, _Rows]]:
    fields = read_fields(fields_uri)
    hashes, labels, sides, values = splitter.marks(chunk)
    within = (hashes % np.maximum(shards, 1).astype(np.uint64)[sides]).astype(np.int64)
    shard = (np.cumsum(shards) - shards)[sides] + within
    rows = np.flatnonzero(sides != NO_SIDE)
    rows = rows[np.argsort(shard[rows], kind="stable")]
    slots = spans(fields)
    codes = np.empty((slots[-1].stop, len(rows)), np.min_scalar_type(max(f.size for f in fields)))
    for at, (_, column) in enumerate(chunk.read([field.name for field in fields])):
        codes[slots[at]] = fields[at].encode(column, options)[rows].T
    for number, start, count in zip(
        *np.unique(shard[rows], return_index=True, return_counts=True), strict=True
    ):
        in_shard = slice(start, start + count)
        marks = (mark[rows[in_shard]] for mark in (hashes, labels, values))
        yield int(number), _Rows._make([*marks, codes[:, in_shard].copy()])


def _write_shard(folder: str, objective: Objective, number: int, pieces: list[_Rows]) -> None:
    rows = _Rows._make(np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    order = np.lexsort((rows.values, rows.hashes))
    columns = {"label": rows.labels} | {str(at): column for at, column in enumerate(rows.codes)}
    if not objective.has_classes:
        columns["target"] = objective.standardised(rows.values).astype(np.float32)
    ordered = pa.table({name: column[order] for name, column in columns.items()})
    storage.write_table(_shard_uri(folder, number), ordered)


def _shard_uri(folder: str, number: int) -> str:
    return f"{folder}/shard-{number:06}.parquet"


@dataclass(frozen=True)
class Side:
    """The train, valid or test rows of some of the fields, in shards that are read on demand."""

    rows: int
    shards: int
    read: Callable[[int], Shard]
    """A shard's (codes, labels), by its number."""

    @staticmethod
    def of(*shards: Shard) -> "Side":
        """Rows that are in memory."""
        return Side(sum(len(labels) for _, labels in shards), len(shards), shards.__getitem__)

    def in_order(self, limit: int | None = None, size: int = _BLOCK_ROWS) -> Iterator[Shard]:
        """Each row once, or only the first `limit` rows, `size` at a time."""
        left, ahead = self.rows if limit is None else limit, None
        for number in range(self.shards):
            codes, labels = (part[:left] for part in (ahead.result() if ahead else self.read(0)))
            left -= len(labels)
            if left > 0 and number + 1 < self.shards:
                ahead = self.read_ahead(number + 1)
            for start in range(0, len(labels), size):
                yield codes[start : start + size], labels[start : start + size]
            if left <= 0:
                return

    def read_ahead(self, number: int) -> Future[Shard]:
        reader = ThreadPoolExecutor(1)
        shard = reader.submit(self.read, number)
        reader.shutdown(wait=False)
        return shard

    def part(self, number: int, parts: int) -> "Side":
        """One of equal parts with no row in common: whole shards, and a slice of each spare one."""
        whole, spare = divmod(self.shards, parts)

        def read(at: int) -> Shard:
            if at < whole:
                return self.read(at * parts + number)
            codes, labels = self.read(whole * parts + at - whole)
            return codes[number::parts].copy(), labels[number::parts].copy()

        return Side(self.rows // parts, whole + spare, read)

    def holding_out(self, every: int) -> tuple["Side", "Side"]:
        """(the other rows, one row in `every` of each shard)."""

        def read(is_held: bool, number: int) -> Shard:
            codes, labels = self.read(number)
            rows = (np.arange(len(labels)) % every == 0) == is_held
            return codes[rows], labels[rows]

        held = math.ceil(self.rows / every)
        return (
            Side(self.rows - held, self.shards, partial(read, False)),
            Side(held, self.shards, partial(read, True)),
        )

    def first(self, limit: int) -> Shard:
        """A random sample, since shards are."""
        codes, labels = map(np.concatenate, zip(*self.in_order(limit, limit), strict=True))
        return codes, labels


@dataclass(frozen=True)
class EncodedTable:
    folder: str
    fields: list[Field]
    shards: dict[str, list[int]]
    split: SplitPlan

    def named(self, names: Sequence[str]) -> list[Field]:
        by_name = {field.name: field for field in self.fields}
        return [by_name[name] for name in names]

    @property
    def objective(self) -> Objective:
        return self.split.splitter.objective

    def order(self, side: str, hashes: Hashes, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The order in which the shards hold the side's rows, given their hashes and labels."""
        return np.lexsort((values, hashes, hashes % np.uint64(len(self.shards[side]))))

    def side(self, side: str, fields: Sequence[Field], as_classes: bool = False) -> Side:
        """A regression's labels are its standardised numbers, unless `as_classes`."""
        place = dict(zip((field.name for field in self.fields), spans(self.fields), strict=True))
        columns = [str(place[f.name].start + slot) for f in fields for slot in range(f.slots)]
        uris = [_shard_uri(self.folder, number) for number in self.shards[side]]
        label = "label" if as_classes or self.objective.has_classes else "target"
        return Side(self.split.rows(side), len(uris), _Reader(uris, columns, label))


@dataclass
class _Reader:
    """A side's only shard is read once."""

    uris: list[str]
    columns: list[str]
    label: str
    only: Shard | None = None

    def __call__(self, number: int) -> Shard:
        if self.only:
            return self.only
        table = storage.read_table(self.uris[number], [self.label, *self.columns])
        columns = np.stack([table[name].to_numpy() for name in self.columns])
        codes = columns.T.astype(np.int32, order="C")
        shard = codes, table[self.label].to_numpy().copy()
        self.only = shard if len(self.uris) == 1 else None
        return shard
