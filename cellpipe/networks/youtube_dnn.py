"""The YouTube ranking network (Covington et al., 2016), without its weighting by watch time."""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import QUANTILE_FEATURES, OnFields, quantiles
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings


class YoutubeDnn(BaseNetwork):
    """A narrowing MLP over categories' embeddings, and [q, q², √q] for a number's quantile q."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        numbers = [at for at, field in enumerate(fields) if field.kind == "number"]
        others = [at for at in range(self.count) if at not in numbers]
        self.parts = nn.ModuleList()
        if numbers:
            self.parts.append(
                OnFields(fields, numbers, quantiles([fields[at] for at in numbers], _powers))
            )
        if others:
            embedding = Embedding([fields[at] for at in others], settings)
            self.parts.append(OnFields(fields, others, embedding))
        inputs = QUANTILE_FEATURES * len(numbers) + self.size * len(others)
        middle = max(settings.retrain.hidden, default=2)
        self.mlp = Mlp(inputs, settings, hidden=[2 * middle, middle, math.ceil(middle / 2)])

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(*(part(codes) for part in self.parts))


def _powers(q: np.ndarray) -> list[np.ndarray]:
    """Centred, and spread to about ±1."""
    return [3 * (q - 1 / 2), 3 * (q**2 - 1 / 3), 3 * (q**0.5 - 2 / 3)]
