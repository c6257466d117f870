"""A rank-1 weight tensor over views, fitted as one linear SVM a view in turn."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC, LinearSVR

from cellpipe.evaluation.metrics import Vector
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights

CYCLES = 8
_SETTLED = 0.999


def linear_svm(
    x: Any, y: Vector, cost: float, objective: Objective, row_weights: Weights = None
) -> tuple[Vector, float]:
    """(weights, bias). Classes weigh the same, or the hinge would settle for the common one."""
    if objective.has_classes:
        svm = LinearSVC(C=cost, loss="hinge", class_weight="balanced", tol=0.1, random_state=0)
    else:
        svm = LinearSVR(C=cost, epsilon=0.1, tol=0.01, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(x, y, sample_weight=row_weights)
    return svm.coef_.ravel(), float(svm.intercept_[0])


def rescaled(inputs: Sequence[Any], weights: Sequence[Vector], view: int) -> Any:
    """x_v Q / √P: what the view's SVM sees while the other views' weights are held."""
    others = [
        x @ _unit(w) for at, (x, w) in enumerate(zip(inputs, weights, strict=True)) if at != view
    ]
    return sparse.diags(np.prod([np.ones(inputs[view].shape[0]), *others], axis=0)) @ inputs[view]


def fit(
    inputs: Sequence[Any],
    y: Vector,
    cost: float,
    objective: Objective,
    start: Sequence[Vector] = (),
    row_weights: Weights = None,
) -> tuple[list[Vector], float]:
    """(w_v, b) for ŷ = Π_v ⟨w_v, x_v⟩ + b. The last view's weights hold the tensor's size."""
    weights, bias = list(start or [np.ones(x.shape[1]) for x in inputs]), 0.0
    for _ in range(CYCLES):
        before = list(map(_unit, weights))
        for view in range(len(inputs)):
            weights = list(map(_unit, weights))
            weights[view], bias = linear_svm(
                rescaled(inputs, weights, view), y, cost, objective, row_weights
            )
        if all(abs(old @ _unit(new)) > _SETTLED for old, new in zip(before, weights, strict=True)):
            break
    return weights, bias


def _unit(weights: Vector) -> Vector:
    return weights / max(float(np.linalg.norm(weights)), 1e-30)
