"""Screening: a genome search cheap enough for hundreds of fields, to choose the few dozen.

Embeddings are fixed, and gRDA learns the fields' relevance. The scan then finds the real pairs
among all of them, and fields and pairs share the places by how far each moves the logit.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cellpipe.fields.field import Codes, Field, first_buckets
from cellpipe.labels.objective import BINARY
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.scan import field_scores, near_copies, wide
from cellpipe.settings import Settings
from cellpipe.training import loop
from cellpipe.training.batches import Batch, Shuffled, in_order
from cellpipe.training.checkpoint import Stateful
from cellpipe.training.devices import choose_device
from cellpipe.training.grda import Grda, c_for_penalty

STEPS, BATCH, MU = 500, 512, 0.8
MANY_BUCKETS = 64

Scorer = Callable[[Batch], Tensor]
Group = tuple[int, ...]
"""A field, or a pair."""


def screen(
    train: Side, fields: Sequence[Field], settings: Settings
) -> tuple[list[str], LearningCurve]:
    """The names of the fields to keep, best first. `fields` come best IV first."""
    pairs = _pairs(train, fields, settings)
    search = _Screen(train, fields, settings)
    correlation = search.correlation()
    is_near = correlation.abs().cpu().numpy() > near_copies.NEAR_COPY
    distinct = near_copies.distinct(is_near, range(len(fields)))
    candidates = torch.tensor(distinct, device=search.device)
    # Fields that move together take their gradient steps together.
    crowding = torch.linalg.eigvalsh(correlation[candidates][:, candidates])[-1].item()
    alone = search.relevance(partial(search.effects, fields=candidates), len(distinct), crowding)
    # Past its threshold an accumulator is the relevance, and short of it, how near it came.
    claims = (alone.accumulator - alone.threshold).tolist()
    by_group = {(at,): claim for at, claim in zip(distinct, claims, strict=True)}
    kept = _choose(by_group | pairs, fields, settings)
    return [fields[at].name for at in kept], search.curve


def _pairs(train: Side, fields: Sequence[Field], settings: Settings) -> dict[Group, float]:
    rows = min(train.rows, settings.screen.rows)
    shares = wide.sampled_shares(
        [rows * n // train.rows for n in fields[0].class_rows], len(fields)
    )
    random, small = np.random.default_rng(0), np.min_scalar_type(max(f.size for f in fields))

    def drawn(block: Rows) -> tuple[Codes, Codes]:
        codes, classes, *_ = block
        is_drawn = random.random(len(classes)) < shares[classes]
        return codes[is_drawn].T.astype(small, order="C"), classes[is_drawn]

    # Field by field, as the scan reads them, so that it needs no copy.
    codes, classes = map(np.hstack, zip(*map(drawn, train.in_order(rows)), strict=True))
    return dict(wide.strengths(fields, codes.T, classes, LocalEngine().map).items())


class _Screen:
    def __init__(self, train: Side, fields: Sequence[Field], settings: Settings) -> None:
        self.train, self.seed, self.curve = train, settings.seed, LearningCurve()
        self.device = choose_device(settings.device)
        self.variance = BINARY.variance(fields[0].class_rows)
        self.prior = BINARY.prior(fields[0].class_rows)
        self._offsets = torch.from_numpy(first_buckets(fields)).to(self.device)
        effects = np.concatenate(list(map(field_scores.effect, fields)))
        self._effects = torch.from_numpy(effects).float().to(self.device)

    def effects(self, batch: Batch, fields: Tensor | slice) -> Tensor:
        """(rows, fields)."""
        buckets = batch.codes[:, fields] + self._offsets[fields]
        return self._effects.take(2 * buckets + batch.labels.long()[:, None])

    def correlation(self) -> Tensor:
        batches = in_order(self.train, self.device, near_copies.ROWS)
        scores = torch.cat([self.effects(batch, slice(None)) for batch in batches])
        return torch.corrcoef(scores.T).nan_to_num()

    def relevance(self, scores: Scorer, count: int, crowding: float) -> Grda:
        """Eq. 6 over fixed scores."""
        gamma = min(1 / max(crowding, 1), 0.05) / self.variance
        noise = math.sqrt(self.variance / min(self.train.rows, STEPS * BATCH))
        # The largest of `count` noise gradients is about this many standard errors.
        penalty = noise * math.sqrt(2 * math.log(count + 1))
        start = torch.zeros(count, device=self.device)
        relevance = Grda(start, gamma, c_for_penalty(penalty, STEPS, gamma, MU), MU)
        relevance.value.requires_grad_(False)
        stage = _Relevance(scores, relevance, torch.tensor(self.prior, device=self.device))
        batches = Shuffled(self.train, BATCH, self.seed, self.device)
        self.curve.rows_seen += loop.run(stage, batches, range(STEPS)).rows_seen
        return relevance


class _Relevance:
    """A logistic model over fixed scores. It is too quick to be worth a checkpoint."""

    title, steps = "screening", STEPS

    def __init__(self, scores: Scorer, relevance: Grda, bias: Tensor) -> None:
        self.scores, self.relevance, self.bias = scores, relevance, bias
        self.state: Mapping[str, Stateful] = {}

    def step(self, number: int, batch: Batch) -> loop.Taken:
        scored, relevance = self.scores(batch), self.relevance
        error = torch.sigmoid(self.bias + scored @ relevance.value) - batch.labels
        self.bias -= relevance.gamma * error.mean()
        relevance.value.grad = error @ scored / len(error)
        relevance.step()
        # Scores already point towards the label; a negative relevance could only fit noise.
        relevance.value.clamp_(min=0)
        return loop.Taken(error.square().mean(), len(error))

    def check(self, number: int, loss: Tensor, curve: LearningCurve) -> bool:
        return False


def _choose(
    claims: Mapping[Group, float], fields: Sequence[Field], settings: Settings
) -> list[int]:
    """Forced fields; then fields and whole pairs by their claims; then near-copies, by IV.

    Among those with no relevance, fields with many buckets come last, as they overfit most.
    """

    def order(group: Group) -> tuple[bool, float]:
        is_risky = claims[group] <= 0 and any(fields[at].size > MANY_BUCKETS for at in group)
        return is_risky, -claims[group]

    kept = [at for at, field in enumerate(fields) if field.name in settings.forced]
    for group in sorted(claims, key=order) + [(at,) for at in range(len(fields))]:
        if len({*kept, *group}) <= settings.screen.keep:
            kept += [at for at in group if at not in kept]
    return kept
