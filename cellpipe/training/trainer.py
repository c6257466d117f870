"""The one trainer: Adam, averaged weights, early stopping and calibration, for any network."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cellpipe.evaluation import metrics
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.labels.objective import Objective
from cellpipe.preparation.encoded import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import RetrainSettings
from cellpipe.training import loop, losses
from cellpipe.training.batches import Batch, Shuffled, in_order
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint, Stateful
from cellpipe.training.devices import choose_device
from cellpipe.training.network import Network, NetworkTask
from cellpipe.training.optimizer import adam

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


class Calibrated(nn.Module):
    """A network whose logits are scaled and shifted to fit the validation rows."""

    calibration: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("calibration", torch.tensor([1.0, *[0.0] * network.outputs]))

    def forward(self, codes: Tensor) -> Tensor:
        return self.network(codes) * self.calibration[0] + self.calibration[1:]


def train(
    network: Network, task: NetworkTask, checkpoint: Checkpoint = NO_CHECKPOINT
) -> tuple[Calibrated, LearningCurve]:
    """The network's own preparation, and then descent. A checkpoint holds only the latter."""
    prepared = network.prepare(task)
    if network.learns_by_descent:
        model, history = descend(network, task, checkpoint)
    else:
        model, history = Calibrated(network).cpu().eval(), LearningCurve()
        model.calibration.copy_(check(model, task, torch.device("cpu"))[0])
    history.rows_seen += prepared.rows_seen
    return model, history


def descend(
    network: Network, task: NetworkTask, checkpoint: Checkpoint = NO_CHECKPOINT
) -> tuple[Calibrated, LearningCurve]:
    """Returns a copy with the best averaged weights. `network` is left with the last ones."""
    stage, group = _Retraining(network, task), task.group
    batches = Shuffled(task.train, stage.batch_rows, task.settings.seed + 2, stage.device, group)
    history = loop.run(stage, batches, range(1, stage.steps + 1), checkpoint, group)
    # Each process has normalised by its own batches, and may think another check the best.
    group.adopt([*stage.best.parameters(), *stage.best.buffers()])
    return stage.best.cpu().eval(), history


class _Retraining:
    title = "retraining"

    def __init__(self, network: Network, task: NetworkTask) -> None:
        settings, options, rows = task.settings, task.settings.retrain, task.train.rows
        # Every check scores the same rows, so they are read once.
        self.task = replace(task, valid=Side.of(task.valid.first(VALIDATION_ROWS)))
        self.device, self.group = choose_device(settings.device), task.group
        self.steps, self.batch_rows, rate = _schedule(
            options, settings.effort, rows, self.group.size
        )
        self.interval = min(max(rows // self.batch_rows // CHECKS_AN_EPOCH, 25), 1000)

        self.network = network.to(self.device).train()
        self.group.adopt(network.parameters())
        embedding = network.decayed()
        others = [one for one in network.parameters() if all(one is not e for e in embedding)]
        self.decay = DECAY / rows if options.embedding_decay is None else options.embedding_decay
        self.optimizer = adam(embedding, others, rate, self.decay)
        self.average = copy.deepcopy(network).eval()
        self.best = Calibrated(copy.deepcopy(network)).to(self.device)
        self.unknown = _unknown_codes(task.fields).to(self.device)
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
        batch_loss = partial(_loss, self.network, batch._replace(codes=codes), self.task.objective)
        loss = batch_loss()
        (loss.sum() + self.network.penalty()).backward()
        self.group.average(weight.grad for weight in self.network.parameters())
        self.optimizer.step()
        self.network.after_step(batch_loss, self.group)
        if number % (every := self.interval // 8) == 0 or number == self.steps:
            _follow(self.average, self.network, max(1 / 32, min(1, 3 * every / number)))
        return loop.Taken(loss, len(batch.labels))

    def check(self, number: int, loss: Tensor, history: LearningCurve) -> bool:
        if number % self.interval and number != self.steps:
            return False
        history.record(number, loss=loss.mean().item())
        calibration, valid_loss = check(self.average, self.task, self.device)
        curve = _CURVES[self.task.objective.loss]
        history.record(number, **{curve: valid_loss})
        checks = [value for _, value in history.curves[curve]]
        if valid_loss < min(checks[:-1], default=math.inf):
            self.best.network.load_state_dict(self.average.state_dict())
            self.best.calibration.copy_(calibration)
        return _stale(checks) >= self.task.settings.retrain.patience


def batch_size(settings: RetrainSettings, rows: int, processes: int = 1) -> int:
    return min(settings.batch or min(max(rows // 200, 128), loop.LARGEST_BATCH * processes), rows)


def _schedule(
    settings: RetrainSettings, effort: float, rows: int, processes: int
) -> tuple[int, int, float]:
    """(steps, batch, learning rate)."""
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


def check(network: nn.Module, task: NetworkTask, device: torch.device) -> tuple[Tensor, float]:
    """The best scale and shifts on the validation rows, and the loss with them."""
    scored = metrics.Scored(*score(network, task.valid, device, VALIDATION_ROWS))
    scale, shift, loss = losses.calibrated(scored, task.objective)
    return torch.tensor(np.append(scale, shift), dtype=torch.float32), loss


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
