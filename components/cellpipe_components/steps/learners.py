"""How each of a run's networks and trees is fitted, and read back from a folder."""

from cellpipe.fields import rates
from cellpipe.models.history_network import HistoryLearner
from cellpipe.models.network_model import NetworkLearner
from cellpipe.models.tree_members import RECIPES, TreeLearner
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.training.process_group import ALONE, ProcessGroup
from cellpipe_components.steps.preparation import RATES
from cellpipe_components.steps.searched import network_genome
from cellpipe_components.work import Work, checkpoints

NETWORK = "network"


def of_members(
    work: Work, table: EncodedTable
) -> dict[str, NetworkLearner | HistoryLearner | TreeLearner]:
    """Of a blend."""
    chosen = work.manifest("trees")["fields"]
    trees = {name: of_trees(work, table, chosen, name) for name in RECIPES if chosen}
    return {NETWORK: of_network(work, table), **trees} if work.settings.spec.network else {**trees}


def of_trees(work: Work, table: EncodedTable, names: list[str], recipe: str) -> TreeLearner:
    fields, tables = table.named(names, fine=True), rates.read_tables(work.path("history", RATES))
    return TreeLearner(
        fields, tables, table.objective, work.settings, RECIPES[recipe], len(table.fine)
    )


def of_network(
    work: Work,
    table: EncodedTable,
    group: ProcessGroup = ALONE,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> NetworkLearner | HistoryLearner:
    """A checkpoint of an earlier release is of a network that reads its own fields alone."""
    genome, settings = network_genome(work, table), work.settings
    reads_more = settings.spec.has_trees and not checkpoints.are_set_aside(work.uri)
    chosen = work.manifest("trees")["fields"] if reads_more else []
    lists = [field.name for field in table.named(genome.inputs) if field.length]
    if chosen and (narrowed := genome.within([*chosen, *lists])).inputs:
        genome = narrowed
    numbers = [field.name for field in table.named(chosen) if field.kind == "number"]
    fields = table.named(list(dict.fromkeys([*genome.inputs, *numbers])))
    alone = NetworkLearner(fields, settings, group, genome=genome, checkpoint=checkpoint)
    if not chosen:
        return alone
    fine = table.named(list(dict.fromkeys([*chosen, *genome.inputs])), fine=True)
    return HistoryLearner(fine, of_trees(work, table, chosen, "cross_trees"), alone)
