"""Deep & Cross (Wang et al., 2017) and DCNv2 (Wang et al., 2021), in their parallel forms."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings

LAYERS = 2


class Dcn(BaseNetwork):
    """wᵀx_L + MLP(x_0), where x_{l+1} = x_0 (w_lᵀx_l) + b_l + x_l."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding, self.mlp = Embedding(fields, settings), Mlp(self.width, settings)
        self.crosses = nn.ModuleList(self.layer() for _ in range(LAYERS))
        self.shifts = nn.Parameter(torch.zeros(LAYERS, self.width))
        self.readout = nn.Linear(self.width, 1, bias=False)

    def layer(self) -> nn.Module:
        return nn.Linear(self.width, 1, bias=False)

    def cross(self, first: Tensor, mapped: Tensor, shift: Tensor) -> Tensor:
        return first * mapped + shift

    def terms(self, codes: Tensor) -> Tensor:
        first = crossed = self.embedding(codes).flatten(1)
        for layer, shift in zip(self.crosses, self.shifts, strict=True):
            crossed = self.cross(first, layer(crossed), shift) + crossed
        return self.readout(crossed)[:, 0] + self.mlp(first)


class DcnV2(Dcn):
    """The same with x_{l+1} = x_0 ⊙ (W_l x_l + b_l) + x_l."""

    def layer(self) -> nn.Module:
        return nn.Linear(self.width, self.width, bias=False)

    def cross(self, first: Tensor, mapped: Tensor, shift: Tensor) -> Tensor:
        return first * (mapped + shift)
