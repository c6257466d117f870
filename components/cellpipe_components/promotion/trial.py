"""Champion and challenger, as the registry holds them, on the test rows that are new to both."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.errors import listing
from cellpipe.evaluation import drift, gate, significance
from cellpipe.evaluation.gate import Check, Verdict
from cellpipe.evaluation.merit import Judged
from cellpipe.evaluation.pair_changes import PairChanges
from cellpipe.fields import tally
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.transforms import Columns
from cellpipe.labels import leaks
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import effective_rows
from cellpipe.preparation.splitting.sides import NO_SIDE, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings, Settings
from cellpipe_components.promotion import fairness, likeness
from cellpipe_components.promotion.held_out import HeldOut
from cellpipe_components.registry.models import RegisteredModel

_SERVED_ROWS = 1000
# A model with so small a share of an honest one's error on the same columns knows the answers.
_RECALLED = 1 / 3


class _Scored(NamedTuple):
    challenger: Judged
    champion: Judged
    """By its own classes."""
    codes: dict[Field, Codes]
    """Of those of the champion's fields that it was given."""


def serves(model: RegisteredModel, table: Table) -> Check:
    columns = table.chunks[-1].read(model.predictor.columns)
    scores = model.predictor.predict({name: column[:_SERVED_ROWS] for name, column in columns})
    sound = int(np.isfinite(model.predictor.objective.headline(scores)).sum())
    finding = f"loaded from the registry, it scored {sound:,} of {len(scores):,} raw rows"
    return Check("serves", sound == len(scores), finding)


def compare(
    verdict: Verdict,
    new: RegisteredModel,
    old: RegisteredModel,
    table: Table,
    splitter: Splitter,
    settings: Settings,
) -> None:
    """Add the checks, figures, drift and changes of pairs to the verdict."""
    likeness.check_label(old, table, settings)
    likeness.check_columns(new, old, table)
    held_out = HeldOut(old, table, splitter, _as_it_read(old, settings.input))
    old.predictor.schema = old.measured.schema = replace(
        old.predictor.schema, options=held_out.options
    )
    objective, leaking = splitter.objective, _leaks_given_up(held_out, settings)
    ours, its_own, _ = scored = _scored(new, held_out, leaking)
    enough = gate.enough_rows(ours.labels, objective, ours.weights, ours.clients)
    theirs, faults = its_own, list(_faults(held_out, leaking, ours))
    if enough.passed:
        names = old.predictor.objective.names, objective.names
        theirs = its_own._replace(scores=likeness.by_the_new_classes(its_own.scores, *names))
        _add_drift(verdict, old, scored)
        likeness.check_values(theirs, verdict.field_psi, objective)
    verdict.pairs = PairChanges.between(old.genome, new.genome)
    verdict.notes += [*faults, *_notes(held_out, settings, leaking)]
    if faults and not enough.passed:
        verdict.notes.append("Too few rows are new to it, so the two were not compared.")
        return
    if enough.passed and _recalls_unknown_clients(held_out, ours, theirs):
        verdict.notes.append(
            "The champion kept no record of its clients, and is so far ahead that it must know "
            "these, so the two were not compared."
        )
        return
    verdict.checks.append(enough)
    if enough.passed:
        checks, verdict.figures = gate.compare(
            ours.scores,
            theirs.scores,
            ours.labels,
            settings.gate,
            objective,
            ours.weights,
            ours.clients,
            bool(faults),
        )
        verdict.checks += checks
        fairness.add_checks(verdict, new, held_out, ours, theirs, settings)


def _scored(new: RegisteredModel, held_out: HeldOut, withheld: Collection[str]) -> _Scored:
    """A column that has left the table is missing in every row, as it would be for a server."""
    old, ours, theirs, codes = held_out.champion, [], [], defaultdict(list)
    for chunk, marks, is_judged, clients in held_out.rows():
        present, rows = held_out.readable(chunk), np.flatnonzero(is_judged)
        given = present.difference(withheld)
        old_columns = old.predictor.read(_columns(old, held_out.as_it_knows(chunk), given, rows))
        truth = Judged(marks.values, marks.values, marks.weights, clients).take(rows)
        scores = new.measured.predict(_columns(new, chunk, present, rows))
        ours.append(truth._replace(scores=scores.astype(np.float64)))
        theirs.append(truth._replace(scores=old.measured.predict(old_columns).astype(np.float64)))
        for one in old.baseline.fields:
            if (given & held_out.everywhere).issuperset(one.sources):
                codes[one].append(one.codes_in(old_columns, held_out.options))
    none = [Judged(np.empty(0), np.empty(0))]
    joined = {one: np.concatenate(own) for one, own in codes.items()}
    return _Scored(Judged.joined(ours or none), Judged.joined(theirs or none), joined)


def _add_drift(verdict: Verdict, champion: RegisteredModel, scored: _Scored) -> None:
    scores, labels, weights, clients = scored.champion
    # A field may be the same in all of a client's rows.
    units = np.arange(len(labels)) if clients is None else np.unique_inverse(clients)[1]
    rows = effective_rows(np.bincount(units, weights).astype(np.float64), len(labels))
    if rows < drift.FEWEST_ROWS:
        verdict.notes.append("The rows are too few to tell drift by.")
        return
    summary, ranked = champion.baseline.summary, champion.predictor.objective.ranked(scores)
    score_counts = drift.score_counts(summary.score_edges, ranked, weights)
    verdict.score_psi = drift.psi(np.array(summary.score_counts), score_counts)
    psi = {one: drift.of_field(one, codes, weights) for one, codes in scored.codes.items()}
    for one in sorted(psi, key=lambda one: -psi[one]):
        verdict.field_psi[one.name] = psi[one]
        if psi[one] > max(drift.MOVED, drift.noise(rows, one.weighted.sum())):
            verdict.drifted.append(one.name)


def _leaks_given_up(held_out: HeldOut, settings: Settings) -> list[str]:
    """The champion's columns that this run does without, and that leaked then or do now."""
    usable, found = {*held_out.table.fields, settings.time_column}, []
    for field in held_out.champion.baseline.fields:
        if field.name in settings.drop or field.sources[0] not in usable:
            counts = [field, *_counted_today(field, held_out)]
            if any(leaks.is_suspect(one, settings.objective) for one in counts):
                found.append(field.sources[0])
    return list(dict.fromkeys(found))


def _counted_today(field: Field, held_out: HeldOut) -> Iterator[Field]:
    """The field with this table's counts, if it is a plain one whose columns are still there."""
    if field.length or not held_out.everywhere.issuperset(field.sources):
        return
    counts, splitter = [], held_out.splitter
    for chunk in held_out.table.chunks:
        marks = splitter.marks(chunk)
        rows, its = np.flatnonzero(marks.sides != NO_SIDE), held_out.as_it_knows(chunk)
        columns = _columns(held_out.champion, its, set(field.sources), rows)
        codes = field.codes_in(held_out.champion.predictor.read(columns), held_out.options)
        counts.append(tally.count(codes, marks.counted.take(rows), field.size))
    light_row = splitter.weighing.light_row if splitter.weighing else 1.0
    yield field.with_counts(np.sum(counts, axis=0), light_row=light_row)


def _faults(held_out: HeldOut, leaking: list[str], judged: Judged) -> Iterator[str]:
    """Why the champion has not earned the benefit of the doubt."""
    if leaking:
        yield (
            f"The champion rests on {listing(leaking)}, a likely leak that this run does without, "
            "so it was judged with that as missing. If that is known when you score, the champion "
            "may be much the better model, and cellpipe rollback undoes a promotion."
        )
    new_clients = 0 if judged.clients is None else len(np.unique(judged.clients))
    if held_out.may_recall_outcomes and new_clients < held_out.test_clients / 2:
        yield "The champion's split divided each client's rows, so it knows most test clients."
    if held_out.has_learnt_young_rows:
        yield "The champion learnt from rows that are too young for their labels to be known."


def _recalls_unknown_clients(held_out: HeldOut, ours: Judged, theirs: Judged) -> bool:
    """An early champion's clients cannot be recognised in a table that has none of its rows."""
    if not (held_out.champion.baseline.summary.is_first_format and held_out.may_recall_outcomes):
        return False
    objective = held_out.splitter.objective
    return _error(theirs, objective) < _RECALLED * _error(ours, objective)


def _error(rows: Judged, objective: Objective) -> float:
    figure = significance.level(
        objective.unlinked(rows.scores), rows.labels, objective, rows.weights
    ).gain
    return {"auc": 1 - figure, "rmse": figure**2, "logloss": figure}[objective.figures[0]]


def _notes(held_out: HeldOut, settings: Settings, leaking: list[str]) -> Iterator[str]:
    """What follows from the columns that have left the table or are dropped, and from weights."""
    champion, everywhere = held_out.champion, held_out.everywhere
    sound = [name for name in champion.predictor.columns if name not in leaking]
    if gone := [name for name in sound if name not in everywhere]:
        yield f"The table lacks {listing(gone)}, so the champion was judged with that as missing."
    if dropped := [name for name in sound if name in everywhere and name in settings.drop]:
        yield f"This run drops {listing(dropped)}, which the champion reads and was judged with."
    if not champion.baseline.summary.identity_among(everywhere):
        yield (
            "The champion's own rows cannot be recognised in the columns that are left, so any "
            "among the test rows flatter it."
        )
    flags = {"weight": "--weight", "base_rate": "--base-rate"}
    had = [flag for name, flag in flags.items() if champion.settings.get(name)]
    if had and not (settings.weight or settings.base_rate):
        yield (
            f"The champion was trained with {had[0]} and this model without. If this table is "
            "down-sampled too, this model's scores are off, and the figures wrongly favour it."
        )


def _as_it_read(champion: RegisteredModel, options: InputSettings) -> InputSettings:
    """Text is a list to the champion only where it was one, or it would not know its own rows."""
    lists = champion.predictor.inputs.options.lists
    known = {*lists, *(one.name for one in champion.baseline.fields if one.length)}
    shared = {name: separator for name, separator in options.lists.items() if name in known}
    return options.model_copy(update={"lists": lists | shared})


def _columns(model: RegisteredModel, chunk: Chunk, present: set[str], rows: np.ndarray) -> Columns:
    names = model.predictor.columns
    read = chunk.read([name for name in names if name in present])
    missing = dict.fromkeys(names, pa.nulls(len(rows), pa.string()))
    return missing | {name: cells.take(rows) for name, cells in read}
