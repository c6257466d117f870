"""Which crosses get history fields: grown greedily, on a sample, from what is left unexplained.

A cross is judged by how well each row's residual is predicted from the other rows of its value.
That needs no trees, and costs one pass over the sample.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.fields.field import Field
from cellpipe.fields.rates import BANDS, Cross, has_keys
from cellpipe.fields.recoding import banded
from cellpipe.fields.vocabularies import is_silent
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.rows import Rows
from cellpipe.settings import TreeSettings
from cellpipe.values.cells import Numbers

ROWS = 200_000
BEST_FIELDS, GROWN_PAIRS = 12, 6
# As z². The best cross must be clearly real, as must a pair that brings in a field which says
# nothing alone; a triple would owe that to its pair. The others need only lean the right way.
FIRST, OTHERS = 12, 0.5
# Crosses that overlap average out each other's noise, so one takes little from the residuals.
FIELD_STEP, CROSS_STEP = 0.6, 0.05
_RIDGES = (0.5, 8)


def grow(
    table: EncodedTable, fields: Sequence[Field], pairs: Sequence[Cross], settings: TreeSettings
) -> list[Cross]:
    """Crosses of the plain `fields`, best first. The `pairs` are tried too."""
    if not settings.crosses or len(fields) < 2:
        return []
    contrasts, grown = table.objective.contrasts, list[Cross]()
    # With many classes a cross has a column for each, and each has its own trees.
    most = math.ceil(settings.crosses / len(contrasts) ** 1.5)
    for contrast in contrasts:
        sample = table.drawn("train", fields, contrast).first(min(ROWS, settings.rows))
        drawn = [field.drawn(contrast) for field in fields]
        objective = table.objective if contrast is None else BINARY
        grown += _grown(_Residuals(drawn, sample, objective), pairs, most)
    return list(dict.fromkeys(grown))


def _grown(residuals: "_Residuals", pairs: Sequence[Cross], most: int) -> list[Cross]:
    explained = dict.fromkeys(residuals.fields, 0.0)
    strongest = sorted(explained, key=lambda name: -residuals.test((name,))[0])
    for name in strongest * 3:
        explained[name] += residuals.take((name,), FIELD_STEP)
    best = sorted(explained, key=lambda name: -explained[name])[:BEST_FIELDS]

    tried: set[Cross] = set()
    queue: list[tuple[float, Cross]] = []

    def offer(*names: str) -> None:
        cross = tuple(sorted(set(names)))
        if cross not in tried and has_keys([residuals.fields[name] for name in cross]):
            tried.add(cross)
            heapq.heappush(queue, (-residuals.test(cross)[0], cross))

    for pair in [*combinations(best, 2), *(p for p in pairs if set(p) <= explained.keys())]:
        offer(*pair)
    kept: list[Cross] = []
    doubtful = {name for name, one in residuals.fields.items() if is_silent(one)}
    while queue and len(kept) < most and -queue[0][0] >= (OTHERS if kept else FIRST):
        _, cross = heapq.heappop(queue)
        # What a cross adds only falls as others are kept, so the rest need no new test.
        score, _ = residuals.test(cross)
        if queue and score < -queue[0][0]:
            heapq.heappush(queue, (-score, cross))
            continue
        # Any cross with a strong field scores by what is left of that field's own effect.
        if doubtful.intersection(cross) and (
            len(cross) > 2 or score < FIRST + max(residuals.test((name,))[0] for name in cross)
        ):
            continue
        doubtful.difference_update(cross)
        kept.append(cross)
        residuals.take(cross, CROSS_STEP)
        if len(cross) == 2 and sum(len(one) == 2 for one in kept) <= GROWN_PAIRS:
            for name in best:
                offer(*cross, name)
    return kept


class _Residuals:
    """Of an additive model, in which no row's effect comes from its own label."""

    def __init__(self, fields: Sequence[Field], sample: Rows, objective: Objective) -> None:
        codes, labels, *_ = sample
        self.fields, self._objective = {field.name: field for field in fields}, objective
        self._cells = {f.name: banded(f, BANDS)[codes[:, at]] for at, f in enumerate(fields)}
        self._groups: dict[Cross, NDArray[np.int32]] = {}
        self._labels = labels.astype(np.float64)
        self._margins = np.zeros(len(labels))
        self._move(objective.prior(np.maximum(fields[0].class_rows, 1).tolist()))

    def test(self, cross: Cross) -> tuple[float, Numbers]:
        """(z², each row's effect)."""
        group, slope, curvature = self._group(cross).astype(np.intp), self._slope, self._curvature
        others_slope = np.bincount(group, slope).take(group) - slope
        others_curvature = np.bincount(group, curvature).take(group) - curvature
        tried = []
        for ridge in _RIDGES:
            effect = others_slope / (others_curvature + ridge)
            agreement = max(np.einsum("i,i", effect, slope), 0)
            size = np.einsum("i,i,i", effect, effect, curvature) + 1e-9
            # Each pair of rows stands twice in the agreement, which doubles its variance.
            tried.append((agreement**2 / (2 * size * self._dispersion), agreement / size, effect))
        score, step, effect = max(tried, key=lambda one: one[0])
        return float(score), step * effect

    def take(self, cross: Cross, share: float) -> float:
        score, effect = self.test(cross)
        self._move(share * np.clip(effect, -2, 2))
        return score

    def _move(self, change: Numbers | float) -> None:
        self._margins += change
        expected = self._objective.standardised(self._objective.scores(self._margins))
        self._slope, self._curvature = self._labels - expected, self._objective.curvature(expected)
        self._dispersion = max(np.square(self._slope).sum() / self._curvature.sum(), 1e-9)

    def _group(self, cross: Cross) -> NDArray[np.int32]:
        if cross not in self._groups:
            keys = np.zeros(len(self._labels), np.int64)
            for name in cross:
                keys = keys * self.fields[name].size + self._cells[name]
            self._groups[cross] = pa.array(keys).dictionary_encode().indices.to_numpy()
        return self._groups[cross]
