"""The second pass: it joins the scores that the first has left to their labels."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.monitoring import groups, joining, recurrence
from cellpipe.monitoring.groups import WHOLE
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.preparation.engine import Engine
from cellpipe.values import hashing
from cellpipe_components.monitor import shadowing
from cellpipe_components.monitor.plan import Plan, add_to
from cellpipe_components.monitor.reading import Task
from cellpipe_components.monitor.recognising import NEW, OF_A_TRAINED_CLIENT
from cellpipe_components.monitor.shadowing import Shadowed

_PART_ROWS = 2**20


class _Joined(NamedTuple):
    outcomes: dict[int, Outcomes]
    counts: Counter[str]
    shadowed: dict[str, Shadowed]


def join(
    plan: Plan,
    label_tasks: Sequence[Task],
    rows: int,
    marked: Collection[int],
    shadows: Mapping[str, float],
    engine: Engine,
) -> _Joined:
    """Rows and labels meet in parts, by a hash of their keys, so no task holds many.

    In the `marked` periods, only the rows that are certainly new to the model count. `shadows`
    has the share of the rows to keep for each version that is compared.
    """
    scored = [
        f"{plan.folder}/scored/{name}" for name in storage.files_under(f"{plan.folder}/scored")
    ]
    if not scored:
        return _Joined({}, Counter(), {})
    staged = engine.map(partial(_stage_labels, plan), label_tasks, "labels") if label_tasks else []
    labelled = {uri: count for of_task in staged for uri, count in of_task.items()}
    parts = math.ceil((rows + sum(labelled.values())) / _PART_ROWS)
    joined = engine.shuffle(
        partial(_divide, parts),
        partial(_join, plan, sorted(marked), shadows),
        [*scored, *labelled],
        "joining",
    )
    total = _Joined({}, Counter(), {})
    for part in sorted(joined):
        add_to(total.outcomes, joined[part].outcomes.items())
        add_to(total.shadowed, joined[part].shadowed.items())
        total.counts.update(joined.pop(part).counts)
    return total


def _stage_labels(plan: Plan, task: Task) -> dict[str, int]:
    """Returns the rows of each file that it wrote."""
    written: dict[str, int] = {}
    for _, rows in plan.batches(task, [*plan.keys, plan.model.predictor.inputs.label]):
        uri = f"{plan.folder}/labels/{task.number:06}-{len(written):06}.parquet"
        keys = joining.key_hashes(rows, plan.keys, plan.options)
        storage.write_table(uri, pa.table({"key": keys, "label": plan.labels(rows)}))
        written[uri] = len(keys)
    return written


def _divide(parts: int, uri: str) -> Iterator[tuple[int, pa.Table]]:
    table = storage.read_table(uri)
    keys = table["key"].to_numpy()
    # Rows without a key may be most of them, and can go anywhere.
    spread = np.where(keys == joining.NO_KEY, np.arange(len(keys), dtype=np.uint64), keys)
    return ((part, table.take(at)) for part, at in hashing.grouped(spread, parts))


def _join(
    plan: Plan, marked: list[int], shadows: Mapping[str, float], _: int, pieces: list[pa.Table]
) -> _Joined:
    def column(name: str, is_scored: bool, kind: type) -> np.ndarray:
        side = (piece for piece in pieces if ("group" in piece.schema.names) == is_scored)
        cells: Iterator[np.ndarray] = (
            piece[name].to_numpy() if name in piece.schema.names else np.zeros(len(piece), kind)
            for piece in side
        )
        return np.concatenate([np.empty(0, kind), *cells])

    def scores_in(prefix: str) -> np.ndarray:
        width = plan.model.predictor.objective.width
        each = [column(f"{prefix}_{at}", True, np.float64)[known] for at in range(width)]
        return np.column_stack(each) if width > 1 else each[0]

    own, counts = column("label", True, np.float64), Counter[str]()
    if plan.keys:
        keys = (column("key", is_scored, np.uint64) for is_scored in (True, False))
        later, counts = joining.join(*keys, column("label", False, np.float64))  # type: ignore[call-arg]
        own = np.where(np.isnan(later), own, later)
    of_row, states = column("group", True, np.int64), column("state", True, np.int8)
    is_fair = np.where(
        np.isin(of_row | WHOLE, marked), states == NEW, states != OF_A_TRAINED_CLIENT
    )
    known = np.flatnonzero(~np.isnan(own) & is_fair)
    own, weights = own[known], column("weight", True, np.float64)[known]
    scores = scores_in("score")
    clients = column("client", True, np.uint64)[known] if plan.tells_clients else None
    outcomes = {
        group: replace(
            plan.model.layout.judge.outcomes(scores[at], own[at], weights[at]),
            clients=recurrence.sketch(None if clients is None else clients[at], weights[at]),
        )
        for group, at in groups.members(of_row[known])
    }
    if not shadows:
        return _Joined(outcomes, counts, {})
    units = hashing.mix(column("key", True, np.uint64)[known]) if clients is None else clients
    both = Shadowed(scores_in(shadowing.STAGED), scores, own, weights, units)
    versions = column(shadowing.STAGED, True, np.uint64)[known]
    return _Joined(outcomes, counts, shadowing.sampled(both, versions, shadows))
