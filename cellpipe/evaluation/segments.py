"""A model's figures for each value of a column."""

from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.data import cells, segmenting
from cellpipe.data.bins import Places
from cellpipe.data.objective import Objective
from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Vector
from cellpipe.settings import InputSettings


def grouped(name: str, column: pa.Array, options: InputSettings) -> tuple[Places, list[str]]:
    """(each row's segment, their names)."""
    field = segmenting.fitted(name, *segmenting.tallied(name, column, options), options)
    names = segmenting.names(field, cells.form(name, column, options))
    return field.encode(column, options).astype(np.intp), names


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
