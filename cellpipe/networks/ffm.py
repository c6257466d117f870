"""The field-aware factorisation machine (Juan et al., 2016)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE, Linear, in_blocks
from cellpipe.settings import Settings


class Ffm(BaseNetwork):
    """Σ_i w_i + Σ_{i<j} ⟨e_{i→j}, e_{j→i}⟩: a value has a vector for each other field."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear = Linear(fields, settings)
        # Half the usual size, as each vector serves one pair alone.
        size = self.count * math.ceil(self.size / 2)
        self.embedding = Embedding(fields, settings, size, PAIR_SCALE, gain=PAIR_GAIN)
        upper = torch.ones(self.count, self.count).triu(diagonal=1)
        self.upper = nn.Buffer(upper.repeat_interleave(size // self.count), persistent=False)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + in_blocks(self.products, self.embedding(codes))

    def products(self, vectors: Tensor) -> Tensor:
        vectors = vectors.unflatten(2, (self.count, -1))
        return (vectors * vectors.transpose(1, 2)).flatten(1) @ self.upper
