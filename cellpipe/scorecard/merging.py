"""Joining a table's bins that hardly differ."""

import numpy as np

from cellpipe.fields.bins import Places
from cellpipe.fields.field import MISSING
from cellpipe.scorecard.tables import Axis, Table
from cellpipe.values.cells import Numbers

# In log likelihood: two bins stay apart when joining them would lose more.
LEAST_LOSS = 0.15
MOST_BINS = 20


def merged(table: Table, values: Numbers, rows: Numbers, information: Numbers) -> Numbers:
    """The values, with those of joined bins made equal: their mean over the rows."""
    rows, information, every = rows + 1e-6, information + 1e-9, []
    for side, axis in enumerate(table.axes):
        by_bin = (np.moveaxis(one, side, 0) for one in (values, rows, information))
        every.append(_joined(axis, *(one.reshape(len(one), -1).copy() for one in by_bin)))
        totals, rows, information = (
            summed(one, every[-1], side) for one in (values * rows, rows, information)
        )
        values = totals / rows
    return values[np.ix_(*every)]


def summed(cells: Numbers, groups: Places, side: int) -> Numbers:
    """Over each group of the bins along that side."""
    members = np.eye(groups.max() + 1)[groups]
    return np.moveaxis(np.moveaxis(cells, side, -1) @ members, -1, side)


def equal_bins(axis: Axis, units: np.ndarray) -> Places:
    """Each bin's group of bins with the same `units`, in the order in which they are shown.

    A number's ranges come first and then its special values, and a category's go by their units.
    The missing values are last.
    """
    units = units.reshape(len(units), -1)
    groups = np.full(len(units), -1)
    if axis.is_number:
        changes = np.diff(units[axis.ordered], axis=0).any(axis=1)
        groups[axis.ordered] = np.cumsum(np.append(0, changes))[: len(axis.ordered)]
    else:
        groups[1:] = np.unique(units[1:], axis=0, return_inverse=True)[1]
    apart = np.roll(np.flatnonzero(groups < 0), -1)
    groups[apart] = groups.max() + 1 + np.arange(len(apart))
    return groups


def _joined(axis: Axis, values: Numbers, rows: Numbers, information: Numbers) -> Places:
    """Each bin's group. The two whose joining loses least are joined, again and again."""
    may_join, group = _neighbours(axis), np.arange(len(values))
    while may_join.any():
        one, other = np.nonzero(np.triu(may_join))
        shared = 1 / (1 / information[one] + 1 / information[other])
        losses = (shared * np.square(values[one] - values[other])).sum(axis=1) / 2
        if losses.min() > LEAST_LOSS and len(np.unique(group)) <= MOST_BINS + 1:
            break
        kept, gone = one[losses.argmin()], other[losses.argmin()]
        both = [kept, gone]
        values[kept] = np.average(values[both], axis=0, weights=rows[both])
        rows[kept], information[kept] = rows[both].sum(axis=0), information[both].sum(axis=0)
        may_join[kept] = may_join[:, kept] = may_join[both].any(axis=0)
        may_join[gone] = may_join[:, gone] = may_join[kept, kept] = False
        group[group == gone] = kept
    return np.unique(group, return_inverse=True)[1]


def _neighbours(axis: Axis) -> np.ndarray:
    """(bins, bins): a number's ranges may join the next, and a category's values any other."""
    count = len(axis.basis)
    if not axis.is_number:
        is_value = axis.basis.any(axis=1) & (np.arange(count) != MISSING)
        return np.outer(is_value, is_value) & ~np.eye(count, dtype=bool)
    may_join = np.zeros((count, count), bool)
    may_join[axis.ordered[:-1], axis.ordered[1:]] = True
    return may_join | may_join.T
