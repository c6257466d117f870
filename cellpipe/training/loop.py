"""The one training loop. Screening, the two searches and retraining are its stages."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from torch import Tensor

from cellpipe import clock
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import DnaSettings, GenomeSettings
from cellpipe.training.batches import Batch, Shuffled
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint, Stateful
from cellpipe.training.process_group import ALONE, ProcessGroup

# For each process, so that more of them take fewer steps over a long table.
LARGEST_BATCH = 2000
HASTY = 0.15
"""An effort below this is for a first look."""


class Taken(NamedTuple):
    """One step."""

    loss: Tensor
    """Left on its device, since reading it makes the host wait."""
    rows_seen: int


class Stage(Protocol):
    title: str
    steps: int
    """The last one's number. A time limit may lower it."""
    state: Mapping[str, Stateful]
    """What a checkpoint holds, beside the batches and the curve. The names are stored."""

    def step(self, number: int, batch: Batch) -> Taken: ...

    def check(self, number: int, loss: Tensor, curve: LearningCurve) -> bool:
        """What follows a step: record, validate or mutate. True ends the stage."""


def run(
    stage: Stage,
    batches: Shuffled,
    steps: range,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    group: ProcessGroup = ALONE,
) -> LearningCurve:
    curve = LearningCurve()
    parts = {**stage.state, "batches": batches, "history": curve}
    for number in checkpoint.steps(steps, stage.title, group, **parts):
        if number <= 0 and group.agreed(clock.is_late()):
            continue  # These only warm up, and a stage takes at least one step of its own.
        loss, rows_seen = stage.step(number, next(batches))
        curve.rows_seen += rows_seen * group.size
        if is_late := number > 0 and group.agreed(clock.is_late()):
            stage.steps = number
        if group.agreed(stage.check(number, loss, curve)) or is_late:
            break
    return curve


def schedule(
    stage: DnaSettings | GenomeSettings, rows: int, effort: float, processes: int = 1
) -> tuple[int, int]:
    """(steps, batch): small tables get a floor of steps, and huge ones less than a full pass."""
    batch = min(stage.batch or min(max(rows // 100, 256), LARGEST_BATCH * processes), rows)
    floor = 160 if effort < HASTY else 400
    return stage.steps or math.ceil(effort * min(max(rows // batch, floor), 4000)), batch
