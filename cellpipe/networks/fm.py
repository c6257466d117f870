"""The factorisation machine (Rendle, 2010)."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE, Linear, bi_interaction
from cellpipe.settings import Settings


class Fm(BaseNetwork):
    """Σ_i w_i + Σ_{i<j} ⟨e_i, e_j⟩."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear = Linear(fields, settings)
        self.embedding = Embedding(fields, settings, scale=PAIR_SCALE, gain=PAIR_GAIN)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + bi_interaction(self.embedding(codes)).sum(dim=1)
