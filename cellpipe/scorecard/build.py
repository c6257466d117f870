"""From training rows to a scorecard: fit the tables, merge their bins, and round them to points."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cellpipe.evaluation.calibration import calibrate
from cellpipe.fields import bins
from cellpipe.fields.field import Field
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.preparation import rare_values
from cellpipe.preparation.encoded import Side, Weighted
from cellpipe.records import scorecard as stored
from cellpipe.scan.levels import Pair
from cellpipe.scorecard import fitting, merging, monotone, tables
from cellpipe.scorecard.tables import Table
from cellpipe.settings import Settings
from cellpipe.values.cells import Form

MOST_CELLS = 20_000_000
"""Rows times tables."""
# In log likelihood. A table that gives less is left out.
_LEAST_GAIN = 1


@dataclass(frozen=True)
class ScorecardTask:
    """What a scorecard is made from. The sides hold the codes of the plain `fields`."""

    fields: Sequence[Field]
    forms: Mapping[str, Form]
    learnt: Side
    """The training rows, weighted for learning. `train` has their true weights."""
    train: Side
    valid: Side
    objective: Objective
    settings: Settings


def build(task: ScorecardTask, pairs: Sequence[Pair], kept: Collection[str]) -> stored.Scorecard:
    """The fields that are `kept` stay even if they add nothing, and so do pairs of them."""
    fields, settings = task.fields, task.settings
    every = tables.of(fields, pairs, settings.special)
    codes, labels, weights = Weighted(*task.learnt.first(MOST_CELLS // len(every)))
    signs = {at: settings.signs[f.name] for at, f in enumerate(fields) if f.name in settings.signs}
    plain = OBJECTIVES[settings.objective]
    fitted, information = fitting.fit(
        every, codes, labels.astype(np.float64), plain, signs, weights
    )

    values, gains = [], []
    for table, smooth in zip(every, fitted, strict=True):
        rows, settled = table.sums(codes, weights), table.sums(codes, information)
        values.append(merging.merged(table, smooth, rows, settled))
        gains.append((settled * values[-1] ** 2).sum() / 2)
    used = _used(every, gains, [field.name in kept for field in fields])
    values = [one * (at in used) for at, one in enumerate(values)]

    codes, labels, weights = Weighted(*task.valid.first(MOST_CELLS // len(every)))
    margins = np.sum([v.ravel()[t.cells(codes)] for t, v in zip(every, values, strict=True)], 0)
    scale, shift = calibrate(margins, labels.astype(np.float64), plain, weights)
    decimals, slope, intercept = _scaling(task.objective, settings)
    units = [np.rint(one * scale * task.objective.scale / slope).astype(np.int64) for one in values]
    monotone.mend(every, units, {at: sign * int(np.sign(slope)) for at, sign in signs.items()})

    train = Weighted(*task.train.first(MOST_CELLS // len(every)))
    places = [at for at in used if at < len(fields)]
    return stored.Scorecard(
        columns=[_column(fields[at], every[at], task) for at in places],
        tables=[_stored(every[at], units[at], places, train, task) for at in used],
        base=round((task.objective.restored(np.array(shift)).item() - intercept) / slope),
        decimals=decimals,
        slope=slope,
        intercept=intercept,
    )


def _used(every: Sequence[Table], gains: Sequence[float], is_kept: Sequence[bool]) -> list[int]:
    """The tables that stay. A field in a pair keeps its own, and a model needs one input."""
    used = {
        at
        for at, table in enumerate(every)
        if gains[at] >= _LEAST_GAIN or all(is_kept[axis.place] for axis in table.axes)
    } or {int(np.argmax(gains))}
    return sorted(used | {axis.place for at in used for axis in every[at].axes})


def _scaling(objective: Objective, settings: Settings) -> tuple[int, float, float]:
    """(the points' decimals, the slope and the intercept from units to the unlinked score)."""
    if not objective.has_classes:
        decimals = math.ceil(math.log10(1000 / objective.scale))
        return decimals, 10.0**-decimals, 0.0
    points = settings.points
    decimals = max(math.ceil(math.log10(200 / points.to_double)), 0)
    # More points are better for the client, so they lower a score that is adverse when high.
    per_point = -settings.adverse_sign * math.log(2) / points.to_double
    at_the_base = -settings.adverse_sign * math.log(points.base_odds)
    return decimals, per_point / 10**decimals, at_the_base - per_point * points.base_score


def _column(field: Field, table: Table, task: ScorecardTask) -> stored.Column:
    values = field.values[: table.shape[0] - 2]
    return stored.Column(
        name=field.name,
        kind=field.kind,
        edges=field.edges,
        values=values,
        form=task.forms[field.name],
    )


def _stored(
    table: Table, units: np.ndarray, places: list[int], train: Weighted, task: ScorecardTask
) -> stored.Table:
    """With the bins that have the same points as one."""
    codes, labels, weights = train
    amounts = task.objective.restored(labels * 1.0)
    rows = table.sums(codes, weights)
    totals = table.sums(codes, amounts if weights is None else amounts * weights)
    described = []
    for side, axis in enumerate(table.axes):
        groups = merging.equal_bins(axis, np.moveaxis(units, side, 0))
        units = units.take(np.unique(groups, return_index=True)[1], side)
        rows, totals = (merging.summed(one, groups, side) for one in (rows, totals))
        field = task.fields[axis.place]
        special = task.settings.special(field.name)
        if field.kind != "number":
            field = rare_values.shortened(field, tables.own_values(field, task.fields))
        of_code = groups[axis.of_code[: field.size]]
        described.append(
            stored.Bins(
                column=places.index(axis.place),
                of_code=of_code.tolist(),
                names=bins.names(field, of_code, task.forms[field.name], special),
            )
        )
    whole = np.ceil(rows.round(6))  # Weighted rows are rounded, and keep their rate.
    return stored.Table(
        bins=described,
        units=units.ravel().tolist(),
        rows=whole.astype(int).ravel().tolist(),
        totals=(totals * (whole / rows.clip(min=1e-300))).ravel().tolist(),
    )
