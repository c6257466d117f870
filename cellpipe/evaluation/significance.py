"""Paired tests between models that scored the same rows.

A figure is written as the mean of one number a row, so a difference has a standard error. Where
clients recur, a client's numbers are added up first, and count as one draw.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cellpipe.evaluation import losses
from cellpipe.evaluation.metrics import Vector
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows, effective_rows, mean, spread, taken
from cellpipe.values.cells import Mask
from cellpipe.values.hashing import Hashes

ClientHashes = Hashes | None
"""Of each row's client. None stands for rows that are independent."""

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
    clients: ClientHashes = None,
) -> Gain:
    """Each model gives one vector of scores for each of its seeds.

    `figure` is by default the objective's first. For "logloss" the scores must be logits.
    The error counts both the draw of the rows and, given several seeds, the draw of those.
    """
    by_row = _BY_ROW[figure := figure or objective.figures[0]]
    sides, means, variance = _sides(labels, figure), [], 0.0
    shares = taken(weights, sides[0])
    for seeds in (new, old):
        groups = [
            np.stack(per_seed)
            for per_seed in zip(*(by_row(s, labels, weights) for s in seeds), strict=True)
        ]
        means.append([group.mean(axis=0) for group in groups])
        if len(seeds) > 1:
            variance += np.average(groups[0], 1, shares).var(ddof=1) / len(seeds)
    gains = [ours - theirs for ours, theirs in zip(*means, strict=True)]
    variance += _variance(gains, sides, weights, clients)
    return Gain(mean(gains[0], shares), float(np.sqrt(variance)))


def level(
    scores: Vector,
    labels: Vector,
    objective: Objective,
    weights: Weights = None,
    clients: ClientHashes = None,
) -> Gain:
    """One model's AUC, RMSE or many classes' log loss, for which the scores must be logits.

    AUC needs rows of both classes.
    """
    figure = objective.figures[0]
    parts, sides = _BY_ROW[figure](scores, labels, weights), _sides(labels, figure)
    value = abs(mean(parts[0], taken(weights, sides[0])))
    return Gain(value, _variance(parts, sides, weights, clients) ** 0.5)


def counted(rows: Mask, weights: Weights, clients: ClientHashes) -> int:
    """How many these rows count for: their effective number, and no more than their clients."""
    effective = round(effective_rows(taken(weights, rows), int(rows.sum())))
    return effective if clients is None else min(effective, len(np.unique(clients[rows])))


def repetition(values: Vector, weights: Weights, clients: ClientHashes) -> float:
    """How many rows say only as much about the mean as one independent row (the design effect)."""
    together, apart = (_variance([values], [slice(None)], weights, by) for by in (clients, None))
    return max(float(together / max(apart, 1e-300)), 1.0)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """The p-values, raised to allow for how many tests there are."""
    adjusted, highest = {}, 0.0
    for place, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[name] = highest = min(max(highest, (len(p_values) - place) * p_values[name]), 1.0)
    return adjusted


def _sides(labels: Vector, figure: str) -> list[Any]:
    """The rows of each of the figure's parts."""
    return [labels == 1, labels != 1] if figure == "auc" else [slice(None)]


def _variance(
    parts: Sequence[Vector], sides: Sequence[Any], weights: Weights, clients: ClientHashes
) -> float:
    """Of the sum of the parts' means."""
    shares = [as_rows(taken(weights, s), len(part)) for part, s in zip(parts, sides, strict=True)]
    if clients is None:
        paired = zip(parts, shares, strict=True)
        return sum(spread(part, rows) ** 2 / max(rows.sum() - 1, 1e-9) for part, rows in paired)
    distinct, places = np.unique(clients, return_inverse=True)
    totals = np.zeros(len(distinct))
    for part, side, rows in zip(parts, sides, shares, strict=True):
        count = int(np.count_nonzero(np.bincount(places[side])))
        influence = (part - mean(part, rows)) * rows / rows.sum()
        totals += np.bincount(places[side], influence, len(totals)) * (
            (count / max(count - 1, 1)) ** 0.5
        )
    return float(totals @ totals)


def _auc_by_row(scores: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    """DeLong's parts: for each row of a class, the share of the other class that it is
    rightly ranked against."""
    distinct, places = np.unique(scores, return_inverse=True)
    parts = []
    for in_class in (labels == 1, labels != 1):
        others = np.bincount(places[~in_class], taken(weights, ~in_class), len(distinct))
        parts.append(((others.cumsum() - others / 2) / others.sum())[places[in_class]])
    return [parts[0], 1 - parts[1]]


def _rmse_by_row(scores: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    """The root's tangent at the mean squared error, negated so that more is better."""
    squares = np.square(scores - labels)
    rmse = max(mean(squares, weights) ** 0.5, 1e-300)
    return [-(squares / rmse + rmse) / 2]


def _logloss_by_row(logits: Vector, labels: Vector, weights: Weights) -> list[Vector]:
    return [-losses.of_logits(logits, labels)]


_BY_ROW = {"auc": _auc_by_row, "rmse": _rmse_by_row, "logloss": _logloss_by_row}
