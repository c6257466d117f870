"""What the trainer asks of a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.preparation.encoded import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training.process_group import ALONE, ProcessGroup


@dataclass(frozen=True)
class NetworkTask:
    """What a network learns from."""

    train: Side
    valid: Side
    fields: Sequence[Field]
    settings: Settings
    group: ProcessGroup = ALONE

    @property
    def objective(self) -> Objective:
        """The labels are standardised already."""
        return OBJECTIVES[self.settings.objective]


class Network(nn.Module):
    """(rows, slots) codes to (rows,) margins, or to (rows, outputs) if it has several.

    In training, an ensemble gives a row of margins for each member, and each has its own loss.
    """

    outputs = 1
    learns_by_descent = True
    """False: `prepare` does all the learning, and the trainer only calibrates."""

    def prepare(self, task: NetworkTask) -> LearningCurve:
        """Work before training, such as a search or pre-training."""
        return LearningCurve()

    def decayed(self) -> list[nn.Parameter]:
        """The weights under the trainer's L2."""
        tables = [module for module in self.modules() if isinstance(module, FieldEmbedding)]
        return [weight for table in tables for weight in table.parameters()]

    def penalty(self) -> Tensor | float:
        """Added to each batch's loss."""
        return 0.0

    def after_step(self, loss: Callable[[], Tensor], group: ProcessGroup = ALONE) -> None:
        """Steps of the network's own. `loss` runs this process's batch again."""
