"""From each group's counts to the periods, segments and alerts of monitor.json."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from cellpipe.monitoring import causes, groups, recurrence
from cellpipe.monitoring.causes import Trial
from cellpipe.monitoring.census import Census, Layout
from cellpipe.monitoring.findings import Finding
from cellpipe.monitoring.groups import WHOLE, Every
from cellpipe.monitoring.judges.shared import Figures
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.monitoring.shifts import TRAINING, Shifts
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

T = TypeVar("T", Census, Outcomes)
Trials = Mapping[tuple[int, int], Trial]
"""By group and field."""

FALSE_ALERTS = 0.001
"""The most that chance may raise any alert in a period, over all its tests (Bonferroni)."""


def with_wholes(by_group: Mapping[int, T]) -> dict[int, T]:
    """Beside the segments, their sum in each period."""
    every = dict(by_group)
    for group in sorted(by_group):
        if (whole := groups.whole(group)) != group:
            every[whole] = every[whole] + every[group] if whole in every else every[group]
    return every


class Assessment:
    def __init__(
        self,
        layout: Layout,
        censuses: Mapping[int, Census],
        outcomes: Mapping[int, Outcomes],
        every: Every,
        segments: Sequence[str],
        expected_to_move: Collection[str] = (),
        rows_each: float | None = 1,
    ) -> None:
        """Those fields raise no alert. Without a client's `rows_each` period, sketches tell it."""
        self._assumed = rows_each
        self._expected_to_move = set(expected_to_move)
        self._layout, self._every, self._segments = layout, every, segments
        self.censuses, self._outcomes = with_wholes(censuses), with_wholes(outcomes)
        self._entries: dict[int, dict[str, Any]] = {}
        self._alerts: list[tuple[int, Finding, float]] = []
        self.suspects: dict[int, list[int]] = {}
        """For each group, the fields to try `causes` on."""
        self._expected = layout.expected()
        self._segments_so_far = defaultdict[int, np.ndarray](lambda: np.zeros(layout.size))
        self._clients_so_far = defaultdict[int, float](lambda: 1)
        for _, of_period in groupby(sorted(self.censuses), groups.whole):
            self._assess(list(of_period)[::-1])

    def content(
        self, trials: Trials, left_out: Mapping[int, Mapping[str, int | None]]
    ) -> dict[str, list[dict[str, Any]]]:
        """`left_out` counts each group's rows whose labels are not used."""
        for group, entry in self._entries.items():
            entry |= left_out[group]
            entry["moved"] = self._moved(group, trials)
        entries = [self._entries[group] for group in sorted(self._entries)]
        return {
            "periods": [entry for entry in entries if "segment" not in entry],
            "segments": [entry for entry in entries if "segment" in entry],
            "alerts": [self._alert(*alert, trials) for alert in self._alerts],
        }

    def _assess(self, of_period: list[int]) -> None:
        """The whole period comes first, and a segment does not repeat its alerts."""
        tests = [(group, finding) for group in of_period for finding in self._findings(group)]
        raised = defaultdict[int, set[object]](set)
        for group, finding in tests:
            if finding.matters and (p := finding.p * len(tests)) < FALSE_ALERTS:
                said = raised[group] | raised[of_period[0]]
                # A field's drift is cause enough for that of its pairs.
                if said.isdisjoint([_subject(finding), *((name,) for name in finding.fields)]):
                    self._alerts.append((group, finding, p))
                raised[group].add(_subject(finding))
        for group in of_period[1:]:
            self._remember(group, raised[group] | raised[of_period[0]])

    def _findings(self, group: int) -> Iterator[Finding]:
        layout, census, outcomes = self._layout, self.censuses[group], self._outcomes.get(group)
        if outcomes:
            agreement = clients.of_labels if (clients := layout.reference.clients) else 1
            each = self._rows_each(outcomes, outcomes.labelled)
            outcomes = outcomes.effective(recurrence.design_effect(each, agreement))
        judge, segment, observed = layout.judge, groups.segment(group), self._observed(census)
        shifts = Shifts(layout, observed, census.mean_score, self._expected, TRAINING)
        figures: Figures = {"rows": census.rows, "labelled": outcomes.labelled if outcomes else 0}
        figures["mean_score"] = census.mean_score
        figures |= dict.fromkeys(["mean_label", "auc", "estimated_auc", *judge.names])
        figures |= judge.measured(outcomes) if outcomes else {}
        figures |= judge.estimated(observed[layout.levels])
        self._entries[group] = {**self._place(group), **figures, **shifts.figures}
        if suspects := causes.suspects(layout, shifts):
            self.suspects[group] = suspects
        worth = census.rows * observed[layout.levels].sum() / census.effective[layout.levels].sum()
        yield from judge.findings(figures | {"rows": round(worth)}, outcomes, segment == WHOLE)
        if segment != WHOLE:
            # A segment always differs from the training rows as a whole.
            earlier = self._segments_so_far[segment]
            if self._assumed != 1 or layout.reference.clients:
                # Those periods may all have been of the same clients.
                earlier = layout.among(earlier, self._clients_so_far[segment])
            whose = "in the segment's earlier periods"
            shifts = Shifts(layout, observed, census.mean_score, earlier, whose)
        yield from (one for one in shifts.findings if self._expected_to_move.isdisjoint(one.fields))

    def _rows_each(self, counted: Census | Outcomes, rows: int) -> float:
        each = self._assumed or recurrence.sketched_rows_each(counted.clients, counted.squares)
        return min(each, rows)

    def _clients(self, census: Census) -> float:
        return census.weight**2 / census.squares / self._rows_each(census, census.rows)

    def _observed(self, census: Census) -> np.ndarray:
        if self._assumed == 1:
            return census.effective
        return self._layout.among(census.effective, self._clients(census))

    def _remember(self, group: int, raised: set[object]) -> None:
        """What had no alert is what the segment's later periods are compared with."""
        layout, counts = self._layout, self.censuses[group].effective.copy()
        reference = layout.reference
        for at, column in enumerate(reference.columns):
            if (column.name,) in raised:
                counts[layout.buckets[at]] = counts[layout.odd[at]] = 0
        for pair, span in zip(reference.pairs, layout.pairs, strict=True):
            left, right = reference.names([pair.left, pair.right])
            if raised & {(left, right), (left,), (right,)}:
                counts[span] = 0
        if "score" in raised:
            counts[layout.scores] = 0
        segment, clients = groups.segment(group), self._clients(self.censuses[group])
        self._segments_so_far[segment] += counts
        self._clients_so_far[segment] = max(self._clients_so_far[segment], clients)

    def _place(self, group: int) -> dict[str, str]:
        place, segment = {"period": groups.period(group, self._every)}, groups.segment(group)
        return place if segment == WHOLE else place | {"segment": self._segments[segment]}

    def _moved(self, group: int, trials: Trials) -> list[dict[str, Any]]:
        tried = [(at, trials.get((group, at))) for at in self.suspects.get(group, [])]
        moved: list[dict[str, Any]] = [
            {"field": self._layout.reference.columns[at].name, "effect": trial.gain / trial.rows}
            for at, trial in tried
            if trial
        ]
        return sorted(moved, key=lambda one: -abs(one["effect"]))

    def _alert(self, group: int, finding: Finding, p: float, trials: Trials) -> dict[str, Any]:
        sentences = [finding.message]
        for at, column in enumerate(self._layout.reference.columns):
            trial = trials.get((group, at))
            if trial and finding.fields == (column.name,) and finding.kind != "missing":
                fewest_rows = FEWEST_HOLDERS * (self._assumed or 1)
                sentences.append(causes.described(column, trial.cells, fewest_rows))
        return {
            "segment": None,
            **self._place(group),
            "kind": finding.kind,
            "field": " × ".join(finding.fields) or None,
            "fields": list(finding.fields),
            "message": " ".join(filter(None, sentences)),
            "p": p,
        }


def _subject(finding: Finding) -> object:
    """One alert about it is enough."""
    return finding.fields or finding.kind
