"""The first pass: it counts every row, and leaves its score and key in the scratch folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fields import segmenting
from cellpipe.fields.field import Field
from cellpipe.monitoring import groups, joining
from cellpipe.monitoring.census import Census
from cellpipe.monitoring.groups import UNDATED
from cellpipe.preparation.engine import Engine
from cellpipe.progress import track
from cellpipe.records import predictions
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.cells import Numbers
from cellpipe_components.monitor.plan import Plan, Rows, add_to, taken
from cellpipe_components.monitor.reading import Task

_CHECKED_ROWS, _SEGMENT_VALUES, _MOST_VERSIONS = 64, 2000, 100


@dataclass
class Others:
    """What the first pass finds beside the groups' counts."""

    undated: int = 0
    versions: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """The rows that each answered, and the first and last of their times."""

    def __add__(self, other: "Others") -> "Others":
        versions = dict(self.versions)
        for name, (rows, first, last) in other.versions.items():
            earlier = versions.get(name, (0, first, last))
            versions[name] = earlier[0] + rows, min(earlier[1], first), max(earlier[2], last)
        return Others(self.undated + other.undated, dict(sorted(versions.items())[:_MOST_VERSIONS]))


def segments(
    name: str, plan: Plan, tasks: Sequence[Task], engine: Engine
) -> tuple[Field, list[str]]:
    """(the field whose codes they are, their names). It reads that one column."""
    tallies, forms = zip(*engine.map(partial(_tally, name, plan), tasks, "segments"), strict=True)
    rows = sum(tallies, Counter[str]())
    fitted = segmenting.fitted(
        name, pa.array(rows, pa.string()), np.array([*rows.values()], np.int64), plan.options
    )
    return fitted, segmenting.names(fitted, cells.common_form(set().union(*forms)))


def count(plan: Plan, tasks: Sequence[Task], engine: Engine) -> tuple[dict[int, Census], Others]:
    counted: dict[int, Any] = engine.shuffle(partial(_count, plan), _total, tasks, "counting")
    others = counted.pop(UNDATED)
    groups.check_count(len(counted))
    return counted, others


def _total(_: int, pieces: list[Any]) -> Any:
    return reduce(add, pieces)


def _tally(name: str, plan: Plan, task: Task) -> tuple[Counter[str], set[cells.Form]]:
    rows, forms, options = Counter[str](), set(), plan.options
    for _, batch in plan.batches(task, [name]):
        values, counts = segmenting.tallied(name, batch[name], options)
        commonest = np.argsort(-counts, kind="stable")[:_SEGMENT_VALUES]
        rows.update(
            dict(zip(values.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True))
        )
        forms.add(cells.form(name, batch[name], options))
    return rows, forms


def _count(plan: Plan, task: Task) -> Iterator[tuple[int, Census | Others]]:
    predictor, layout = plan.model.predictor, plan.model.layout
    version, *stored = (
        predictions.own_name(name, predictor.columns)
        for name in [predictions.VERSION, *predictor.outputs][: 1 + predictor.objective.width]
    )
    names = [*predictor.columns, *plan.grouped_by, *plan.keys, predictor.inputs.label]
    censuses: dict[int, Census] = {}
    others, batches = Others(), plan.batches(task, [*names, version, *stored])
    for number, (places, rows) in enumerate(track(batches, "counting")):
        (times, of_row), weights = plan.placed(rows), plan.weights(places, rows)
        others += Others(undated=int(np.isnan(times).sum()))
        if len(kept := np.flatnonzero((times >= plan.since) & (weights > 0))) < len(times):
            places, times, of_row, weights = places[kept], times[kept], of_row[kept], weights[kept]
            rows = taken(rows, kept)
        if not len(kept):
            continue
        versions = _versions(rows, stored[0], version, plan.options)
        spells = {
            name: (len(at), times[at].min(), times[at].max()) for name, at in versions.items()
        }
        others += Others(0, spells)
        scores = _scores(plan, rows, stored, [at[0] for at in versions.values()])
        slots = layout.places(plan.with_derived(rows), scores, plan.options)
        for group, at in groups.members(of_row):
            add_to(censuses, [(group, layout.census(slots[:, at], scores[at], weights[at]))])
        groups.check_count(len(censuses))
        if plan.has_labels:
            keys = joining.key_hashes(rows, plan.keys, plan.options) if plan.keys else places
            columns = {"key": keys, "label": plan.labels(rows), "group": of_row, "weight": weights}
            columns |= {
                f"score_{at}": one for at, one in enumerate(scores.reshape(len(keys), -1).T)
            }
            uri = f"{plan.folder}/scored/{task.number:06}-{number:06}.parquet"
            storage.write_table(uri, pa.table(columns))
    yield UNDATED, others
    yield from censuses.items()


def _versions(
    rows: Rows, score: str, version: str, options: InputSettings
) -> dict[str, np.ndarray]:
    """The rows that each version answered. Without scores, such a column is the user's own."""
    if pa.types.is_null(rows[score].type) or pa.types.is_null(rows[version].type):
        return {}
    values, index = cells.texts(version, rows[version], options)
    named = ((values[code].as_py(), at) for code, at in groups.members(index))
    return {name: at for (name, at), _ in zip(named, range(_MOST_VERSIONS), strict=False) if name}


def _scores(plan: Plan, rows: Rows, names: Sequence[str], also_checked: Sequence[int]) -> Numbers:
    """The table's own, if a sample shows them to be this model's. That saves most of the time."""
    predictor, last = plan.model.predictor, len(rows[names[0]]) - 1
    checked = np.append(np.linspace(0, last, _CHECKED_ROWS), also_checked).astype(int)
    with suppress(CellpipeError):  # They are no numbers.
        columns = [cells.numbers(name, rows[name], InputSettings()) for name in names]
        scores = np.column_stack(columns) if len(names) > 1 else columns[0]
        low, high = (0, 1) if predictor.objective.has_classes else (-1e300, 1e300)
        if ((scores >= low) & (scores <= high)).all() and np.allclose(
            predictor.run(predictor.feed_of_read(taken(rows, checked))), scores[checked], 1e-4, 0
        ):
            return scores.astype(predictor.dtype).astype(np.float64)
    return predictor.run(predictor.feed_of_read(rows)).astype(np.float64)
