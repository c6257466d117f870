"""A model's held-out figures by cut-off and by segment, for metrics.json and the report."""

from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.evaluation import cutoffs, segments
from cellpipe.evaluation.metrics import Scored
from cellpipe.labels.weights import joined, taken
from cellpipe.preparation.funnel import UNSUPPORTED
from cellpipe.preparation.split import SIDES
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.work import Work
from cellpipe_serving.predictor import Predictor


def by_cutoff(work: Work, trained: Fitted, scored: Scored) -> list[dict[str, float]]:
    objective, card = trained.table.objective, trained.card
    rows = cutoffs.table(scored, work.settings.adverse_sign)
    for row in rows:
        logit = row.pop("logit")
        row["probability"] = float(objective.scores(np.array(logit)))
        if card:
            row["points"] = card.points([round((logit - card.intercept) / card.slope)]).item()
    return rows


def by_segment(work: Work, trained: Fitted, side: str, name: str) -> list[dict[str, Any]]:
    """From the raw rows, since the column need not be a field. Nothing, if they lack it."""
    table, splitter = raw_table(work), trained.table.split.splitter
    predictor, parts = Predictor(work.path("export", "model.onnx")), []
    for chunk in table.chunks if table.left_out.get(name) != UNSUPPORTED else []:
        marks = splitter.marks(chunk)
        if (
            len(rows := np.flatnonzero(marks.sides == SIDES.index(side)))
            and name in chunk.columns()
        ):
            raw = {n: cells.take(rows) for n, cells in chunk.read([*{*predictor.columns, name}])}
            parts.append(
                (raw[name], predictor.predict(raw), marks.values[rows], taken(marks.weights, rows))
            )
    if not parts or any(pa.types.is_nested(column.type) for column, *_ in parts):
        return []
    columns, scores, labels, weights = zip(*parts, strict=True)
    if len({column.type for column in columns}) > 1:
        columns = tuple(column.cast(pa.string()) for column in columns)
    grouping = segments.grouped(name, pa.concat_arrays(columns), work.settings.input)
    scored = Scored(
        np.concatenate(scores).astype(np.float64), np.concatenate(labels), joined(weights)
    )
    return segments.figures(*grouping, scored, splitter.objective)
