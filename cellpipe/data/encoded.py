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
from cellpipe.data.fields import Field, read_fields
from cellpipe.data.hashing import Hashes
from cellpipe.data.split import NO_SIDE, SIDES, Split, Splitter
from cellpipe.data.table import Chunk, Table
from cellpipe.settings import InputSettings

Shard = tuple[NDArray[np.int32], NDArray[np.int8]]

_SHARD_CELLS = 2**24
_SHARD_ROWS = 2**18


class _Rows(NamedTuple):
    hashes: Hashes
    labels: NDArray[np.int8]
    codes: NDArray[Any]  # (fields, rows)


def write(
    table: Table, split: Split, fields_uri: str, options: InputSettings, engine: Engine, folder: str
) -> dict[str, list[int]]:
    """Returns the numbers of each side's shards."""
    width = storage.read_table(fields_uri, ["name"]).num_rows
    size = min(_SHARD_ROWS, _SHARD_CELLS // width)
    shards = np.array([math.ceil(split.rows(side) / size) for side in SIDES])
    written = engine.shuffle(
        partial(_encode, fields_uri, split.splitter, shards, options),
        partial(_write_shard, folder),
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
    hashes, labels, sides = splitter.marks(chunk)
    within = (hashes % np.maximum(shards, 1).astype(np.uint64)[sides]).astype(np.int64)
    shard = (np.cumsum(shards) - shards)[sides] + within
    rows = np.flatnonzero(sides != NO_SIDE)
    rows = rows[np.argsort(shard[rows], kind="stable")]
    codes = np.empty((len(fields), len(rows)), np.min_scalar_type(max(f.size for f in fields)))
    for at, (_, column) in enumerate(chunk.read([field.name for field in fields])):
        codes[at] = fields[at].encode(column, options)[rows]
    for number, start, count in zip(
        *np.unique(shard[rows], return_index=True, return_counts=True), strict=True
    ):
        own = slice(start, start + count)
        yield int(number), _Rows(hashes[rows[own]], labels[rows[own]], codes[:, own].copy())


def _write_shard(folder: str, number: int, pieces: list[_Rows]) -> None:
    hashes, labels, codes = (np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    order = np.lexsort((labels, hashes))
    columns = {str(at): column[order] for at, column in enumerate(codes)}
    storage.write_table(_shard_uri(folder, number), pa.table({"label": labels[order], **columns}))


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

    def side(self, side: str, fields: Sequence[Field]) -> Side:
        place = {field.name: str(at) for at, field in enumerate(self.fields)}
        uris = [_shard_uri(self.folder, number) for number in self.shards[side]]
        stored = _Shards(uris, [place[field.name] for field in fields])
        return Side(self.split.rows(side), list(stored) if len(stored) == 1 else stored)


class _Shards(Sequence[Shard]):
    """Shards that are read when they are asked for."""

    def __init__(self, uris: list[str], columns: list[str]) -> None:
        self._uris, self._columns = uris, columns

    def __len__(self) -> int:
        return len(self._uris)

    @overload
    def __getitem__(self, index: int) -> Shard: ...
    @overload
    def __getitem__(self, index: slice) -> "_Shards": ...
    def __getitem__(self, index: int | slice) -> "Shard | _Shards":
        if isinstance(index, slice):
            return _Shards(self._uris[index], self._columns)
        table = storage.read_table(self._uris[index], ["label", *self._columns])
        codes = np.empty((table.num_rows, len(self._columns)), np.int32)
        for at, name in enumerate(self._columns):
            codes[:, at] = table[name].to_numpy()
        return codes, table["label"].to_numpy().copy()
