"""Batches of encoded rows as tensors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cellpipe.errors import CellpipeError

Shard = tuple[NDArray[np.int32], NDArray[np.int8]]


class Split(Protocol):
    """Encoded rows in shards, each a random sample of the whole: (codes, labels)."""

    @property
    def rows(self) -> int: ...

    @property
    def shards(self) -> Sequence[Shard]: ...


class Batch(NamedTuple):
    codes: Tensor  # (rows, fields), int32
    labels: Tensor  # (rows,), float32


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CellpipeError("device is 'cuda', but PyTorch sees no GPU. Set device=auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def shuffled(split: Split, size: int, seed: int, device: torch.device) -> Iterator[Batch]:
    """Batches without end, holding one shard at a time.

    A shard's ragged tail is left for a later epoch's shuffle: the networks normalise over the
    batch, which a row or two cannot carry.
    """
    random = np.random.default_rng(seed)
    while True:
        for index in random.permutation(len(split.shards)):
            codes, labels = split.shards[index]
            order = random.permutation(len(labels))
            for start in range(0, max(len(order) - size, 0) + 1, size):
                rows = order[start : start + size]
                yield _batch(codes.take(rows, axis=0), labels.take(rows), device)


def in_order(split: Split, device: torch.device, limit: int | None = None) -> Iterator[Batch]:
    """Each row once, or only the first `limit` rows."""
    size = 1024
    left = split.rows if limit is None else limit
    for codes, labels in split.shards:
        codes, labels = codes[:left], labels[:left]
        for start in range(0, len(labels), size):
            yield _batch(codes[start : start + size], labels[start : start + size], device)
        left -= len(labels)
        if left <= 0:
            return


def _batch(codes: NDArray[np.int32], labels: NDArray[np.int8], device: torch.device) -> Batch:
    # A shard may be a read-only memory map, which a tensor must not share.
    own = np.require(codes, requirements=["C", "W"])
    parts = map(torch.from_numpy, (own, labels.astype(np.float32)))
    if device.type == "cuda":
        # From pinned memory the copy is only queued, so the host goes on to draw the next batch
        # while the GPU works on this one.
        return Batch(*(part.pin_memory().to(device, non_blocking=True) for part in parts))
    return Batch(*parts)
