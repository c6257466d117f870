"""The attentional factorisation machine (Xiao et al., 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE, Linear, in_blocks, pairs
from cellpipe.settings import Settings


class Afm(BaseNetwork):
    """Σ_i w_i + qᵀ Σ a_ij p_ij, with p_ij = e_i ⊙ e_j and a = softmax(hᵀ ReLU(W p_ij + b))."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = (
            Linear(fields, settings),
            Embedding(fields, settings, scale=PAIR_SCALE, gain=PAIR_GAIN),
        )
        self.left, self.right = (nn.Buffer(side, persistent=False) for side in pairs(self.count))
        self.attention = nn.Sequential(
            nn.Linear(self.size, self.size), nn.ReLU(), nn.Linear(self.size, 1, bias=False)
        )
        # The softmax divides by the number of pairs, which would leave each too faint to learn.
        self.readout = nn.Parameter(torch.full((self.size,), float(len(self.left))))

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + in_blocks(self.attended, self.embedding(codes))

    def attended(self, vectors: Tensor) -> Tensor:
        # Fields first, so that picking the pairs copies whole blocks.
        vectors = vectors.transpose(0, 1).contiguous()
        products = vectors.index_select(0, self.left) * vectors.index_select(0, self.right)
        attention = self.attention(products)[..., 0].softmax(dim=0)
        return (attention * (products @ self.readout)).sum(dim=0)
