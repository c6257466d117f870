"""The higher-order factorisation machine (Blondel et al., 2016), of order 3."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, PAIR_SCALE
from cellpipe.networks.fm import Fm
from cellpipe.settings import Settings


class HigherOrderFm(Fm):
    """FM + Σ_{i<j<l} Σ_f (t_i ⊙ t_j ⊙ t_l)_f, with a table t of its own."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.third = Embedding(fields, settings, scale=PAIR_SCALE**0.5, gain=PAIR_GAIN)

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.third(codes)
        # Newton's identity gives the sum over triples from the sums of powers.
        p1, p2, p3 = ((vectors**power).sum(dim=1) for power in (1, 2, 3))
        return super().terms(codes) + (p1**3 - 3 * p1 * p2 + 2 * p3).sum(dim=1) / 6
