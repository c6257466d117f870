"""The one trainer: Adam, averaged weights, early stopping and calibration, for any network."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cellpipe.evaluation import metrics
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import RetrainSettings, Settings
from cellpipe.training import loop, losses
from cellpipe.training.batches import Batch, Shuffled, in_order
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint, Stateful
from cellpipe.training.devices import choose_device
from cellpipe.training.optimizer import adam
from cellpipe.training.process_group import ALONE, ProcessGroup

VALIDATION_ROWS = 100_000
CHECKS_AN_EPOCH = 4
# The budget is the longer of these; early stopping usually comes first.
STEPS, EPOCHS = 2400, 3
MOST_EPOCHS = 300
# A smaller batch takes hardly less time, so in haste the same rows go in fewer, longer steps.
HASTY_BATCH = 512
UNKNOWN_SHARE = 0.01
DECAY = 50
# A product starts at a saddle, where decay would erase its embeddings before they learn.
FREE_STEPS = 200
_CURVES = {"logistic": "valid_logloss", "squared": "valid_loss", "softmax": "valid_logloss"}


class Network(nn.Module):
    """(rows, slots) codes to (rows,) margins, or to (rows, outputs) if it has several.

    In training, an ensemble gives a row of margins for each member, and each has its own loss.
    """

    outputs = 1
    learns_by_descent = True
    """False: `prepare` does all the learning, and the trainer only calibrates."""

    def prepare(self, trainer: "Trainer", rows: Side, stop_on: Side) -> LearningCurve:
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


class Calibrated(nn.Module):
    """A network whose logits are scaled and shifted to fit the validation rows."""

    calibration: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("calibration", torch.tensor([1.0, *[0.0] * network.outputs]))

    def forward(self, codes: Tensor) -> Tensor:
        return self.network(codes) * self.calibration[0] + self.calibration[1:]


@dataclass(frozen=True)
class Trainer:
    fields: Sequence[Field]
    settings: Settings
    group: ProcessGroup = ALONE

    @property
    def objective(self) -> Objective:
        """The labels are standardised already."""
        return OBJECTIVES[self.settings.objective]

    def train(
        self, network: Network, rows: Side, stop_on: Side, checkpoint: Checkpoint = NO_CHECKPOINT
    ) -> tuple[Calibrated, LearningCurve]:
        """The network's own preparation, and then descent. A checkpoint holds only the latter."""
        prepared = network.prepare(self, rows, stop_on)
        if network.learns_by_descent:
            model, curve = self.descend(network, rows, stop_on, checkpoint)
        else:
            model, curve = Calibrated(network).cpu().eval(), LearningCurve()
            model.calibration.copy_(self.check(model, stop_on, torch.device("cpu"))[0])
        curve.rows_seen += prepared.rows_seen
        return model, curve

    def descend(
        self,
        network: Network,
        rows: Side,
        stop_on: Side | float,
        checkpoint: Checkpoint = NO_CHECKPOINT,
    ) -> tuple[Calibrated, LearningCurve]:
        """Returns a copy with the best averaged weights. `network` is left with the last ones.

        In place of rows, `stop_on` may be a number of epochs. The copy is then not calibrated.
        """
        stage, seed = _Retraining(self, network, rows, stop_on), self.settings.seed + 2
        batches = Shuffled(rows, stage.batch_rows, seed, stage.device, self.group)
        curve = loop.run(stage, batches, range(1, stage.steps + 1), checkpoint, self.group)
        # Each process has normalised by its own batches, and may think another check the best.
        self.group.adopt([*stage.best.parameters(), *stage.best.buffers()])
        return stage.best.cpu().eval(), curve

    def check(self, network: nn.Module, valid: Side, device: torch.device) -> tuple[Tensor, float]:
        """The best scale and shifts on the validation rows, and the loss with them."""
        scored = metrics.Scored(*score(network, valid, device, VALIDATION_ROWS))
        scale, shift, loss = losses.calibrated(scored, self.objective)
        return torch.tensor(np.append(scale, shift), dtype=torch.float32), loss

    def best_epoch(self, curve: LearningCurve, rows: int) -> float:
        """Of a descent on so many rows."""
        checks = curve.curves.get(_CURVES[self.objective.loss], [(0, 0.0)])
        step, _ = min(checks, key=lambda check: check[1])
        return step * _schedule(self.settings, rows, self.group.size)[1] / rows


class _Retraining:
    title = "retraining"

    def __init__(
        self, trainer: Trainer, network: Network, train: Side, stop_on: Side | float
    ) -> None:
        settings, options, rows = trainer.settings, trainer.settings.retrain, train.rows
        self.trainer, self.group, self.valid = trainer, trainer.group, None
        self.device = choose_device(settings.device)
        self.steps, self.batch_rows, rate = _schedule(settings, rows, self.group.size)
        if isinstance(stop_on, Side):  # Every check scores the same rows, so they are read once.
            self.valid = Side.of(stop_on.first(VALIDATION_ROWS))
        else:
            self.steps = max(round(stop_on * rows / self.batch_rows), 1)
        self.interval = min(max(rows // self.batch_rows // CHECKS_AN_EPOCH, 25), 1000)

        self.network = network.to(self.device).train()
        self.group.adopt(network.parameters())
        embedding = network.decayed()
        others = [one for one in network.parameters() if all(one is not e for e in embedding)]
        given = options.embedding_decay
        self.decay = DECAY * train.crowding / rows if given is None else given
        self.optimizer = adam(embedding, others, rate, self.decay)
        self.average = copy.deepcopy(network).eval()
        self.best = Calibrated(copy.deepcopy(network)).to(self.device)
        self.unknown = _unknown_codes(trainer.fields).to(self.device)
        self.state: Mapping[str, Stateful] = {
            "network": network,
            "average": self.average,
            "best": self.best,
            "optimizer": self.optimizer,
        }

    def step(self, number: int, batch: Batch) -> loop.Taken:
        self.optimizer.param_groups[0]["weight_decay"] = self.decay * (number > FREE_STEPS)
        self.optimizer.zero_grad()
        codes = _blank(batch.codes, self.unknown)
        batch_loss = partial(
            _loss, self.network, batch._replace(codes=codes), self.trainer.objective
        )
        loss = batch_loss()
        (loss.sum() + self.network.penalty()).backward()
        self.group.average(weight.grad for weight in self.network.parameters())
        self.optimizer.step()
        self.network.after_step(batch_loss, self.group)
        if number % (every := self.interval // 8) == 0 or number == self.steps:
            _follow(self.average, self.network, max(1 / 32, min(1, 3 * every / number)))
        return loop.Taken(loss, len(batch.labels))

    def check(self, number: int, loss: Tensor, curve: LearningCurve) -> bool:
        if number % self.interval and number != self.steps:
            return False
        curve.record(number, loss=loss.mean().item())
        if not self.valid:
            self.best.network.load_state_dict(self.average.state_dict())
            return False
        calibration, valid_loss = self.trainer.check(self.average, self.valid, self.device)
        name = _CURVES[self.trainer.objective.loss]
        curve.record(number, **{name: valid_loss})
        checks = [value for _, value in curve.curves[name]]
        if valid_loss < min(checks[:-1], default=math.inf):
            self.best.network.load_state_dict(self.average.state_dict())
            self.best.calibration.copy_(calibration)
        return _stale(checks) >= self.trainer.settings.retrain.patience


def batch_size(settings: RetrainSettings, rows: int, processes: int = 1) -> int:
    return min(settings.batch or min(max(rows // 200, 128), loop.LARGEST_BATCH * processes), rows)


def _schedule(run: Settings, rows: int, processes: int) -> tuple[int, int, float]:
    """(steps, batch, learning rate)."""
    settings, effort = run.retrain, run.effort
    batch = batch_size(settings, rows, processes)
    epoch = rows // batch
    steps = effort * min(max(STEPS, EPOCHS * epoch), MOST_EPOCHS * epoch)
    is_automatic = not (settings.batch or settings.steps)
    if effort < loop.HASTY and is_automatic and batch < HASTY_BATCH <= rows // 4:
        longer = HASTY_BATCH / batch
        return math.ceil(steps / longer), HASTY_BATCH, settings.rate * longer
    return settings.steps or math.ceil(steps), batch, settings.rate


@torch.no_grad()
def score(
    network: nn.Module, side: Side, device: torch.device, limit: int | None = None
) -> tuple[metrics.Vector, ...]:
    """(logits, labels), and then any weights."""
    scored = [
        [network(codes), *(part for part in others if part is not None)]
        for codes, *others in in_order(side, device, limit)
    ]
    return tuple(torch.cat(part).cpu().double().numpy() for part in zip(*scored, strict=True))


def _loss(network: Network, batch: Batch, objective: Objective) -> Tensor:
    """Each member's mean loss."""
    codes, labels, weights = batch
    members = network(codes).view(-1, len(labels), network.outputs).squeeze(2)
    by_row = losses.loss(members, labels.expand(members.shape[:2]), objective, "none")
    return (by_row if weights is None else by_row * weights).mean(dim=1)


def _stale(checks: Sequence[float]) -> int:
    """How many checks have passed since one clearly beat all before it."""
    lowest, stale = math.inf, 0
    for logloss in checks:
        stale = 0 if logloss < lowest - 1e-5 else stale + 1
        lowest = min(lowest, logloss)
    return stale


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, rate: float) -> None:
    for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
        mean.lerp_(weight, rate)
    for kept, buffer in zip(average.buffers(), network.buffers(), strict=True):
        kept.copy_(buffer)


def _unknown_codes(fields: Sequence[Field]) -> Tensor:
    """(3, slots): two codes that scoring will meet and training may not, and padding's; or -1."""
    codes = [
        [-1 if field.kind == "number" else OTHER for field in fields],
        [-1 if field.length or field.counts[MISSING].any() else MISSING for field in fields],
        [MISSING if field.length else -1 for field in fields],
    ]
    slots = torch.tensor([field.slots for field in fields])
    return torch.tensor(codes, dtype=torch.int32).repeat_interleave(slots, dim=1)


def _blank(codes: Tensor, unknown: Tensor) -> Tensor:
    """Hide a few cells, so that "other" and "missing" are trained to mean "no idea"."""
    draw = torch.rand(codes.shape, device=codes.device) / UNKNOWN_SHARE
    replacement = torch.where(draw < 0.5, unknown[0], unknown[1])
    return torch.where((draw < 1) & (replacement >= 0) & (codes != unknown[2]), replacement, codes)
