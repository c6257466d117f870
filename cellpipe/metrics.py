"""Figures and calibration, from logits and labels."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.metrics import roc_auc_score, roc_curve

from cellpipe.settings import Objective

Vector = NDArray[np.float64]

TITLES = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "mae": "MAE"}


def log_loss(logits: Vector, labels: Vector) -> float:
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))


def figures(logits: Vector, labels: Vector) -> dict[str, float | None]:
    """AUC and log loss. Rows of one class have no AUC."""
    has_both = labels.min() < labels.max()
    auc = float(roc_auc_score(labels, logits)) if has_both else None
    return {"auc": auc, "logloss": log_loss(logits, labels)}


def errors(predictions: Vector, labels: Vector) -> dict[str, float | None]:
    misses = np.abs(predictions - labels)
    return {"rmse": float(np.sqrt(np.mean(misses**2))), "mae": float(misses.mean())}


def of_outputs(outputs: Vector, labels: Vector, objective: Objective) -> dict[str, float | None]:
    """From logits, or from a regression's predictions."""
    return figures(outputs, labels) if objective == "binary" else errors(outputs, labels)


def roc(logits: Vector, labels: Vector) -> list[tuple[float, float, float]]:
    """At most 100 points: (false positive rate, true positive rate, threshold)."""
    if labels.min() == labels.max():
        return []
    false, true, thresholds = roc_curve(labels, logits)
    points = np.unique(np.linspace(0, len(false) - 1, 100).astype(int))
    return [
        (float(false[at]), float(true[at]), float(special.expit(thresholds[at]))) for at in points
    ]


def calibrate(logits: Vector, labels: Vector) -> tuple[float, float]:
    """Platt scaling: the (scale, shift) of the logits with the lowest log loss.

    Targets stop short of 0 and 1, so that a few well-separated rows cannot claim certainty, and
    the scale stays positive, so that the ranking is never turned round.
    """
    positives = labels.sum()
    targets = np.where(labels, 1 - 1 / (positives + 2), 1 / (len(labels) - positives + 2))

    def loss(point: Vector) -> tuple[float, Vector]:
        scaled = point[0] * logits + point[1]
        error = special.expit(scaled) - targets
        return log_loss(scaled, targets), np.array([np.mean(error * logits), np.mean(error)])

    best = optimize.minimize(
        loss, [1.0, 0.0], jac=True, bounds=[(0.05, 20), (None, None)], tol=1e-12
    )
    return float(best.x[0]), float(best.x[1])
