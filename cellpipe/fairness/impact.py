"""Approval rates, and their *impact ratios*: each group's rate over the highest group's."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from cellpipe.evaluation import significance
from cellpipe.evaluation.merit import Judged
from cellpipe.labels.weights import effective_rows, mean
from cellpipe.records.protected import Grouping, Groups
from cellpipe.values.cells import Mask
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

FEWEST_JUDGED = 50
"""A group that counts for fewer rows, or has fewer clients, is *small*."""
Z = 1.96

Figures = dict[str, float | None]


class Rate(NamedTuple):
    share: float
    rows: float
    """As many independent rows would give as sure a share."""

    @staticmethod
    def of(flags: Mask, rows: Judged) -> "Rate":
        _, _, weights, clients = rows
        if flags.all() or not flags.any():
            whole = np.ones(len(flags), bool)
            return Rate(float(flags[0]), significance.counted(whole, weights, clients))
        repeats = significance.repetition(flags.astype(float), weights, clients)
        return Rate(mean(flags, weights), effective_rows(weights, len(flags)) / repeats)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        share, pull = self.share, Z**2 / self.rows
        half = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4)
        low, high = ((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
        return max(low, 0), min(high, 1)


class Ratio(NamedTuple):
    value: float
    low: float
    high: float

    @staticmethod
    def of(own: Rate, best: Rate) -> "Ratio":
        """The interval joins those of the two rates (MOVER), so a rate of 0 has one too."""
        if own is best:
            return Ratio(1.0, 1.0, 1.0)

        def lowest(a: float, a_low: float, b: float, b_high: float) -> float:
            square, rest = a_low * (2 * a - a_low), b_high * (2 * b - b_high)
            return square / max(a * b + math.sqrt(max((a * b) ** 2 - square * rest, 0)), 1e-300)

        (own_low, own_high), (best_low, best_high) = own.interval, best.interval
        low = lowest(own.share, own_low, best.share, best_high)
        high = 1 / max(lowest(best.share, best_low, own.share, own_high), 1e-6)
        return Ratio(own.share / best.share, low, high)

    @property
    def error(self) -> float:
        return (self.high - self.low) / (2 * Z)


class Impact(NamedTuple):
    """Of one protected column, at one cut-off. A group goes by its place."""

    rates: Mapping[int, Rate]
    judged: list[int]

    @property
    def ends(self) -> tuple[int, int] | None:
        """(the judged group that is approved least, the one approved most), if they compare."""
        ranked = sorted(self.judged, key=lambda at: self.rates[at].share)
        return (ranked[0], ranked[-1]) if ranked[1:] and self.rates[ranked[-1]].share else None

    def ratio(self, group: int) -> Ratio | None:
        return self.ends and Ratio.of(self.rates[group], self.rates[self.ends[1]])

    @property
    def lowest(self) -> Ratio | None:
        return self.ends and self.ratio(self.ends[0])

    @property
    def is_clear(self) -> bool:
        """Whether the ends are further apart than chance puts any two of so many groups, at 5%."""
        if not self.ends:
            return False
        low, high = (self.rates[at] for at in self.ends)
        both = (low.share * low.rows + high.share * high.rows) / (low.rows + high.rows)
        error = math.sqrt(max(both * (1 - both), 1e-12) * (1 / low.rows + 1 / high.rows))
        return bool(ndtr((low.share - high.share) / error) * math.perm(len(self.judged), 2) < 0.05)

    def figures(self, group: int) -> Figures:
        rate = self.rates.get(group)
        return named("approval_rate", rate) | named("impact_ratio", rate and self.ratio(group))


class Members(NamedTuple):
    """Some rows, by their group."""

    places: dict[int, np.ndarray]
    """Of the groups with rows or clients enough to have figures that are no one's own."""
    judged: list[int]

    @staticmethod
    def of(grouping: Grouping, groups: Groups, rows: Judged) -> "Members":
        places, judged = {}, []
        for at in np.unique(groups).tolist():
            own = groups == at
            if significance.counted(own, None, rows.clients) >= FEWEST_HOLDERS:
                places[at] = np.flatnonzero(own)
            worth = significance.counted(own, rows.weights, rows.clients)
            judged += [at] * (worth >= FEWEST_JUDGED and at in grouping.proper)
        return Members(places, judged)

    def impact(self, is_accepted: Mask, rows: Judged) -> Impact:
        rates = {at: Rate.of(is_accepted[own], rows.take(own)) for at, own in self.places.items()}
        return Impact(rates, self.judged)


def cutoff(rows: Judged, share: float, adverse_sign: int) -> float:
    """The score that accepts this share of the rows, by the rule of the report's cut-offs."""
    risks = adverse_sign * rows.scores
    return adverse_sign * float(
        np.quantile(risks, share, method="inverted_cdf", weights=rows.weights)
    )


def accepted(rows: Judged, share: float, adverse_sign: int) -> Mask:
    return adverse_sign * rows.scores <= adverse_sign * cutoff(rows, share, adverse_sign)


def named(name: str, figure: Rate | tuple[float, float, float] | None) -> Figures:
    """A figure and its interval's ends, as the JSON files have them."""
    values = (figure.share, *figure.interval) if isinstance(figure, Rate) else figure
    return dict(zip((name, f"{name}_low", f"{name}_high"), values or [None] * 3, strict=True))
