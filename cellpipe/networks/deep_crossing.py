"""Deep Crossing (Shan et al., 2016), with a residual unit for each hidden layer of the settings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.settings import Settings


class DeepCrossing(BaseNetwork):
    """wᵀz_L, where z_0 = [e_1; ...; e_m] and z ← ReLU(z + W₂ ReLU(W₁z + b₁) + b₂)."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding = Embedding(fields, settings)
        self.units = nn.ModuleList(
            nn.Sequential(nn.Linear(self.width, inner), nn.ReLU(), nn.Linear(inner, self.width))
            for inner in settings.retrain.hidden
        )
        self.readout = nn.Linear(self.width, 1, bias=False)

    def terms(self, codes: Tensor) -> Tensor:
        state = self.embedding(codes).flatten(1)
        for unit in self.units:
            state = torch.relu(state + unit(state))
        return self.readout(state)[:, 0]
