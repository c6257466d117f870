"""Figures, from labels and outputs: logits, or a regression's predictions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.metrics import roc_auc_score, roc_curve

from cellpipe.data.objective import BINARY, Objective

Vector = NDArray[np.float64]

TITLES = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "mae": "MAE"}
TITLES |= {"gini": "Gini", "ks": "KS"}


def log_loss(logits: Vector, labels: Vector) -> float:
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))


def auc(logits: Vector, labels: Vector) -> float | None:
    """Rows of one class have none."""
    return float(roc_auc_score(labels, logits)) if labels.min() < labels.max() else None


_FIGURES: dict[str, Callable[[Vector, Vector], float | None]] = {
    "auc": auc,
    "logloss": log_loss,
    "rmse": lambda predictions, labels: float(np.sqrt(np.mean((predictions - labels) ** 2))),
    "mae": lambda predictions, labels: float(np.abs(predictions - labels).mean()),
}


def figures(
    outputs: Vector, labels: Vector, objective: Objective = BINARY
) -> dict[str, float | None]:
    return {name: _FIGURES[name](outputs, labels) for name in objective.figures}


def all_figures(outputs: Vector, labels: Vector, objective: Objective) -> dict[str, float | None]:
    """With Gini and KS, which lenders read beside AUC."""
    main = figures(outputs, labels, objective)
    if not objective.has_classes:
        return main
    if (area := main["auc"]) is None:
        return main | {"gini": None, "ks": None}
    false, true, _ = roc_curve(labels, outputs)
    return main | {"gini": 2 * area - 1, "ks": float((true - false).max())}


def roc(logits: Vector, labels: Vector) -> list[tuple[float, float, float]]:
    """At most 100 points: (false positive rate, true positive rate, threshold)."""
    if labels.min() == labels.max():
        return []
    false, true, thresholds = roc_curve(labels, logits)
    points = np.unique(np.linspace(0, len(false) - 1, 100).astype(int))
    return [
        (float(false[at]), float(true[at]), float(special.expit(thresholds[at]))) for at in points
    ]
