"""A run's trained model, from the folders of the steps that made it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import Field
from cellpipe.labels.objective import Objective
from cellpipe.models import blend, interface, scorecard_model
from cellpipe.models.interface import Model
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.genome import Genome
from cellpipe.records.scorecard import Scorecard
from cellpipe_components.steps import learners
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

    @property
    def refitted_on(self) -> list[str]:
        """The held-out sides that the shipped model has learnt from, and `model` has not."""
        refit = self.model.refit if isinstance(self.model, blend.Blend) else None
        return refit.sides if refit else []

    def outputs(self, side: str) -> Scored:
        """Logits, or a regression's predictions and labels in the label's own units.

        They are the shipped model's, unless that has learnt from the side.
        """
        return self.with_members(side)[0]

    def with_members(self, side: str, limit: int | None = None) -> tuple[Scored, dict[str, Scored]]:
        """(its `outputs`, those of each member of a blend)."""
        model, objective = self.model, self.table.objective
        rows = self.table.side(side, model.fields)
        if not isinstance(model, blend.Blend):
            return interface.scored(model, rows, limit).restored(objective), {}
        count = min(limit or rows.rows, rows.rows)
        if model.refit and side not in model.refit.sides:
            alone = model.refit.model.by_member(rows, count)
            idle = model.of([name for name in model.members if name not in alone])
            margins = idle.by_member(rows, count) | alone
            model = model.refit.model
        elif side == "valid" and count <= blend.VALID_ROWS:
            margins = dict(model.valid)
        else:
            margins = model.by_member(rows, count)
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
        network = learners.of_network(work, table).load(work.finished("retrain"))
        return Fitted(network, table, list(network.fields), genome)
    model = first_blend(work, table)
    if sides := work.manifest("refit")["sides"]:
        known = learners.of_members(work, table)
        again = {name: known[name].load(work.path("refit", name)) for name in model.shipped.members}
        refit = blend.Refit(blend.load(work.path("refit"), model.fields, again), sides)
        model = replace(model, refit=refit)
    names = [field.name for field in model.fields]
    searched = genome.within(names) if work.settings.spec.searches else Genome([], [])
    return Fitted(model, table, table.named(names), searched.listing(names))


def first_blend(work: Work, table: EncodedTable) -> blend.Blend:
    """As fitted on the training rows alone."""
    kept = work.manifest("blend")["members"]
    models = {name: one for name, one in members(work, table).items() if name in kept}
    return blend.load(work.finished("blend"), read_by(work, table, models.values()), models)


def members(work: Work, table: EncodedTable) -> dict[str, Model]:
    return {
        name: learner.load(
            work.finished("retrain") if name == learners.NETWORK else work.path("trees", name)
        )
        for name, learner in learners.of_members(work, table).items()
    }


def read_by(work: Work, table: EncodedTable, models: Iterable[Model]) -> list[Field]:
    """Every fine field that one of them reads."""
    names = work.request.reuse.genome.inputs if work.request.reuse else []
    names += [field.name for model in models for field in model.fields]
    return table.named(list(dict.fromkeys(names)), fine=True)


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
