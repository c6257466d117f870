"""The deep structured semantic model (Huang et al., 2013), as it is used for click rates."""

from collections.abc import Sequence

from torch import Tensor, nn

from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings

TOWER_OUTPUTS = 32


class Dssm(BaseNetwork):
    """⟨MLP_a(one side's embeddings), MLP_b(the other's)⟩.

    One side is the first view. Without views, the fields go to the two sides in turn.
    """

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        every = range(self.count)
        first = next(iter(views.places(settings, fields)), [])
        if not 0 < len(first) < self.count:
            first = list(every[::2])
        second = [at for at in every if at not in first] or first
        self.embedding = Embedding(fields, settings)
        self.sides = first, second
        self.towers = nn.ModuleList(
            Mlp(len(side) * self.size, settings, TOWER_OUTPUTS) for side in self.sides
        )

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.embedding(codes)
        a, b = (mlp(vectors[:, side]) for mlp, side in zip(self.towers, self.sides, strict=True))
        return (a * b).sum(dim=1)
