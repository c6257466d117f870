"""The multi-view machine (Cao et al., 2016), and the tensor factorisation that it extends."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE, ViewSums, product
from cellpipe.settings import Settings


class TensorFactorisation(BaseNetwork):
    """Σ_f Π_v (A_vᵀx_v)_f: only the terms with one field from every view."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        groups = views.places(settings, fields)
        # The product of the views starts at about 0.1, however many and wide they are.
        scale = 10 * 0.1 ** (1 / len(groups)) / math.sqrt(max(map(len, groups)))
        self.embedding = Embedding(fields, settings, scale=scale, gain=PAIR_GAIN)
        self.sums = ViewSums(self.count, groups)

    def terms(self, codes: Tensor) -> Tensor:
        return product(self.sums(self.embedding(codes))).sum(dim=1)


class Mvm(BaseNetwork):
    """Σ_f Π_v (A_vᵀx_v + a_v)_f: every order, with at most one field from each view.

    a starts at ±1. Smaller, the product of many views would vanish. With one sign, learning the
    main effects would bring their products along.
    """

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding = Embedding(fields, settings, scale=PAIR_SCALE, gain=PAIR_GAIN)
        self.sums = ViewSums(self.count, views.places(settings, fields))
        self.constants = nn.Parameter(torch.ones(len(settings.views), self.size))
        self.constants.data[0, 1::2] = -1

    def factors(self, codes: Tensor) -> Tensor:
        """(rows, size)."""
        return product(self.sums(self.embedding(codes)) + self.constants)

    def terms(self, codes: Tensor) -> Tensor:
        return self.factors(codes).sum(dim=1)
