"""The gate's check that a challenger is not less fair than the champion, on the same rows."""

import numpy as np

from cellpipe.evaluation.gate import Check
from cellpipe.evaluation.merit import Judged
from cellpipe.evaluation.significance import Gain
from cellpipe.fairness import impact
from cellpipe.fairness.impact import Members
from cellpipe.records.protected import Grouping, Groups
from cellpipe.settings import Settings


def check(
    grouping: Grouping,
    groups: Groups,
    challenger: Judged,
    champion: Judged,
    share: float,
    settings: Settings,
) -> Check | None:
    """Each model accepts that `share` of the rows. None, if they lack two groups to compare."""
    members, sign = Members.of(grouping, groups, challenger), settings.adverse_sign
    new, old = (_lowest(members, rows, share, sign) for rows in (challenger, champion))
    if not (new and old):
        return None
    moves = new[1] - old[1]
    if challenger.clients is not None:
        moves = np.bincount(np.unique_inverse(challenger.clients)[1], moves)
    change, most = Gain(new[0] - old[0], float(np.sqrt(moves @ moves))), settings.gate.impact_fall
    passed = change.high >= 0 or change.gain >= -most
    finding = (
        f"the lowest impact ratio by {grouping.column!r} is {new[0]:.3f} against the champion's "
        f"{old[0]:.3f}, with {share:.0%} accepted. The change is {change.gain:+.3f} (95% interval "
        f"{change.low:+.3f} to {change.high:+.3f})"
    )
    return Check("fairness", passed, finding + ", so it is less fair" * (not passed))


def _lowest(
    members: Members, rows: Judged, share: float, adverse_sign: int
) -> tuple[float, np.ndarray] | None:
    """(the lowest impact ratio, how far each row moves it)."""
    is_accepted = impact.accepted(rows, share, adverse_sign)
    found, moves = members.impact(is_accepted, rows), np.zeros(len(is_accepted))
    if not found.ends:
        return None
    worst, best = (found.rates[at].share for at in found.ends)
    for at, slope in zip(found.ends, (1 / best, -worst / best**2), strict=True):
        own = members.places[at]
        weights = np.ones(len(own)) if rows.weights is None else rows.weights[own]
        moves[own] = slope * (is_accepted[own] - found.rates[at].share) * weights / weights.sum()
    return worst / best, moves
