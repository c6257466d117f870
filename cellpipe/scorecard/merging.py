"""Joining a table's bins that hardly differ."""

import math

import numpy as np

from cellpipe.fields.bins import Places
from cellpipe.fields.field import MISSING
from cellpipe.scorecard.tables import Axis, Table
from cellpipe.values.cells import Numbers

# In log likelihood, what a line of the card must give: two bins are joined if that loses less.
LINE_COST, CELL_COST = 1.0, 2.0
MOST_BINS = 20


def merged(table: Table, values: Numbers, rows: Numbers, information: Numbers) -> Numbers:
    """The values, with those of joined bins made equal: their mean over the rows."""
    every = _groups(table, values, rows, information)
    totals, rows = values * (rows + 1e-6), rows + 1e-6
    for side, groups in enumerate(every):
        totals, rows = summed(totals, groups, side), summed(rows, groups, side)
    return (totals / rows)[np.ix_(*every)]


def coarser(table: Table, values: Numbers, rows: Numbers, information: Numbers) -> Table:
    """With its joined bins as one, to be fitted again."""
    every = _groups(table, values, rows, information)
    return Table(tuple(map(Axis.grouped, table.axes, every)))


def summed(cells: Numbers, groups: Places, side: int) -> Numbers:
    """Over each group of the bins along that side."""
    members = np.eye(groups.max() + 1)[groups]
    return np.moveaxis(np.moveaxis(cells, side, -1) @ members, -1, side)


def equal_bins(axis: Axis, units: np.ndarray) -> Places:
    """Each bin's group of bins with the same `units`, in the order in which they are shown.

    A number's ranges come first and then its special values, and a category's go by their units.
    An "other" without rows stays apart, and the missing values are last.
    """
    units = units.reshape(len(units), -1)
    groups = np.full(len(units), -1)
    if axis.is_number:
        changes = np.diff(units[axis.ordered], axis=0).any(axis=1)
        groups[axis.ordered] = np.cumsum(np.append(0, changes))[: len(axis.ordered)]
    else:
        is_known = axis.basis.any(axis=1) & (np.arange(len(units)) != MISSING)
        groups[is_known] = np.unique(units[is_known], axis=0, return_inverse=True)[1]
    apart = np.roll(np.flatnonzero(groups < 0), -1)
    groups[apart] = groups.max() + 1 + np.arange(len(apart))
    return groups


def _groups(table: Table, values: Numbers, rows: Numbers, information: Numbers) -> list[Places]:
    """Along each axis. The two bins whose joining loses least a line are joined, over and over."""
    rows, information = rows + 1e-6, information + 1e-9
    cost = LINE_COST if len(table.axes) == 1 else CELL_COST
    values, may_join = values.copy(), list(map(_neighbours, table.axes))
    groups = [np.arange(size) for size in table.shape]
    while sides := [side for side, one in enumerate(may_join) if one.any()]:
        sizes, offers = [len(np.unique(one)) for one in groups], []
        for side in sides:
            own, weights = (_by_bin(one, side) for one in (values, information))
            one, other = np.nonzero(np.triu(may_join[side]))
            shared = 1 / (1 / weights[one] + 1 / weights[other])
            losses = (shared * np.square(own[one] - own[other])).sum(axis=1) / 2
            best, lines = losses.argmin(), math.prod(sizes) / sizes[side]
            if losses[best] <= cost * lines or sizes[side] > MOST_BINS + 1:
                offers.append((losses[best] / lines, side, one[best], other[best]))
        if not offers:
            break
        _, side, kept, gone = min(offers)
        own, counts, weights = (_by_bin(one, side) for one in (values, rows, information))
        both, joins = [kept, gone], may_join[side]
        own[kept] = np.average(own[both], axis=0, weights=counts[both])
        counts[kept], weights[kept] = counts[both].sum(axis=0), weights[both].sum(axis=0)
        weights[gone] = 1e-9
        joins[kept] = joins[:, kept] = joins[both].any(axis=0)
        joins[gone] = joins[:, gone] = joins[kept, kept] = False
        groups[side][groups[side] == gone] = kept
    return [np.unique(one, return_inverse=True)[1] for one in groups]


def _by_bin(cells: Numbers, side: int) -> Numbers:
    """A view, with a row for each bin along that side."""
    return cells[:, None] if cells.ndim == 1 else np.moveaxis(cells, side, 0)


def _neighbours(axis: Axis) -> np.ndarray:
    """(bins, bins): a number's ranges may join the next, and a category's values any other."""
    count = len(axis.basis)
    if not axis.is_number:
        is_value = axis.basis.any(axis=1) & (np.arange(count) != MISSING)
        return np.outer(is_value, is_value) & ~np.eye(count, dtype=bool)
    may_join = np.zeros((count, count), bool)
    may_join[axis.ordered[:-1], axis.ordered[1:]] = True
    return may_join | may_join.T
