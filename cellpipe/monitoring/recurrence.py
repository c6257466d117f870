"""Rows that recur for a client are less evidence than as many rows of different clients.

The *design effect* is how many rows are worth one independent row. Where a client's rows are all
alike, it is the mean number of rows that a row's client has (Kish).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellpipe.values import hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes

_SKETCH = 2**10
# Keys that do not recur stay below this, by four of the sketch's standard errors.
RECURS = 1.2


def sketch(clients: Hashes | None, weights: Numbers) -> Numbers:
    """A count sketch, whose squares add up to those of the clients' weights, give or take 4%.

    Sketches add up, so no pass need gather a client's rows.
    """
    if clients is None:
        return np.zeros(0)
    signs, slots = np.divmod((hashing.mix(clients) % (2 * _SKETCH)).astype(np.intp), _SKETCH)
    return np.bincount(slots, weights * (2 * signs - 1), _SKETCH).astype(np.float64)


def sketched_rows_each(sketched: Numbers, squares: float) -> float:
    """`squares` are those of the rows' own weights."""
    return max(float(sketched @ sketched) / squares, 1)


def rows_each(clients: Hashes, weights: Numbers) -> float:
    """Exactly, for rows that are in memory."""
    totals = np.bincount(np.unique(clients, return_inverse=True)[1], weights)
    return float(totals @ totals / (weights @ weights))


def design_effect(rows_each: Any, agreement: Any) -> Any:
    return 1 + agreement * np.maximum(rows_each - 1, 0)


def agreement(clients: Hashes, bins: NDArray[Any]) -> float:
    """How often two rows of a client share a bin: 0 is chance, and 1 is always."""
    chance = float(np.square(np.bincount(bins) / len(bins)).sum())
    if chance == 1 or not (pairs := _pairs(clients)):
        return 1.0
    alike = _pairs(hashing.mix(clients) + bins.astype(np.uint64)) / pairs
    return max((alike - chance) / (1 - chance), 0)


def _pairs(hashes: Hashes) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int(counts @ (counts - 1))
