"""Which ratios and differences say more than the two fields that they are made of.

A candidate is set against an additive model of the fields. It is kept if it clearly explains what
that leaves, or if it does alone all that its two fields do, which spares trees many splits.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.labels.objective import BINARY, Objective
from cellpipe.values.cells import Numbers

Bins = NDArray[np.intp]

MOST = 8
_BINS, _FIELD_BINS, _EDGE_ROWS = 16, 32, 2000
_RIDGE, _SWEEPS, _RETESTED = 2, 4, 40
# As a chi-squared less its degrees of freedom. Chance reaches it about once in a million.
_CLEAR = 42
# Of what two fields explain, a stand-in explains the first share, and neither alone the second.
_ALL, _MOSTLY = 0.98, 0.75
_NEAR_COPY = 0.97


class Candidate(NamedTuple):
    sources: tuple[str, str]
    values: Callable[[], Numbers]


def chosen(
    candidates: Sequence[Candidate],
    numbers: Mapping[str, Numbers],
    categories: Mapping[str, Bins],
    labels: Numbers,
    objective: Objective,
) -> list[int]:
    """The places of the real ones, best first. `labels` has a row for each contrast."""
    bins = {name: _binned(own, _FIELD_BINS) for name, own in numbers.items()} | dict(categories)
    model = _Additive(bins, labels, objective if len(labels) == 1 else BINARY)
    merits = [model.merit(_binned(one.values(), _BINS), one.sources) for one in candidates]
    best = [int(at) for at in np.argsort(merits)[::-1][:_RETESTED] if merits[at] > _CLEAR]
    tried = {at: _binned(candidates[at].values(), _BINS) for at in best}
    for at in best:
        sources = (bins[name] for name in candidates[at].sources if name in numbers)
        if any(_is_near_copy(tried[at], one) for one in sources):
            del tried[at]
    kept: list[int] = []
    while tried and len(kept) < MOST:
        merit, at = max((model.merit(own, candidates[at].sources), at) for at, own in tried.items())
        if merit <= _CLEAR:
            break
        kept.append(at)
        model.take(_binned(candidates[at].values(), _FIELD_BINS), candidates[at].sources)
        tried = {
            n: own
            for n, own in tried.items()
            if {*candidates[n].sources} != {*candidates[at].sources}
        }
    return kept


def _binned(values: Numbers, count: int) -> Bins:
    """About equally full, and a missing value last. The rows come in a random order."""
    some = np.sort(values[:_EDGE_ROWS])
    some = some[: np.count_nonzero(~np.isnan(some))]
    bins = np.zeros(len(values), np.uint8)
    for edge in np.unique(some[np.arange(1, count) * len(some) // count] if len(some) else []):
        bins += values > edge
    return np.where(np.isnan(values), count, bins).astype(np.intp)


def _is_near_copy(one: Bins, other: Bins) -> bool:
    both = (one < _BINS) & (other < _FIELD_BINS)
    if both.sum() < 2 or not (one[both].std() and other[both].std()):
        return True
    return bool(abs(np.corrcoef(one[both], other[both])[0, 1]) > _NEAR_COPY)


class _Additive:
    def __init__(self, bins: Mapping[str, Bins], labels: Numbers, objective: Objective) -> None:
        self._bins, self._labels, self._objective = dict(bins), labels, objective
        self._effects = {name: np.zeros(labels.shape) for name in bins}
        mean = labels.mean(axis=1, keepdims=True).clip(1e-6, 1 - 1e-6)
        self._margins = np.zeros(labels.shape) + objective.has_classes * np.log(mean / (1 - mean))
        self._fit(_SWEEPS)

    def merit(self, bins: Bins, sources: tuple[str, str]) -> float:
        left, right = (self._pulls[name] for name in sources)
        beyond = self._gain(bins, self._slope)
        alone = [self._alone[name] for name in sources]
        if min(alone) <= _CLEAR:
            return beyond
        # What the two fields explain together, less what their bins would by chance.
        both = float(((left + right) * (left + right + 2 * self._slope) / self._curvature).sum())
        both -= sum(self._freedom(self._bins[name]) for name in sources)
        own = self._gain(bins, self._slope + left + right)
        better = max(self._gain(self._bins[name], self._slope + left + right) for name in sources)
        return max(beyond, own - better if own >= _ALL * both and better < _MOSTLY * own else 0)

    def take(self, bins: Bins, sources: tuple[str, str]) -> None:
        """It is fitted before its sources, so that it takes what it can of their effects."""
        for name in sources:
            self._margins -= self._effects[name]
            self._effects[name] = np.zeros(self._labels.shape)
        name = f"\0{len(self._bins)}"
        self._bins, self._effects[name] = {name: bins} | self._bins, np.zeros(self._labels.shape)
        self._fit(_SWEEPS // 2)

    def _fit(self, sweeps: int) -> None:
        for name, bins in [*self._bins.items()] * sweeps:
            self._measure()
            working = self._slope + self._curvature * self._effects[name]
            slopes, curvatures = self._sums(bins, working), self._sums(bins, self._curvature)
            effect = (slopes / (curvatures + _RIDGE))[:, bins]
            change = (effect - self._effects[name]).clip(-2, 2)
            self._effects[name] += change
            self._margins += change
        self._measure()
        self._pulls = {}
        for name, own in self._effects.items():
            mean = np.average(own, 1, self._curvature, keepdims=True)
            self._pulls[name] = self._curvature * (own - mean)
        self._alone = {
            name: self._gain(self._bins[name], self._slope + pull)
            for name, pull in self._pulls.items()
        }

    def _measure(self) -> None:
        """The slope and curvature are in units of the errors' variance."""
        if self._objective.has_classes:
            expected = self._objective.scores(self._margins).astype(np.float64)
            self._slope, self._curvature = self._labels - expected, expected * (1 - expected) + 1e-6
        else:
            variance = max(float(np.mean(np.square(self._labels - self._margins))), 1e-6)
            self._slope = (self._labels - self._margins) / variance
            self._curvature = np.full(self._labels.shape, 1 / variance)
        # A regression's errors may be far larger in some bins.
        self._noise = (self._curvature + np.square(self._slope)) / 2

    def _gain(self, bins: Bins, slope: Numbers) -> float:
        spread = self._sums(bins, self._noise)
        explained = np.square(self._sums(bins, slope)) / (spread + _RIDGE)
        return float(explained.sum() - np.count_nonzero(spread))

    def _freedom(self, bins: Bins) -> int:
        return len(self._labels) * int(np.count_nonzero(np.bincount(bins)))

    @staticmethod
    def _sums(bins: Bins, amounts: Numbers) -> Numbers:
        return np.array([np.bincount(bins, one) for one in amounts])
