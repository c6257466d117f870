"""AutoGroup (Liu et al., 2020), which learns which fields to group as it trains."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adam import adam

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import Linear
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings
from cellpipe.training.process_group import ALONE, ProcessGroup

ORDERS, GROUPS = 3, 16
TEMPERATURE = 0.5
_ADAM: dict[str, Any] = {"lr": 0.1, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}


class AutoGroup(BaseNetwork):
    """Σ_i w_i + MLP(every group's g), with a table for each order p.

    With v_i = s_i w_i BN(e_i) for a group's members s, g = Σ v_i at order 1, and
    g = Σ_f [(Σ v_i)^p − Σ v_i^p]_f above it.
    """

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear = Linear(fields, settings)
        self.embedding = Embedding(fields, settings, ORDERS * self.size)
        self.norm = nn.BatchNorm1d(ORDERS * self.count, affine=False)
        shape = ORDERS, GROUPS, self.count
        self.weight = nn.Parameter(torch.randn(shape) / math.sqrt(self.width))
        # The logit of "in" less that of "out". Adam's moments are buffers, for checkpoints.
        self.logits = nn.Parameter(torch.empty(shape).uniform_(-1e-3, 1e-3))
        self.moments = nn.Buffer(torch.zeros(2, *shape))
        self.steps = nn.Buffer(torch.zeros(()))
        self.mlp = Mlp(GROUPS * (self.size + ORDERS - 1), settings)
        self.is_exploring = False

    def members(self) -> Tensor:
        """0 or 1. While exploring, drawn with Gumbel noise, and with the soft value's gradient."""
        if not self.is_exploring:
            return (self.logits > 0).float()
        both = torch.stack([self.logits, torch.zeros_like(self.logits)], dim=-1)
        return functional.gumbel_softmax(both, TEMPERATURE, hard=True)[..., 0]

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.norm(self.embedding(codes).unflatten(2, (ORDERS, -1)).flatten(1, 2))
        tables = vectors.unflatten(1, (self.count, ORDERS)).unbind(2)
        members, groups = self.members(), []
        for order, table in enumerate(tables, 1):
            membership, weight = members[order - 1], self.weight[order - 1]
            sums = table.mT @ (membership * weight).T  # (rows, size, groups)
            if order > 1:
                sums = (sums**order).sum(dim=1) - (table**order).sum(dim=2) @ (
                    membership * weight**order
                ).T
            groups.append(sums)
        return self.linear(codes) + self.mlp(*groups)

    def after_step(self, loss: Callable[[], Tensor], group: ProcessGroup = ALONE) -> None:
        self.is_exploring = True
        (slope,) = torch.autograd.grad(loss().sum(), self.logits)
        self.is_exploring = False
        group.average([slope])
        mean, square = self.moments
        adam(
            [self.logits.data], [slope], [mean], [square], [], [self.steps], foreach=False, **_ADAM
        )
