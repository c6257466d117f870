"""What the trainer asks of a network, and what CELL's challengers have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cellpipe import losses
from cellpipe.batches import Split
from cellpipe.data.fields import Field
from cellpipe.history import History
from cellpipe.models.embedding import FieldEmbedding, Pooled
from cellpipe.settings import Settings


@dataclass(frozen=True)
class Lesson:
    """What a network learns from."""

    train: Split
    valid: Split
    fields: Sequence[Field]
    settings: Settings


class Network(nn.Module):
    """(rows, slots) codes to (rows,) logits, or a regression's standardised predictions.

    In training, an ensemble gives a row of logits for each member, and each has its own loss.
    """

    learns_by_descent = True
    """False: `prepare` does all the learning, and the trainer only calibrates."""

    def prepare(self, lesson: Lesson) -> History:
        """Work before training, such as a search or pre-training."""
        return History()

    def decayed(self) -> list[nn.Parameter]:
        """The weights under the trainer's L2."""
        tables = [module for module in self.modules() if isinstance(module, FieldEmbedding)]
        return [weight for table in tables for weight in table.parameters()]

    def penalty(self) -> Tensor | float:
        """Added to each batch's loss."""
        return 0.0

    def after_step(self, loss: Callable[[], Tensor]) -> None:
        """Steps of the network's own. `loss` runs the same batch again."""


class Challenger(Network):
    """logit = bias + `terms`, over the fields' embeddings e_1 ... e_m of `size` numbers each."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__()
        self.count, self.size = len(fields), settings.retrain.embedding_size
        self.width = self.count * self.size
        self.bias = nn.Parameter(torch.tensor(losses.prior(fields[0], settings.objective)))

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
