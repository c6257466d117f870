"""The first pass: it counts every row, and leaves its score and key in the scratch folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.data import cells, segmenting
from cellpipe.data.cells import Numbers
from cellpipe.data.fields import Field
from cellpipe.errors import CellpipeError
from cellpipe.monitoring import groups, joining
from cellpipe.monitoring.census import Census
from cellpipe.monitoring.groups import UNDATED
from cellpipe.preparation.engine import Engine
from cellpipe.progress import track
from cellpipe.records import predictions
from cellpipe.settings import InputSettings
from cellpipe_components.watch import reading
from cellpipe_components.watch.plan import Plan, Rows, add_to, taken
from cellpipe_components.watch.reading import Task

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
    name: str, options: InputSettings, tasks: Sequence[Task], engine: Engine
) -> tuple[Field, list[str]]:
    """(the field whose codes they are, their names). It reads that one column."""
    tallies, forms = zip(
        *engine.map(partial(_tally, name, options), tasks, "segments"), strict=True
    )
    rows = sum(tallies, Counter[str]())
    fitted = segmenting.fitted(
        name, pa.array(rows, pa.string()), np.array([*rows.values()], np.int64), options
    )
    return fitted, segmenting.names(fitted, cells.common_form(set().union(*forms)))


def count(plan: Plan, tasks: Sequence[Task], engine: Engine) -> tuple[dict[int, Census], Others]:
    counted: dict[int, Any] = engine.shuffle(partial(_count, plan), _total, tasks, "counting")
    others = counted.pop(UNDATED)
    groups.check_count(len(counted))
    return counted, others


def _total(_: int, pieces: list[Any]) -> Any:
    return reduce(add, pieces)


def _tally(name: str, options: InputSettings, task: Task) -> tuple[Counter[str], set[cells.Form]]:
    rows, forms = Counter[str](), set()
    for _, batch in reading.batches(task, [name]):
        values, counts = segmenting.tallied(name, batch[name], options)
        commonest = np.argsort(-counts, kind="stable")[:_SEGMENT_VALUES]
        rows.update(
            dict(zip(values.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True))
        )
        forms.add(cells.form(name, batch[name], options))
    return rows, forms


def _count(plan: Plan, task: Task) -> Iterator[tuple[int, Census | Others]]:
    predictor, layout = plan.model.predictor, plan.model.layout
    stored = [
        predictions.own_name(n, predictor.columns)
        for n in (predictor.inputs.output, predictions.VERSION)
    ]
    names = [*predictor.columns, *plan.grouped_by, *plan.keys, predictor.inputs.label, *stored]
    censuses: dict[int, Census] = {}
    others = Others()
    for number, (places, rows) in enumerate(track(reading.batches(task, names), "counting")):
        times, of_row = plan.placed(rows)
        others += Others(undated=int(np.isnan(times).sum()))
        if len(kept := np.flatnonzero(times >= plan.since)) < len(times):
            places, rows, times, of_row = (
                places[kept],
                taken(rows, kept),
                times[kept],
                of_row[kept],
            )
        if not len(kept):
            continue
        versions = _versions(rows, stored[0], stored[1], plan.options)
        others += Others(
            0, {name: (len(at), times[at].min(), times[at].max()) for name, at in versions.items()}
        )
        scores = _scores(plan, rows, stored[0], [at[0] for at in versions.values()])
        slots = layout.places(rows, scores, plan.options)
        add_to(
            censuses,
            ((g, layout.census(slots[:, at], scores[at])) for g, at in groups.members(of_row)),
        )
        groups.check_count(len(censuses))
        if plan.has_labels:
            keys = joining.key_hashes(rows, plan.keys, plan.options) if plan.keys else places
            table = pa.table(
                {"key": keys, "label": plan.labels(rows), "group": of_row, "score": scores}
            )
            storage.write_table(f"{plan.folder}/scored/{task.number:06}-{number:06}.parquet", table)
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


def _scores(plan: Plan, rows: Rows, name: str, also_checked: Sequence[int]) -> Numbers:
    """The table's own, if a sample shows them to be this model's. That saves most of the time."""
    predictor, column = plan.model.predictor, rows[name]
    checked = np.append(np.linspace(0, len(column) - 1, _CHECKED_ROWS), also_checked).astype(int)
    try:
        scores = cells.numbers(name, column, InputSettings())
    except CellpipeError:
        scores = np.full(len(column), np.nan)
    is_sound = (
        (scores >= 0) & (scores <= 1) if predictor.objective.has_classes else np.isfinite(scores)
    )
    if not is_sound.all() or not np.allclose(
        predictor.predict(taken(rows, checked), plan.options), scores[checked], 1e-4, 0
    ):
        return predictor.predict(rows, plan.options).astype(np.float64)
    return scores.astype(predictor.dtype).astype(np.float64)
