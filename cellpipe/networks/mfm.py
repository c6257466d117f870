"""Multilinear factorisation machines (Lu et al., 2017): a multi-view machine for many tasks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.errors import CellpipeError
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import Embedding
from cellpipe.networks.blocks.layers import PAIR_GAIN, OnFields
from cellpipe.networks.mvm import Mvm
from cellpipe.nn.embedding import PlainEmbedding
from cellpipe.settings import Settings

MOST_TASKS = 258
SPARSITY = 5.0


class MfmT(Mvm):
    """φ_tᵀ ⊙_v (Θ_vᵀ[1; x_v]) for the row's task t. A list of tasks gives the mean over them."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.task = [field.name for field in fields].index(settings.task or "")
        task_embedding = Embedding([fields[self.task]], settings)
        self.task_factors = OnFields(fields, [self.task], task_embedding)

    def terms(self, codes: Tensor) -> Tensor:
        return ((1 + self.task_factors(codes)[:, 0]) * self.factors(codes)).sum(dim=1)


class MfmF(MfmT):
    """Adds xᵀu_t, each task's own linear model, under the same L2 as the rest."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        task = fields[self.task]
        if task.size > MOST_TASKS:
            raise CellpipeError(
                f"The task {task.name!r} has {task.size - 2:,} values, and {settings.model} "
                f"takes {MOST_TASKS - 2}. Group them, or use mfm-t."
            )
        self.tasks = OnFields(fields, [self.task], PlainEmbedding.of([task], torch.eye(task.size)))
        self.linear = Embedding(fields, settings, task.size, scale=0, gain=PAIR_GAIN)

    def terms(self, codes: Tensor) -> Tensor:
        linear = (self.linear(codes).sum(dim=1) * self.tasks(codes)[:, 0]).sum(dim=1)
        return super().terms(codes) + linear


class MfmFS(MfmF):
    """The same with Σ_i ‖U_i‖₂ in place of L2 on U, which takes a value out of every task."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.strength = SPARSITY / sum(fields[0].class_rows)

    def decayed(self) -> list[nn.Parameter]:
        return [*self.embedding.parameters(), *self.task_factors.parameters()]

    def penalty(self) -> Tensor | float:
        return self.strength * sum(table.norm(dim=-1).sum() for table in self.linear.parameters())
