"""The reference that goes into a model's file, from samples of the run's shards."""

from typing import get_args

import numpy as np

from cellpipe.evaluation.metrics import Scored
from cellpipe.fairness import audit
from cellpipe.fields.field import spans
from cellpipe.fields.recoding import coarsening
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import as_rows
from cellpipe.monitoring import groups, performance, recurrence, referencing
from cellpipe.monitoring.census import pair_bins
from cellpipe.monitoring.groups import WHOLE, Every
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.reference import EVER, Recurring, Reference
from cellpipe.values import hashing
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import forms, raw_table
from cellpipe_components.steps.preparation import groupings
from cellpipe_components.work import Work

_ROWS, _CELLS = 100_000, 4_000_000
_TWIN_SALT = 13


def measured(work: Work, trained: Fitted) -> Reference:
    model, table, coarse, genome = trained
    most = min(_ROWS, _CELLS // sum(field.slots for field in coarse))
    side = table.side("train", model.fields, with_numbers=True)
    training, validation = side.first(most), table.side("valid", model.fields).first(most)
    scored = trained.usual_scores()
    reference = referencing.of_scores(*scored, table.objective)
    reference.classes = raw_table(work).classes
    reference.weight = work.settings.weight if table.split.planes else None
    reference.columns, reference.pairs = referencing.of_inputs(
        coarse, model.fields, genome, training, validation, forms(work, coarse)
    )
    reference.twins = _twins(side, most)
    if work.settings.protected:
        reference.protected = audit.reference(table, groupings(work), scored, work.settings)
    if table.split.splitter.clients:
        reference.clients = _recurring(trained, reference, training, scored, work.settings.wait)
        _count_clients(reference, scored, table.objective)
    return reference


def _twins(side: Side, most: int) -> float:
    """Rows are sampled by what they hold, so that all the copies of one come together."""
    sampled = []
    for rows in side.in_order(size=most):
        assert rows.numbers is not None
        held = np.zeros(rows.size, np.uint64)
        for column in (*rows.codes.T.astype(np.uint64), *hashing.of_numbers(rows.numbers).T):
            held = hashing.mix(held + column)
        at = np.flatnonzero(hashing.uniform(held, _TWIN_SALT) < _ROWS / side.rows)
        sampled.append([held[at], held[at] if rows.clients is None else rows.clients[at]])
    held, owners = np.concatenate(sampled, axis=1)
    if rows.clients is not None:
        held = held[np.unique(hashing.mix(held) + owners, return_index=True)[1]]
    copies = np.unique(held, return_counts=True)[1]
    return 1 - np.count_nonzero(copies == 1) / max(len(held), 1)


def _recurring(
    trained: Fitted, reference: Reference, training: Rows, scored: Scored, horizon: float
) -> Recurring:
    model, table, *_ = trained
    clients, side = table.split.splitter.clients, table.side("train", model.fields[:1])
    whole = side.whole_clients(_ROWS)
    held_out = table.side("valid", model.fields[:1]).first(len(scored.labels))
    assert clients
    assert reference.scores
    assert whole.clients is not None
    assert held_out.clients is not None
    assert training.clients is not None
    rows, valid_rows = as_rows(whole.weights, whole.size), as_rows(scored.weights, held_out.size)
    each = {EVER: recurrence.rows_each(whole.clients, rows)}
    times = _dates(whole)
    for every in get_args(Every):
        periods = groups.of_rows(times, every, WHOLE).astype(np.uint64)
        each[every] = recurrence.rows_each(hashing.mix(whole.clients) + periods, rows)
    recurring = Recurring(
        columns=clients.columns,
        is_together=clients.is_together,
        training=rows.sum() / each[EVER] * side.rows / whole.size,
        validation=valid_rows.sum() / recurrence.rows_each(held_out.clients, valid_rows),
        rows_each=each,
    )
    if clients.is_together:
        later = [table.side(one, model.fields[:1]).first(_ROWS) for one in trained.refitted_on]
        latest = np.fmax.reduce(np.concatenate([times, *map(_dates, [held_out, *later])]))
        recurring.settled = float(latest + horizon) if horizon and latest > 0 else None
        return recurring
    ranks = np.searchsorted(reference.scores.edges, table.objective.ranked(scored.outputs))
    fifths = ranks * 5 // len(reference.scores.counts)
    recurring.of_labels = min(max(clients.agreement, 0), 1)
    recurring.of_scores = recurrence.agreement(held_out.clients, fifths)
    recurring.of_columns = [
        recurrence.agreement(
            training.clients,
            pair_bins(column)[coarsening(field, column.field)[training.codes[:, span.start]]],
        )
        for column, field, span in zip(
            reference.columns, model.fields, spans(model.fields), strict=True
        )
    ]
    return recurring


def _dates(rows: Rows) -> np.ndarray:
    """Times such as a month's number say nothing of monitoring's periods, and become NaN."""
    times = np.full(rows.size, np.nan) if rows.times is None else rows.times
    earliest, latest = groups.PLAUSIBLE_SECONDS
    return np.where((times >= earliest) & (times <= latest), times, np.nan)


def _count_clients(reference: Reference, scored: Scored, objective: Objective) -> None:
    """The validation figures get intervals as wide as their clients allow."""
    (scores, labels, weights), held_out, clients = scored, reference.held_out, reference.clients
    assert held_out
    assert clients
    rows, judge = as_rows(weights, len(labels)), performance.judge_of(objective, reference)
    rows = rows / recurrence.design_effect(rows.sum() / clients.validation, clients.of_labels)
    held_out.rows = float(rows.sum())
    by_level = np.bincount(judge.level(scores), rows, judge.levels).astype(np.float64)
    held_out.figures = judge.measured(judge.outcomes(scores, labels, rows)) | judge.estimated(
        by_level
    )
