"""The steps that fit models without a GPU: the trees, their blend, and a scorecard."""

from collections.abc import Mapping

from cellpipe.fields import rates, views
from cellpipe.models import blend as blends
from cellpipe.models.interface import fit_on
from cellpipe.models.scorecard_model import ScorecardLearner
from cellpipe.models.tree_members import RECIPES, Probe, TreeLearner, choose_fields
from cellpipe.records.learning_curve import LearningCurve
from cellpipe_components.steps import fitted
from cellpipe_components.steps.ingesting import forms
from cellpipe_components.steps.preparation import RATES, encoded_table
from cellpipe_components.steps.searched import network_genome, screened
from cellpipe_components.work.folder import Work, step


@step
def trees(work: Work, folder: str) -> Mapping[str, object]:
    offered, table, curve = work.manifest("history"), encoded_table(work), LearningCurve()
    if not offered["narrow"]:
        return {"members": []}  # Every field is a list.
    tables = rates.read_tables(work.path("history", RATES))

    def learner(names: list[str], recipe: str = "trees") -> TreeLearner:
        fields, settings = table.named(names, fine=True), work.settings
        return TreeLearner(
            fields, tables, table.objective, settings, RECIPES[recipe], len(table.fine)
        )

    def probe(names: list[str]) -> Probe:
        quick = learner(names)
        return quick.probe(*(table.learning(side, quick.fields) for side in ("train", "valid")))

    most, crowding = work.settings.trees.max_fields, table.split.crowding
    chosen = choose_fields(probe, offered["narrow"], offered["others"], most, crowding)
    for name in RECIPES:
        model = fit_on(table, learner(chosen, name), calibrates=False)
        model.save(f"{folder}/{name}")
        curve.rows_seen += model.rows * sum(booster.num_trees() for booster in model.boosters)
    return {"members": list(RECIPES), "history": curve}


@step
def blend(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    fields, members = fitted.members(work, table)
    blends.fit(fields, members, table.calibrating(fields), table.objective).save(folder)
    return {}


@step
def scorecard(work: Work, folder: str) -> Mapping[str, object]:
    """It is offered all the screened fields, since its own fit flattens the useless ones."""
    table, settings, reuse = encoded_table(work), work.settings, work.request.reuse
    edited = reuse.card if reuse else None
    offered = [column.name for column in edited.columns] if edited else screened(work)
    fields = views.inputs(settings, table.named(offered))
    names = [field.name for field in fields]
    genome = network_genome(work, table).within(names)
    pairs = [(names.index(pair.left), names.index(pair.right)) for pair in genome.interactions]
    kept, written = names if reuse else settings.keep, forms(work, fields)
    learner = ScorecardLearner(
        fields, pairs, kept, written, table.true_shares, table.objective, settings, bool(reuse)
    )
    model = learner.given(edited, table.side("train", fields)) if edited else fit_on(table, learner)
    model.save(folder)
    return {"evidence": [[*pair, *gain] for pair, gain in model.evidence.items()]}
