"""Logistic regression, or linear regression."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork
from cellpipe.networks.blocks.layers import Linear
from cellpipe.settings import Settings


class Lr(BaseNetwork):
    """Σ_i w_i."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear = Linear(fields, settings)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes)
