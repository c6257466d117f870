"""The support tensor machine (Tao et al., 2007)."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork
from cellpipe.networks.blocks.layers import product
from cellpipe.nn.embedding import PlainEmbedding
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training import svm
from cellpipe.training.one_hot import one_hot
from cellpipe.training.trainer import Trainer

MOST_ROWS = 50_000
COSTS = (1, 10, 100)


class Stm(BaseNetwork):
    """Π_v ⟨w_v, x_v⟩, with the cost C that is best on the validation rows."""

    learns_by_descent = False

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.groups = views.places(settings, fields)
        # A column for each view, which is zero outside the view's own fields.
        table = torch.zeros(sum(field.size for field in fields), len(self.groups))
        self.weights = PlainEmbedding.of(fields, table)

    def prepare(self, trainer: Trainer, rows: Side, stop_on: Side) -> LearningCurve:
        codes, labels, row_weights, *_ = rows.first(MOST_ROWS)
        x = one_hot(trainer.fields, codes)
        owner = np.repeat(range(self.count), [field.size for field in trainer.fields])
        columns = [np.flatnonzero(np.isin(owner, group)) for group in self.groups]
        inputs, tried = [x[:, view_columns] for view_columns in columns], []
        for share in COSTS:
            # Unit weights spread over many buckets give tiny inputs, which C must make up for.
            cost = share * math.prod(map(len, columns)) / min(map(len, columns)) / len(labels)
            view_weights, bias = svm.fit(
                inputs, labels.astype(np.float64), cost, trainer.objective, (), row_weights
            )
            for view, (view_columns, weights) in enumerate(zip(columns, view_weights, strict=True)):
                self.weights.table.weight[view_columns, view] = torch.from_numpy(weights).float()
            self.bias.data.fill_(bias)
            _, loss = trainer.check(self, stop_on, torch.device("cpu"))
            tried.append((loss, copy.deepcopy(self.state_dict())))
        self.load_state_dict(min(tried, key=lambda one: one[0])[1])
        return LearningCurve(rows_seen=len(COSTS) * len(labels))

    def terms(self, codes: Tensor) -> Tensor:
        return product(self.weights(codes).sum(dim=1))
