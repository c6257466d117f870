"""A run's trained model, from the folders of the steps that made it."""

from typing import NamedTuple

from cellpipe.evaluation.metrics import Scored
from cellpipe.fields.field import Field, read_fields
from cellpipe.models import blend, interface, network_model, scorecard_model, trees
from cellpipe.models.interface import Model
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.genome import Genome
from cellpipe.records.scorecard import Scorecard
from cellpipe_components.steps import history
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.searched import network_genome
from cellpipe_components.work import Work


class Fitted(NamedTuple):
    model: Model
    table: EncodedTable
    """The one whose codes the model reads."""
    coarse: list[Field]
    """The model's fields as people are shown them, and as drift is measured."""
    genome: Genome

    @property
    def card(self) -> Scorecard | None:
        return self.model.card if isinstance(self.model, scorecard_model.ScorecardModel) else None

    def outputs(self, side: str) -> Scored:
        """Logits, or a regression's predictions and labels in the label's own units."""
        rows = self.table.side(side, self.model.fields)
        return interface.scored(self.model, rows).restored(self.table.objective)


def load(work: Work) -> Fitted:
    table = encoded_table(work)
    genome = network_genome(work, table)
    if work.settings.spec.is_scorecard:
        return _scorecard(work, table, genome)
    if not work.settings.spec.has_trees:
        network = _network(work, table)
        return Fitted(network, table, list(network.fields), genome)
    fine = history.fine_table(work)
    model = blend.load(work.finished("blend"), *members(work, fine))
    names = [field.name for field in model.fields]
    coarse = {field.name: field for field in read_fields(work.path("history", history.COARSE))}
    searched = genome.within(names) if work.settings.spec.searches else Genome([], [])
    return Fitted(model, fine, [coarse[name] for name in names], searched.listing(names))


def members(work: Work, fine: EncodedTable) -> tuple[list[Field], dict[str, Model]]:
    """(every fine field that one of them reads, a blend's members)."""
    models: dict[str, Model] = {}
    if work.settings.spec.network:
        models["network"] = _network(work, encoded_table(work))
    for name in work.manifest("trees")["members"]:
        models[name] = trees.load(work.path("trees", name), fine.fields)
    names = work.request.reuse.genome.inputs if work.request.reuse else []
    names += [field.name for model in models.values() for field in model.fields]
    return fine.named(list(dict.fromkeys(names))), models


def _scorecard(work: Work, table: EncodedTable, genome: Genome) -> Fitted:
    model = scorecard_model.load(work.finished("scorecard"), table.fields, table.objective)
    names, tabled = (
        [field.name for field in model.fields],
        list(map(model.card.names, model.card.tables)),
    )
    pairs = [pair for pair in genome.interactions if [pair.left, pair.right] in tabled]
    kept = Genome(genome.fields, pairs).within(names).listing(names)
    return Fitted(model, table, list(model.fields), kept)


def _network(work: Work, table: EncodedTable) -> Model:
    genome = network_genome(work, table)
    fields = table.named(genome.inputs)
    return network_model.load(work.finished("retrain"), fields, genome, work.settings)
