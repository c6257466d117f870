"""The one trainer: Adam, averaged weights, early stopping and calibration, for any network."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe import metrics
from cellpipe.batches import Shuffled, Split, choose_device, in_order
from cellpipe.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.data.fields import MISSING, OTHER, Field
from cellpipe.history import History
from cellpipe.optimizer import adam
from cellpipe.settings import Settings

VALIDATION_ROWS = 100_000
CHECKS_AN_EPOCH = 4
# The budget is the longer of these; early stopping usually comes first.
STEPS, EPOCHS = 2400, 3
UNKNOWN_SHARE = 0.01
DECAY = 50
# A product starts at a saddle, where decay would erase its embeddings before they learn.
FREE_STEPS = 200


class Calibrated(nn.Module):
    """A network whose logits are scaled and shifted to fit the validation rows."""

    calibration: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, codes: Tensor) -> Tensor:
        return self.network(codes) * self.calibration[0] + self.calibration[1]


def train(
    network: nn.Module,
    training: Split,
    valid: Split,
    fields: Sequence[Field],
    settings: Settings,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[Calibrated, History]:
    """Train a network that maps codes to logits and keeps its embeddings in `.embedding`.

    In training, an ensemble gives a row of logits for each member, and each has its own loss.
    """
    own, device, history = settings.retrain, choose_device(settings.device), History()
    size = min(own.batch or min(max(training.rows // 200, 128), 2000), training.rows)
    epoch = training.rows // size
    interval = min(max(epoch // CHECKS_AN_EPOCH, 25), 1000)
    steps = own.steps or math.ceil(settings.effort * max(STEPS, EPOCHS * epoch))

    network.to(device).train()
    embedding = list(network.get_submodule("embedding").parameters())
    others = [weight for weight in network.parameters() if all(weight is not e for e in embedding)]
    decay = own.embedding_decay if own.embedding_decay is not None else DECAY / training.rows
    optimizer = adam(embedding, others, own.rate, decay)
    average, best = copy.deepcopy(network).eval(), Calibrated(copy.deepcopy(network)).to(device)
    unknown = _unknown_codes(fields).to(device)
    batches = Shuffled(training, size, settings.seed + 2, device)
    for step in checkpoint.steps(
        range(1, steps + 1),
        "retraining",
        network=network,
        average=average,
        best=best,
        optimizer=optimizer,
        batches=batches,
        history=history,
    ):
        codes, labels = next(batches)
        optimizer.param_groups[0]["weight_decay"] = decay * (step > FREE_STEPS)
        optimizer.zero_grad()
        members = network(_blank(codes, unknown)).view(-1, len(labels))
        loss = functional.binary_cross_entropy_with_logits(members, labels.expand_as(members))
        (loss * len(members)).backward()
        optimizer.step()
        history.rows_seen += len(labels)
        if step % (interval // 8) == 0 or step == steps:
            _follow(average, network, max(1 / 32, min(1, 3 * (interval // 8) / step)))
        if step % interval and step != steps:
            continue
        history.record(step, loss=loss.item())
        logits, truth = score(average, valid, device, VALIDATION_ROWS)
        scale, shift = metrics.calibrate(logits, truth)
        logloss = metrics.log_loss(scale * logits + shift, truth)
        history.record(step, valid_logloss=logloss)
        checks = [value for _, value in history.curves["valid_logloss"]]
        if logloss < min(checks[:-1], default=math.inf):
            best.network.load_state_dict(average.state_dict())
            best.calibration.copy_(torch.tensor([scale, shift]))
        if _stale(checks) >= own.patience:
            break
    return best.cpu().eval(), history


@torch.no_grad()
def score(
    network: nn.Module, split: Split, device: torch.device, limit: int | None = None
) -> tuple[metrics.Vector, metrics.Vector]:
    """(logits, labels)."""
    scored = [(network(codes), labels) for codes, labels in in_order(split, device, limit)]
    logits, labels = (torch.cat(part).cpu().double().numpy() for part in zip(*scored, strict=True))
    return logits, labels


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
    """(2, fields): codes that scoring will meet and training may not, or -1."""
    other = [-1 if field.kind == "number" else OTHER for field in fields]
    missing = [-1 if field.counts[MISSING].any() else MISSING for field in fields]
    return torch.tensor([other, missing], dtype=torch.int32)


def _blank(codes: Tensor, unknown: Tensor) -> Tensor:
    """Hide a few cells, so that "other" and "missing" are trained to mean "no idea"."""
    draw = torch.rand(codes.shape, device=codes.device) / UNKNOWN_SHARE
    replacement = torch.where(draw < 0.5, unknown[0], unknown[1])
    return torch.where((draw < 1) & (replacement >= 0), replacement, codes)
