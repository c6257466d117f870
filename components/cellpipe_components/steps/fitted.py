"""A run's trained model, from the folders of the steps that made it."""

from dataclasses import replace
from typing import NamedTuple

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import Field
from cellpipe.labels.objective import Objective
from cellpipe.models import blend, interface, network_model, scorecard_model, trees
from cellpipe.models.interface import Model
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.genome import Genome
from cellpipe.records.scorecard import Scorecard
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.searched import network_genome
from cellpipe_components.work import Work

_USUAL_ROWS = 100_000


class Fitted(NamedTuple):
    model: Model
    table: EncodedTable
    coarse: list[Field]
    """The model's fields as people are shown them, and as drift is measured."""
    genome: Genome

    @property
    def card(self) -> Scorecard | None:
        return self.model.card if isinstance(self.model, scorecard_model.ScorecardModel) else None

    def outputs(self, side: str) -> Scored:
        """Logits, or a regression's predictions and labels in the label's own units."""
        return self.with_members(side)[0]

    def with_members(self, side: str, limit: int | None = None) -> tuple[Scored, dict[str, Scored]]:
        """(its `outputs`, those of each member of a blend)."""
        model, objective = self.model, self.table.objective
        rows = self.table.side(side, model.fields)
        if not isinstance(model, blend.Blend):
            return interface.scored(model, rows, limit).restored(objective), {}
        count = min(limit or rows.rows, rows.rows)
        is_known = side == "valid" and count <= blend.VALID_ROWS
        margins = model.valid if is_known else model.by_member(rows, count)
        _, labels, weights, *_ = self.table.side(side, model.fields[:1]).first(count)

        def scored(own: Vector) -> Scored:
            return Scored(own[:count], labels.astype(float), weights).restored(objective)

        return scored(model.mixed(margins)), {name: scored(own) for name, own in margins.items()}

    def usual_scores(self) -> Scored:
        """Of validation rows, since trees score their own training rows unlike any new row."""
        return as_scores(self.with_members("valid", _USUAL_ROWS)[0], self.table.objective)


def as_scores(scored: Scored, objective: Objective) -> Scored:
    """With probabilities in place of logits."""
    return scored._replace(outputs=objective.scores(objective.standardised(scored.outputs)))


def load(work: Work) -> Fitted:
    table = encoded_table(work)
    genome = network_genome(work, table)
    if work.settings.spec.is_scorecard:
        return _scorecard(work, table, genome)
    if not work.settings.spec.has_trees:
        network = _network(work, table)
        return Fitted(network, table, list(network.fields), genome)
    model = blend.load(work.finished("blend"), *members(work, table))
    names = [field.name for field in model.fields]
    searched = genome.within(names) if work.settings.spec.searches else Genome([], [])
    return Fitted(model, table, table.named(names), searched.listing(names))


def members(work: Work, table: EncodedTable) -> tuple[list[Field], dict[str, Model]]:
    """(every fine field that one of them reads, a blend's members)."""
    models: dict[str, Model] = {}
    if work.settings.spec.network:
        models["network"] = _network(work, table)
    for name in work.manifest("trees")["members"]:
        models[name] = trees.load(work.path("trees", name), table.fine)
    names = work.request.reuse.genome.inputs if work.request.reuse else []
    names += [field.name for model in models.values() for field in model.fields]
    return table.named(list(dict.fromkeys(names)), fine=True), models


def _scorecard(work: Work, table: EncodedTable, genome: Genome) -> Fitted:
    model = scorecard_model.load(work.finished("scorecard"), table.fields, table.objective)
    names, tabled = (
        [field.name for field in model.fields],
        list(map(model.card.names, model.card.tables)),
    )
    pairs = [pair for pair in genome.interactions if [pair.left, pair.right] in tabled]
    for left, right, rise, error in work.manifest("scorecard")["evidence"]:
        pairs = [
            replace(pair, evidence=rise, evidence_error=error)
            if (pair.left, pair.right) == (left, right)
            else pair
            for pair in pairs
        ]
    kept = Genome(genome.fields, pairs).within(names).listing(names)
    return Fitted(model, table, list(model.fields), kept)


def _network(work: Work, table: EncodedTable) -> Model:
    genome = network_genome(work, table)
    fields = table.named(genome.inputs)
    return network_model.load(work.finished("retrain"), fields, genome, work.settings)
