"""A model's figures for each value of a column."""

from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.data import bins, cells
from cellpipe.data.bins import Places
from cellpipe.data.fields import Field
from cellpipe.data.objective import Objective
from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Vector
from cellpipe.settings import InputSettings

MOST_VALUES, RANGES = 20, 5


def grouped(name: str, column: pa.Array, options: InputSettings) -> tuple[Places, list[str]]:
    """(each row's segment, their names): the commonest values, or a number's fifths."""
    values, index = cells.texts(name, column, options)
    encoded = values.dictionary_encode()
    values, index = encoded.dictionary, encoded.indices.to_numpy()[index]
    rows, form = np.bincount(index, minlength=len(values)), cells.form(name, column, options)
    numbers, unreadable = cells.parse(values, options)
    if unreadable.any() or np.isnan(numbers).all():
        commonest = [at for at in np.argsort(-rows, kind="stable") if values[at].as_py()]
        field = Field(name, "category", values=values.take(commonest[:MOST_VALUES]).to_pylist())
    elif np.count_nonzero(rows) <= MOST_VALUES:
        field = Field(name, "id", values=np.unique(numbers[~np.isnan(numbers)] + 0.0).tolist())
    else:
        present = numbers[index][np.isfinite(numbers[index])]
        edges = np.quantile(present, np.arange(1, RANGES) / RANGES, method="higher")
        field = Field(name, "number", np.unique(edges).tolist())
    return field.encode(column, options).astype(np.intp), bins.names(
        field, np.arange(field.size), form
    )


def figures(
    segments: Places, names: list[str], scores: Vector, labels: Vector, objective: Objective
) -> list[dict[str, Any]]:
    return [
        {
            "segment": name,
            "rows": int(rows.sum()),
            "mean_label": float(labels[rows].mean()),
            "mean_score": float(scores[rows].mean()),
            **metrics.all_figures(objective.unlinked(scores[rows]), labels[rows], objective),
        }
        for at, name in enumerate(names)
        if (rows := segments == at).any()
    ]
