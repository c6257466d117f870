"""The gate's checks of fairness, by the protected columns of either model."""

import numpy as np

from cellpipe.evaluation.gate import Verdict
from cellpipe.evaluation.merit import Judged
from cellpipe.fairness import gate, grouping
from cellpipe.settings import Settings
from cellpipe_components.promotion.held_out import HeldOut
from cellpipe_components.registry.models import RegisteredModel


def add_checks(
    verdict: Verdict,
    new: RegisteredModel,
    held_out: HeldOut,
    ours: Judged,
    theirs: Judged,
    settings: Settings,
) -> None:
    """The champion's columns count too, or leaving out --protected would be a way past the gate."""
    references = (model.predictor.reference for model in (held_out.champion, new))
    if not (stored := [one.protected for one in references if one and one.protected]):
        return
    groupings = [*{one.column: one for own in stored for one in own.groupings}.values()]
    parts = [
        grouping.of_chunk(groupings, settings.input, chunk)[:, is_judged]
        for chunk, _, is_judged, _ in held_out.rows()
    ]
    for one, groups in zip(groupings, np.hstack(parts), strict=True):
        if check := gate.check(one, groups, ours, theirs, stored[-1].accepted, settings):
            verdict.checks.append(check)
        else:
            verdict.notes.append(
                f"The rows have no two large groups of {one.column!r}, so fairness by it was not "
                "compared."
            )
