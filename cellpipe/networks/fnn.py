"""The FM-supported neural network (Zhang et al., 2016)."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, Linear
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.networks.fm import Fm
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training import trainer
from cellpipe.training.network import NetworkTask


class Fnn(BaseNetwork):
    """MLP([w_1; ...; w_m; e_1; ...; e_m]), with w and e starting from a trained FM's."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = (
            Linear(fields, settings),
            Embedding(fields, settings, gain=PAIR_GAIN),
        )
        self.mlp = Mlp(self.count + self.width, settings)

    def prepare(self, task: NetworkTask) -> LearningCurve:
        trained, history = trainer.descend(Fm(task.fields, task.settings), task)
        for name in ("linear", "embedding"):
            self.get_submodule(name).load_state_dict(
                trained.network.get_submodule(name).state_dict()
            )
        return history

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(self.linear.weights(codes), self.embedding(codes))
