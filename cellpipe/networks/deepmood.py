"""DeepMood (Cao et al., 2017): a GRU reads each view's sequences, and a head joins the views."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork
from cellpipe.networks.blocks.layers import OnFields, product
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.networks.blocks.sequences import STATE, Reader
from cellpipe.settings import Settings


class _DeepMood(BaseNetwork):
    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.readers = nn.ModuleList(
            OnFields(fields, places, Reader([fields[at] for at in places], self.size))
            for places in views.places(settings, fields)
        )
        self.dropout = nn.Dropout(0.1)
        self.state = 2 * STATE * len(self.readers)

    def states(self, codes: Tensor) -> Tensor:
        """h_v: (rows, views, both directions' last states)."""
        return self.dropout(torch.stack([reader(codes) for reader in self.readers], dim=1))


class DenseHead(_DeepMood):
    """wᵀ ReLU(W [h; 1])."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.mlp = Mlp(self.state, settings, hidden=[STATE * len(self.readers)])

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(self.states(codes))


class FmHead(_DeepMood):
    """‖U h‖² + wᵀh."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.factors = nn.Linear(self.state, self.size, bias=False)
        self.readout = nn.Linear(self.state, 1, bias=False)

    def terms(self, codes: Tensor) -> Tensor:
        states = self.states(codes).flatten(1)
        return self.factors(states).square().sum(dim=1) + self.readout(states)[:, 0]


class MultiViewHead(_DeepMood):
    """Σ_f [Π_v (U_v [h_v; 1])_f − 1]."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.factors = nn.Parameter(0.02 * torch.randn(len(self.readers), 2 * STATE, self.size))
        self.constants = nn.Parameter(torch.ones(len(self.readers), self.size))

    def terms(self, codes: Tensor) -> Tensor:
        factors = (self.states(codes).transpose(0, 1) @ self.factors).transpose(0, 1)
        return (product(factors + self.constants) - 1).sum(dim=1)
