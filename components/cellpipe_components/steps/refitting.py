"""The step that fits a blend's members again, with the rows that were held out to judge them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cellpipe import clock
from cellpipe.evaluation.calibration import centring
from cellpipe.models import interface
from cellpipe.models.blend import Blend
from cellpipe.models.interface import Learner
from cellpipe.preparation.rows import Side
from cellpipe.training import loop
from cellpipe_components.steps import fitted, learners
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.work.folder import Work, step

_COMPARED_ROWS, _AGREEMENT = 50_000, 0.8


@step
def refit(work: Work, folder: str) -> Mapping[str, object]:
    """The first fit keeps its shares and its calibration, and says how far each member goes."""
    table, sides = encoded_table(work), _sides(work)
    sides = [side for side in sides if table.split.rows(side)]
    took = sum(
        work.manifest(name)["seconds"]
        for name in ("trees", "retrain")
        if name in work.request.steps
    )
    if not sides or clock.left() < took:
        return {"sides": []}
    first, members = fitted.first_blend(work, table), {}
    known = learners.of_members(work, table)
    with clock.within(np.inf):
        for name, member in first.shipped.members.items():
            learner: Learner[Any] = known[name]
            rows = Side.joined([table.learning(side, learner.fields) for side in ("train", *sides)])
            members[name] = replace(member, model=learner.refit(rows, member.model))
    again = replace(first.shipped, members=members)
    held_out = Side.joined([table.calibrating(first.fields, side) for side in sides])
    margins, labels, weights = interface.scored(_as_if_new(again, first), held_out, _COMPARED_ROWS)
    earlier = interface.scored(first, held_out, _COMPARED_ROWS).outputs
    with np.errstate(all="ignore"):
        agreement = float(np.nan_to_num(np.corrcoef(margins.ravel(), earlier.ravel())[0, 1]))
    if agreement < _AGREEMENT:
        return {"sides": [], "agreement": agreement}
    # The first shift made up for a drift that the members may now have learnt.
    if work.settings.time_column:
        moved = centring(margins, labels, table.objective, weights)
        again = replace(again, shift=(np.array(again.shift) + moved).tolist())
    again.save(folder)
    for name, member in members.items():
        member.model.save(f"{folder}/{name}")
    return {"sides": sides, "agreement": agreement}


def _sides(work: Work) -> list[str]:
    """Rows that were given as a side of their own never train."""
    settings, given = work.settings, work.request.data
    is_wanted = settings.effort >= loop.HASTY if settings.refit is None else settings.refit
    if not is_wanted or "valid" in given:
        return []
    return ["valid"] if "test" in given else ["valid", "test"]


def _as_if_new(again: Blend, first: Blend) -> Blend:
    """With the first fit's history fields, which hold none of the held-out rows' own labels."""
    members = dict(again.members)
    for name, member in members.items():
        if features := getattr(first.members[name].model, "features", None):
            members[name] = replace(member, model=replace(member.model, features=features))  # type: ignore[type-var]
    return replace(again, members=members)
