"""The edges of a number's buckets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellpipe.values.cells import Numbers


def fit_edges(
    values: Numbers, rows: NDArray[Any], buckets: int, special: Sequence[float] = ()
) -> list[float]:
    """Edges of about `buckets` equally full buckets, from sorted distinct values and their rows.

    Zero, a lowest value of -1, infinities, the `special` values and any value that would fill a
    bucket get one of their own, and the quantiles come from the rest. Other edges lie midway
    between two seen values, where rounding by a CSV parser or to float32 cannot move a row across.
    """
    finite = np.isfinite(values)
    outer = np.sign(values[~finite]) * np.finfo(np.float64).max
    every, values, rows = values, values[finite], rows[finite].astype(np.float64)
    if special:
        unseen = np.setdiff1d(special, every)
        order = np.argsort(values := np.append(values, unseen))
        values, rows = values[order], np.append(rows, np.zeros(len(unseen)))[order]
        # Both sides, so that no value which training lacked is ever taken for a special one.
        outer = np.union1d(outer, [*special, *_just_above(np.array(special, float))])
    if len(values) < 2:
        return outer.tolist()
    exact = np.isin(values, [0, *special])
    exact[0] |= values[0] == -1
    alone = exact | (rows >= rows[~exact].sum() / buckets)
    shared = np.where(alone, 0, rows)
    width = max(shared.sum() / max(buckets - alone.sum(), buckets // 4, 1), 1)
    bucket = (np.cumsum(shared) - shared / 2) // width
    cut = np.flatnonzero(alone[:-1] | alone[1:] | (bucket[:-1] != bucket[1:]))

    below, above = values[cut], values[cut + 1]
    next_up = _just_above(below)
    midway = np.maximum(below / 2 + above / 2, next_up)
    edges = np.where(exact[cut], next_up, np.where(exact[cut + 1], above, midway))
    return np.union1d(edges, outer).tolist()


def given_edges(edges: Sequence[float], special: Sequence[float]) -> list[float]:
    """The user's own, with a bucket for each special value."""
    return np.unique([*edges, *special, *_just_above(np.array(special, float))]).tolist()


def _just_above(values: Numbers) -> Numbers:
    # Not a subnormal above zero: some runtimes flush those.
    return np.where(values == 0, np.finfo(np.float64).tiny, np.nextafter(values, np.inf))
