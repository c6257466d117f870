"""The steps that fit models without a GPU: the trees, their blend, and a scorecard."""

from collections.abc import Mapping

from cellpipe import clock
from cellpipe.fields import views
from cellpipe.fields.transforms import AgainstGroup
from cellpipe.models import blend as blends
from cellpipe.models.interface import fit_on
from cellpipe.models.scorecard_model import ScorecardLearner
from cellpipe.models.tree_members import RECIPES, Probe, choose_fields
from cellpipe.records.learning_curve import LearningCurve
from cellpipe_components.steps import fitted, learners
from cellpipe_components.steps.ingesting import forms
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.searched import network_genome, screened
from cellpipe_components.work.folder import Work, step


@step
def trees(work: Work, folder: str) -> Mapping[str, object]:
    offered, table, curve = work.manifest("history"), encoded_table(work), LearningCurve()
    if not offered["narrow"]:
        return {"fields": []}  # Every field is a list.

    def probe(names: list[str]) -> Probe:
        quick = learners.of_trees(work, table, names, "trees")
        return quick.probe(*(table.learning(side, quick.fields) for side in ("train", "valid")))

    most, crowding = work.settings.trees.max_fields, table.split.crowding
    chosen = offered["narrow"]
    for others in (offered["combined"], offered["others"]):
        with clock.within(clock.left() / 8):
            chosen = choose_fields(probe, chosen, others, most, crowding)
    groups = [f.transform for f in table.named(chosen) if isinstance(f.transform, AgainstGroup)]
    chosen = list(dict.fromkeys([*chosen, *(one.group for one in groups)]))
    for done, name in enumerate(RECIPES):
        with clock.within(clock.left() / (len(RECIPES) - done)):
            model = fit_on(table, learners.of_trees(work, table, chosen, name), calibrates=False)
        model.save(f"{folder}/{name}")
        curve.rows_seen += model.rows * sum(booster.num_trees() for booster in model.boosters)
    return {"fields": chosen, "history": curve}


@step
def blend(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    members = fitted.members(work, table)
    fields = fitted.read_by(work, table, members.values())
    model = blends.fit(fields, members, table.calibrating(fields), table.objective)
    # A member without a share stays for its figures, unless it would cost an input.
    needed = {
        f.name for f in fitted.read_by(work, table, (members[n] for n in model.shipped.members))
    }
    kept = [name for name, one in members.items() if needed >= {f.name for f in one.fields}]
    model.of(kept).save(folder)
    return {"members": kept}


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
