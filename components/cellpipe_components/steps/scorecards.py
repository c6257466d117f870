"""The step that fits a scorecard. It needs no GPU."""

from collections.abc import Mapping

from cellpipe.fields import views
from cellpipe.models import scorecard_model
from cellpipe.scorecard.build import ScorecardTask, build
from cellpipe_components.steps.ingesting import forms
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.searched import network_genome, screened
from cellpipe_components.work import Work
from cellpipe_components.work.folder import step


@step
def scorecard(work: Work, folder: str) -> Mapping[str, object]:
    """It is offered all the screened fields, since its own fit flattens the useless ones."""
    table, settings = encoded_table(work), work.settings
    fields = views.inputs(settings, table.named(screened(work)))
    names = [field.name for field in fields]
    genome = network_genome(work, table).within(names)
    pairs = [(names.index(pair.left), names.index(pair.right)) for pair in genome.interactions]
    sides = (
        table.learning("train", fields),
        table.side("train", fields),
        table.side("valid", fields),
    )
    task = ScorecardTask(fields, forms(work, fields), *sides, table.objective, settings)
    card = build(task, pairs, names if work.request.reuse else settings.keep)
    scorecard_model.of(card, fields, table.objective).save(folder)
    return {}
