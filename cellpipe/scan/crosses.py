"""Each pair's interaction as a number, for use in another model.

A row takes its number from a table that was fitted without the row's fold. Its fold follows from
its values, so a training row is never given its own label back, and need not be recognised.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.fields.field import Codes, Field
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.scan import levels
from cellpipe.scan.additive import Additive
from cellpipe.scan.cell_effects import less_additive_part
from cellpipe.scan.levels import FOLDS, NO_FOLD, Pair, Sample
from cellpipe.values.cells import Numbers
from cellpipe.versions import Format

FILE, FORMAT = "crosses.parquet", Format("crosses")
# Steps to a standard deviation. Finer ones would let trees tell the folds apart.
_STEPS = 4


@dataclass(frozen=True, eq=False)
class Cross:
    left: str
    right: str
    left_levels: NDArray[np.uint8]
    """By code."""
    right_levels: NDArray[np.uint8]
    values: Numbers
    """(folds, left levels, right levels), in log-odds or in a regression's own units."""
    folded_by: list[str]
    """The fields whose codes give a row's fold."""

    def of(self, codes: Mapping[str, Codes]) -> Numbers:
        folds = levels.folds(np.column_stack([codes[name] for name in self.folded_by]))
        left, right = self.left_levels[codes[self.left]], self.right_levels[codes[self.right]]
        return self.values[folds, left, right]


def fit(
    fields: Sequence[Field],
    codes: Codes,
    labels: Numbers,
    pairs: Sequence[Pair],
    objective: Objective,
) -> list[Cross]:
    """From training rows of plain fields."""
    # Rare values share one level. Beside the id itself, their rates would give the label away.
    sample, folds = Sample.fitted(fields, codes, labels, shared=1), levels.training_folds(codes)
    whole = Additive(sample, OBJECTIVES[objective.name])
    models = [whole.on(np.flatnonzero(folds != fold)) for fold in range(FOLDS)]
    for model in models:
        for pair in pairs:
            model.add(pair)
    names = [field.name for field in fields]
    return [
        Cross(
            names[left],
            names[right],
            sample.levels[left].of_code[NO_FOLD],
            sample.levels[right].of_code[NO_FOLD],
            objective.scale * _rounded(models, (left, right), sample),
            names,
        )
        for left, right in pairs
    ]


def _rounded(models: Sequence[Additive], pair: Pair, sample: Sample) -> Numbers:
    shape = sample.shape(pair)
    rows = np.bincount(sample.keys(pair), minlength=shape[0] * shape[1]).astype(np.float64)
    rows = rows.reshape(shape)
    tables = np.stack([less_additive_part(model.pairs[pair], rows) for model in models])
    step = max(np.sqrt((tables**2 * rows).sum() / rows.sum() / FOLDS) / _STEPS, 1e-6)
    return (tables / step).round() * step + 0.0


def write(uri: str, crosses: Sequence[Cross]) -> None:
    rows = [
        {name: np.asarray(part, object).tolist() for name, part in vars(one).items()}
        for one in crosses
    ]
    storage.write_table(uri, pa.Table.from_pylist(rows), FORMAT)


def parsed(content: bytes) -> list[Cross]:
    return [
        Cross(
            row["left"],
            row["right"],
            np.array(row["left_levels"], np.uint8),
            np.array(row["right_levels"], np.uint8),
            np.array(row["values"]),
            row["folded_by"],
        )
        for row in storage.table_in(pa.BufferReader(content), FILE, FORMAT).to_pylist()
    ]
