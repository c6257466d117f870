"""A scorecard's tables while they are being fitted, and what is believed of them beforehand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cellpipe.fields import bins, vocabularies
from cellpipe.fields.bins import Places
from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.fields.recoding import coarsening
from cellpipe.scan.cell_effects import less_additive_part
from cellpipe.scan.levels import Pair
from cellpipe.values.cells import Numbers

MOST_RANGES, MOST_VALUES = 64, 250
PAIRED_RANGES, PAIRED_VALUES = 10, 24
# The categories share this many values, and the pairs as many cells, which bounds time and memory.
_ALL_VALUES = 4000
# Wave k of a number's curve is expected to be k to this power smaller than the first.
_SMOOTHNESS = 0.7


@dataclass(frozen=True, eq=False)
class Axis:
    """One field's bins in a table. Bin 0 holds the missing values."""

    place: int
    """Among the scorecard's fields."""
    of_code: Places
    ordered: Places
    """A number's bins from low to high, without those of missing and special values."""
    is_number: bool
    basis: Numbers
    """(bins, shapes): the field's effects are thought to be these times normal weights."""

    def grouped(self, groups: Places) -> "Axis":
        """With each group of bins as one, which owes nothing to its neighbours."""
        is_known = np.bincount(groups, self.basis.any(axis=1)) > 0
        ordered = np.unique(groups[self.ordered])
        return Axis(self.place, groups[self.of_code], ordered, self.is_number, _alone(is_known))


@dataclass(frozen=True, eq=False)
class Table:
    axes: tuple[Axis, ...]
    """One field's, or a pair's."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.basis) for axis in self.axes)

    def cells(self, codes: Codes) -> Places:
        return np.ravel_multi_index([a.of_code[codes[:, a.place]] for a in self.axes], self.shape)

    def sums(self, codes: Codes, amounts: Numbers | None = None) -> Numbers:
        """Of the amounts in each cell, or of the rows."""
        sums = np.bincount(self.cells(codes), amounts, math.prod(self.shape))
        return sums.reshape(self.shape).astype(np.float64)

    def basis(self, rows: Numbers) -> Numbers:
        """(cells, shapes), given each cell's rows. No shape of a pair has an additive part."""
        first, *others = (axis.basis for axis in self.axes)
        whole = np.kron(first, others[0]) if others else first
        # A bin that no training row has, and that no order places, counts for nothing.
        is_known = whole.any(axis=1, keepdims=True)
        if not others:
            return (whole - rows @ whole / rows.sum()) * is_known
        pure = [less_additive_part(shape.reshape(self.shape), rows) for shape in whole.T]
        return np.reshape(pure, whole.T.shape).T * is_known


def of(
    fields: Sequence[Field], pairs: Sequence[Pair], special: Callable[[str], Sequence[float]]
) -> list[Table]:
    """One for each field, and then for as many of the pairs as there is room for."""

    def axis(place: int, ranges: int, values: int) -> Axis:
        field = fields[place]
        if field.kind == "number":
            return _of_number(place, field, ranges, special(field.name))
        return _of_category(place, field, vocabularies.shortened(told_apart(field, fields), values))

    alone = [Table((axis(at, MOST_RANGES, MOST_VALUES),)) for at in range(len(fields))]
    paired = [Table(tuple(axis(at, PAIRED_RANGES, PAIRED_VALUES) for at in one)) for one in pairs]
    cells = np.cumsum([math.prod(table.shape) for table in paired])
    return alone + paired[: np.count_nonzero(cells <= _ALL_VALUES)]


def told_apart(field: Field, fields: Sequence[Field]) -> Field:
    """With only those of a category's values that have points of their own. No rare one has."""
    if field.kind == "number":
        return field
    large = sum(len(one.values) > PAIRED_VALUES for one in fields)
    most = min(MOST_VALUES, max(_ALL_VALUES // max(large, 1), PAIRED_VALUES))
    return vocabularies.shortened(vocabularies.readable(field), most)


def _of_category(place: int, field: Field, shown: Field) -> Axis:
    of_code = coarsening(field, shown).astype(np.intp)
    rows = np.bincount(of_code, field.counts.sum(axis=1))
    return Axis(place, of_code, np.zeros(0, np.intp), False, _alone(rows > 0))


def _of_number(place: int, field: Field, ranges: int, special: Sequence[float]) -> Axis:
    apart = list(bins.special_codes(field, special))
    # A pair's bin is made of whole bins of the field's own table, which can then make up for it.
    finest = bins.ranges(field, MOST_RANGES, apart)
    _, firsts, own = np.unique(finest, return_index=True, return_inverse=True)
    of_code = np.unique(bins.ranges(field, ranges, apart)[firsts], return_inverse=True)[1][own]
    rows = np.bincount(of_code, field.counts.sum(axis=1))
    is_ordered = ~np.isin(np.arange(len(rows)), of_code[[MISSING, *apart]])
    frequency = np.arange(is_ordered.sum())
    waves = np.zeros((len(rows), len(frequency)))
    waves[is_ordered] = np.cos(np.pi * np.outer(bins.positions(rows[is_ordered]), frequency))
    waves /= np.maximum(frequency, 1) ** _SMOOTHNESS
    basis = np.hstack([waves, _alone(~is_ordered & (rows > 0))])
    return Axis(place, of_code, np.flatnonzero(is_ordered), True, basis)


def _alone(is_free: np.ndarray) -> Numbers:
    return np.eye(len(is_free))[:, is_free]
