"""Alerts as people read them: an *episode* is one alert in periods that follow each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from cellpipe.monitoring.findings import NEED_LABELS

KINDS = {
    "auc": "AUC fell",
    "accuracy": "Accuracy fell",
    "rmse": "RMSE rose",
    "calibration": "Scores miss the labels",
    "impact": "Impact ratio fell",
    "estimated_auc": "Estimated AUC fell",
    "estimated_accuracy": "Estimated accuracy fell",
    "score": "Scores shifted",
    "out_of_range": "Out of range",
    "new": "New values",
    "missing": "Missing values",
    "pair": "Broken pair",
    "drift": "Drift",
}
"""Each kind of alert and its title, gravest first."""
_LATEST = 2
"""The last period may have only just begun, so the one before it counts too."""


def of(
    alerts: Sequence[Mapping[str, Any]], periods: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Those that are still `open` first. Labels come late, so a period without them ends none."""
    every = [entry["period"] for entry in periods]
    labelled = [entry["period"] for entry in periods if entry["labelled"]]
    by_subject = defaultdict[object, list[dict[str, Any]]](list)
    for alert in alerts:
        judged = labelled if alert["kind"] in NEED_LABELS else every
        at, kept = judged.index(alert["period"]), ("kind", "field", "segment", "message")
        earlier = by_subject[alert["field"] or alert["kind"], alert["segment"]]
        if not (earlier and earlier[-1]["until"] == judged[at - 1]):
            earlier.append({"since": alert["period"], "periods": 0})
        earlier[-1] |= {key: alert[key] for key in kept} | {
            "until": alert["period"],
            "periods": earlier[-1]["periods"] + 1,
            "open": at >= len(judged) - _LATEST,
        }
    episodes = [episode for some in by_subject.values() for episode in some]
    episodes.sort(key=lambda one: (one["segment"] is not None, list(KINDS).index(one["kind"])))
    return sorted(
        episodes, key=lambda one: (one["open"], one["open"] or one["until"]), reverse=True
    )
