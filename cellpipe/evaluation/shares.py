"""Each member's share of a blend, from their calibrated margins on the validation rows."""

import numpy as np
from scipy import optimize

from cellpipe.evaluation import losses
from cellpipe.evaluation.metrics import Vector
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows

PULL = 10
"""In log likelihood, for each squared unit away from even shares. It steadies small tables."""
LEAST = 0.02


def fit_shares(
    margins: Vector,
    labels: Vector,
    objective: Objective,
    weights: Weights = None,
    crowding: float = 1,
) -> Vector:
    """`margins` has the members last. One that gets next to nothing without the pull gets 0."""
    rows = as_rows(weights, len(labels))
    earning = _shares(margins, labels, rows, objective, 0) >= LEAST
    shares = np.zeros(margins.shape[-1])
    shares[earning] = _shares(margins[..., earning], labels, rows, objective, PULL * crowding)
    return shares


def _shares(
    margins: Vector, labels: Vector, rows: Vector, objective: Objective, pull: float
) -> Vector:
    even = np.full(margins.shape[-1], 1 / margins.shape[-1])

    def residuals(shares: Vector) -> Vector:
        """Each times what its row counts for."""
        return (losses.slopes(margins @ shares, labels, objective).T * rows).T

    # A regression's loss is a log likelihood only in units of its errors' variance.
    errors = losses.slopes(margins @ even, labels, objective)
    curvature = objective.curvature(objective.standardised(objective.scores(margins @ even)))
    unit = max(
        float((errors * residuals(even)).sum() / max((curvature.T * rows).sum(), 1e-12)), 1e-12
    )
    flat = margins.reshape(-1, len(even))

    def loss(shares: Vector) -> tuple[float, Vector]:
        fit = (rows * losses.row_losses(margins @ shares, labels, objective)).sum() / unit
        away = shares - even
        slope = residuals(shares).ravel() @ flat / unit + 2 * pull * away
        return (fit + pull * away @ away) / len(labels), slope / len(labels)

    whole = optimize.LinearConstraint(np.ones(len(even)), 1, 1)
    bounds = [(0, 1)] * len(even)
    best = optimize.minimize(loss, even, jac=True, bounds=bounds, constraints=whole, tol=1e-12)
    shares = best.x.clip(min=0)
    return shares / shares.sum()
