"""Whether a challenger should replace the champion, from their scores on the same rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from cellpipe import metrics
from cellpipe.metrics import Vector
from cellpipe.settings import GateSettings

FEWEST_OF_A_CLASS = 10
_Z = 1.96


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    finding: str


class AucGain(NamedTuple):
    """The challenger's AUC less the champion's, and its 95% interval."""

    gain: float
    low: float
    high: float


def auc_gain(challenger: Vector, champion: Vector, labels: Vector) -> AucGain:
    """DeLong's paired interval: AUC is a mean over positives, and also one over negatives."""
    positive = labels == 1

    def outranked(scores: Vector, own: np.ndarray) -> Vector:
        """For each row of one class, the share of the other class that scores below it."""
        return (stats.rankdata(scores)[own] - stats.rankdata(scores[own])) / (~own).sum()

    gains = [outranked(challenger, own) - outranked(champion, own) for own in (positive, ~positive)]
    gain, error = gains[0].mean(), np.sqrt(sum(part.var(ddof=1) / len(part) for part in gains))
    return AucGain(float(gain), float(gain - _Z * error), float(gain + _Z * error))


def figures(probability: Vector, labels: Vector) -> dict[str, float | None]:
    logits = special.logit(np.clip(probability.astype(np.float64), 1e-7, 1 - 1e-7))
    return metrics.figures(logits, labels) | {"mean_score": float(probability.mean())}


def enough_rows(labels: Vector) -> Check:
    positives = int(labels.sum())
    return Check(
        "rows",
        min(positives, len(labels) - positives) >= FEWEST_OF_A_CLASS,
        f"{len(labels):,} held-out rows, {positives:,} of them positive, are new to both models; "
        f"each class needs {FEWEST_OF_A_CLASS}",
    )


def compare(challenger: Vector, champion: Vector, labels: Vector, bar: GateSettings) -> list[Check]:
    gain, low, high = auc_gain(challenger, champion, labels)
    new, old = (figures(scores, labels)["logloss"] or 0 for scores in (challenger, champion))
    rate = labels.mean()
    # Sampling noise is no fault of the model, and neither is a miss that the champion shares.
    allowed = max(
        bar.calibration * min(rate, 1 - rate),
        3 * np.sqrt(rate * (1 - rate) / len(labels)),
        abs(champion.mean() - rate),
    )
    return [
        Check(
            "auc",
            gain >= bar.min_gain and low >= -bar.auc_risk,
            f"AUC is {gain:+.4f} against the champion's (95% interval {low:+.4f} to {high:+.4f}); "
            f"it must reach {bar.min_gain:+g}, with the interval above {-bar.auc_risk:+g}",
        ),
        Check(
            "logloss",
            new <= old * (1 + bar.logloss_rise),
            f"log loss is {new:.4f} against the champion's {old:.4f}; "
            f"it may be {100 * bar.logloss_rise:g}% higher",
        ),
        Check(
            "calibration",
            bool(abs(challenger.mean() - rate) <= allowed),
            f"the mean score is {challenger.mean():.4f} where {rate:.4f} of the rows are positive; "
            f"it may be {allowed:.4f} off",
        ),
    ]
