"""The population stability index (PSI) of new rows against a model's training rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.labels.weights import Weights, as_rows

BINS = 10
# The usual reading: below 0.1 is stable, and above 0.25 has moved.
MOVED = 0.25
FEWEST_ROWS = 100
_BY_CHANCE = 1e-4


def psi(expected: NDArray[Any], observed: NDArray[Any]) -> float:
    """Σ (f − e) ln(f / e) over the bins' shares. Half a row in each keeps it finite."""
    used = expected + observed > 0
    e, f = ((rows[used] + 0.5) / (rows[used] + 0.5).sum() for rows in (expected, observed))
    return float(np.sum((f - e) * np.log(f / e)))


def noise(rows: float, training_rows: float) -> float:
    """The PSI that so many independent rows all but never reach by chance."""
    return float(special.chdtri(BINS + 1, _BY_CHANCE)) * (1 / rows + 1 / training_rows)


def deciles(field: Field) -> NDArray[np.int64]:
    """The bin of each of a number's codes."""
    return np.append(MISSING, 1 + (field.quantiles * BINS).astype(int))


def of_field(field: Field, codes: NDArray[np.int32], weights: Weights = None) -> float:
    """Over about ten bins and one for missing values: many small ones would show only noise."""
    rows = field.weighted.sum(axis=1)
    if field.kind == "number":
        bins = deciles(field)
    else:
        # Values come most frequent first.
        bins = np.where(np.arange(field.size) <= BINS, np.arange(field.size), OTHER)
    expected, by_cell = np.bincount(bins, rows), as_rows(weights, len(codes)).repeat(field.slots)
    is_counted = field.is_counted(codes).ravel()
    return psi(expected, np.bincount(bins[codes.ravel()], by_cell * is_counted, len(expected)))


def score_edges(scores: NDArray[np.floating], scale: float = 1.0) -> list[float]:
    """Edges near the deciles, each midway between two scores, where rounding moves no row."""
    distinct = np.unique((scores / scale).round(5) * scale).astype(np.float64)
    deciles = np.quantile(scores, np.arange(1, BINS) / BINS)
    places = np.searchsorted(distinct, deciles).clip(max=len(distinct) - 1)
    places = np.unique(places[places > 0])
    return ((distinct[places - 1] + distinct[places]) / 2).tolist()


def score_counts(
    edges: list[float], scores: NDArray[np.floating], weights: Weights = None
) -> NDArray[np.int64]:
    """In effective rows."""
    counts = np.bincount(
        np.searchsorted(edges, scores), as_rows(weights, len(scores)), len(edges) + 1
    )
    return np.rint(counts).astype(np.int64)
