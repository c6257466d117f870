"""The neural factorisation machine (He and Chua, 2017)."""

from collections.abc import Sequence

from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import Linear, bi_interaction
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings


class Nfm(BaseNetwork):
    """Σ_i w_i + MLP(BN(Σ_{i<j} e_i ⊙ e_j))."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = Linear(fields, settings), Embedding(fields, settings)
        self.norm, self.mlp = nn.BatchNorm1d(self.size), Mlp(self.size, settings)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + self.mlp(self.norm(bi_interaction(self.embedding(codes))))
