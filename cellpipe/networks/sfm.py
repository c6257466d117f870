"""The structural factorisation machine (Lu et al., 2018), for views that overlap."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE, ViewSums, product
from cellpipe.settings import Settings


class Sfm(BaseNetwork):
    """Σ_v φ_vᵀ ⊙_{j∈v} ([W_jᵀx_j; W_vjᵀx_j] + b_vj), over the modes j of each view v.

    A mode is the fields that belong to the same views. W is shared, and W_v is the view's own.
    """

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        modes, self.structure = _modes(views.places(settings, fields), self.count)
        blocks = 1 + len(self.structure)
        self.embedding = Embedding(fields, settings, blocks * self.size, PAIR_SCALE, gain=PAIR_GAIN)
        self.sums = ViewSums(self.count, modes)
        self.constants = nn.Parameter(torch.ones(len(self.structure), len(modes), 2 * self.size))
        # φ starts with both signs, so that the constants' products cancel.
        signs = torch.tensor([0.5, -0.5]).repeat(len(self.structure), self.size)
        self.readout = nn.Parameter(signs)

    def terms(self, codes: Tensor) -> Tensor:
        shared, *per_view = self.sums(self.embedding(codes)).split(self.size, dim=2)
        scores = []
        for view, modes in enumerate(self.structure):
            factors = torch.cat([shared, per_view[view]], dim=2) + self.constants[view]
            scores.append(product(factors[:, modes]) @ self.readout[view])
        return torch.stack(scores).sum(dim=0)


def _modes(groups: list[list[int]], fields: int) -> tuple[list[list[int]], list[list[int]]]:
    """(each mode's fields, each view's modes). Views that never overlap are the modes of one."""
    by_views: dict[tuple[int, ...], list[int]] = {}
    for at in range(fields):
        if in_views := tuple(view for view, group in enumerate(groups) if at in group):
            by_views.setdefault(in_views, []).append(at)
    modes = list(by_views.values())
    if all(len(in_views) == 1 for in_views in by_views):
        return modes, [list(range(len(modes)))]
    return modes, [
        [j for j, in_views in enumerate(by_views) if v in in_views] for v in range(len(groups))
    ]
