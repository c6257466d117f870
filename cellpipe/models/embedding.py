"""Bucket codes to vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe.data.fields import MISSING, Field

WAVES = 32


class FieldEmbedding(nn.Module):
    """(rows, fields) codes to (rows, fields, size) vectors.

    A category's vector is free. A number's is a sum of cosine waves along its buckets, so that
    neighbouring buckets share what they learn.
    """

    offsets: Tensor
    basis: Tensor

    def __init__(self, fields: Sequence[Field], size: int) -> None:
        super().__init__()
        numbers = [field for field in fields if field.kind == "number"]
        width = max((field.size for field in numbers), default=0)
        offsets, next_number, next_category = [], 0, len(numbers) * width
        for field in fields:
            if field.kind == "number":
                offsets.append(next_number)
                next_number += width
            else:
                offsets.append(next_category)
                next_category += field.size
        basis = torch.zeros(len(numbers), width, WAVES + 1)
        for index, field in enumerate(numbers):
            basis[index, : field.size] = _waves(field)
        self.register_buffer("offsets", torch.tensor(offsets), persistent=False)
        self.register_buffer("basis", basis, persistent=False)
        self.waves = nn.Parameter(0.1 * torch.randn(len(numbers), WAVES + 1, size))
        self.categories = nn.Parameter(0.1 * torch.randn(next_category - next_number, size))

    def table(self) -> Tensor:
        """Every bucket's vector; a field's rows begin at its offset."""
        return torch.cat([torch.bmm(self.basis, self.waves).flatten(0, 1), self.categories])

    def forward(self, codes: Tensor) -> Tensor:
        return functional.embedding(codes + self.offsets, self.table())


def _waves(field: Field) -> Tensor:
    """(buckets, WAVES + 1): faster waves are weaker, and the last column marks a missing value."""
    rows = field.counts[1:].sum(axis=1) + 1.0
    # Half by rank and half by rows, so that a heavy bucket (zero) stands apart from the rest.
    width = (rows / rows.sum() + 1 / len(rows)) / 2
    position = np.cumsum(width) - width / 2
    frequency = np.arange(WAVES)
    basis = np.zeros((field.size, WAVES + 1), np.float32)
    basis[1:, :WAVES] = np.cos(np.pi * np.outer(position, frequency)) / np.maximum(frequency, 1)
    basis[MISSING, [0, WAVES]] = 1
    return torch.from_numpy(basis)
