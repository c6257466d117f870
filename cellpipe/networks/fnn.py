"""The FM-supported neural network (Zhang et al., 2016)."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, Linear
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.networks.fm import Fm
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training.trainer import Trainer


class Fnn(BaseNetwork):
    """MLP([w_1; ...; w_m; e_1; ...; e_m]), with w and e starting from a trained FM's."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = (
            Linear(fields, settings),
            Embedding(fields, settings, gain=PAIR_GAIN),
        )
        self.mlp = Mlp(self.count + self.width, settings)

    def prepare(self, trainer: Trainer, rows: Side, stop_on: Side) -> LearningCurve:
        trained, curve = trainer.descend(Fm(trainer.fields, trainer.settings), rows, stop_on)
        for name in ("linear", "embedding"):
            self.get_submodule(name).load_state_dict(
                trained.network.get_submodule(name).state_dict()
            )
        return curve

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(self.linear.weights(codes), self.embedding(codes))
