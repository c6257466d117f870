"""From each group's counts to the periods, segments and alerts of monitor.json."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import add
from typing import Any, TypeVar

import numpy as np

from cellpipe.monitoring import causes, groups, recurrence
from cellpipe.monitoring.alerting import Alerting, Evidence
from cellpipe.monitoring.causes import Trial
from cellpipe.monitoring.census import Census, Layout
from cellpipe.monitoring.findings import NEED_LABELS, Finding, Policy
from cellpipe.monitoring.groups import WHOLE, Every
from cellpipe.monitoring.judges.shared import Figures, Level
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.monitoring.shifts import TRAINING, Shifts
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

T = TypeVar("T", Census, Outcomes)
Trials = Mapping[tuple[int, int], Trial]
"""By group and field."""

SPANS = 3, 6, 12, 36
"""So many of the latest periods are also tested together."""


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
        policy: Policy,
        expected_to_move: Collection[str] = (),
        rows_each: float | None = 1,
        further: Mapping[int, list[Finding]] | None = None,
    ) -> None:
        """Those fields raise no alert. Without a client's `rows_each` period, sketches tell it.

        `further` has the findings of each group that were made elsewhere.
        """
        self._further = further or {}
        self._assumed, self._recurs = rows_each, rows_each != 1 or bool(layout.reference.clients)
        self._expected_to_move = set(expected_to_move)
        self._layout, self._every, self._segments = layout, every, segments
        self.censuses, self._outcomes = with_wholes(censuses), with_wholes(outcomes)
        self._entries: dict[int, dict[str, Any]] = {}
        self._policy, self._alerting = policy, Alerting(policy)
        self._past = defaultdict[int, list[int]](list)
        """Each segment's groups so far."""
        self._sums = {group: self._summed(one) for group, one in self._outcomes.items()}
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
            "alerts": [self._told(one, trials) for one in self._alerting.alerts],
            "watch": [self._told(one, trials) for one in self._alerting.watch],
        }

    def _assess(self, of_period: list[int]) -> None:
        """The whole period comes first."""
        own, before = {group: self._findings(group) for group in of_period}, {}
        tests = sum(map(len, own.values()))
        evidence = [Evidence([at], one, one.p * tests) for at in own for one in own[at]]
        for group in of_period:
            if past := self._past[groups.segment(group)]:
                before[group] = past[-1]
            past.append(group)
            evidence += self._lasting(past, own[group], len(of_period))
        self._alerting.add(evidence, before)
        alerted = self._alerting.alerted
        for group in of_period[1:]:
            self._remember(group, alerted[group] | alerted[of_period[0]])

    def _findings(self, group: int) -> list[Finding]:
        layout, census, segment = self._layout, self.censuses[group], groups.segment(group)
        figures, findings = self._performance([group], census)
        observed = self._observed(census, 1)
        shifts = Shifts(layout, observed, census.mean_score, self._expected, TRAINING)
        self._entries[group] = {**self._place(group), **figures, **shifts.figures}
        if suspects := causes.suspects(layout, shifts, self._policy.alert):
            self.suspects[group] = suspects
        if segment != WHOLE:
            # A segment always differs from the training rows as a whole.
            earlier = self._segments_so_far[segment]
            if self._recurs:
                # Those periods may all have been of the same clients.
                earlier = layout.among(earlier, self._clients_so_far[segment])
            whose = "in the segment's earlier periods"
            shifts = Shifts(layout, observed, census.mean_score, earlier, whose)
        return findings + self._unexpected(shifts) + self._further.get(group, [])

    def _lasting(self, past: list[int], lately: list[Finding], rivals: int) -> Iterator[Evidence]:
        """From ever longer spans. The tests of labels are a family apart from those of inputs."""
        if (last := past[-1]) != groups.whole(last) and last not in self._outcomes:
            return
        for length in sorted({min(length, len(past)) for length in SPANS} - {1}):
            span = past[-length:]
            census = reduce(add, (self.censuses[group] for group in span))
            findings = self._performance(span, census)[1]
            of_labels = [one for one in findings if one.kind in NEED_LABELS]
            families = [(of_labels, rivals)] if last in self._outcomes else []
            blind = [one for one in lately if one.kind not in NEED_LABELS]
            if last == groups.whole(last) and any(one.reaches(self._policy.watch) for one in blind):
                observed = self._observed(census, length)
                shifts = Shifts(self._layout, observed, census.mean_score, self._expected, TRAINING)
                findings += self._unexpected(shifts)
                # Spans overlap, and inputs have rows enough to pay for each one's tests.
                families.append(([one for one in findings if one not in of_labels], len(SPANS)))
            largest = {(one.kind, one.fields): one for one in sorted(lately, key=lambda f: f.size)}
            for family, times in families:
                for one in family:
                    p = one.p * len(family) * times
                    yield Evidence(span, one, p, largest.get((one.kind, one.fields)))
            lately = findings

    def _performance(self, span: Sequence[int], census: Census) -> tuple[Figures, list[Finding]]:
        layout, judge = self._layout, self._layout.judge
        outcomes, peers = None, list[Level]()
        if labelled := [group for group in span if group in self._outcomes]:
            outcomes = Outcomes.total([self._outcomes[group] for group in labelled])
            agreement = clients.of_labels if (clients := layout.reference.clients) else 1
            each = self._rows_each(outcomes, outcomes.labelled, len(labelled))
            effect = recurrence.design_effect(each, agreement)
            outcomes, peers = outcomes.effective(effect), self._peers(labelled, effect)
        levels = self._observed(census, len(span))[layout.levels]
        figures: Figures = {"rows": census.rows, "labelled": outcomes.labelled if outcomes else 0}
        figures["mean_score"] = census.mean_score
        figures |= dict.fromkeys(["labelled_mean_score", "mean_label", "auc", "estimated_auc"])
        figures |= dict.fromkeys(judge.names) | (judge.measured(outcomes) if outcomes else {})
        figures |= judge.estimated(levels)
        worth = round(census.rows * levels.sum() / census.effective[layout.levels].sum())
        is_whole = groups.segment(span[0]) == WHOLE
        return figures, list(judge.findings(figures | {"rows": worth}, outcomes, is_whole, peers))

    def _summed(self, outcomes: Outcomes) -> np.ndarray:
        """For each of the judge's means, what adds up over groups."""
        count, rest = outcomes.count, (outcomes.count, outcomes.squares, outcomes.labelled)
        means = self._layout.judge.means(outcomes)
        return np.array([[one.label * count, one.score * count, *rest] for one in means])

    def _peers(self, span: Sequence[int], design_effect: float) -> list[Level]:
        """They count for no more than training's rows, from which the model learnt the segment."""
        others = np.sum([self._sums[groups.whole(at)] - self._sums[at] for at in span], axis=0)
        most = self._expected[self._layout.buckets[0]].sum()
        return [
            Level(labels / count, scores / count, min(count**2 / squares / design_effect, most))
            for labels, scores, count, squares, labelled in others.tolist()
            if labelled and min(count, squares) > 0
        ]

    def _unexpected(self, shifts: Shifts) -> list[Finding]:
        return [one for one in shifts.findings if self._expected_to_move.isdisjoint(one.fields)]

    def _rows_each(self, counted: Census | Outcomes, rows: int, periods: int) -> float:
        if not self._assumed:
            return min(recurrence.sketched_rows_each(counted.clients, counted.squares), rows)
        # Clients that cannot be told apart may be the same in every period.
        return min(self._assumed * (periods if self._recurs else 1), rows)

    def _clients(self, census: Census, periods: int = 1) -> float:
        return census.weight**2 / census.squares / self._rows_each(census, census.rows, periods)

    def _observed(self, census: Census, periods: int) -> np.ndarray:
        if not self._recurs:
            return census.effective
        return self._layout.among(census.effective, self._clients(census, periods))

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

    def _told(self, evidence: Evidence, trials: Trials) -> dict[str, Any]:
        (span, finding, p, _), group = evidence, evidence.span[-1]
        sentences = [finding.message]
        if len(span) > 1:
            first = groups.period(span[0], self._every)
            sentences.append(f"That is over {len(span)} {self._every}s together, from {first}.")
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
            "periods": len(span),
            "p": p,
        }
