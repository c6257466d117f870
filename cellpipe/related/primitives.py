"""Each kind of aggregate, declared once: what it takes, what it is called, and how it is computed.

With no events, a count, a sum and the distinct values are 0, and all the others are missing.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from cellpipe.related.definitions import Aggregate, How, Link, Series
from cellpipe.related.summaries import Summary
from cellpipe.values.cells import Numbers
from cellpipe.values.dates import DAY

TINY = 1e-9
"""A sum that is so small a share of its terms is 0, whatever rounding has left of it."""
FLAT = 1e-6
"""A trend with so small a correlation is 0."""


class Seen(NamedTuple):
    """Of one series, for each row."""

    own: Summary
    """In the aggregate's window."""
    recent: Summary
    """In a ratio's shorter one."""
    every: Numbers
    """All the events in the window, whether of the series or not."""
    now: Numbers
    unit: float


class Primitive(NamedTuple):
    takes: Literal["events", "number", "category", "any"]
    sentence: str
    """`of` is the column or the table with its filter, and `within` the window."""
    compute: Callable[[Seen], Numbers] | None
    """None for the distinct values, which do not merge."""
    sql: str
    """The same, from the parts of a summary, with times counted from the row's."""
    needs_time: bool = False
    grows: bool = False
    """Whether it rises with the length of the history."""
    is_exact: bool = False
    """Whether it is one of the events' own values, and so is not rounded."""


def _total(own: Summary) -> Numbers:
    largest = np.maximum(np.abs(own.lowest), np.abs(own.highest))
    return np.where(np.abs(own.total) > TINY * largest, own.total, 0)


def _mean(own: Summary) -> Numbers:
    return _total(own) / own.events


def _spread(own: Summary) -> Numbers:
    return np.sqrt(own.squares * (own.lowest < own.highest) / np.maximum(own.events - 1, 0))


def _trend(own: Summary) -> Numbers:
    """The least-squares slope."""
    varies = (own.products**2 > FLAT**2 * own.squares * own.time_squares) & (
        own.lowest < own.highest
    )
    return np.where(
        own.first_time < own.last_time, varies * own.products / own.time_squares, np.nan
    )


_MEAN = "total / NULLIF(events, 0)"
PRIMITIVES: dict[How, Primitive] = {
    "count": Primitive(
        "events", "count of {of}{within}", lambda s: s.own.events, "events", grows=True
    ),
    "share": Primitive(
        "events",
        "share of {of}{within}",
        lambda s: s.own.events / s.every,
        "events / NULLIF(all_events, 0)",
    ),
    "pace": Primitive(
        "events",
        "{of} a {unit} since the first",
        lambda s: s.own.events / (s.now - s.own.first_time) * s.unit / (s.own.events > 0),
        "events / -first_time * unit",
        needs_time=True,
    ),
    "sum": Primitive("number", "sum of {of}{within}", lambda s: _total(s.own), "total", grows=True),
    "mean": Primitive("number", "mean of {of}{within}", lambda s: _mean(s.own), _MEAN),
    "lowest": Primitive(
        "number", "lowest {of}{within}", lambda s: s.own.lowest, "lowest", is_exact=True
    ),
    "highest": Primitive(
        "number", "highest {of}{within}", lambda s: s.own.highest, "highest", is_exact=True
    ),
    "spread": Primitive(
        "number",
        "spread of {of}{within}",
        lambda s: _spread(s.own),
        "CASE WHEN lowest < highest THEN SQRT(squares / (events - 1)) WHEN events > 1 THEN 0 END",
    ),
    "trend": Primitive(
        "number",
        "trend of {of}{within}",
        lambda s: _trend(s.own) * s.unit,
        "CASE WHEN first_time < last_time THEN CASE WHEN lowest < highest AND products * products "
        f"> {FLAT**2} * squares * time_squares THEN products / time_squares * unit ELSE 0 END END",
        needs_time=True,
    ),
    "last": Primitive("any", "{last}{of}", lambda s: s.own.last, "latest", is_exact=True),
    "since last": Primitive(
        "events",
        "{unit}s since the last of {of}",
        lambda s: (s.now - s.own.last_time) / s.unit,
        "-last_time / unit",
        needs_time=True,
    ),
    "since first": Primitive(
        "events",
        "{unit}s since the first of {of}",
        lambda s: (s.now - s.own.first_time) / s.unit,
        "-first_time / unit",
        needs_time=True,
        grows=True,
    ),
    "distinct": Primitive("category", "distinct values of {of}{within}", None, "kinds", grows=True),
    "count ratio": Primitive(
        "events",
        "count of {of}{recent} over that{within}",
        lambda s: s.recent.events / s.own.events,
        "recent_events / NULLIF(events, 0)",
        needs_time=True,
        grows=True,
    ),
    "sum ratio": Primitive(
        "number",
        "sum of {of}{recent} over that{within}",
        lambda s: _total(s.recent) / _total(s.own),
        "recent_total / NULLIF(total, 0)",
        needs_time=True,
        grows=True,
    ),
    "mean ratio": Primitive(
        "number",
        "mean of {of}{recent} over that{within}",
        lambda s: _mean(s.recent) / _mean(s.own),
        f"recent_total / NULLIF(recent_events, 0) / NULLIF({_MEAN}, 0)",
        needs_time=True,
    ),
}


def aggregate(
    link: Link, how: How, series: Series, window: float | None = None, recent: float | None = None
) -> Aggregate:
    """With its name, such as "mean of payments.days_late in the last 90 days"."""
    of = f"{link.name}.{series.column}" if series.column else link.name
    if where := series.where:
        of += f" with {where.column} {'above 0' if where.value is None else where.value}"
    unit = "day" if link.unit == DAY else "unit"

    def within(span: float | None) -> str:
        if span is None:
            return " so far" * link.is_timed
        count, noun = (span / link.unit, unit) if span >= link.unit else (span / 3600, "hour")
        return f" in the last {noun}" if count == 1 else f" in the last {count:.0f} {noun}s"

    words = {"unit": unit, "last": "last " * link.is_timed, "recent": within(recent)}
    name = PRIMITIVES[how].sentence.format(of=of, within=within(window), **words)
    return Aggregate(name, link.name, how, series, window, recent)
