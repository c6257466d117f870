"""The exponential machine (Novikov et al., 2016): every subset's weight, as a tensor train."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import LINEAR_GAIN, PAIR_GAIN
from cellpipe.networks.lr import Lr
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training.trainer import Trainer

NOISE = 0.2


class ExponentialMachine(BaseNetwork):
    """Entry (1, 2) of M_1 M_2 ... M_m, where M_i = G_i + the matrix of field i's value."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.rank = max(self.size, 2)
        self.embedding = Embedding(fields, settings, self.rank**2, NOISE, PAIR_GAIN)
        self.constants = nn.Parameter(torch.eye(self.rank).repeat(self.count, 1, 1))

    def prepare(self, trainer: Trainer, rows: Side, stop_on: Side) -> LearningCurve:
        """Start as a linear model, whose weights are the entries (1, 2)."""
        trained, curve = trainer.descend(Lr(trainer.fields, trainer.settings), rows, stop_on)
        linear = trained.network.get_submodule("linear").parameters()
        for table, weights in zip(self.embedding.parameters(), linear, strict=True):
            table.data[..., 1:2] = weights * LINEAR_GAIN / PAIR_GAIN
        self.bias.data.copy_(trained.network.get_parameter("bias"))
        return curve

    def terms(self, codes: Tensor) -> Tensor:
        matrices = self.embedding(codes).unflatten(2, (self.rank, self.rank)) + self.constants
        first, *others = matrices.unbind(1)
        row = first[:, 0]
        for matrix in others:
            row = (row[..., None] * matrix).sum(dim=1)
        return row[:, 1]
