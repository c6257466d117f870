"""The search among the slices of one field or two, for one margin a row."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from cellpipe.evaluation import significance
from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.evaluation.significance import ClientHashes
from cellpipe.evaluation.weak_spots import evidence
from cellpipe.evaluation.weak_spots.evidence import Promise
from cellpipe.evaluation.weak_spots.slices import Condition, Cuts
from cellpipe.fields.bins import Places
from cellpipe.fields.field import Codes
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import as_rows, mean
from cellpipe.values.cells import Mask

FEWEST_COUNTED, MOST_SPOTS = 30, 5
_PAIRED_FIELDS, _CANDIDATES, _SWEEPS = 16, 40, 3
# A slice ranks badly if it keeps less than this share of the promised lead over guessing.
_KEPT_LEAD = 0.6
_LEVEL, _SLOPE, _USUAL_SLOPE = _TESTS = range(3)


class Spot(NamedTuple):
    conditions: list[Condition]
    rows: Mask
    evidence: float
    """In standard errors."""
    needed: float
    """The most that chance is likely to reach, among so many slices."""
    ranking: tuple[float, float] | None = None
    """(as it is, as it was promised), for one that ranks badly."""

    @property
    def strength(self) -> float:
        """It prefers one field to two, which have more chances to fit the noise."""
        return self.evidence**2 - self.needed**2


class Search:
    """`scored` has margins, and labels that are two classes or standardised.

    A slice's labels are set against the model's own margins. A model that has learnt that a slice
    is noise promises nothing there, so they are also set against the fields' *usual* effects.
    """

    def __init__(
        self,
        scored: Scored,
        objective: Objective,
        codes: Codes,
        clients: ClientHashes,
        fine: Sequence[Cuts],
        coarse: Sequence[Cuts],
    ) -> None:
        self._scored, self._objective, self._clients = scored, objective, clients
        self._codes, self._fine, self._coarse = np.asfortranarray(codes), fine, coarse
        usual = scored._replace(outputs=_additive(scored.outputs, list(map(self._binned, fine))))
        self._own, self._usual = Promise.of(scored, objective), Promise.of(usual, objective)
        counts = np.ones((len(codes), 1))
        self._terms = np.hstack([counts, self._own.terms, self._usual.terms])

    def spots(self, chance: float) -> Iterator[Spot]:
        """Strongest first. `chance` is the most that a true model has of getting any."""
        # One field and two have half of the chance each. Every pair gets a share, since the labels
        # choose those that are tried.
        fields = len(self._fine)
        alone = [self._best([one], chance / 2 / fields) for one in self._fine]
        doubts = [min(spot.needed - spot.evidence for _, spot in one) for one in alone]
        paired = [
            self._best([self._coarse[at] for at in two], chance / 2 / math.comb(fields, 2))
            for two in combinations(sorted(np.argsort(doubts, kind="stable")[:_PAIRED_FIELDS]), 2)
        ]
        clear = [one for some in alone + paired for one in some if one[1].evidence > one[1].needed]
        clear = sorted(clear, key=lambda one: -one[1].strength)[:_CANDIDATES]
        unexplained = np.ones(len(self._codes), bool)
        for _ in range(MOST_SPOTS):
            # A slice must be weak without the rows of those before it.
            tried = ((test, self._confirmed(test, spot, unexplained)) for test, spot in clear)
            if not (clear := [(test, spot) for test, spot in tried if spot]):
                return
            test, best = max(clear, key=lambda one: one[1].strength)
            unexplained &= ~best.rows
            yield best._replace(ranking=best.ranking and self._ranking(test, best.rows)[:2])

    def _binned(self, cuts: Cuts) -> Places:
        return cuts.of_code[self._codes[:, cuts.place]]

    def _best(self, cuts: Sequence[Cuts], chance: float) -> list[tuple[int, Spot]]:
        """For each test, the worst slice of these fields. Its rows are not yet looked up."""
        shape, rows = [one.sets.shape[1] for one in cuts], len(self._codes)
        places = np.ravel_multi_index(list(map(self._binned, cuts)), shape)
        cells = np.ones(rows), places, np.arange(rows + 1)
        sums = (sparse.csc_array(cells, (np.prod(shape), rows)) @ self._terms).T.reshape(-1, *shape)
        sums = sums @ cuts[-1].sets.T
        sums = cuts[0].sets @ sums if len(cuts) > 1 else sums
        own, usual = np.split(sums[1:], 2)
        is_large, found = sums[0] >= FEWEST_COUNTED, []
        # A level may be wrong either way.
        needed = float(-special.ndtri(chance / (len(_TESTS) + 1) / max(is_large.sum(), 1)))
        for test, each in enumerate([*self._own.evidence(own), self._usual.evidence(usual)[1]]):
            each = np.where(is_large, each, -np.inf)
            best = np.unravel_index(each.argmax(), each.shape)
            conditions = [one.condition(int(at)) for one, at in zip(cuts, best, strict=True)]
            found.append((test, Spot(conditions, np.zeros(0, bool), float(each[best]), needed)))
        return found

    def _confirmed(self, test: int, spot: Spot, unexplained: Mask) -> Spot | None:
        met = [one.codes[self._codes[:, one.place]] for one in spot.conditions]
        spot = spot._replace(rows=np.all(met, axis=0))
        rows, weights = spot.rows & unexplained, self._scored.weights
        if not rows.any() or significance.counted(rows, weights, self._clients) < FEWEST_COUNTED:
            return None
        found = self._promise(test).of_rows(rows, self._clients)[test != _LEVEL]
        if found < spot.needed:
            return None
        spot, (margins, labels, weights) = spot._replace(evidence=found), self._scored.take(rows)
        if test == _LEVEL:
            # Where the model is off as a whole, a slice that it gets right stands out too.
            gap = mean(labels - self._objective.scores(margins), weights)
            relative = mean(labels - self._objective.scores(self._own.margins[rows]), weights)
            return spot if gap / relative > 0.5 else None
        if labels.min() == labels.max():
            return None
        seen, promised, highest = self._ranking(test, rows)
        is_bad = seen < _KEPT_LEAD * promised and highest < promised
        return spot._replace(ranking=(seen, promised)) if is_bad else None

    def _promise(self, test: int) -> Promise:
        return self._usual if test == _USUAL_SLOPE else self._own

    def _ranking(self, test: int, rows: Mask) -> tuple[float, float, float]:
        """(the model's, the promised one, the top of the model's 95% interval)."""
        part = self._scored.take(rows)
        clients = None if self._clients is None else self._clients[rows]
        seen = evidence.ranking(part, self._objective, clients)
        promised = self._promise(test).ranking(rows, as_rows(part.weights, len(part.labels)))
        return seen.gain, promised, seen.high


def _additive(margins: Vector, binned: Sequence[Places]) -> Vector:
    """The nearest sum of one effect for each field's bin, by backfitting. It reads no label."""
    rest, rows = margins.astype(np.float64), [np.bincount(one).clip(min=1) for one in binned]
    for _ in range(_SWEEPS):
        for places, counts in zip(binned, rows, strict=True):
            rest -= (np.bincount(places, rest) / counts)[places]
    return margins - rest
