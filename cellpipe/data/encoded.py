"""The integer-encoded table: written by the engine, and read a shard at a time by training.

Rows go to a shard by their hash and are sorted by it there. So each shard is a random sample,
and the table is the same however the input was ordered or divided into files.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.data.engine import Engine
from cellpipe.data.fields import Field, read_fields, spans
from cellpipe.data.hashing import Hashes
from cellpipe.data.labels import Target
from cellpipe.data.split import NO_SIDE, SIDES, Split, Splitter
from cellpipe.data.table import Chunk, Table
from cellpipe.settings import InputSettings

Shard = tuple[NDArray[np.int32], NDArray[Any]]

_SHARD_CELLS = 2**24
_SHARD_ROWS = 2**18


class _Rows(NamedTuple):
    hashes: Hashes
    labels: NDArray[np.int8]
    values: NDArray[np.float64]
    codes: NDArray[Any]  # (slots, rows)


def write(
    table: Table, split: Split, fields_uri: str, options: InputSettings, engine: Engine, folder: str
) -> dict[str, list[int]]:
    """Returns the numbers of each side's shards."""
    width = int(storage.read_table(fields_uri, ["length"])["length"].to_numpy().clip(min=1).sum())
    size = min(_SHARD_ROWS, _SHARD_CELLS // width)
    shards = np.array([math.ceil(split.rows(side) / size) for side in SIDES])
    written = engine.shuffle(
        partial(_encode, fields_uri, split.splitter, shards, options),
        partial(_write_shard, folder, split.splitter.target),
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
        own = slice(start, start + count)
        marks = (mark[rows[own]] for mark in (hashes, labels, values))
        yield int(number), _Rows._make([*marks, codes[:, own].copy()])


def _write_shard(folder: str, target: Target | None, number: int, pieces: list[_Rows]) -> None:
    rows = _Rows._make(np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    order = np.lexsort((rows.values, rows.hashes))
    columns = {"label": rows.labels} | {str(at): column for at, column in enumerate(rows.codes)}
    if target:
        columns["target"] = target.standardised(rows.values).astype(np.float32)
    ordered = pa.table({name: column[order] for name, column in columns.items()})
    storage.write_table(_shard_uri(folder, number), ordered)


def _shard_uri(folder: str, number: int) -> str:
    return f"{folder}/shard-{number:06}.parquet"


@dataclass(frozen=True)
class Side:
    """The train, valid or test rows of some of the fields."""

    rows: int
    shards: Sequence[Shard]


@dataclass(frozen=True)
class EncodedTable:
    folder: str
    fields: list[Field]
    shards: dict[str, list[int]]
    split: Split

    def named(self, names: Sequence[str]) -> list[Field]:
        by_name = {field.name: field for field in self.fields}
        return [by_name[name] for name in names]

    @property
    def target(self) -> Target | None:
        return self.split.splitter.target

    def order(self, side: str, hashes: Hashes, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The order in which the shards hold the side's rows, given their hashes and labels."""
        return np.lexsort((values, hashes, hashes % np.uint64(len(self.shards[side]))))

    def side(self, side: str, fields: Sequence[Field], as_classes: bool = False) -> Side:
        """A regression's labels are its standardised numbers, unless `as_classes`."""
        place = dict(zip((field.name for field in self.fields), spans(self.fields), strict=True))
        columns = [str(place[f.name].start + slot) for f in fields for slot in range(f.slots)]
        uris = [_shard_uri(self.folder, number) for number in self.shards[side]]
        stored = _Shards(uris, columns, "target" if self.target and not as_classes else "label")
        return Side(self.split.rows(side), list(stored) if len(stored) == 1 else stored)


class _Shards(Sequence[Shard]):
    """Shards that are read when they are asked for."""

    def __init__(self, uris: list[str], columns: list[str], label: str) -> None:
        self._uris, self._columns, self._label = uris, columns, label

    def __len__(self) -> int:
        return len(self._uris)

    @overload
    def __getitem__(self, index: int) -> Shard: ...
    @overload
    def __getitem__(self, index: slice) -> "_Shards": ...
    def __getitem__(self, index: int | slice) -> "Shard | _Shards":
        if isinstance(index, slice):
            return _Shards(self._uris[index], self._columns, self._label)
        table = storage.read_table(self._uris[index], [self._label, *self._columns])
        codes = np.empty((table.num_rows, len(self._columns)), np.int32)
        for at, name in enumerate(self._columns):
            codes[:, at] = table[name].to_numpy()
        return codes, table[self._label].to_numpy().copy()
