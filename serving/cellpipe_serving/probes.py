"""How a model answers to each field, tried on rows that are made up from training's counts.

The rows depend on the model alone, so nothing learnt here depends on the rows being scored.
"""

import weakref
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellpipe.fields import bins, typical
from cellpipe.fields.field import MISSING, OTHER, Codes, Field
from cellpipe.records.reference import Column
from cellpipe.values.cells import Mask, Numbers
from cellpipe_serving.predictor import Predictor

_RANGES, _TRIALS, _FEWEST_ROWS, _MOST_ROWS = 12, 40_000, 16, 128
# Of the standard deviation of the scores.
_MATTERS = 0.05


class Probe(NamedTuple):
    """One field's values in a few bands, each tried in every made-up row."""

    of_code: bins.Places
    shares: np.ndarray
    """Of training's rows in each band."""
    effects: Numbers
    """(bands, rows, margins): against the row's mean over the bands."""
    is_ordinary: Mask
    """Whether a band is a range or one listed value, and training saw it."""

    def best(self, adverse_sign: int) -> Mask:
        """The bands that are on average as good for the client as any ordinary one."""
        harm = adverse_sign * self.effects.mean(axis=(1, 2))
        if not self.is_ordinary.any():
            return self.is_ordinary
        return (harm <= harm[self.is_ordinary].min()) & self.is_ordinary


class Probes:
    """Each field is tried when it is first asked about. The model must have a reference."""

    def __init__(self, predictor: Predictor) -> None:
        assert predictor.reference
        self._predictor, self._inputs = predictor, predictor.inputs.fields
        self.columns: list[Column] = predictor.reference.columns
        self._tried: dict[int, Probe] = {}

    @cached_property
    def codes(self) -> list[Codes]:
        """Of the made-up rows, for each field."""
        rows = int(np.clip(_TRIALS / _RANGES / len(self.columns), _FEWEST_ROWS, _MOST_ROWS))
        random = np.random.default_rng(0)
        return [evenly(np.array(one.counts), rows, random) for one in self.columns]

    def of(self, at: int) -> Probe:
        if at not in self._tried:
            self._tried[at] = self._try(at)
        return self._tried[at]

    def matters(self, at: int) -> bool:
        """Whether the field's values, or the lack of one, move the scores noticeably."""
        probe = self.of(at)
        squares = np.square(probe.effects).mean(axis=(1, 2))
        size = np.sqrt(max(probe.shares @ squares, squares[probe.of_code[MISSING]]))
        return bool(size > _MATTERS * self._spread)

    def bands(self, at: int, cells: np.ndarray) -> bins.Places:
        """Of the field's cells, as the graph takes them. A list goes by its first item."""
        field, first = self.columns[at].field, cells[:, 0] if cells.ndim > 1 else cells
        return self.of(at).of_code[self._predictor.codes(field, first)]

    @cached_property
    def _feed(self) -> dict[str, np.ndarray]:
        return {one.name: self._cells(at, self.codes[at]) for at, one in enumerate(self._inputs)}

    @cached_property
    def _spread(self) -> float:
        return float(np.sqrt(self._margins(self._feed).var(axis=0).mean()))

    def _cells(self, at: int, codes: Codes) -> np.ndarray:
        one, field = self._inputs[at], self.columns[at].field
        cells = typical.as_input(field, codes)
        return np.repeat(cells[:, None], one.length, axis=1) if one.length else cells

    def _margins(self, feed: Mapping[str, np.ndarray]) -> Numbers:
        scores = self._predictor.run(feed).astype(np.float64)
        return self._predictor.log_odds(scores).reshape(len(scores), -1)

    def _try(self, at: int) -> Probe:
        field, counts = self.columns[at].field, np.array(self.columns[at].counts)
        of_code = bins.ranges(field, _RANGES) if field.kind == "number" else np.arange(field.size)
        members = [np.flatnonzero(of_code == band) for band in range(of_code.max() + 1)]
        middles = [own[counts[own].cumsum().searchsorted(counts[own].sum() / 2)] for own in members]
        rows, shares = len(self.codes[at]), np.bincount(of_code, counts / max(counts.sum(), 1e-9))
        cells = self._cells(at, np.array(middles))
        margins = np.array(
            [
                self._margins(self._feed | {self._inputs[at].name: np.repeat(cell, rows, axis=0)})
                for cell in np.split(cells, len(cells))
            ]
        )
        is_ordinary = (shares > 0) & (not self._inputs[at].length)
        is_ordinary[of_code[_apart(field)]] = False
        return Probe(of_code, shares, margins - np.tensordot(shares, margins, 1), is_ordinary)


_KNOWN = weakref.WeakKeyDictionary[Predictor, Probes]()


def probes_of(predictor: Predictor) -> Probes | None:
    """They last as long as the predictor. A model without a reference has none."""
    if predictor.reference and predictor not in _KNOWN:
        _KNOWN[predictor] = Probes(weakref.proxy(predictor))
    return _KNOWN.get(predictor)


def evenly(counts: Numbers, rows: int, random: np.random.Generator) -> Codes:
    """Codes at even steps through the counts, in a random order."""
    steps = (random.permutation(rows) + 0.5) / rows * counts.sum()
    return counts.cumsum().searchsorted(steps).astype(np.int32)


def _apart(field: Field) -> list[int]:
    return [MISSING] if field.kind == "number" else [MISSING, OTHER]
