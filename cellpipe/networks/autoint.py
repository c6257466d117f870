"""AutoInt (Song et al., 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.settings import Settings

LAYERS, HEADS = 2, 2
GAIN = 5


class AutoInt(BaseNetwork):
    """wᵀ vec(E_L), where E ← ReLU([softmax(Q Kᵀ) V for each head] + E W_res)."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        # With small vectors every field would attend to all alike.
        self.embedding = Embedding(fields, settings, scale=GAIN, gain=GAIN)
        inner = HEADS * self.size
        # Each gives Q, K, V and the residual.
        self.layers = nn.ModuleList(
            nn.Linear(size, 4 * inner, bias=False) for size in [self.size, *[inner] * (LAYERS - 1)]
        )
        self.readout = nn.Linear(self.count * inner, 1, bias=False)

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.embedding(codes)
        for layer in self.layers:
            *inputs, residual = layer(vectors).chunk(4, dim=2)
            query, key, value = (x.unflatten(2, (HEADS, -1)).transpose(1, 2) for x in inputs)
            attended = (query @ key.mT).softmax(dim=3) @ value
            vectors = torch.relu(attended.transpose(1, 2).flatten(2) + residual)
        return self.readout(vectors.flatten(1))[:, 0]
