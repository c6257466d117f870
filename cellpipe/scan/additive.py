"""A model that is a sum of tables: one for each field, and one for each pair that was added.

A table grows in steps, each the best supported of a few broad or narrow views of its cells, for as
long as the residuals support one. So it is as fine as the rows can bear, with nothing to tune.
"""

import copy
import math
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter

import numpy as np

from cellpipe.fields.bins import Places
from cellpipe.labels.objective import Objective
from cellpipe.scan import cell_effects
from cellpipe.scan.cell_effects import Effects
from cellpipe.scan.levels import Levels, Pair, Sample
from cellpipe.values.cells import Numbers

_SWEEPS, _STEPS = 12, 4
# The groups of a number's levels, and of a category's, in each view of a pair.
_PAIR_GROUPS = ((3, 3), (8, 8), (4, None))
_SUPPORT = attrgetter("support")


class Additive:
    def __init__(self, sample: Sample, objective: Objective) -> None:
        """Fits the main effects."""
        self.sample, self.objective = sample, objective
        positives = int(np.count_nonzero(sample.labels > 0))
        self.prior = objective.prior([len(sample.labels) - positives + 1, positives + 1])
        self.mains = [np.zeros(levels.size) for levels in sample.levels]
        self.pairs: dict[Pair, Numbers] = {}
        self._set(np.full(len(sample.labels), self.prior))
        # Among many fields, some have a little support by chance.
        bar = math.log(len(self.mains)) / 2
        fields = [at for at in range(len(self.mains)) if self._step_field(at, bar)]
        for _ in range(_SWEEPS):
            if not [at for at in fields if self._step_field(at)]:
                break

    def on(self, rows: Places) -> "Additive":
        """A copy that goes on from here with those rows alone."""
        other = copy.copy(self)
        other.sample, other.mains = self.sample.taken(rows), list(self.mains)
        other.pairs = dict(self.pairs)
        other._set(self.margins[rows])
        return other

    def support(self, pair: Pair) -> float:
        """For an interaction that the model lacks."""
        supports = [view.support for view in self._pair_views(pair, self._pair_sums(pair))]
        return float(np.logaddexp.reduce(supports)) - math.log(len(supports))

    def add(self, pair: Pair) -> None:
        self.pairs.setdefault(pair, np.zeros(self.sample.shape(pair)))
        for step in range(_STEPS):
            sums = self._pair_sums(pair)
            learnt = cell_effects.of_learnt_product(*_pooled(sums))
            support, values = max([*self._pair_views(pair, sums), learnt], key=_SUPPORT)
            if step and support <= 0:
                break
            self.pairs[pair] = self.pairs[pair] + values
            self._set(self.margins + values.take(self.sample.keys(pair)))
            for at in pair:
                self._step_field(at)

    def interaction(self, pair: Pair, sample: Sample) -> Numbers:
        return self.pairs[pair].take(sample.keys(pair))

    def margins_of(self, sample: Sample) -> Numbers:
        mains = (table.take(cells) for table, cells in zip(self.mains, sample.cells, strict=True))
        pairs = (self.interaction(pair, sample) for pair in self.pairs)
        return sum(chain(mains, pairs), np.full(len(sample.labels), self.prior))

    def _step_field(self, at: int, bar: float = 0) -> bool:
        levels, cells = self.sample.levels[at], self.sample.cells[at].astype(np.intp)
        support, values = max(_field_views(levels, self._sums(cells, levels.size)), key=_SUPPORT)
        if support > bar:
            self.mains[at] = self.mains[at] + values
            self._set(self.margins + values.take(cells))
        return support > bar

    def _pair_views(self, pair: Pair, sums: Numbers) -> Iterator[Effects]:
        left, right = (self.sample.levels[at] for at in pair)
        yield cell_effects.of_product(*_pooled(sums), left.position, right.position)
        for of_number, of_category in _PAIR_GROUPS:
            rows, columns = (
                side.grouped(of_number if side.is_number else of_category) for side in (left, right)
            )
            support, values = cell_effects.of_interaction(*_by_cell(rows.T @ sums @ columns))
            yield Effects(support, rows @ values @ columns.T)

    def _pair_sums(self, pair: Pair) -> Numbers:
        shape = self.sample.shape(pair)
        return self._sums(self.sample.keys(pair), math.prod(shape)).reshape(-1, *shape)

    def _sums(self, keys: Places, size: int) -> Numbers:
        """(3, size): each cell's slope, expected information and observed information."""
        return np.stack([np.bincount(keys, amounts, size) for amounts in self._amounts])

    def _set(self, margins: Numbers) -> None:
        expected = self.objective.standardised(self.objective.scores(margins))
        residuals = self.sample.labels - expected
        curvature = self.objective.curvature(expected) + 1e-9
        dispersion = max(np.square(residuals).sum() / curvature.sum(), 1e-9)
        self.margins, self.residuals = margins, residuals
        slope = residuals / dispersion
        self._amounts = slope, curvature / dispersion, np.square(slope)


def _field_views(levels: Levels, sums: Numbers) -> Iterator[Effects]:
    # A category's groups follow its own label rates, so they would vouch for noise.
    for groups in map(levels.grouped, (3, 8, None) if levels.is_number else [None]):
        support, values = cell_effects.of_cells(*_by_cell(sums @ groups))
        yield Effects(support, groups @ values)
    if levels.is_number or levels.has_shared_levels:
        trend = levels.position - np.average(levels.position, weights=sums[1])
        yield cell_effects.of_shape(*_pooled(sums), trend)


def _by_cell(sums: Numbers) -> tuple[Numbers, Numbers]:
    """(slope, information). In a small cell either kind may fall short, so the larger counts."""
    return sums[0], np.maximum(sums[1], sums[2])


def _pooled(sums: Numbers) -> tuple[Numbers, Numbers]:
    """(slope, information), where many cells are added up and so neither kind falls short."""
    return sums[0], (sums[1] + sums[2]) / 2
