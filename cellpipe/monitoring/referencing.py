"""Making a model's reference: from samples of its rows, or else from its fields' counts alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from cellpipe.evaluation import drift
from cellpipe.fields.field import MISSING, OTHER, Field, spans
from cellpipe.fields.recoding import coarsening
from cellpipe.fields.vocabularies import readable, shortened
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows, mean, spread
from cellpipe.monitoring import performance
from cellpipe.monitoring.census import pair_bins
from cellpipe.preparation.rows import Rows
from cellpipe.records.genome import Genome
from cellpipe.records.reference import Column, HeldOut, Pair, Reference, Scores
from cellpipe.values.cells import Form, Numbers
from cellpipe.values.pseudonyms import rounded_up

_MOST_VALUES, _LEAST_SHARE = 30, 0.005
_TAIL, _NOTABLE = 0.01, 0.25


def of_fields(fields: Sequence[Field]) -> Reference:
    """A list's counts are of all its items, so they will not do for its first."""
    columns = list(map(_column, fields))
    for column in columns:
        column.counts = [0] * len(column.counts) if column.length else column.counts
    return Reference(columns=columns)


def of_inputs(
    coarse: Sequence[Field],
    known: Sequence[Field],
    genome: Genome,
    training: Rows,
    validation: Rows,
    forms: Mapping[str, Form],
) -> tuple[list[Column], list[Pair]]:
    """The rows have the codes of the `known` fields, which the model itself reads."""
    assert training.numbers is not None
    columns, binned = list(map(_column, coarse)), []
    rows = as_rows(training.weights, training.size)
    of_numbers = iter(spans([field for field in known if field.kind == "number"]))
    for column, field, span in zip(columns, known, spans(known), strict=True):
        codes = coarsening(field, column.field)[training.codes[:, span.start]]
        binned.append(pair_bins(column)[codes])
        column.form = forms.get(column.name, "")
        if column.length:
            column.counts = np.bincount(codes, rows, column.field.size).round(3).tolist()
        if column.kind == "number":
            numbers = training.numbers[:, next(of_numbers).start]
            _add_range(column, numbers)
            column.odd_share = mean(column.is_out_of_range(numbers), rows)
        else:
            # No training row is new to the model, and the validation rows may be few.
            new = mean(validation.codes[:, span.start] == OTHER, validation.weights)
            column.odd_share = max(new, 0 if field.length else _new_share(field))
    names, pairs = [column.name for column in columns], []
    for one in genome.interactions:
        left, right = names.index(one.left), names.index(one.right)
        down, across = (pair_bins(columns[at]).max() + 1 for at in (left, right))
        counts = np.bincount(binned[left] * across + binned[right], rows, down * across)
        pairs.append(Pair(left=left, right=right, counts=counts.round(3).tolist()))
    return columns, pairs


def of_scores(
    scores: Numbers, labels: Numbers, weights: Weights, objective: Objective
) -> Reference:
    """Of the validation rows. It has no columns yet."""
    ranked, headline = objective.ranked(scores), objective.headline(scores)
    edges, level = drift.score_edges(ranked, objective.scale), mean(headline, weights)
    unit = (
        objective.scale
        if not objective.has_classes
        else level / 2
        if objective.names
        else min(level, 1 - level)
    )
    usual = Scores(
        edges=edges,
        counts=drift.score_counts(edges, ranked, weights).tolist(),
        mean=level,
        spread=spread(headline, weights),
        notable=_NOTABLE * unit,
    )
    reference, rows = Reference(columns=[], scores=usual), as_rows(weights, len(labels))
    curve = performance.judge_of(objective, reference).curve(scores, labels, rows).tolist()
    held_out = HeldOut(
        rows=rows.sum(), figures={}, label_spread=spread(labels, weights), curve=curve
    )
    reference.held_out = held_out
    judge = performance.judge_of(objective, reference)
    by_level = np.bincount(judge.level(scores), rows, judge.levels).astype(np.float64)
    held_out.figures = judge.measured(judge.outcomes(scores, labels, rows)) | judge.estimated(
        by_level
    )
    return reference


def _column(field: Field) -> Column:
    short = readable(field)
    if field.kind != "number":
        rows = short.counts.sum(axis=1)
        frequent = np.count_nonzero(rows[2:] >= _LEAST_SHARE * rows.sum())
        short = shortened(short, min(int(frequent), _MOST_VALUES))
    return Column(
        name=field.name,
        kind=field.kind,
        edges=field.edges,
        values=short.values,
        length=field.length,
        counts=short.weighted.sum(axis=1).round(3).tolist(),
    )


def _new_share(field: Field) -> float:
    rows = field.weighted.sum(axis=1)
    return max(field.unknown_share - float(rows[MISSING] / rows.sum()), 0.0)


def _add_range(column: Column, numbers: Numbers) -> None:
    """A few wild values must not stretch the range, or a change of units would hide among them.

    Each of these quantiles is one row's own number, so it is rounded.
    """
    if not len(numbers := numbers[np.abs(numbers) < 1e300]):
        return
    shares = [0, _TAIL, 0.25, 0.5, 0.75, 1 - _TAIL, 1]
    least, low, left, median, right, high, most = np.quantile(numbers, shares, method="nearest")
    low, high, size = (low, high, (high - low) / 10) if low < high else (least, most, most - least)
    low, high = -rounded_up(-low, size), rounded_up(high, size)
    column.usual = low - (high - low) / 2, high + (high - low) / 2
    column.median = float(rounded_up(median, (right - left) / 10))
