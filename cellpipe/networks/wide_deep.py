"""Wide & Deep (Cheng et al., 2016), with no hand-chosen crosses."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import Linear
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings


class WideDeep(BaseNetwork):
    """Σ_i w_i + MLP([e_1; ...; e_m])."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = Linear(fields, settings), Embedding(fields, settings)
        self.mlp = Mlp(self.width, settings)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + self.mlp(self.embedding(codes))
