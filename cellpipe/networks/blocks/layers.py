"""Layers that several networks use."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field, spans
from cellpipe.networks.blocks.base import Embedding
from cellpipe.nn.embedding import PlainEmbedding
from cellpipe.settings import Settings

QUANTILE_FEATURES = 4
# Where every pair adds straight into the logit, the embeddings start this much smaller.
PAIR_SCALE = 0.3
LINEAR_GAIN, PAIR_GAIN = 6, 2
_BLOCK = 2**16


class Linear(nn.Module):
    """Σ_i w_i, with one weight for each field's value: (rows,)."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__()
        self.weights = Embedding(fields, settings, size=1, scale=0, gain=LINEAR_GAIN)

    def forward(self, codes: Tensor) -> Tensor:
        return self.weights(codes).sum(dim=(1, 2))


class InnerProducts(nn.Module):
    """⟨e_i, e_j⟩ for i < j: (rows, fields, size) to (rows, pairs)."""

    def __init__(self, fields: int) -> None:
        super().__init__()
        left, right = pairs(fields)
        self.count = len(left)
        self.places = nn.Buffer(left * fields + right, persistent=False)

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors @ vectors.mT).flatten(1).index_select(1, self.places)


class OnFields(nn.Module):
    """A module that reads only the fields at `places`."""

    def __init__(self, fields: Sequence[Field], places: Sequence[int], inner: nn.Module) -> None:
        super().__init__()
        every = spans(fields)
        slots = [slot for at in places for slot in range(every[at].start, every[at].stop)]
        self.slots, self.inner = nn.Buffer(torch.tensor(slots), persistent=False), inner

    def forward(self, codes: Tensor) -> Tensor:
        return self.inner(codes.index_select(1, self.slots))


class ViewSums(nn.Module):
    """Aᵀx_v, the sum of each group's vectors: (rows, fields, size) to (rows, groups, size)."""

    def __init__(self, fields: int, groups: Sequence[Sequence[int]]) -> None:
        super().__init__()
        belongs = [[float(at in group) for at in range(fields)] for group in groups]
        self.belongs = nn.Buffer(torch.tensor(belongs), persistent=False)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.belongs @ vectors


def in_blocks(layer: Callable[[Tensor], Tensor], vectors: Tensor) -> Tensor:
    """`layer`, a few rows at a time on a CPU, whose cache cannot hold every pair of a batch."""
    if torch.compiler.is_compiling() or not vectors.is_cpu:
        return layer(vectors)
    return torch.cat(
        [layer(block) for block in vectors.split(max(_BLOCK // vectors.shape[1] ** 2, 1))]
    )


def pairs(fields: int) -> tuple[Tensor, Tensor]:
    """(left, right) for i < j. A lone field is paired with itself, as no layer may be empty."""
    left, right = torch.triu_indices(fields, fields, offset=int(fields > 1))
    return left, right


def bi_interaction(vectors: Tensor) -> Tensor:
    """Σ_{i<j} e_i ⊙ e_j: (rows, fields, size) to (rows, size)."""
    return (vectors.sum(dim=1).square() - vectors.square().sum(dim=1)) / 2


def product(factors: Tensor) -> Tensor:
    """Over the second axis. `Tensor.prod` has a slow backward pass when a factor is zero."""
    return functools.reduce(torch.mul, factors.unbind(1))


def quantiles(
    numbers: Sequence[Field], features: Callable[[np.ndarray], list[np.ndarray]]
) -> PlainEmbedding:
    """Three `features` of each bucket's quantile, and a mark for a missing value."""
    tables = []
    for field in numbers:
        q = field.quantiles
        tables += [np.array([[0, 0, 0, 1]]), np.stack([*features(q), 0 * q], axis=1)]
    return PlainEmbedding.of(numbers, torch.from_numpy(np.concatenate(tables)).float())
