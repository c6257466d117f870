"""The scale and shift that make a model's margins fit rows that it has not learnt from."""

from typing import Any

import numpy as np
from scipy import optimize, special
from threadpoolctl import ThreadpoolController

from cellpipe.evaluation import losses
from cellpipe.evaluation.metrics import Vector
from cellpipe.labels.objective import MultiClass, Objective
from cellpipe.labels.weights import Weights, as_rows, mean

Shift = Any
"""A number, or a list with one for each of many classes."""

_SCALES = 0.05, 20
# In log likelihood, for each squared unit. A few validation rows should change little.
_SHIFT_PULL, _SCALE_PULL = 15, 2
_POOLS = ThreadpoolController()


def calibrate(
    margins: Vector, labels: Vector, objective: Objective, weights: Weights = None
) -> tuple[float, Shift]:
    """The (scale, shift) of the margins with the lowest loss. The scale stays positive."""
    fit = {"logistic": _platt, "squared": _least_squares, "softmax": _temperature}[objective.loss]
    # BLAS's threads would go on spinning, and take the cores from the training that follows.
    with _POOLS.limit(limits=1, user_api="blas"):
        return fit(margins, labels, weights)


def centring(margins: Vector, labels: Vector, objective: Objective, weights: Weights) -> Vector:
    """The shift alone. It is pulled toward 0, in case these rows lack a class."""
    rows, shift = as_rows(weights, len(labels)), np.zeros(margins.shape[1:])
    for _ in range(20):
        slope = rows @ losses.slopes(margins + shift, labels, objective) + shift
        expected = objective.standardised(objective.scores(margins + shift))
        shift = shift - (slope / (rows @ objective.curvature(expected) + 1)).clip(-1, 1) / 2
    return shift


def _platt(logits: Vector, labels: Vector, weights: Weights) -> tuple[float, Shift]:
    """Platt scaling: the (scale, shift) of the logits with the lowest log loss.

    Targets stop short of 0 and 1, so that a few well-separated rows cannot claim certainty, and
    the scale stays positive, so that the ranking is never turned round.
    """
    rows = as_rows(weights, len(labels))
    positives = rows @ labels
    targets = np.where(labels, 1 - 1 / (positives + 2), 1 / (rows.sum() - positives + 2))

    def loss(point: Vector) -> tuple[float, Vector]:
        scaled = point[0] * logits + point[1]
        error = special.expit(scaled) - targets
        terms = losses.logistic(scaled, targets), error * logits, error
        value, *slopes = (mean(term, weights) for term in terms)
        return value, np.array(slopes)

    best = optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=[_SCALES, (None, None)], tol=1e-12)
    return float(best.x[0]), float(best.x[1])


def _least_squares(margins: Vector, labels: Vector, weights: Weights) -> tuple[float, Shift]:
    # A little pull towards 1 settles margins that hardly vary.
    pull, centred = 1e-2 / len(labels), margins - mean(margins, weights)
    slope = (mean(centred * labels, weights) + pull) / (mean(centred * centred, weights) + pull)
    scale = float(np.clip(slope, *_SCALES))
    return scale, mean(labels, weights) - scale * mean(margins, weights)


def _temperature(margins: Vector, labels: Vector, weights: Weights) -> tuple[float, Shift]:
    """One scale for all the classes, and a shift for each."""
    rows = as_rows(weights, len(labels))

    def loss(point: Vector) -> tuple[float, Vector]:
        scale, shifts = point[0], point[1:]
        scaled, away = scale * margins + shifts, np.log(scale)
        error = rows[:, None] * losses.slopes(scaled, labels, MultiClass())
        total = (
            rows @ losses.softmax(scaled, labels)
            + _SHIFT_PULL * shifts @ shifts
            + _SCALE_PULL * away**2
        )
        of_scale = (error * margins).sum() + 2 * _SCALE_PULL * away / scale
        slope = np.append(of_scale, error.sum(axis=0) + 2 * _SHIFT_PULL * shifts)
        return total / rows.sum(), slope / rows.sum()

    start = np.eye(1, 1 + margins.shape[1])[0]
    bounds = [_SCALES, *[(None, None)] * margins.shape[1]]
    best = optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-10)
    return float(best.x[0]), best.x[1:].tolist()
