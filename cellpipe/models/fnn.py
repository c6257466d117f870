"""The FM-supported neural network (Zhang et al., 2016)."""

from collections.abc import Sequence

from torch import Tensor

from cellpipe import training
from cellpipe.data.fields import Field
from cellpipe.history import History
from cellpipe.models.fm import Fm
from cellpipe.models.layers import PAIR_GAIN, Linear
from cellpipe.models.mlp import Mlp
from cellpipe.models.network import Challenger, Embedding, Lesson
from cellpipe.settings import Settings


class Fnn(Challenger):
    """MLP([w_1; ...; w_m; e_1; ...; e_m]), with w and e starting from a trained FM's."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear, self.embedding = (
            Linear(fields, settings),
            Embedding(fields, settings, gain=PAIR_GAIN),
        )
        self.mlp = Mlp(self.count + self.width, settings)

    def prepare(self, lesson: Lesson) -> History:
        trained, history = training.descend(Fm(lesson.fields, lesson.settings), lesson)
        for name in ("linear", "embedding"):
            self.get_submodule(name).load_state_dict(
                trained.network.get_submodule(name).state_dict()
            )
        return history

    def terms(self, codes: Tensor) -> Tensor:
        return self.mlp(self.linear.weights(codes), self.embedding(codes))
