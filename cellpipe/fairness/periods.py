"""Monitoring's impact ratios: in each period, at the cut-off that training stored."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from cellpipe.fairness.impact import FEWEST_JUDGED, Impact, Rate, named
from cellpipe.fields.rates import Integers
from cellpipe.monitoring import groups, recurrence
from cellpipe.monitoring.findings import Finding
from cellpipe.records.protected import Protected
from cellpipe.settings import InputSettings
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

Key = tuple[int, int, int]
"""A whole period's number, a protected column's place, and a group's."""


@dataclass(frozen=True)
class Tally:
    """Of some rows. As with a census, two add up."""

    rows: int
    weight: float
    squares: float
    accepted: float
    clients: Numbers
    """Their sketch."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(add, vars(self).values(), vars(other).values()))

    def rate(self, rows_each: float | None) -> Rate:
        """A client's rows count as one. Without their number, the sketch tells it."""
        each = rows_each or recurrence.sketched_rows_each(self.clients, self.squares)
        return Rate(self.accepted / self.weight, max(self.weight**2 / self.squares / each, 1))


def tallies(
    protected: Protected,
    rows: Mapping[str, pa.Array],
    periods: Integers,
    scores: Numbers,
    weights: Numbers,
    clients: Hashes | None,
    options: InputSettings,
) -> Iterator[tuple[Key, Tally]]:
    """Of the protected columns that these rows have."""
    is_accepted = protected.adverse_sign * scores <= protected.adverse_sign * protected.cutoff
    for place, one in enumerate(protected.groupings):
        if pa.types.is_null(rows[one.column].type):
            continue
        keys = (periods | groups.WHOLE) * len(one.names) + one.of(rows[one.column], options)
        for key, at in groups.members(keys.astype(np.int64)):
            (period, group), own = divmod(key, len(one.names)), weights[at]
            sketch = recurrence.sketch(None if clients is None else clients[at], own)
            sums = float(own.sum()), float(own @ own), float(own @ is_accepted[at])
            yield (period, place, group), Tally(len(at), *sums, sketch)


def assessed(
    protected: Protected, tallied: Mapping[Key, Tally], every: groups.Every, rows_each: float | None
) -> tuple[dict[str, Any], dict[int, list[Finding]]]:
    """(`fairness` of monitor.json, each period's findings)."""
    by_period = defaultdict[tuple[int, int], dict[int, Tally]](dict)
    for period, place, group in sorted(tallied):
        by_period[period, place][group] = tallied[period, place, group]
    content: dict[str, Any] = {
        one.column: {
            "probability": protected.cutoff,
            "training": protected.lowest.get(one.column, [None])[0],
            "periods": [],
        }
        for one in protected.groupings
    }
    findings = defaultdict[int, list[Finding]](list)
    for (period, place), own in by_period.items():
        one = protected.groupings[place]
        rates = {at: tally.rate(rows_each) for at, tally in own.items()}
        judged = [at for at in rates if rates[at].rows >= FEWEST_JUDGED and at in one.proper]
        found = Impact({at: r for at, r in rates.items() if r.rows >= FEWEST_HOLDERS}, judged)
        lowest, highest = [one.names[at] for at in found.ends] if found.ends else [None, None]
        entry = {"period": groups.period(period, every), "lowest": lowest, "highest": highest}
        lines = [
            {"group": one.names[at], "rows": tally.rows, "judged": at in judged} | found.figures(at)
            for at, tally in own.items()
        ]
        content[one.column]["periods"].append(
            {**entry, **named("impact_ratio", now := found.lowest), "groups": lines}
        )
        if now and one.column in protected.lowest:
            then, error = protected.lowest[one.column]
            p = float(ndtr((now.value - then) / math.hypot(error, now.error)))
            message = (
                f"Where {one.column!r} is {lowest}, rows are approved {now.value:.2f} times as "
                f"often as where it is {highest}. In training the lowest ratio was {then:.2f}."
            )
            findings[period].append(Finding("impact", (one.column,), p, then - now.value, message))
    return content, findings
