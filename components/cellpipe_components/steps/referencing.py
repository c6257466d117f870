"""The reference that goes into a model's file, from samples of the run's rows."""

from collections.abc import Iterator

import numpy as np

from cellpipe.labels.weights import Weights, taken
from cellpipe.models import interface
from cellpipe.monitoring import referencing
from cellpipe.monitoring.referencing import Rows, Samples
from cellpipe.preparation.split import SIDES
from cellpipe.preparation.table import Table
from cellpipe.records.reference import Reference
from cellpipe.settings import InputSettings
from cellpipe.values import hashing
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import forms, raw_table
from cellpipe_components.work import Work

_ROWS, _CELLS, _SALT = 100_000, 4_000_000, 9


def measured(work: Work, trained: Fitted) -> Reference:
    model, encoded, coarse, genome = trained
    table, objective = raw_table(work), encoded.objective
    # Trees score their own training rows unlike any new row.
    margins, labels, weights = interface.scored(model, encoded.side("valid", model.fields), _ROWS)
    scores = objective.scores(margins)
    reference = referencing.of_scores(scores, objective.restored(labels), weights, objective)
    reference.classes, reference.weight = (
        table.classes,
        work.settings.weight if encoded.split.planes else None,
    )
    written = forms(work, coarse)
    training, validation = (
        list(_sampled(table, trained, side, work.settings.input)) for side in ("train", "valid")
    )
    samples = Samples(training, validation, written, work.settings.input)
    return referencing.with_inputs(reference, coarse, model.fields, genome, samples, objective)


def _sampled(
    table: Table, trained: Fitted, side: str, options: InputSettings
) -> Iterator[tuple[Rows, Weights]]:
    """Chosen by their hashes, so that it is no matter how the rows lie in files."""
    split = trained.table.split
    share = min(_ROWS, _CELLS // sum(field.slots for field in trained.coarse)) / split.rows(side)
    for chunk in table.chunks:
        marks = split.splitter.marks(chunk)
        is_drawn = hashing.uniform(marks.hashes, _SALT) < share
        if len(rows := np.flatnonzero(is_drawn & (marks.sides == SIDES.index(side)))):
            columns = {
                name: column.take(rows) for name, column in chunk.values(trained.coarse, options)
            }
            yield columns, taken(marks.weights, rows)
