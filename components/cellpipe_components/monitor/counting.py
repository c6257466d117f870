"""The first pass: it counts every row, and leaves its score and key in the scratch folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fairness import periods
from cellpipe.fields import segmenting
from cellpipe.fields.field import Field
from cellpipe.monitoring import groups, joining
from cellpipe.monitoring.census import Census
from cellpipe.monitoring.groups import UNDATED
from cellpipe.preparation.engine import Engine
from cellpipe.progress import track
from cellpipe.records import predictions
from cellpipe.records.reference import EVER
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.cells import Numbers
from cellpipe.values.pseudonyms import FEWEST_HOLDERS
from cellpipe_components.monitor import shadowing
from cellpipe_components.monitor.plan import Plan, Rows, Spells, add_to, taken
from cellpipe_components.monitor.reading import Task
from cellpipe_components.monitor.recognising import States

_CHECKED_ROWS, _SEGMENT_VALUES, _NAMED_VALUES, _MOST_VERSIONS = 64, 2000, 100, 100
_Holders = dict[str, set[int]]
"""For each value, some of the clients that hold it: enough to tell whether it may be named."""


@dataclass
class Others:
    """What the first pass finds beside the groups' counts."""

    undated: int = 0
    versions: Spells = field(default_factory=dict)
    shadows: Spells = field(default_factory=dict)
    states: States = field(default_factory=States)
    approvals: dict[periods.Key, periods.Tally] = field(default_factory=dict)

    def __add__(self, other: "Others") -> "Others":
        spells = _joined(self.versions, other.versions), _joined(self.shadows, other.shadows)
        add_to(approvals := dict(self.approvals), other.approvals.items())
        return Others(self.undated + other.undated, *spells, self.states + other.states, approvals)


def segments(
    name: str, plan: Plan, tasks: Sequence[Task], engine: Engine
) -> tuple[Field, list[str]]:
    """(the field whose codes they are, their names). Values that few hold share one."""
    tallied = engine.map(partial(_tally, name, plan), tasks, "segments")
    tallies, holders, forms = zip(*tallied, strict=True)
    rows = sum(tallies, Counter[str]())
    fitted = segmenting.fitted(
        name, pa.array(rows, pa.string()), np.array([*rows.values()], np.int64), plan.options
    )
    if fitted.kind != "number":
        clients = plan.model.layout.reference.clients
        each = clients.rows_each[EVER] if clients and not plan.client_columns else 1
        common = [
            text
            for text in set().union(*holders)
            if rows[text] >= FEWEST_HOLDERS * each
            and len(set().union(*(some.get(text, ()) for some in holders))) >= FEWEST_HOLDERS
        ]
        codes = np.unique(fitted.encode(pa.array(common, pa.string()), plan.options))
        fitted = Field(name, fitted.kind, values=[fitted.values[at - 2] for at in codes if at > 1])
    return fitted, segmenting.names(fitted, cells.common_form(set().union(*forms)))


def count(plan: Plan, tasks: Sequence[Task], engine: Engine) -> tuple[dict[int, Census], Others]:
    counted: dict[int, Any] = engine.shuffle(partial(_count, plan), _total, tasks, "counting")
    others = counted.pop(UNDATED)
    groups.check_count(len(counted))
    return counted, others


def _joined(ours: Spells, theirs: Spells) -> Spells:
    """It keeps the latest versions."""
    spells = dict(ours)
    for name, (rows, first, last) in theirs.items():
        earlier = spells.get(name, (0, first, last))
        spells[name] = earlier[0] + rows, min(earlier[1], first), max(earlier[2], last)
    latest = sorted(spells, key=lambda name: (spells[name][2], name))[-_MOST_VERSIONS:]
    return {name: spells[name] for name in sorted(latest)}


def _spells(versions: dict[str, np.ndarray], times: Numbers) -> Spells:
    return {name: (len(at), times[at].min(), times[at].max()) for name, at in versions.items()}


def _total(_: int, pieces: list[Any]) -> Any:
    return reduce(add, pieces)


def _tally(name: str, plan: Plan, task: Task) -> tuple[Counter[str], _Holders, set[cells.Form]]:
    rows, forms, options = Counter[str](), set(), plan.options
    holders = defaultdict[str, set[int]](set)
    for places, batch in plan.batches(task, [name, *plan.client_columns, *plan.keys]):
        values, counts = segmenting.tallied(name, batch[name], options)
        commonest = np.argsort(-counts, kind="stable")[:_SEGMENT_VALUES]
        rows.update(
            dict(zip(values.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True))
        )
        forms.add(cells.form(name, batch[name], options))
        (texts, index), clients = (
            cells.texts(name, batch[name], options),
            plan.clients(places, batch),
        )
        named = pc.index_in(texts, values.take(commonest[:_NAMED_VALUES])).fill_null(-1)
        for rank, at in groups.members(named.to_numpy()[index]):
            if rank >= 0 and len(some := holders[texts[index[at[0]]].as_py()]) < FEWEST_HOLDERS:
                some.update(np.unique(clients[at])[:FEWEST_HOLDERS].tolist())
    return rows, dict(holders), forms


def _count(plan: Plan, task: Task) -> Iterator[tuple[int, Census | Others]]:
    predictor, layout = plan.model.predictor, plan.model.layout
    version, *stored = (
        predictions.own_name(name, predictor.columns)
        for name in [predictions.VERSION, *predictor.outputs][: 1 + predictor.objective.width]
    )
    names = [*predictor.columns, *plan.grouped_by, predictor.inputs.label, version, *stored]
    shadow, *of_shadow = shadowing.columns(predictor)
    names += [shadow, *of_shadow, *plan.model.protected_columns]
    censuses: dict[int, Census] = {}
    others, batches = Others(), plan.as_stored(task, [*names, *plan.recogniser.columns])
    for number, batch in enumerate(track(batches, "counting")):
        places, rows = batch.places, plan.read(batch, names)
        (times, of_row), weights = plan.placed(rows), plan.weights(places, rows)
        others += Others(undated=int(np.isnan(times).sum()))
        if len(kept := np.flatnonzero((times >= plan.since) & (weights > 0))) < len(times):
            places, times, of_row, weights = places[kept], times[kept], of_row[kept], weights[kept]
            rows = taken(rows, kept)
        if not len(kept):
            continue
        versions = _versions(rows, stored[0], version, plan.options)
        shadows = _versions(rows, of_shadow[0], shadow, plan.options)
        spells = _spells(versions, times), _spells(shadows, times)
        clients = plan.clients(places, rows) if plan.tells_clients else None
        as_stored = taken({name: batch.rows[name] for name in plan.recogniser.columns}, kept)
        states = plan.recogniser.states(plan.model.baseline, as_stored, times, clients)
        others += Others(0, *spells, States(zip(of_row.tolist(), states.tolist(), strict=True)))
        scores = _scores(plan, rows, stored, [at[0] for at in versions.values()])
        if protected := layout.reference.protected:
            tallied = periods.tallies(
                protected, rows, of_row, scores, weights, clients, plan.options
            )
            add_to(others.approvals, tallied)
        slots = layout.places(plan.with_derived(rows), scores, plan.options)
        for group, at in groups.members(of_row):
            whose = None if clients is None else clients[at]
            add_to(censuses, [(group, layout.census(slots[:, at], scores[at], weights[at], whose))])
        groups.check_count(len(censuses))
        if plan.has_labels:
            keys = joining.key_hashes(rows, plan.keys, plan.options) if plan.keys else places
            columns: dict[str, np.ndarray] = {
                "key": keys,
                "label": plan.labels(rows),
                "group": of_row,
                "weight": weights,
            }
            columns |= {"state": states} | ({} if clients is None else {"client": clients})
            columns |= {
                f"score_{at}": one for at, one in enumerate(scores.reshape(len(keys), -1).T)
            }
            columns |= shadowing.staged(shadows, {name: rows[name] for name in of_shadow})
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
