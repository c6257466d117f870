"""The steps that train the trees, and blend them with the network. They need no GPU."""

from collections.abc import Mapping

from cellpipe.fields import rates
from cellpipe.models import blend as blends
from cellpipe.models import tree_members
from cellpipe.records.learning_curve import LearningCurve
from cellpipe_components.steps import fitted
from cellpipe_components.steps.history import RATES, fine_table
from cellpipe_components.work import Work
from cellpipe_components.work.folder import step


@step
def trees(work: Work, folder: str) -> Mapping[str, object]:
    offered, history = work.manifest("history"), LearningCurve()
    if not offered["narrow"]:
        return {"members": []}  # Every field is a list.
    tables = rates.read_tables(work.path("history", RATES))
    task = tree_members.TreeTask(fine_table(work), tables, work.settings)
    names = tree_members.choose_fields(task, offered["narrow"], offered["others"])
    for name, recipe in tree_members.RECIPES.items():
        model, rows = tree_members.learn(task, names, recipe)
        model.save(f"{folder}/{name}")
        history.rows_seen += rows * sum(booster.num_trees() for booster in model.boosters)
    return {"members": list(tree_members.RECIPES), "history": history}


@step
def blend(work: Work, folder: str) -> Mapping[str, object]:
    table = fine_table(work)
    fields, members = fitted.members(work, table)
    blends.fit(fields, members, table.side("valid", fields), table.objective).save(folder)
    return {}
