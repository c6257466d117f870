"""Figures, from labels and outputs: logits, or a regression's predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from cellpipe.evaluation import losses
from cellpipe.labels.objective import BINARY, Loss, Objective
from cellpipe.labels.weights import Weights, mean, taken

Vector = NDArray[np.float64]
Figures = dict[str, float | None]

TITLES = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "mae": "MAE"}
TITLES |= {"gini": "Gini", "ks": "KS", "accuracy": "accuracy"}


class Scored(NamedTuple):
    outputs: Vector
    labels: Vector
    weights: Weights = None

    def take(self, rows: Any) -> "Scored":
        return Scored(self.outputs[rows], self.labels[rows], taken(self.weights, rows))

    def against_rest(self, place: int) -> "Scored":
        """One of many classes, as the positive one."""
        return Scored(log_odds(self.outputs, place), (self.labels == place) * 1.0, self.weights)

    def restored(self, objective: Objective) -> "Scored":
        """From margins and standardised labels."""
        return Scored(
            objective.restored(self.outputs), objective.restored(self.labels), self.weights
        )


def log_odds(margins: Vector, place: int) -> Vector:
    """Of one of many classes."""
    return margins[:, place] - special.logsumexp(np.delete(margins, place, axis=1), axis=1)


def log_loss(logits: Vector, labels: Vector, weights: Weights = None) -> float:
    return mean(losses.of_logits(logits, labels), weights)


def auc(logits: Vector, labels: Vector, weights: Weights = None) -> float | None:
    """Rows of one class have none."""
    if labels.min() == labels.max():
        return None
    return float(roc_auc_score(labels, logits, sample_weight=weights))


_FIGURES: dict[str, Callable[[Vector, Vector, Weights], float | None]] = {
    "auc": auc,
    "logloss": log_loss,
    "accuracy": lambda margins, labels, weights: mean(margins.argmax(axis=1) == labels, weights),
    "rmse": lambda scores, labels, weights: mean((scores - labels) ** 2, weights) ** 0.5,
    "mae": lambda scores, labels, weights: mean(np.abs(scores - labels), weights),
}


def figures(
    outputs: Vector, labels: Vector, objective: Objective = BINARY, weights: Weights = None
) -> Figures:
    return {name: _FIGURES[name](outputs, labels, weights) for name in objective.figures}


def main_figures(scored: Scored, objective: Objective) -> Figures:
    return figures(scored.outputs, scored.labels, objective, scored.weights)


def of_guessing(scored: Scored, objective: Objective) -> Figures:
    """The main figures of a model that gives every row these rows' mean, or each class's share."""
    _, labels, weights = scored
    means = [mean(labels if at is None else labels == at, weights) for at in objective.contrasts]
    outputs = objective.unlinked(np.tile(means, (len(labels), 1)))
    return figures(outputs if objective.names else outputs[:, 0], labels, objective, weights)


def all_figures(scored: Scored, objective: Objective) -> Figures:
    return main_figures(scored, objective) | _FURTHER[objective.loss](scored)


def _gini_and_ks(scored: Scored) -> Figures:
    """Lenders read these beside AUC."""
    if (area := auc(*scored)) is None:
        return {"gini": None, "ks": None}
    false, true, _ = roc_curve(scored.labels, scored.outputs, sample_weight=scored.weights)
    return {"gini": 2 * area - 1, "ks": float((true - false).max())}


def _mean_auc(scored: Scored) -> Figures:
    """Of each class against the rest."""
    areas = [auc(*scored.against_rest(int(place))) for place in np.unique(scored.labels)]
    return {"auc": None if None in areas else float(np.mean(np.array(areas)))}


_FURTHER: dict[Loss, Callable[[Scored], Figures]] = {
    "logistic": _gini_and_ks,
    "squared": lambda _: {},
    "softmax": _mean_auc,
}


def by_class(scored: Scored, names: tuple[str, ...]) -> list[dict[str, Any]]:
    """`predicted` is the class's line of the confusion matrix: its rows by likeliest class."""
    outputs, labels, weights = scored
    chances, places = special.softmax(outputs, axis=1), range(len(names))
    confusion = confusion_matrix(
        labels, outputs.argmax(axis=1), labels=places, sample_weight=weights
    )
    confusion = confusion * (len(labels) / confusion.sum())

    def part(of: Vector, place: int) -> float | None:
        return float(confusion[place, place] / of.sum()) if of.any() else None

    return [
        {
            "class": name,
            "rows": int(np.sum(labels == at)),
            "share": mean(labels == at, weights),
            "mean_score": mean(chances[:, at], weights),
            "auc": auc(*scored.against_rest(at)),
            "precision": part(confusion[:, at], at),
            "recall": part(confusion[at], at),
            "predicted": confusion[at].round(2).tolist(),
        }
        for at, name in enumerate(names)
    ]


def roc(scored: Scored) -> list[tuple[float, float, float]]:
    """At most 100 points: (false positive rate, true positive rate, threshold)."""
    logits, labels, weights = scored
    if labels.min() == labels.max():
        return []
    false, true, thresholds = roc_curve(labels, logits, sample_weight=weights)
    points = np.unique(np.linspace(0, len(false) - 1, 100).astype(int))
    return [
        (float(false[at]), float(true[at]), float(special.expit(thresholds[at]))) for at in points
    ]
