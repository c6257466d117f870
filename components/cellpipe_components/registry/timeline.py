"""A registered model's versions, their aliases and verdicts, and when each was the champion."""

from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

from cellpipe_components.registry import models, tracking

_CLOCK_SLACK = 1


def name_of(sha: str) -> str:
    """Under which a model.onnx was last registered, if it was. Call inside `tracking.connected`."""
    versions = models.search(f"tags.`{models.SHA}` = '{sha}'")
    return max(versions, key=lambda one: one.creation_timestamp).name if versions else ""


def of(name: str) -> list[dict[str, Any]]:
    """Newest first. Call inside `tracking.connected`."""
    versions = models.versions(name)
    # A search leaves the versions' aliases out.
    aliases = tracking.client().get_registered_model(name).aliases if versions else {}
    crownings = sorted(
        (moment, models.number(version))
        for version in versions
        for moment in version.tags.get(models.CROWNED, "").split()
        # A copy of another model's version has that one's tags.
        if datetime.fromisoformat(moment).timestamp()
        >= version.creation_timestamp / 1000 - _CLOCK_SLACK
    )
    ends = [moment for moment, _ in crownings[1:]]
    return [
        {
            "version": (number := models.number(version)),
            "registered": datetime.fromtimestamp(
                version.creation_timestamp // 1000, UTC
            ).isoformat(),
            "aliases": sorted(alias for alias in aliases if str(aliases[alias]) == number),
            "verdict": version.tags.get(models.VERDICT),
            "reason": version.tags.get(models.REASON),
            "rolled_back": models.ROLLED_BACK in version.tags,
            "champion": number == str(aliases.get(models.CHAMPION)),
            "served": [
                {"from": start, "until": end}
                for (start, crowned), end in zip_longest(crownings, ends)
                if crowned == number
            ],
        }
        for version in versions
    ]
