"""Making a model's reference: from samples of its rows, or else from its fields' counts alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.evaluation import drift
from cellpipe.fields.field import MISSING, Field
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows, mean, spread
from cellpipe.monitoring import performance
from cellpipe.monitoring.census import Census, Layout, first_items
from cellpipe.preparation.rare_values import shortened
from cellpipe.records.genome import Genome
from cellpipe.records.reference import Column, HeldOut, Pair, Reference, Scores
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.cells import Form, Numbers

Rows = Mapping[str, pa.Array]

_MOST_VALUES, _LEAST_SHARE, _FEWEST_ROWS = 30, 0.005, 20
_TAIL, _NOTABLE = 0.01, 0.25


class Samples(NamedTuple):
    """Raw rows with their weights, in parts whose columns may differ in type."""

    training: Sequence[tuple[Rows, Weights]]
    validation: Sequence[tuple[Rows, Weights]]
    forms: Mapping[str, Form]
    options: InputSettings


def of_fields(fields: Sequence[Field]) -> Reference:
    """A list's counts are of all its items, so they will not do for its first."""
    columns = list(map(_column, fields))
    for column in columns:
        column.counts = [0] * len(column.counts) if column.length else column.counts
    return Reference(columns=columns)


def with_inputs(
    reference: Reference,
    coarse: Sequence[Field],
    known: Sequence[Field],
    genome: Genome,
    samples: Samples,
    objective: Objective,
) -> Reference:
    """`known` are the fields with every value that the model tells apart."""
    places = {field.name: at for at, field in enumerate(coarse)}
    pairs = [
        Pair(left=places[one.left], right=places[one.right], counts=[])
        for one in genome.interactions
    ]
    columns = [_with_range(_column(field), samples) for field in coarse]
    reference = reference.model_copy(update={"columns": columns, "pairs": pairs})
    layout = Layout(reference, objective, {field.name: field.values for field in known})

    def counted(parts: Sequence[tuple[Rows, Weights]]) -> Numbers:
        total = Census(0, 0, 1e-300, 0, np.zeros(layout.size))
        for rows, weights in parts:
            ones = np.ones(len(rows[columns[0].name]))
            scores = objective.scores(
                np.zeros((len(ones), *[objective.width] * bool(objective.names)))
            )
            places = layout.places(rows, scores, samples.options)
            total += layout.census(places, scores, ones if weights is None else weights)
        return total.effective.round(3)

    training, validation = counted(samples.training), counted(samples.validation)
    for pair, span in zip(pairs, layout.pairs, strict=True):
        pair.counts = training[span].tolist()
    for column, field, buckets, odd in zip(columns, known, layout.buckets, layout.odd, strict=True):
        if column.length:
            column.counts = training[buckets].tolist()
        if column.kind == "number":
            column.odd_share = _share(training[odd])
        else:
            # No training row is new to the model, and the validation rows may be few.
            column.odd_share = max(
                _share(validation[odd]), 0 if field.length else _new_share(field)
            )
    return Reference.model_validate(reference.model_dump())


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
    short = field
    if field.kind != "number":
        rows = field.counts.sum(axis=1)
        frequent = np.count_nonzero(rows[2:] >= max(_FEWEST_ROWS, _LEAST_SHARE * rows.sum()))
        short = shortened(field, min(int(frequent), _MOST_VALUES))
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


def _with_range(column: Column, samples: Samples) -> Column:
    """A few wild values must not stretch the range, or a change of units would hide among them."""
    column.form = samples.forms.get(column.name, "")
    if column.kind != "number":
        return column
    arrays = (
        first_items(column, rows[column.name], samples.options) for rows, _ in samples.training
    )
    numbers = np.concatenate([cells.numbers(column.name, one, samples.options) for one in arrays])
    if len(numbers := numbers[np.abs(numbers) < 1e300]):
        low, median, high = np.quantile(numbers, [_TAIL, 0.5, 1 - _TAIL], method="nearest").tolist()
        low, high = (low, high) if low < high else (float(numbers.min()), float(numbers.max()))
        column.usual, column.median = (low - (high - low) / 2, high + (high - low) / 2), median
    return column


def _share(counts: np.ndarray) -> float:
    return float(counts[1] / max(counts.sum(), 1))
