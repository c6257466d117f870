"""Which findings are told, and at which level. Periods are taken in order of time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cellpipe.monitoring import groups
from cellpipe.monitoring.findings import Finding, Policy, Thresholds

# An alert that has been raised needs no more than this to go on for another period.
_GOES_ON = 0.05


class Evidence(NamedTuple):
    span: Sequence[int]
    """The groups that were tested together: one segment's, up to this period's."""
    finding: Finding
    p: float
    """Multiplied by the number of tests."""
    lately: Finding | None = None
    """The same test of the span's later part."""


Subjects = defaultdict[int, set[object]]
"""By group."""


class Alerting:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.alerts: list[Evidence] = []
        self.watch: list[Evidence] = []
        self.alerted, self._alone = Subjects(set), Subjects(set)

    def add(self, evidence: Sequence[Evidence], before: dict[int, int]) -> None:
        """One period's. `before` has each group's forerunner."""
        alert, watch = self._policy
        single = [one for one in evidence if len(one.span) == 1]
        decisive = [one for one in single if _holds(one, alert)]
        for one in decisive:
            self._alone[one.span[0]].add(one.finding.subject)
        # One bad period must not condemn those around it.
        lasting = [
            one
            for one in sorted(evidence, key=lambda one: one.p)
            if len(one.span) > 1
            and _holds(one, watch)
            and not any(_is_said(one, at, self._alone) for at in one.span)
        ]
        going_on = [
            one._replace(p=one.finding.p)
            for one in single
            if one.finding.subject in self.alerted.get(before.get(one.span[0], 0), ())
            and one.finding.reaches(alert)
            and one.finding.p < _GOES_ON
        ]
        self.alerts += _unsaid(decisive, self.alerted)
        self.alerts += _unsaid([*(e for e in lasting if _holds(e, alert)), *going_on], self.alerted)
        said = Subjects(set, {at: {*self.alerted[at]} for at in {e.span[-1] for e in evidence}})
        self.watch += _unsaid([one for one in (*single, *lasting) if _holds(one, watch)], said)


def _holds(evidence: Evidence, level: Thresholds) -> bool:
    """A fault that has been mended is no longer told, though its periods are still in the span."""
    is_large = all(one.reaches(level) for one in (evidence.finding, evidence.lately) if one)
    return is_large and evidence.p < level["chance"]


def _is_said(evidence: Evidence, group: int, said: Subjects) -> bool:
    """A field's drift is cause enough for that of its pairs, and the whole's for a segment's."""
    finding = evidence.finding
    subjects = [finding.subject, *((name,) for name in finding.fields)]
    places = [group] if finding.stands_out else [group, groups.whole(group)]
    return any(not said[place].isdisjoint(subjects) for place in places)


def _unsaid(evidence: Sequence[Evidence], said: Subjects) -> Iterator[Evidence]:
    """The whole period's come first."""
    for one in sorted(evidence, key=lambda one: groups.segment(one.span[-1]) != groups.WHOLE):
        if not _is_said(one, one.span[-1], said):
            yield one
        said[one.span[-1]].add(one.finding.subject)
