"""What CELL's rivals have in common."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.nn.embedding import FieldEmbedding, Pooled
from cellpipe.settings import Settings
from cellpipe.training.trainer import Network


class BaseNetwork(Network):
    """logit = bias + `terms`, over the fields' embeddings e_1 ... e_m of `size` numbers each."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__()
        self.count, self.size = len(fields), settings.retrain.embedding_size
        self.width = self.count * self.size
        prior = OBJECTIVES[settings.objective].prior(fields[0].class_rows)
        self.bias = nn.Parameter(torch.tensor(prior))

    def terms(self, codes: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, codes: Tensor) -> Tensor:
        return self.bias + self.terms(codes)


class FieldDropout(nn.Dropout):
    """Hides whole vectors. That helps a short table, and only blurs a long one."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        given, adapted = settings.retrain.field_dropout, min(3000 / sum(fields[0].class_rows), 0.15)
        super().__init__(adapted if given is None else given)

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(torch.ones_like(input[..., :1])) if self.training else input


class Embedding(nn.Module):
    """(rows, fields, size) vectors with field dropout. `scale` multiplies their random start.

    The trainer's L2 suits vectors that an MLP will amplify. Those that go straight into the logit
    are stored `gain` times smaller, which weakens it by the square of that.
    """

    def __init__(
        self,
        fields: Sequence[Field],
        settings: Settings,
        size: int = 0,
        scale: float = 1.0,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.vectors: Pooled = FieldEmbedding(fields, size or settings.retrain.embedding_size)
        self.dropout, self.gain = FieldDropout(fields, settings), gain
        for weight in self.vectors.parameters():
            weight.data *= scale / gain

    def forward(self, codes: Tensor) -> Tensor:
        vectors = self.dropout(self.vectors(codes))
        return vectors if self.gain == 1 else self.gain * vectors
