"""How far a slice's labels are from what the scores promise, in standard errors.

Both tests add up a term for each row: its residual for the *level*, and its residual times its
centred margin for the *slope*. The sum's variance is two thirds of what the model expects and one
third of the terms' own squares. With that mixture its tails are no heavier than a normal one's,
however rare the positives or skewed the amounts, since exp(x − x²/6) ≤ 1 + x + x²/3.
"""

from typing import NamedTuple

import numpy as np

from cellpipe.evaluation import metrics, significance
from cellpipe.evaluation.calibration import calibrate
from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.evaluation.significance import ClientHashes, Gain
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import as_rows, mean, spread
from cellpipe.values.cells import Mask, Numbers

# No fitted model is exact, so a large table would have evidence for any trifle. Only what exceeds
# these counts: a level in log-odds or in the label's spreads, and a share of the slope.
_LEVEL_TOLERANCE, _SLOPE_TOLERANCE = {"logistic": 0.2, "squared": 0.1}, 0.1
_NOISE_STEPS = 10
_TINY = 1e-12


class Promise(NamedTuple):
    """What some margins say of each row, once they are right for the rows as a whole."""

    objective: Objective
    """Of two classes, or of standardised numbers."""
    margins: Vector
    residuals: Vector
    """Weighted."""
    noise: Vector
    """The label's variance."""
    terms: Numbers
    """(rows, what the tests add up)."""

    @staticmethod
    def of(scored: Scored, objective: Objective) -> "Promise":
        margins, labels, weights = scored
        counts, has_classes = as_rows(weights, len(labels)), objective.has_classes
        # A few large amounts must not set the scale for all the other rows.
        trusted = weights if has_classes else counts / _noise(margins, labels)
        scale, shift = calibrate(margins, labels, objective, trusted)
        expected = objective.scores(margins := scale * margins + shift)
        errors, curvature = labels - expected, objective.curvature(expected)
        noise = curvature if has_classes else _noise(margins, labels)
        information = counts * curvature
        variance, residuals = counts**2 * (2 * noise + errors**2) / 3, counts * errors
        terms = [residuals, residuals * margins]
        terms += [one * margins**power for one in (information, variance) for power in range(3)]
        return Promise(objective, margins, residuals, noise, np.column_stack(terms))

    def evidence(self, sums: Numbers) -> tuple[Numbers, Numbers]:
        """(of a wrong level, of too low a slope), from the `terms`' sums along axis 0."""
        error, tilt, i0, i1, i2, v0, v1, v2 = sums
        centre = i1 / (i0 + _TINY)
        level = np.abs(error) - _LEVEL_TOLERANCE[self.objective.loss] * i0
        slope = centre * error - tilt - _SLOPE_TOLERANCE * (i2 - centre * i1)
        of_slope = v2 - 2 * centre * v1 + centre**2 * v0
        return level / np.sqrt(v0.clip(min=_TINY)), slope / np.sqrt(of_slope.clip(min=_TINY))

    def of_rows(self, rows: Mask, clients: ClientHashes) -> list[float]:
        """The `evidence`, where a client's rows count only as far as they differ."""
        sums, residuals = self.terms[rows].sum(axis=0), self.residuals[rows]
        found = [float(one) for one in self.evidence(sums)]
        if clients is not None:
            places = np.unique(clients[rows], return_inverse=True)[1]
            centred = self.margins[rows] - sums[3] / (sums[2] + _TINY)
            for at, terms in enumerate((residuals, residuals * centred)):
                totals = np.bincount(places, terms)
                found[at] /= max(float(totals @ totals / (terms @ terms + _TINY)), 1) ** 0.5
        return found

    def ranking(self, rows: Mask, weights: Vector) -> float:
        """What `ranking` would be for these rows, with these weights, if the margins were true."""
        margins = self.margins[rows]
        if not self.objective.has_classes:
            signal = spread(margins, weights) ** 2
            return float(np.sqrt(signal / (signal + mean(self.noise[rows], weights) + _TINY)))
        chances = self.objective.scores(margins)
        both = np.append(weights * chances, weights * (1 - chances))
        area = metrics.auc(np.tile(margins, 2), np.repeat([1.0, 0.0], len(margins)), both)
        return 2 * (area or 0.5) - 1


def ranking(scored: Scored, objective: Objective, clients: ClientHashes) -> Gain:
    """Gini, or a regression's correlation, so that 0 is guessing. The labels must vary."""
    margins, labels, weights = scored
    if objective.has_classes:
        area = significance.level(margins, labels, objective, weights, clients)
        return Gain(2 * area.gain - 1, 2 * area.error)
    ours, theirs = (
        (one - mean(one, weights)) / (spread(one, weights) + _TINY) for one in (margins, labels)
    )
    counted = significance.counted(np.ones(len(labels), bool), weights, clients)
    return Gain(mean(ours * theirs, weights), counted**-0.5)


def _noise(margins: Vector, labels: Vector) -> Vector:
    """For each row of a regression, the mean squared error of the rows with like predictions."""
    steps = margins.argsort().argsort() * _NOISE_STEPS // len(margins)
    return (np.bincount(steps, (labels - margins) ** 2) / np.bincount(steps))[steps] + _TINY
