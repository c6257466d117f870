"""The search for fairer models: quick trees without the proxies, or on reweighed rows.

The rows are weighted by the code that weights a run's, so a setting means the same in both.
"""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from cellpipe.evaluation import metrics
from cellpipe.evaluation.merit import Judged
from cellpipe.fairness import grouping, impact
from cellpipe.fairness.impact import Impact, Members
from cellpipe.fields.field import Field
from cellpipe.labels.weights import as_rows, mean
from cellpipe.models.tree_members import TreeLearner
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.protected import Grouping
from cellpipe.settings import Settings

_ROWS, _CELLS = 100_000, 10_000_000
_MOST_DROPPED, _LEAST_SHARE = 3, 0.05
_STEPS, _STEP, _MOST_TILT, _EVEN = 10, 0.15, 0.98, 0.97


class _Tried(NamedTuple):
    dropped: list[str]
    tilts: dict[str, float]
    """For each group, as in `fairness.reweigh`."""
    valid: Impact
    misses: dict[int, float]
    """For each group, the sum of how far its validation rows' scores are from their labels."""
    figures: dict[str, impact.Figures]
    """By side."""

    @property
    def merits(self) -> np.ndarray:
        return np.array(
            [self.figures["valid"][n] or 0 for n in ("impact_ratio", "auc", "accuracy")]
        )

    def beats(self, other: "_Tried") -> bool:
        """Only within a kind, since some lenders may not reweigh by a protected column."""
        lead = self.merits - other.merits
        return bool(self.tilts) == bool(other.tilts) and bool(lead.min() >= 0 and lead.any())


@dataclass(frozen=True)
class Search:
    """For one protected column. All that it chooses, it chooses on the validation rows."""

    table: EncodedTable
    fields: Sequence[Field]
    """The model's plain ones, fine."""
    groupings: Sequence[Grouping]
    place: int
    """Of the column among the `groupings`."""
    share: float
    """Of the rows, that is accepted."""
    settings: Settings
    tried: list[_Tried] = field(default_factory=list)

    def run(self, proxies: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Those that are fairer than the `baseline`, and that no other beats in every figure."""
        baseline = self._try([], {})
        if (lowest := baseline.valid.lowest) and lowest.value < _EVEN:
            for dropped in self._droppable(proxies):
                self._try(dropped, {})
            self._reweigh(baseline)
        fairer = [one for one in self.tried if one.merits[0] > baseline.merits[0]]
        best = [one for one in fairer if not any(other.beats(one) for other in fairer)]
        return {
            "baseline": baseline.figures,
            "alternatives": [self._told(one) for one in sorted(best, key=lambda t: t.merits[0])],
        }

    @property
    def _grouping(self) -> Grouping:
        return self.groupings[self.place]

    def _without(self, dropped: Sequence[str]) -> list[Field]:
        return [one for one in self.fields if {one.name, *one.sources}.isdisjoint(dropped)]

    def _droppable(self, proxies: Sequence[Mapping[str, Any]]) -> Iterator[list[str]]:
        """The strongest proxy, the two strongest, and so on."""
        forced = [one for one in self.fields if one.name in self.settings.forced]
        free = {one.name for one in self.fields}.difference(*((f.name, *f.sources) for f in forced))
        names = [p["field"] for p in proxies if (p["share"] or 0) >= _LEAST_SHARE]
        names = [name for name in names if name in free][:_MOST_DROPPED]
        return filter(self._without, (names[: count + 1] for count in range(len(names))))

    def _reweigh(self, last: _Tried) -> None:
        """Dual ascent: each step favours the groups that the last trees approved too seldom."""
        judged, names = last.valid.judged, self._grouping.names
        given = self.settings.fairness.reweigh.get(self._grouping.column, {})
        tilts, step, before = np.array([given.get(names[at], 0.0) for at in judged]), _STEP, 0
        for _ in range(_STEPS):
            rates, rows = np.array([last.valid.rates[at] for at in judged]).T
            way = self.settings.adverse_sign * (rates - mean(rates, rows))
            step /= 2 if np.sum(way * before) < 0 else 1
            moved = tilts + step * way / np.abs(way).max()
            # A tilt lifts the sum of the scores by its group's misses. Together they must cancel.
            moved -= mean(moved, np.array([last.misses[at] for at in judged]))
            # A step at most halves a weight, since the ratio moves ever faster as one nears 0.
            moved = (
                moved.clip((tilts - 1) / 2, (tilts + 1) / 2).clip(-_MOST_TILT, _MOST_TILT).round(2)
            )
            if (moved == tilts).all():
                return
            tilts, before = moved + 0.0, way
            last = self._try([], {names[at]: float(t) for at, t in zip(judged, tilts, strict=True)})
            if not (lowest := last.valid.lowest) or lowest.value >= _EVEN:
                return

    def _try(self, dropped: list[str], tilts: dict[str, float]) -> _Tried:
        settings, column, fields = self.settings, self._grouping.column, self._without(dropped)
        given, sign = settings.fairness.reweigh, settings.adverse_sign
        factors = grouping.factors(self.groupings, given | {column: given.get(column, {}) | tilts})
        table = replace(self.table, factors=factors)
        trees, *_ = TreeLearner(fields, [], table.objective, settings).probe(
            *(table.learning(side, fields) for side in ("train", "valid"))
        )
        impacts, misses, figures = {}, {}, {}
        for side in filter(table.split.rows, ("valid", "test")):
            rows = table.side(side, fields).first(min(_ROWS, _CELLS // len(self.fields)))
            assert rows.groups is not None
            scored = Judged(trees.margins(rows.codes), rows.labels, rows.weights, rows.clients)
            is_accepted = impact.accepted(scored, self.share, sign)
            members = Members.of(self._grouping, rows.groups[:, self.place], scored)
            impacts[side] = members.impact(is_accepted, scored)
            off = np.abs(expit(scored.scores) - rows.labels) * as_rows(rows.weights, rows.size)
            misses[side] = {at: off[own].sum() for at, own in members.places.items()}
            figures[side] = {
                "auc": metrics.auc(*scored[:3]),
                "accuracy": mean(is_accepted != (rows.labels == (sign > 0)), rows.weights),
                **impact.named("impact_ratio", impacts[side].lowest),
            }
        self.tried.append(_Tried(dropped, tilts, impacts["valid"], misses["valid"], figures))
        return self.tried[-1]

    def _told(self, one: _Tried) -> dict[str, Any]:
        column, changes = self._grouping.column, dict[str, Any]()
        if one.dropped:
            changes["drop"] = [*self.settings.drop, *one.dropped]
        if one.tilts:
            changes["fairness.reweigh"] = self.settings.fairness.reweigh | {column: one.tilts}
            if self._grouping.edges and not self.settings.of_column(column).edges:
                # Other rows would have other fifths, and so other groups.
                changes["columns"] = {column: {"edges": self._grouping.edges}}
        told = {"dropped": one.dropped, "reweighed": one.tilts, "settings": changes}
        return told | {"flags": _as_flags(changes), **one.figures}


def _as_flags(changes: Mapping[str, Any]) -> str:
    """A --drop that the command has already would win over --set, but adds to another --drop."""
    words = []
    for name, value in changes.items():
        if name == "drop" and not any("," in one for one in value):
            words += ["--drop", ",".join(value)]
        else:
            words += ["--set", f"{name}={json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)
