"""Any other model's effects: a row's score, less its mean score with a field at typical values.

With many classes, the score is the log-odds of the row's likeliest class.
"""

from collections.abc import Mapping

import numpy as np

from cellpipe.fields.field import OTHER
from cellpipe.onnx_inputs import Input
from cellpipe.values.cells import Mask, Numbers
from cellpipe_serving.predictor import Predictor, Scores
from cellpipe_serving.probes import Probes

Feed = Mapping[str, np.ndarray]
"""By field."""

_CONTEXT_FIELDS, _RIDGE = 12, 0.05
# With more of training's rows among its unlisted values, a field's bands say little.
_UNLISTED = 0.05


def effects(
    predictor: Predictor, feed: Feed, scores: Scores, wanted: Mask | None = None
) -> Numbers:
    """(rows, fields). One that would take a new score, and is not `wanted`, is NaN."""
    classes, fields = _likeliest(scores), predictor.inputs.fields
    actual, found = predictor.log_odds_of(scores, classes), np.zeros((len(fields), len(scores)))
    for at, one in enumerate(fields):
        found[at] -= one.typical_offset
        for cell, share in one.typical:
            differs = _differs(feed[one.name], value := _as_fed(one, cell))
            if wanted is not None:
                found[at, differs & ~wanted[:, at]] = np.nan
                differs &= wanted[:, at]
            if len(rows := np.flatnonzero(differs)):
                changed = {name: cells[rows] for name, cells in feed.items()}
                changed[one.name] = np.repeat(value, len(rows), axis=0)
                usual = predictor.log_odds_of(predictor.run(changed), classes[rows])
                found[at, rows] += share * (actual[rows] - usual)
    return found.T


def likeliest_fields(
    predictor: Predictor, probes: Probes, feed: Feed, scores: Scores, count: int
) -> Mask:
    """(rows, fields): the `count` with the largest effects to expect, and those that may have any.

    A band's effect is taken to be linear in those of the row's strongest other fields.
    """
    fields, classes = predictor.inputs.fields, _likeliest(scores)
    tried = [probes.of(at) for at in range(len(fields))]
    bands = [probes.bands(at, feed[one.name]) for at, one in enumerate(fields)]
    sizes = [one.shares @ np.square(one.effects).mean(axis=(1, 2)) for one in tried]
    strongest = np.argsort(sizes)[::-1][:_CONTEXT_FIELDS]

    def context(of_fields: list[np.ndarray]) -> Numbers:
        means = [tried[at].effects[:, :, -1].mean(axis=1)[of_fields[at]] for at in strongest]
        return np.column_stack([*means, np.ones(len(of_fields[0]))])

    made_up = context([one.of_code[own] for one, own in zip(tried, probes.codes, strict=True)])
    real, expected = context(bands), np.empty((len(scores), len(fields)))
    ridge = np.diag([*[_RIDGE * len(made_up) * max(*sizes, 1e-12) / 4] * len(strongest), 1e-9])
    for at, probe in enumerate(tried):
        design = made_up * np.append(strongest != at, True)
        one = fields[at]
        usual = (
            share * probe.effects[probes.bands(at, _as_fed(one, cell))]
            for cell, share in one.typical
        )
        seen = probe.effects - sum(usual) - one.typical_offset
        weights = np.linalg.solve(design.T @ design + ridge, design.T @ seen)
        doubt = np.square(seen - design @ weights).mean(axis=1)[bands[at], classes]
        expected[:, at] = np.square((weights[bands[at], :, classes] * real).sum(axis=1)) + doubt
    is_opaque = [
        bool(column.length) or (column.kind != "number" and probe.shares[OTHER] > _UNLISTED)
        for column, probe in zip(probes.columns, tried, strict=True)
    ]
    expected[:, is_opaque] = -1
    wanted = np.tile(is_opaque, (len(scores), 1))
    np.put_along_axis(wanted, np.argsort(-expected, axis=1, kind="stable")[:, :count], True, axis=1)
    return wanted


def _likeliest(scores: Scores) -> np.ndarray:
    return scores.reshape(len(scores), scores.shape[1] if scores.ndim > 1 else 1).argmax(axis=1)


def _as_fed(given: Input, cell: list[str | float | None]) -> np.ndarray:
    """One row."""
    padded = cell + [None] * (given.length - len(cell))
    if given.type == "string":
        row = np.array([value or "" for value in padded], object)
    else:
        row = np.array(padded, np.float64)
    return row[None] if given.length else row


def _differs(cells: np.ndarray, value: np.ndarray) -> Mask:
    differs = (cells != value) & ((cells == cells) | (value == value))
    return differs.any(axis=1) if cells.ndim > 1 else differs
