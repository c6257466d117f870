"""The intervals and tests that the judges have in common."""

from typing import NamedTuple

import numpy as np

from cellpipe.monitoring import chance
from cellpipe.monitoring.chance import Z
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.records.reference import HeldOut
from cellpipe.values.cells import Numbers

Figures = dict[str, float | None]

FEWEST_OF_A_CLASS, FEWEST_ROWS = 10, 50
_RAREST = 5e-4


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


class Level(NamedTuple):
    """Of some rows: a class's share or the mean label, beside the mean score."""

    label: float
    score: float
    rows: float

    @property
    def excess(self) -> float:
        return self.label - self.score

    @property
    def relative(self) -> float:
        """The excess, as a part of the rarer class's share."""
        return self.excess / max(min(self.score, 1 - self.score), _RAREST)


def miss(own: Level, peers: Level | None, held_out: HeldOut | None, kind: str) -> Finding:
    """Of a class's mean score, from its share. `peers` are the other segments' rows."""
    fitted_on = held_out.rows if held_out else own.rows  # Calibration had a sample too.

    def p_of(score: float, rows: float) -> float:
        expected, observed = (np.array([one, 1 - one]).clip(min=0) for one in (score, own.label))
        return chance.of_histograms(rows * expected, own.rows * observed)

    p, shared = p_of(own.score, fitted_on), 0.0
    if peers and own.excess:
        shared = peers.relative / own.relative
        part, rows = with_peers(shared, peers.rows, fitted_on)
        p = min(p, p_of(own.score + part * own.excess, rows))
    message = (
        f"{percent(own.label)} of the rows are {kind}, where the scores say {percent(own.score)}."
    )
    return Finding("calibration", (), p, abs(own.relative), message, bool(peers) and shared < 0.5)


def with_peers(shared: float, peer_rows: float, fitted_on: float) -> tuple[float, float]:
    """(the part of a segment's miss that is the whole model's, the rows that show it).

    A model that was calibrated on few rows may be off for everyone. The other segments' rows, which
    have a `shared` part of the miss, narrow that doubt.
    """
    rows = fitted_on + peer_rows
    return min(max(shared * peer_rows / rows, 0), 1), rows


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
