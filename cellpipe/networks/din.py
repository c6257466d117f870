"""The Deep Interest Network (Zhou et al., 2018), and the same with mean pooling."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import OnFields
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.settings import Settings

UNITS = 16


class MeanPooling(BaseNetwork):
    """MLP([other embeddings; q; u]) for a candidate q, where u is the mean of its history h.

    The history and the candidate share one table.
    """

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        names = [field.name for field in fields]
        self.parts = nn.ModuleList()
        for pair in settings.history.items():
            history, candidate = map(names.index, pair)
            interest = _Interest(fields[candidate], fields[history], self.size, self.weigher())
            self.parts.append(OnFields(fields, [candidate, history], interest))
        paired = {*settings.history, *settings.history.values()}
        if others := [at for at, name in enumerate(names) if name not in paired]:
            embedding = Embedding([fields[at] for at in others], settings)
            self.parts.append(OnFields(fields, others, embedding))
        self.mlp = Mlp((2 * len(settings.history) + len(others)) * self.size, settings)

    def weigher(self) -> nn.Module | None:
        return None

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(*(part(codes) for part in self.parts))


class Din(MeanPooling):
    """The same with u = Σ_t a_t h_t / T, where a_t = 1 + MLP([q; h_t; q − h_t; q ⊙ h_t])."""

    def weigher(self) -> nn.Module | None:
        return nn.Sequential(nn.Linear(4 * self.size, UNITS), Dice(UNITS), nn.Linear(UNITS, 1))


class Dice(nn.Module):
    """p s + α (1 − p) s, with p = σ(BN(s))."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(units, affine=False)
        self.alpha = nn.Parameter(torch.zeros(units))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * (self.alpha + (1 - self.alpha) * self.norm(inputs).sigmoid())


class _Interest(nn.Module):
    """A candidate's code and its history's, to [q; u]."""

    def __init__(
        self, candidate: Field, history: Field, size: int, weigher: nn.Module | None
    ) -> None:
        super().__init__()
        self.table = FieldEmbedding([replace(candidate, length=1 + history.length)], size)
        known = {value: code for code, value in enumerate(candidate.values, 2)}
        translated = [MISSING, OTHER, *(known.get(value, OTHER) for value in history.values)]
        self.as_candidate = nn.Buffer(torch.tensor(translated), persistent=False)
        self.weigher = weigher

    def forward(self, codes: Tensor) -> Tensor:
        earlier = self.as_candidate[codes[:, 1:]].to(codes.dtype)
        vectors = self.table.items(torch.cat([codes[:, :1], earlier], dim=1))
        query, items = vectors.split([1, earlier.shape[1]], dim=1)
        present = (earlier != MISSING).to(vectors.dtype)
        weights = present / present.sum(dim=1, keepdim=True).clamp(min=1)
        if self.weigher:
            inputs = torch.cat([query.expand_as(items), items, query - items, query * items], dim=2)
            weights = weights * (1 + self.weigher(inputs.flatten(0, 1)).view_as(weights))
        return torch.cat([query, weights[:, None] @ items], dim=1)
