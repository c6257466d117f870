"""Batches of encoded rows as tensors."""

import copy
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cellpipe.preparation.rows import Rows, Side
from cellpipe.training.process_group import ALONE, FEWEST_ROWS, ProcessGroup


class Batch(NamedTuple):
    codes: Tensor  # (rows, slots), int32
    labels: Tensor  # (rows,), float32
    weights: Tensor | None = None


class Shuffled(Iterator[Batch]):
    """Batches without end, from one shard at a time while a thread reads the next.

    A shard's ragged tail is left for a later epoch's shuffle: the networks normalise over the
    batch, which a row or two cannot carry.
    """

    def __init__(
        self, side: Side, size: int, seed: int, device: torch.device, group: ProcessGroup = ALONE
    ) -> None:
        """`size` is that of the whole batch, which the processes of a `group` divide."""
        is_divided = side.rows >= group.size * FEWEST_ROWS
        self._side = side.part(group.rank, group.size) if is_divided else side
        self._size, self._device, self._group = group.rows_each(size), device, group
        self._random = np.random.default_rng(seed)
        self._ahead: dict[int, Future[Rows]] = {}
        self._open([])

    def __next__(self) -> Batch:
        if self._start > max(len(self._order) - self._size, 0):
            self._open(self._queue[1:])
        rows = self._order[self._start : self._start + self._size]
        self._start += self._size
        return _batch(Rows(*self._shard[:3]).take(rows), self._device)

    def state_dict(self) -> dict[str, Any]:
        state = {"queue": self._queue, "random": self._random_before, "start": self._start}
        leaders, *others = self._group.gathered(state)
        return leaders | {"others": others}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        state = state if self._group.leads else state["others"][self._group.rank - 1]
        self._random.bit_generator.state = state["random"]
        self._open(state["queue"])
        self._start = state["start"]

    def _open(self, queue: list[int]) -> None:
        """Shuffle the first of the shards that this epoch has left."""
        self._queue = queue or self._epoch(self._random)
        ahead = self._ahead.get(self._queue[0])
        self._shard = ahead.result() if ahead else self._side.read(self._queue[0])
        self._random_before = self._random.bit_generator.state
        self._order, self._start = self._random.permutation(self._shard.size), 0
        if self._side.shards > 1:
            following = (self._queue[1:] or self._epoch(copy.deepcopy(self._random)))[0]
            self._ahead = {following: self._side.read_ahead(following)}

    def _epoch(self, random: np.random.Generator) -> list[int]:
        return random.permutation(self._side.shards).tolist()


def in_order(side: Side, device: torch.device, limit: int | None = None) -> Iterator[Batch]:
    """Each row once, or only the first `limit` rows."""
    return (_batch(shard, device) for shard in side.in_order(limit))


def first_rows(side: Side, device: torch.device, limit: int) -> Batch:
    """A random sample, since shards are."""
    return _batch(side.first(limit), device)


def _batch(rows: Rows, device: torch.device) -> Batch:
    # A shard may be read-only, and a tensor must not share that.
    codes = np.require(rows.codes, requirements=["C", "W"])
    others = (one.astype(np.float32) for one in (rows.labels, rows.weights) if one is not None)
    parts = map(torch.from_numpy, (codes, *others))
    if device.type == "cuda":
        # From pinned memory the copy is only queued, so the host goes on to draw the next batch
        # while the GPU works on this one.
        return Batch(*(part.pin_memory().to(device, non_blocking=True) for part in parts))
    return Batch(*parts)
