"""xDeepFM (Lian et al., 2018), with a compressed interaction network of two layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.layers import in_blocks
from cellpipe.networks.wide_deep import WideDeep
from cellpipe.settings import Settings

MAPS = 16


class XDeepFm(WideDeep):
    """Wide & Deep + wᵀ[Σ_f X¹_f; Σ_f X²_f], where X^l_h = Σ_{i,j} W^l_hij X^{l−1}_i ⊙ e_j."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.first = nn.Linear(self.count * self.count, MAPS, bias=False)
        self.second = nn.Linear(MAPS * self.count, MAPS, bias=False)
        self.readout = nn.Linear(2 * MAPS, 1, bias=False)

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.embedding(codes)
        return self.linear(codes) + self.mlp(vectors) + in_blocks(self.compressed, vectors)

    def compressed(self, vectors: Tensor) -> Tensor:
        across = vectors.mT.contiguous()  # (rows, size, fields)
        maps = self.first((across[..., None] * across[..., None, :]).flatten(2))
        # The last layer is only ever summed over f, so that sum can come before its weights.
        last = self.second((maps.mT @ across).flatten(1))
        return self.readout(torch.cat([maps.sum(dim=1), last], dim=1))[:, 0]
