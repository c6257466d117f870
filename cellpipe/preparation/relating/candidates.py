"""Every aggregate that a related table could give."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product

import numpy as np

from cellpipe.related.definitions import Aggregate, Filter, How, Link, Series
from cellpipe.related.primitives import PRIMITIVES, aggregate
from cellpipe.values.categories import Category
from cellpipe.values.cells import Numbers
from cellpipe.values.dates import DAY

# In the link's units, the likeliest first.
_WINDOWS = 90, 30, 365, 7, 180, 14, 730, 1, 60, 1460, 3
_MOST_WINDOWS, _MOST_FILTERS, _MOST_FILTERED_NUMBERS = 8, 24, 32
# Of the rows, this share must have events in a window, and more of them in all time.
_USEFUL = 0.05


def counts(link: Link) -> list[Aggregate]:
    """In each window that could be chosen, and last in all time."""
    further = [1 / 24, 1 / 4] if link.unit == DAY else [10**power for power in range(4, 9)]
    windows = [round(link.unit * one) for one in (*_WINDOWS, *further)] * link.is_timed
    return [aggregate(link, "count", Series(), window) for window in (*windows, None)]


def windows(tried: Sequence[Aggregate], numbers: Numbers) -> list[float]:
    """From those `counts` for some rows."""
    some = numbers[numbers[:, -1] > 0]
    is_useful = (
        np.minimum(np.mean(some > 0, axis=0), np.mean(some < some[:, -1:], axis=0)) >= _USEFUL
    )
    useful = [one.window for one, good in zip(tried, is_useful, strict=True) if good and one.window]
    return sorted(useful[:_MOST_WINDOWS])


def of_facts(link: Link) -> list[Aggregate]:
    """Of a table with one row for each key."""
    hows: list[How] = ["count", "since last"][: 1 + link.is_timed]  # type: ignore[assignment]
    last = [aggregate(link, "last", Series(name)) for name in link.value_columns]
    return [*(aggregate(link, how, Series()) for how in hows), *last]


def of_events(link: Link, filters: Sequence[Filter], spans: list[float]) -> list[Aggregate]:
    categories = [n for n in link.value_columns if isinstance(link.notations[n], Category)]
    numbers, filters = (
        [n for n in link.value_columns if n not in categories],
        filters[:_MOST_FILTERS],
    )
    # Each window is set against the first that is several times as long, and against all time.
    ratios = [
        (long, short)
        for short in spans
        for long in (*islice((one for one in spans if one >= 3 * short), 1), None)
    ]

    def of(series: Series, *hows: How) -> Iterator[Aggregate]:
        for how in hows:
            sentence = PRIMITIVES[how].sentence
            over = [(one, None) for one in (*spans * ("{within}" in sentence), None)]
            if link.is_timed or not (PRIMITIVES[how].needs_time or how == "last"):
                for window, recent in ratios if "{recent}" in sentence else over:
                    yield aggregate(link, how, series, window, recent)

    of_numbers: list[How] = [how for how, one in PRIMITIVES.items() if one.takes == "number"]
    within = (
        Series(name, where)
        for where, name in product(filters, numbers)
        if where.value is not None and name != where.column
    )
    every = chain(
        of(Series(), "count", "pace", "since last", "since first", "count ratio"),
        *(of(Series(name), *of_numbers, "last") for name in numbers),
        *(of(Series(name), "distinct", "last") for name in categories),
        *(of(Series(where=where), "count", "share", "since last") for where in filters),
        *(of(series, "sum", "mean") for series in islice(within, _MOST_FILTERED_NUMBERS)),
    )
    return [*{one.name: one for one in every}.values()]
