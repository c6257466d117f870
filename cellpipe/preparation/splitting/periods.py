"""Where in time each side begins and ends."""

import numpy as np

from cellpipe.values.cells import Numbers


def of_sides(times: Numbers, shares: list[float], gap: float) -> list[float] | None:
    """For each side but the first, the end of the one before it and then its own start.

    `shares` say how many of the `times` should lie before each. No moment is divided, no side is
    empty, and a side's last moment is more than `gap` before the next. None, if that cannot be.
    """
    moments, rows = np.unique(times, return_counts=True)
    before = np.append(0, np.cumsum(rows)) / max(len(times), 1)
    # The earliest moment at which each side can begin.
    earliest = [0]
    for _ in shares:
        reach = moments[earliest[-1] :][:1] + gap
        earliest.append(int(np.searchsorted(moments, reach, side="right").sum() or len(moments)))
    if shares and earliest[-1] >= len(moments):
        return None
    cuts: list[float] = []
    end, skipped = len(moments), 0.0
    for share, first in zip(shares[::-1], earliest[:0:-1], strict=True):
        start = first + int(np.abs(before[first:end] - (share - skipped)).argmin())
        end = int(np.searchsorted(moments, moments[start] - gap))
        skipped += before[start] - before[end]
        cuts = [float(moments[start] - gap), float(moments[start]), *cuts]
    return cuts
