"""How likely it is that two histograms differ as they do by chance alone.

Both are samples. So a small training table raises no more false alerts than a small period does.
"""

import numpy as np
from scipy import special

from cellpipe.evaluation import drift
from cellpipe.values.cells import Numbers

Z = 1.96
"""For a 95% interval."""

_SWEEPS = 30


def of_histograms(expected: Numbers, observed: Numbers) -> float:
    """The p-value of the G-test."""
    table = np.stack([expected, observed])
    fitted = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
    return _p_value(table, fitted, np.count_nonzero(table.sum(axis=0)) - 1)


def of_pair(expected: Numbers, observed: Numbers) -> tuple[float, float]:
    """(PSI, p-value) of a change in how two fields go together, whatever each does alone.

    Iterative proportional fitting finds the two tables that keep their own margins and have the
    same odds ratios.
    """
    table = np.stack([expected, observed])
    fitted, margins = np.ones(table.shape), [table.sum(axis, keepdims=True) for axis in range(3)]
    for _ in range(_SWEEPS):
        for axis, margin in enumerate(margins):
            fitted *= margin / np.maximum(fitted.sum(axis, keepdims=True), 1e-300)
    rows, across = (np.count_nonzero(table.sum(axis).all(axis=0)) for axis in (2, 1))
    p = _p_value(table, fitted, (rows - 1) * (across - 1))
    # Each table is off its fit by a part of the distance, and PSI grows as a distance squared.
    roots = (drift.psi(*both) ** 0.5 for both in zip(fitted, table, strict=True))
    return float(sum(roots) ** 2), p


def of_excess(excess: float, variance: float) -> float:
    """The one-sided p-value of a normal difference."""
    return float(special.ndtr(-excess / max(variance, 1e-300) ** 0.5))


def _p_value(table: Numbers, fitted: Numbers, freedom: int | np.integer) -> float:
    if freedom < 1:
        return 1.0
    return float(special.chdtrc(freedom, 2 * special.kl_div(table, fitted).sum()))
