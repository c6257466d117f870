"""All that an aggregate needs of some events, in a form that merges.

Nothing is ever subtracted, as it would be from running sums. So a window's value does not depend on
the events outside it, and a large amount there cannot swallow the small ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.values.cells import Numbers

Places = NDArray[np.intp]


class Summary(NamedTuple):
    """Each part is (sets of events, series). Stacked, they are one array."""

    events: Numbers
    total: Numbers
    mean_time: Numbers
    squares: Numbers
    """With the next two: the sums of products of the values' and the times' deviations."""
    time_squares: Numbers
    products: Numbers
    lowest: Numbers
    highest: Numbers
    first_time: Numbers
    last_time: Numbers
    last: Numbers
    """The highest value at the last time."""


_NOTHING = np.array([0, 0, 0, 0, 0, 0, np.inf, -np.inf, np.inf, -np.inf, -np.inf])


def empty(sets: int, series: int) -> Numbers:
    return np.broadcast_to(_NOTHING[:, None, None], (len(_NOTHING), sets, series)).copy()


def of_events(times: Numbers, values: Numbers, starts: Places) -> Numbers:
    """Of the runs of events that begin at `starts`. `values` is (events, series), with NaNs."""
    has, times = np.isfinite(values), times[:, None]
    sizes = np.diff(starts, append=len(values))

    def summed(amounts: Numbers) -> Numbers:
        return np.add.reduceat(amounts, starts, dtype=np.float64)

    def highest(amounts: Numbers, among: NDArray[np.bool_] = has) -> Numbers:
        return np.maximum.reduceat(np.where(among, amounts, -np.inf), starts)

    values, events = np.where(has, values, 0), summed(has)
    total, mean_time = summed(values), summed(has * times) / np.maximum(events, 1)
    away = has * (values - (total / np.maximum(events, 1)).repeat(sizes, axis=0))
    later, last_time = has * (times - mean_time.repeat(sizes, axis=0)), highest(times)
    last = highest(values, has & (times == last_time.repeat(sizes, axis=0)))
    moments = summed(away * away), summed(later * later), summed(away * later)
    ends = -highest(-values), highest(values), -highest(-times), last_time, last
    return np.stack([events, total, mean_time, *moments, *ends])


def merged(one: Numbers, other: Numbers) -> Numbers:
    """The moments are Chan's."""
    a, b, both = Summary(*one), Summary(*other), one + 0
    out = Summary(*both)
    both[:2] += other[:2]
    share = b.events / np.maximum(out.events, 1)
    away = b.total / np.maximum(b.events, 1) - a.total / np.maximum(a.events, 1)
    later, weight = b.mean_time - a.mean_time, a.events * share
    out.mean_time[:] += later * share
    out.squares[:] += b.squares + away * away * weight
    out.time_squares[:] += b.time_squares + later * later * weight
    out.products[:] += b.products + away * later * weight
    np.minimum(a.lowest, b.lowest, out=out.lowest)
    np.maximum(a.highest, b.highest, out=out.highest)
    np.minimum(a.first_time, b.first_time, out=out.first_time)
    np.maximum(a.last_time, b.last_time, out=out.last_time)
    is_later = (b.last_time > a.last_time) | ((b.last_time == a.last_time) & (b.last > a.last))
    np.copyto(out.last, b.last, where=is_later)
    return both


def of_ranges(pieces: Numbers, starts: Places, ends: Places) -> Numbers:
    """Of the pieces from each start up to its end, by a segment tree built level by level."""
    result, starts, ends = empty(len(starts), pieces.shape[2]), starts.copy(), ends.copy()
    while (is_open := starts < ends).any():
        # An odd piece at either end has no partner within the range.
        if len(at := np.flatnonzero(is_open & (starts % 2 == 1))):
            result[:, at] = merged(result[:, at], pieces[:, starts[at]])
            starts[at] += 1
        if len(at := np.flatnonzero((starts < ends) & (ends % 2 == 1))):
            ends[at] -= 1
            result[:, at] = merged(result[:, at], pieces[:, ends[at]])
        ends = np.where(starts < ends, ends // 2, 0)
        if ends.any():
            starts, pieces = starts // 2, merged(pieces[:, :-1:2], pieces[:, 1::2])
    return result
