"""The third pass, only if something has drifted: it scores samples again, to find the causes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from cellpipe.fields import typical
from cellpipe.fields.rates import Integers
from cellpipe.monitoring import causes, groups
from cellpipe.monitoring.causes import Trial
from cellpipe.monitoring.census import Census
from cellpipe.monitoring.groups import WHOLE
from cellpipe.preparation.engine import Engine
from cellpipe.values import hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe_components.monitor.plan import Plan, Rows, add_to, taken
from cellpipe_components.monitor.reading import Task

_SAMPLE_SALT, _RESTORING_SALT = 10, 11


def try_causes(
    plan: Plan,
    suspects: Mapping[int, Sequence[int]],
    censuses: Mapping[int, Census],
    tasks: Sequence[Task],
    engine: Engine,
) -> dict[tuple[int, int], Trial]:
    """By group and field."""
    if not suspects:
        return {}
    size, spans = causes.sample_size(sum(map(len, suspects.values()))), plan.model.layout.buckets
    wanted = {
        group: (
            size / censuses[group].rows,
            {at: censuses[group].counts[spans[at]] for at in places},
        )
        for group, places in suspects.items()
    }
    trials: dict[tuple[int, int], Trial] = {}
    for of_task in engine.map(partial(_try, plan, wanted), tasks, "finding causes"):
        add_to(trials, of_task.items())
    return trials


def _try(
    plan: Plan, wanted: Mapping[int, tuple[float, Mapping[int, Numbers]]], task: Task
) -> dict[tuple[int, int], Trial]:
    """`wanted` has each group's share to sample, and its counts of the fields to try."""
    trials: dict[tuple[int, int], Trial] = {}
    for places, rows in plan.batches(task, [*plan.model.predictor.columns, *plan.grouped_by]):
        (times, of_row), weights = plan.placed(rows), plan.weights(places, rows)
        draws = np.where(
            (times >= plan.since) & (weights > 0), hashing.uniform(places, _SAMPLE_SALT), np.inf
        )
        for every in [of_row, *([of_row | WHOLE] if plan.segments else [])]:
            samples = {
                group: drawn
                for group, at in groups.members(every)
                if group in wanted and len(drawn := at[draws[at] < wanted[group][0]])
            }
            if samples:
                chosen = np.concatenate([*samples.values()])
                restoring = hashing.uniform(places[chosen], _RESTORING_SALT)
                observed = {group: wanted[group][1] for group in samples}
                add_to(
                    trials,
                    _trials(
                        plan,
                        taken(rows, chosen),
                        every[chosen],
                        restoring,
                        weights[chosen],
                        plan.clients(places[chosen], taken(rows, chosen)),
                        observed,
                    ),
                )
    return trials


def _trials(
    plan: Plan,
    rows: Rows,
    of_row: Integers,
    draws: Numbers,
    weights: Numbers,
    clients: Hashes,
    observed: Mapping[int, Mapping[int, Numbers]],
) -> Iterator[tuple[tuple[int, int], Trial]]:
    predictor, layout = plan.model.predictor, plan.model.layout
    feed, rows = predictor.by_field(predictor.feed_of_read(rows)), plan.with_derived(rows)
    headline = predictor.objective.headline
    scores = headline(predictor.run(feed)).astype(np.float64)
    for place in sorted({place for places in observed.values() for place in places}):
        column, name = layout.reference.columns[place], predictor.inputs.fields[place].name
        codes, is_odd = layout.read(column, rows[column.name], plan.options)
        members = [(group, at) for group, at in groups.members(of_row) if place in observed[group]]
        restored = codes.copy()
        for group, at in members:
            restored[at] = causes.restored(column, observed[group][place], codes[at], draws[at])
        changed, gains = np.flatnonzero(restored != codes), np.zeros(len(codes))
        without = {key: cells[changed] for key, cells in feed.items()}
        without[name] = typical.as_input(column.field, restored[changed])
        gains[changed] = scores[changed] - headline(predictor.run(without))
        for group, at in members:
            shown = at if column.kind == "number" else at[is_odd[at]]
            held = list(zip(feed[name][shown].tolist(), clients[shown].tolist(), strict=True))
            yield (group, place), Trial(weights[at].sum(), float(weights[at] @ gains[at]), held)
