"""The integer-encoded table: written by the engine, and read a shard at a time by training.

Rows go to a shard by their hash and are sorted by it there. So each shard is a random sample,
and the table is the same however the input was ordered or divided into files.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.fields.field import Field, read_fields, spans
from cellpipe.fields.tally import DRAWN, UNITS
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.split import NO_SIDE, SIDES, TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings
from cellpipe.values.hashing import Hashes

Shard = tuple[NDArray[Any], ...]
"""(codes, labels), and then the weights if the rows have any."""


class Weighted(NamedTuple):
    """A shard's parts by name."""

    codes: NDArray[np.int32]
    labels: NDArray[Any]
    weights: Weights = None


_SHARD_CELLS = 2**24
_SHARD_ROWS = 2**18
_BLOCK_ROWS, _FEWEST_DRAWN = 1024, 20
_WEIGHING = "units", "drawn"


class _Rows(NamedTuple):
    hashes: Hashes
    labels: NDArray[np.int8]
    values: NDArray[np.float64]
    weighing: NDArray[np.int32]  # (units and whether drawn, rows), or (0, rows)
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
    hashes, labels, sides, values, counted = splitter.marks(chunk)
    weighing = np.empty((0, chunk.rows), np.int32)
    if counted.planes is not None:
        weighing = counted.planes[:, [UNITS, DRAWN]].T.astype(np.int32)
    within = (hashes % np.maximum(shards, 1).astype(np.uint64)[sides]).astype(np.int64)
    shard = (np.cumsum(shards) - shards)[sides] + within
    rows = np.flatnonzero(sides != NO_SIDE)
    rows = rows[np.argsort(shard[rows], kind="stable")]
    slots = spans(fields)
    codes = np.empty((slots[-1].stop, len(rows)), np.min_scalar_type(max(f.size for f in fields)))
    for at, (_, column) in enumerate(chunk.values(fields, options)):
        codes[slots[at]] = fields[at].encode(column, options)[rows].T
    for number, start, count in zip(
        *np.unique(shard[rows], return_index=True, return_counts=True), strict=True
    ):
        in_shard = slice(start, start + count)
        marks = (mark[..., rows[in_shard]] for mark in (hashes, labels, values, weighing))
        yield int(number), _Rows._make([*marks, codes[:, in_shard].copy()])


def _write_shard(folder: str, objective: Objective, number: int, pieces: list[_Rows]) -> None:
    rows = _Rows._make(np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    order = np.lexsort((*rows.weighing[:1], rows.values, rows.hashes))
    columns = {"label": rows.labels} | {str(at): column for at, column in enumerate(rows.codes)}
    columns |= dict(zip(_WEIGHING, rows.weighing, strict=False))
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
    """A shard, by its number."""

    @staticmethod
    def of(*shards: Shard) -> "Side":
        """Rows that are in memory."""
        return Side(sum(len(shard[1]) for shard in shards), len(shards), shards.__getitem__)

    def in_order(self, limit: int | None = None, size: int = _BLOCK_ROWS) -> Iterator[Shard]:
        """Each row once, or only the first `limit` rows, `size` at a time."""
        left, ahead = self.rows if limit is None else limit, None
        for number in range(self.shards):
            shard = _some(ahead.result() if ahead else self.read(0), slice(left))
            left -= len(shard[1])
            if left > 0 and number + 1 < self.shards:
                ahead = self.read_ahead(number + 1)
            for start in range(0, len(shard[1]), size):
                yield _some(shard, slice(start, start + size))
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
            return tuple(one[number::parts].copy() for one in self.read(whole * parts + at - whole))

        return Side(self.rows // parts, whole + spare, read)

    def holding_out(self, every: int) -> tuple["Side", "Side"]:
        """(the other rows, one row in `every` of each shard)."""

        def read(is_held: bool, number: int) -> Shard:
            shard = self.read(number)
            return _some(shard, (np.arange(len(shard[1])) % every == 0) == is_held)

        held = math.ceil(self.rows / every)
        return (
            Side(self.rows - held, self.shards, partial(read, False)),
            Side(held, self.shards, partial(read, True)),
        )

    def first(self, limit: int) -> Shard:
        """A random sample, since shards are."""
        return tuple(map(np.concatenate, zip(*self.in_order(limit, limit), strict=True)))


def _some(shard: Shard, rows: Any) -> Shard:
    return tuple(part[rows] for part in shard)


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

    def order(
        self, side: str, hashes: Hashes, values: NDArray[np.float64], weights: Weights
    ) -> NDArray[np.intp]:
        """The order in which the shards hold the side's rows, given their marks."""
        keys = values, hashes, hashes % np.uint64(len(self.shards[side]))
        return np.lexsort(keys if weights is None else (weights, *keys))

    def side(self, side: str, fields: Sequence[Field]) -> Side:
        """With weights that average 1 in training. A regression's labels are standardised."""
        if not (planes := self.split.planes):
            return self._side(side, fields, _as_stored)
        mean = sum(planes["train"][UNITS]) / self.split.rows("train")
        return self._side(side, fields, partial(_weighted, [mean] * self.objective.class_count))

    def learning(self, side: str, fields: Sequence[Field]) -> Side:
        """As `side`, but two classes each keep their own rows' share, and so their information.

        That moves only the logits' constant, which calibration on the true weights puts right.
        """
        weighing = self.split.splitter.weighing
        if not weighing or self.objective.loss != "logistic":
            return self.side(side, fields)
        factors = np.divide(weighing.of_class[SIDES.index(side)], weighing.of_class[TRAIN])
        return self._side(side, fields, partial(_weighted, weighing.means * factors))

    def drawn(
        self,
        side: str,
        fields: Sequence[Field],
        contrast: int | None = None,
        as_classes: bool = False,
    ) -> Side:
        """For choosing fields and pairs: rows drawn by weight, with one margin to learn.

        `Field.drawn` gives the fields that go with these rows.
        """
        # Validation rows that happen to be light may leave too few.
        is_thinned = bool(self.split.planes) and sum(self.split.drawn_rows(side)) >= _FEWEST_DRAWN
        whole = self._side(side, fields, partial(_drawn, is_thinned, contrast), as_classes)
        return replace(whole, rows=sum(self.split.drawn_rows(side))) if is_thinned else whole

    def _side(
        self, side: str, fields: Sequence[Field], view: "_View", as_classes: bool = False
    ) -> Side:
        place = dict(zip((field.name for field in self.fields), spans(self.fields), strict=True))
        columns = [str(place[f.name].start + slot) for f in fields for slot in range(f.slots)]
        uris = [_shard_uri(self.folder, number) for number in self.shards[side]]
        label = "label" if as_classes or self.objective.has_classes else "target"
        others = [label, *(("label", *_WEIGHING) if self.split.planes else ())]
        return Side(self.split.rows(side), len(uris), _Reader(uris, columns, others, view))


_View = Callable[..., Shard]
"""From the codes and the labels, and in a weighted table the classes, units and draws."""


def _as_stored(*shard: NDArray[Any]) -> Shard:
    return shard


def _weighted(
    means: Sequence[float], codes: Any, labels: Any, classes: Any, units: Any, _: Any
) -> Shard:
    return codes, labels, units / np.take(means, classes)


def _drawn(
    is_thinned: bool, contrast: int | None, codes: Any, labels: Any, *weighing: Any
) -> Shard:
    shard = codes, labels if contrast is None else (labels == contrast).astype(np.int8)
    return _some(shard, weighing[-1] > 0) if is_thinned else shard


@dataclass
class _Reader:
    """A side's only shard is read once."""

    uris: list[str]
    columns: list[str]
    others: list[str]
    view: _View
    only: Shard | None = None

    def __call__(self, number: int) -> Shard:
        if self.only:
            return self.only
        table = storage.read_table(self.uris[number], [*{*self.others}, *self.columns])
        columns = np.stack([table[name].to_numpy() for name in self.columns])
        codes = columns.T.astype(np.int32, order="C")
        shard = self.view(codes, *(table[name].to_numpy().copy() for name in self.others))
        self.only = shard if len(self.uris) == 1 else None
        return shard
