"""Encoded rows: some that are in memory, and a side of the table that is read a shard at a time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import Codes
from cellpipe.labels.weights import Weights
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes

FOLDS = 2**12
_BLOCK_ROWS = 1024


class Rows(NamedTuple):
    """What a shard holds. A part that the table lacks, or that was not asked for, is None."""

    codes: Codes
    labels: NDArray[Any]
    """Classes, or a regression's standardised numbers."""
    weights: Weights = None
    folds: NDArray[np.uint16] | None = None
    """Below `FOLDS`, and one for a client that is kept together. `dealt` gathers them."""
    clients: Hashes | None = None
    times: Numbers | None = None
    numbers: Numbers | None = None
    """(rows, the slots of those fields that are numbers). NaN is a missing value."""
    groups: NDArray[np.int16] | None = None
    """(rows, the protected columns). They are for weights and figures, and no model's input."""

    @staticmethod
    def joined(blocks: Iterable["Rows"]) -> "Rows":
        by_part = zip(*blocks, strict=True)
        return Rows._make(None if own[0] is None else np.concatenate(own) for own in by_part)

    @property
    def size(self) -> int:
        return len(self.labels)

    def take(self, rows: Any) -> "Rows":
        return Rows._make(None if part is None else part[rows] for part in self)

    def dealt(self, count: int, seed: int) -> NDArray[np.intp]:
        """Each row's place among `count` folds. Another seed deals them out anew."""
        assert self.folds is not None
        return (np.random.default_rng(seed).permutation(FOLDS) % count)[self.folds]


@dataclass(frozen=True)
class Side:
    """The train, valid or test rows of some of the fields, in shards that are read on demand."""

    rows: int
    shards: int
    read: Callable[[int], Rows]
    """A shard, by its number."""
    crowding: float = 1.0
    """So many rows are worth one, for being one client's."""
    is_together: bool = False
    """Whether each client has one side and one fold."""

    @staticmethod
    def of(*shards: Rows) -> "Side":
        """Rows that are in memory."""
        return Side(sum(shard.size for shard in shards), len(shards), shards.__getitem__)

    @staticmethod
    def joined(sides: Sequence["Side"]) -> "Side":
        """Each of the first one's shards with a part of every other, so that it stays a sample."""
        first, *others = sides

        def read(number: int) -> Rows:
            parts = [one.part(number, first.shards) for one in others]
            added = (part.read(at) for part in parts for at in range(part.shards))
            rows = Rows.joined([first.read(number), *added])
            return rows.take(np.random.default_rng(number).permutation(rows.size))

        return replace(first, rows=sum(one.rows for one in sides), read=read)

    def in_order(self, limit: int | None = None, size: int = _BLOCK_ROWS) -> Iterator[Rows]:
        """Each row once, or only the first `limit` rows, `size` at a time."""
        left, ahead = self.rows if limit is None else limit, None
        for number in range(self.shards):
            shard = (ahead.result() if ahead else self.read(0)).take(slice(left))
            left -= shard.size
            if left > 0 and number + 1 < self.shards:
                ahead = self.read_ahead(number + 1)
            for start in range(0, shard.size, size):
                yield shard.take(slice(start, start + size))
            if left <= 0:
                return

    def read_ahead(self, number: int) -> Future[Rows]:
        reader = ThreadPoolExecutor(1)
        shard = reader.submit(self.read, number)
        reader.shutdown(wait=False)
        return shard

    def part(self, number: int, parts: int) -> "Side":
        """One of equal parts with no row in common: whole shards, and a slice of each spare one."""
        whole, spare = divmod(self.shards, parts)

        def read(at: int) -> Rows:
            if at < whole:
                return self.read(at * parts + number)
            shard = self.read(whole * parts + at - whole)
            return shard.take(np.arange(number, shard.size, parts))

        return Side(self.rows // parts, whole + spare, read)

    def holding_out(self, every: int) -> tuple["Side", "Side"]:
        """(the other rows, one row in `every` of each shard)."""

        def read(is_held: bool, number: int) -> Rows:
            shard = self.read(number)
            return shard.take(np.flatnonzero((np.arange(shard.size) % every == 0) == is_held))

        held = math.ceil(self.rows / every)
        return (
            Side(self.rows - held, self.shards, partial(read, False)),
            Side(held, self.shards, partial(read, True)),
        )

    def first(self, limit: int) -> Rows:
        """A random sample, since shards are."""
        return Rows.joined(self.in_order(limit, limit))

    def whole_clients(self, limit: int) -> Rows:
        """A sample of about that many rows, which has all of a client's rows or none."""
        sample = self.first(limit)
        if sample.clients is None or limit >= self.rows:
            return sample
        last = np.quantile(sample.clients, limit / self.rows, method="lower")
        blocks = self.in_order(size=limit)
        return Rows.joined(one.take(np.asarray(one.clients) <= last) for one in blocks)
