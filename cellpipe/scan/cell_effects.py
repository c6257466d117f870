"""What a table of cells says: an effect for each cell, and how well the rows support them.

*Support* is the log of a Bayes factor: how much likelier the residuals are if the cells have
effects, drawn from a normal distribution, than if they have none. By chance, a Bayes factor
reaches x at most once in x tries.
"""

import math
from typing import NamedTuple

import numpy as np

from cellpipe.values.cells import Numbers

# One over the variance of the effects, whose size runs from about 1 down to 0.03.
_PRECISIONS = 4.0 ** np.arange(6)[:, None]


class Effects(NamedTuple):
    support: float
    values: Numbers


def of_cells(slope: Numbers, information: Numbers, free_share: float = 1.0) -> Effects:
    """Each cell on its own. `free_share` is the degrees of freedom for each cell in use."""
    gain = np.square(slope.ravel()) / (information.ravel() + _PRECISIONS)
    cost = np.log1p(information.ravel() / _PRECISIONS)
    supports = (gain.sum(axis=1) - free_share * cost.sum(axis=1)) / 2
    best = int(supports.argmax())
    mixed = supports[best] + np.log(np.exp(supports - supports[best]).mean())
    return Effects(float(mixed), slope / (information + _PRECISIONS[best, 0]))


def of_shape(slope: Numbers, information: Numbers, shape: Numbers) -> Effects:
    """The cells' effects are one multiple of the `shape`."""
    spread = np.sqrt((information * shape**2).sum() / information.sum())
    if not spread > 1e-3:
        return Effects(-np.inf, np.zeros_like(slope))
    support, size = of_cells((slope * shape).sum() / spread, information.sum())
    return Effects(support, size * shape / spread)


def of_interaction(slope: Numbers, information: Numbers) -> Effects:
    """As `of_cells`, for what a pair's rows and columns leave unexplained."""
    used = information > 0
    freedom = used.sum() - used.any(axis=0).sum() - used.any(axis=1).sum() + 1
    if freedom < 1:
        return Effects(-np.inf, np.zeros_like(slope))
    rest = slope - information * additive_part(slope, information)
    return of_cells(rest, information, freedom / used.sum())


def of_product(slope: Numbers, information: Numbers, left: Numbers, right: Numbers) -> Effects:
    """As `of_shape`, for a value of each row times a value of each column."""
    return of_shape(slope, information, less_additive_part(np.outer(left, right), information))


def of_learnt_product(slope: Numbers, information: Numbers) -> Effects:
    """As `of_product`, with the values that fit best. Its support is too rough to test by."""
    rest = slope - information * additive_part(slope, information)
    rows, columns = (1 / np.sqrt(information.sum(axis=axis) + 10) for axis in (1, 0))
    left, _, right = np.linalg.svd(rest * np.outer(rows, columns), full_matrices=False)
    scale = math.sqrt(information.sum())
    support, values = of_product(
        slope, information, left[:, 0] * rows * scale, right[0] * columns * scale
    )
    learnt = sum(slope.shape)
    return Effects(support - learnt * (1.5 + math.log(max(2 * support / learnt, 1))) / 2, values)


def less_additive_part(table: Numbers, weights: Numbers) -> Numbers:
    return table - additive_part(table * weights, weights)


def additive_part(sums: Numbers, weights: Numbers) -> Numbers:
    """The row effect plus column effect that comes nearest to sums / weights, by those weights."""
    of_rows, of_columns = (weights.sum(axis=axis) * (1 + 1e-9) + 1e-6 for axis in (1, 0))
    shares = weights / of_rows[:, None]
    columns = np.linalg.solve(
        np.diag(of_columns) - weights.T @ shares, sums.sum(axis=0) - sums.sum(axis=1) @ shares
    )
    return (sums.sum(axis=1) / of_rows - shares @ columns)[:, None] + columns
