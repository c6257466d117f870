"""A model's figures for each value of a column."""

from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Scored
from cellpipe.fields import segmenting
from cellpipe.fields.bins import Places
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import mean
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.hashing import Hashes


def grouped(
    name: str, column: pa.Array, options: InputSettings, clients: Hashes | None = None
) -> tuple[Places, list[str]]:
    """(each row's segment, their names)."""
    field = segmenting.fitted(name, *segmenting.tallied(name, column, options, clients), options)
    names = segmenting.names(field, cells.form(name, column, options))
    return field.encode(column, options).astype(np.intp), names


def figures(
    segments: Places, names: list[str], scores: Scored, objective: Objective
) -> list[dict[str, Any]]:
    """`scores` holds the model's own, such as probabilities."""
    parts = {name: scores.take(segments == at) for at, name in enumerate(names)}
    return [
        {
            "segment": name,
            "rows": len(part.labels),
            "mean_label": mean(objective.observed(part.outputs, part.labels), part.weights),
            "mean_score": mean(objective.headline(part.outputs), part.weights),
            **metrics.all_figures(
                part._replace(outputs=objective.unlinked(part.outputs)), objective
            ),
        }
        for name, part in parts.items()
        if len(part.labels)
    ]
