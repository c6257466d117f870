"""Which fields moved a group's mean score.

A sample of its rows is scored again with one field *restored*: changed in as few rows as will give
it training's shares of each bucket. What the mean loses by that is what the field's drift added.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from cellpipe.errors import listing
from cellpipe.fields.field import Codes
from cellpipe.monitoring.census import Layout
from cellpipe.monitoring.findings import Thresholds
from cellpipe.monitoring.shifts import Shifts
from cellpipe.records.reference import Column
from cellpipe.values import cells
from cellpipe.values.cells import Numbers
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

MOST_FIELDS = 20
_CLEAR, _SLIGHT_PSI = 1e-3, 0.02
_ALL_ROWS, _FEWEST_ROWS, _MOST_ROWS = 300_000, 100, 1000


@dataclass(frozen=True)
class Trial:
    """One field, in a sample of one group. Each row counts for its weight."""

    rows: float
    gain: float
    """The sum of the scores, less their sum with the field restored."""
    cells: list[tuple[Any, int]]
    """A number's values, or a category's new ones, each with its client's hash."""

    def __add__(self, other: "Trial") -> "Trial":
        return Trial(self.rows + other.rows, self.gain + other.gain, self.cells + other.cells)


def suspects(layout: Layout, shifts: Shifts, level: Thresholds) -> list[int]:
    """The places of the plain fields that have clearly drifted, furthest first."""
    clear = [one for one in shifts.findings if len(one.fields) == 1 and one.p < _CLEAR]
    large = {one.fields[0] for one in clear if one.reaches(level)}
    named = {one.fields[0] for one in clear}
    psi = {
        at: figures["psi"]
        for at, figures in enumerate(shifts.figures["fields"])
        if (name := figures["field"]) in named
        and (name in large or figures["psi"] >= _SLIGHT_PSI)
        and not layout.reference.columns[at].length
    }
    return sorted(psi, key=lambda at: -psi[at])[:MOST_FIELDS]


def sample_size(trials: int) -> int:
    """For each group, when there are so many trials in all."""
    return min(max(_ALL_ROWS // trials, _FEWEST_ROWS), _MOST_ROWS)


def restored(column: Column, observed: Numbers, codes: Codes, draws: Numbers) -> Codes:
    """Rows leave the buckets that have too many, and fill those with too few, keeping in order."""
    now, then = observed / observed.sum(), np.array(column.counts) / sum(column.counts)
    surplus, deficit = np.maximum(now - then, 0), np.maximum(then - now, 0)
    depth = draws * now[codes]
    reached = (surplus.cumsum() - surplus)[codes] + depth
    targets = np.searchsorted(deficit.cumsum(), reached, side="right").clip(max=len(now) - 1)
    return np.where(depth < surplus[codes], targets, codes).astype(np.int32)


def described(column: Column, held: Sequence[tuple[Any, int]], fewest_rows: float) -> str:
    """A sentence on a trial's cells, or nothing. It quotes no value that only a few hold."""
    sampled, clients = [cell for cell, _ in held], [client for _, client in held]
    if column.kind != "number":
        texts = (
            sampled
            if column.kind == "category"
            else cells.as_text(np.array(sampled, float)).to_pylist()
        )
        holders = Counter(text for text, _ in set(zip(texts, clients, strict=True)))
        commonest = [
            text
            for text, rows in Counter(sorted(texts)).most_common()
            if rows >= fewest_rows and holders[text] >= FEWEST_HOLDERS
        ][:3]
        return f"The commonest new values are {listing(commonest)}." if commonest else ""
    numbers = np.array(sampled, np.float64)
    holding = set(compress(clients, np.isfinite(numbers)))
    numbers = numbers[np.isfinite(numbers)]
    if column.median is None or len(numbers) < fewest_rows or len(holding) < FEWEST_HOLDERS:
        return ""
    now, then = column.written(float(np.median(numbers))), column.written(column.median)
    return f"Its median is about {now}, where it was {then} in training." if now != then else ""
