"""The reference that goes into a model's file, from samples of the run's shards."""

from cellpipe.monitoring import referencing
from cellpipe.records.reference import Reference
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import forms, raw_table
from cellpipe_components.work import Work

_ROWS, _CELLS = 100_000, 4_000_000


def measured(work: Work, trained: Fitted) -> Reference:
    model, table, coarse, genome = trained
    most = min(_ROWS, _CELLS // sum(field.slots for field in coarse))
    training = table.side("train", model.fields, with_numbers=True).first(most)
    validation = table.side("valid", model.fields).first(most)
    reference = referencing.of_scores(*trained.usual_scores(), table.objective)
    reference.classes = raw_table(work).classes
    reference.weight = work.settings.weight if table.split.planes else None
    reference.columns, reference.pairs = referencing.of_inputs(
        coarse, model.fields, genome, training, validation, forms(work, coarse)
    )
    return reference
