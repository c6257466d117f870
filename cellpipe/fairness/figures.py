"""Each group's line of metrics.json."""

from typing import Any

import numpy as np
from scipy.special import expit

from cellpipe.evaluation import cutoffs, significance
from cellpipe.evaluation.merit import Judged
from cellpipe.fairness import impact
from cellpipe.fairness.impact import Figures, Members, Rate, Z, named
from cellpipe.labels.weights import effective_rows, mean, spread
from cellpipe.records.protected import Grouping, Groups
from cellpipe.values.cells import Mask

_NAMES = "auc", "mean_label", "calibration", "goods_refused", "bads_accepted"


def of_groups(
    grouping: Grouping, groups: Groups, rows: Judged, share: float, adverse_sign: int
) -> dict[str, Any]:
    """The scores are logits. The main cut-off accepts that `share` of all the rows."""
    members, is_bad = Members.of(grouping, groups, rows), rows.labels == (adverse_sign > 0)
    is_accepted = impact.accepted(rows, share, adverse_sign)
    main, by_cutoff = members.impact(is_accepted, rows), {}
    for one in cutoffs.ACCEPTED[:-1]:
        flags = impact.accepted(rows, one, adverse_sign)
        by_cutoff[mean(flags, rows.weights)] = members.impact(flags, rows)
    entries = []
    for at in sorted(np.unique(groups).tolist(), key=lambda at: at not in grouping.proper):
        own = groups == at
        entry: dict[str, Any] = {"group": grouping.names[at], "rows": int(own.sum())}
        if rows.clients is not None:
            entry["clients"] = len(np.unique(rows.clients[own]))
        entry |= {"judged": at in members.judged, **main.figures(at), "mean_score": None}
        entry |= {key: None for name in _NAMES for key in named(name, None)}
        if at in members.places:
            entry |= _quality(rows.take(own), is_accepted[own], is_bad[own])
        entry["cutoffs"] = [{"accepted": key, **one.figures(at)} for key, one in by_cutoff.items()]
        entries.append(entry)
    lowest, highest = [grouping.names[at] for at in main.ends] if main.ends else [None, None]
    return {
        "accepted": mean(is_accepted, rows.weights),
        "probability": float(expit(impact.cutoff(rows, share, adverse_sign))),
        "lowest": lowest,
        "highest": highest,
        **named("impact_ratio", main.lowest),
        "groups": entries,
    }


def _quality(rows: Judged, is_accepted: Mask, is_bad: Mask) -> Figures:
    logits, labels, weights, clients = rows
    misses = expit(logits) - labels
    worth = effective_rows(weights, len(labels)) / significance.repetition(misses, weights, clients)
    miss, doubt = mean(misses, weights), Z * spread(misses, weights) / worth**0.5
    found: Figures = {"mean_score": mean(expit(logits), weights)}
    found |= named("mean_label", Rate.of(labels == 1, rows))
    found |= named("calibration", (miss, miss - doubt, miss + doubt))
    if auc := rows.auc(1):
        # One row of a class gives no spread to go by.
        low, high = (max(auc.low, 0), min(auc.high, 1)) if rows.auc(2) else (0, 1)
        found |= named("auc", (auc.gain, low, high))
    errors = {"goods_refused": (~is_bad, ~is_accepted), "bads_accepted": (is_bad, is_accepted)}
    for name, (among, is_wrong) in errors.items():
        found |= named(name, Rate.of(is_wrong[among], rows.take(among)) if among.any() else None)
    return found
