"""scorecard.csv: every bin with its points, so that a score can be worked out by hand."""

import math
from collections.abc import Iterator

import numpy as np

from cellpipe.fields import bins
from cellpipe.fields.field import MISSING
from cellpipe.records.scorecard import Bins, Column, Scorecard
from cellpipe.sources import spreadsheets

FILE, BASE = "scorecard.csv", "(base)"
TEXTS = dict.fromkeys(["field", "bin", "field_2", "bin_2"], "str")
OF_A_BIN = ("field", "bin", "from", "below")


def as_csv(card: Scorecard, has_classes: bool) -> str:
    header = [*OF_A_BIN, *(f"{name}_2" for name in OF_A_BIN)]
    header += ["rows", *(["rate", "weight_of_evidence"] if has_classes else ["mean"]), "points"]
    blank, first = [None] * len(OF_A_BIN), card.tables[0]
    everyone = sum(first.rows), sum(first.totals)

    def figures(rows: int, total: float, units: int) -> list[object]:
        rate = float(f"{total / rows:.6g}") if rows else None
        weight = (
            round(_log_odds(rows, total) - _log_odds(*everyone), 4)
            if rows and has_classes
            else None
        )
        return [rows, rate, *[weight] * has_classes, card.points([units]).item()]

    lines = [[BASE, *blank[1:], *blank, *figures(*everyone, card.base)]]
    for table in card.tables:
        labels = [list(_labels(card.columns[one.column], one)) for one in table.bins]
        unseen = list(map(card.unseen_bins, table.bins))
        for cell, places in enumerate(np.ndindex(table.shape)):
            is_unseen = any(side[place] for side, place in zip(unseen, places, strict=True))
            if len(places) > 1 and is_unseen and not table.units[cell]:
                continue
            sides = [side[place] for side, place in zip(labels, places, strict=True)]
            numbers = figures(table.rows[cell], table.totals[cell], table.units[cell])
            lines.append([*sides[0], *[*sides, blank][1], *numbers])
    return spreadsheets.as_csv([header, *lines])


def described(column: Column, binned: Bins) -> Iterator[tuple[str, float, float]]:
    """A name may round a number, so a range also has its exact ends."""
    for number, name in enumerate(binned.names):
        codes = np.flatnonzero(np.equal(binned.of_code, number)).tolist()
        is_range = column.kind == "number" and MISSING not in codes
        yield name, *(bins.span(column.field, codes) if is_range else (-math.inf, math.inf))


def _labels(column: Column, binned: Bins) -> Iterator[list[object]]:
    for name, *ends in described(column, binned):
        yield [column.name, name, *(end if math.isfinite(end) else None for end in ends)]


def _log_odds(rows: int, positives: float) -> float:
    """A bin of one class gets half a row of each."""
    added = 0.0 if 0 < positives < rows else 0.5
    return math.log((positives + added) / (rows - positives + added))
