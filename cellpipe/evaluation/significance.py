"""Paired tests between models that scored the same rows.

A figure is written as the mean of one number a row, so a difference has a standard error.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from cellpipe.evaluation import losses
from cellpipe.evaluation.metrics import Vector
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows, mean, spread, taken

_Z = 1.96


class Gain(NamedTuple):
    """How much better one model is than another: a rise in AUC, or a fall in a loss."""

    gain: float
    error: float

    @property
    def low(self) -> float:
        """With `high`, the 95% interval."""
        return self.gain - _Z * self.error

    @property
    def high(self) -> float:
        return self.gain + _Z * self.error

    @property
    def p(self) -> float:
        return float(2 * stats.norm.sf(abs(self.gain) / max(self.error, 1e-300)))


def gain(
    new: Sequence[Vector],
    old: Sequence[Vector],
    labels: Vector,
    objective: Objective,
    figure: str = "",
    weights: Weights = None,
) -> Gain:
    """Each model gives one vector of scores for each of its seeds.

    `figure` is by default the objective's first. For "logloss" the scores must be logits.
    The error counts both the draw of the rows and, given several seeds, the draw of those.
    """
    by_row = _BY_ROW[figure := figure or objective.figures[0]]
    sides = [labels == 1, labels != 1] if figure == "auc" else [slice(None)]
    shares = [as_rows(taken(weights, side), len(labels[side])) for side in sides]
    means, variance = [], 0.0
    for seeds in (new, old):
        groups = [
            np.stack(per_seed)
            for per_seed in zip(*(by_row(s, labels, weights) for s in seeds), strict=True)
        ]
        means.append([group.mean(axis=0) for group in groups])
        if len(seeds) > 1:
            variance += np.average(groups[0], 1, shares[0]).var(ddof=1) / len(seeds)
    gains = [ours - theirs for ours, theirs in zip(*means, strict=True)]
    for values, rows in zip(gains, shares, strict=True):
        variance += spread(values, rows) ** 2 / max(rows.sum() - 1, 1e-9)
    return Gain(mean(gains[0], shares[0]), float(np.sqrt(variance)))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """The p-values, raised to allow for how many tests there are."""
    adjusted, highest = {}, 0.0
    for place, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[name] = highest = min(max(highest, (len(p_values) - place) * p_values[name]), 1.0)
    return adjusted


def _auc_by_row(scores: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    """DeLong's parts: for each row of a class, the share of the other class that scores below."""
    distinct, places = np.unique(scores, return_inverse=True)
    parts = []
    for in_class in (labels == 1, labels != 1):
        others = np.bincount(places[~in_class], taken(weights, ~in_class), len(distinct))
        parts.append(((others.cumsum() - others / 2) / others.sum())[places[in_class]])
    return parts


def _rmse_by_row(scores: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    """The root's tangent at the mean squared error, negated so that more is better."""
    squares = np.square(scores - labels)
    rmse = max(mean(squares, weights) ** 0.5, 1e-300)
    return [-(squares / rmse + rmse) / 2]


def _logloss_by_row(logits: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    return [-losses.of_logits(logits, labels)]


_BY_ROW = {"auc": _auc_by_row, "rmse": _rmse_by_row, "logloss": _logloss_by_row}
