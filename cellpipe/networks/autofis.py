"""AutoFIS (Liu et al., 2020): gRDA searches for the pairs, and a fresh model trains on those."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import InnerProducts, Linear
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings, changed
from cellpipe.training import loop
from cellpipe.training.grda import Grda, c_for_penalty
from cellpipe.training.process_group import ALONE, ProcessGroup
from cellpipe.training.trainer import Trainer

START, MU, NOISE_Z = 0.1, 0.6, 1.0


class _AutoFis(BaseNetwork):
    """z_ij = α_ij BN(⟨e_i, e_j⟩), for the pairs that are kept."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding, self.products = Embedding(fields, settings), InnerProducts(self.count)
        self.norm = nn.BatchNorm1d(self.products.count, affine=False)
        self.alpha = nn.Parameter(torch.full((self.products.count,), START))
        self.kept = nn.Buffer(torch.ones(self.products.count))
        self.search: Grda | None = None

    def gated(self, vectors: Tensor) -> Tensor:
        return self.norm(self.products(vectors)) * (self.alpha * self.kept)

    def prepare(self, trainer: Trainer, rows: Side, stop_on: Side) -> LearningCurve:
        settings = trainer.settings
        steps, batch = loop.schedule(
            settings.genome, rows.rows, settings.effort, trainer.group.size
        )
        # The published c suits 20,000 steps, so c is set from sampling noise, as CELL's is.
        variance = trainer.objective.variance(trainer.fields[0].class_rows)
        penalty, gamma = (
            NOISE_Z * math.sqrt(variance / min(rows.rows, steps * batch)),
            0.02 / variance,
        )
        overrides = {"retrain.steps": steps, "retrain.batch": batch, "retrain.patience": steps}
        trial = copy.deepcopy(self)
        searching = replace(trainer, settings=changed(settings, overrides))
        # Adam goes first: in so few steps, gRDA would end true pairs before they had learnt.
        _, warming = searching.descend(trial, rows, stop_on)
        trial.search = Grda(trial.alpha, gamma, c_for_penalty(penalty, steps, gamma, MU), MU)
        _, curve = searching.descend(trial, rows, stop_on)
        self.kept.copy_(trial.alpha != 0)
        return LearningCurve(warming.rows_seen + curve.rows_seen)

    def after_step(self, loss: Callable[[], Tensor], group: ProcessGroup = ALONE) -> None:
        if self.search:
            self.search.value.grad = self.alpha.grad
            self.search.step()
            self.alpha.data.copy_(self.search.value)  # in place of Adam's step


class AutoFisFm(_AutoFis):
    """Σ_i w_i + Σ z_ij."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.linear = Linear(fields, settings)

    def terms(self, codes: Tensor) -> Tensor:
        return self.linear(codes) + self.gated(self.embedding(codes)).sum(dim=1)


class AutoFisIpnn(_AutoFis):
    """MLP([e_1; ...; e_m; z])."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.mlp = Mlp(self.width + self.products.count, settings)

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.embedding(codes)
        return self.mlp(vectors, self.gated(vectors))
