"""The thresholds, intervals and tests that the judges have in common."""

from typing import NamedTuple

import numpy as np

from cellpipe.monitoring import chance
from cellpipe.monitoring.chance import Z
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.records.reference import HeldOut
from cellpipe.values.cells import Numbers

Figures = dict[str, float | None]

LEAST_FALL, LEAST_RMSE_RISE = 0.03, 0.1
LEAST_MISS = 0.2
"""Of the mean score: as a part of the rarer class's share, or of the label's standard deviation."""
FEWEST_OF_A_CLASS, FEWEST_ROWS = 10, 50


class Roc(NamedTuple):
    auc: float
    variance: float
    ks: float
    ks_variance: float

    @staticmethod
    def of(positives: Numbers, negatives: Numbers) -> "Roc":
        """From each class's rows in order of score. AUC's variance is DeLong's."""
        ones, zeros = positives.sum(), negatives.sum()
        ones_below, zeros_below = positives.cumsum() / ones, negatives.cumsum() / zeros
        beats, beaten = zeros_below - negatives / zeros / 2, 1 - ones_below + positives / ones / 2
        auc = positives @ beats / ones
        variance = positives @ (beats - auc) ** 2 / ones**2
        variance += negatives @ (beaten - auc) ** 2 / zeros**2
        at = (zeros_below - ones_below).argmax()
        true, false = ones_below[at].clip(0, 1), zeros_below[at].clip(0, 1)
        gap_variance = true * (1 - true) / ones + false * (1 - false) / zeros
        return Roc(*map(float, (auc, variance, false - true, gap_variance)))


def miss(rate: float, score: float, rows: float, held_out: HeldOut | None, kind: str) -> Finding:
    """Of a class's mean score, from its share."""
    fitted_on = held_out.rows if held_out else rows  # The scores were calibrated on a sample too.
    expected, observed = (np.array([one, 1 - one]).clip(min=0) for one in (score, rate))
    p = chance.of_histograms(fitted_on * expected, rows * observed)
    message = f"{percent(rate)} of the rows are {kind}, where the scores say {percent(score)}."
    matters = abs(rate - score) >= max(LEAST_MISS * min(score, 1 - score), 1e-4)
    return Finding("calibration", (), p, matters, message)


def interval(
    name: str, value: float, variance: float, lowest: float = -np.inf, highest: float = np.inf
) -> Figures:
    reach = Z * variance**0.5
    return triple(name, value, max(value - reach, lowest), min(value + reach, highest))


def triple(name: str, value: float, low: float, high: float) -> Figures:
    return {
        name: float(value),
        f"{name}_low": float(min(low, value)),
        f"{name}_high": float(max(high, value)),
    }


def variance_of(figures: Figures, name: str) -> float:
    """From the longer side of the interval, since the other may have met a bound."""
    value, low, high = (figures.get(name + end) or 0.0 for end in ("", "_low", "_high"))
    return (max(value - low, high - value) / Z) ** 2
