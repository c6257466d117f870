"""The steps that want a GPU: screening, the two searches and retraining."""

import logging
from collections.abc import Mapping

from torch import Tensor

from cellpipe.data import views
from cellpipe.data.fields import Field
from cellpipe.errors import CellpipeError
from cellpipe.models import network_model
from cellpipe.models.interface import Model
from cellpipe.preparation.encoded import Side
from cellpipe.records.genome import Genome
from cellpipe.records.history import History
from cellpipe.search import candidates, elimination, stages
from cellpipe.search import screen as screening
from cellpipe.training import weights
from cellpipe.training.checkpoint import Checkpoint
from cellpipe.training.devices import gpu_trouble
from cellpipe.training.network import Lesson
from cellpipe.training.world import World
from cellpipe_components.steps import crew
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.searched import network_genome
from cellpipe_components.work.folder import Work, step
from cellpipe_components.work.locations import in_a_pod


@step
def screen(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    # A list always goes on, as fixed scores for its buckets would say little about it.
    plain, run_settings = [field for field in table.fields if not field.length], work.settings
    names, history = [field.name for field in plain], History()
    if plain and (run_settings.screen.method == "tensor" or len(plain) > run_settings.screen.keep):
        method = elimination if run_settings.screen.method == "tensor" else screening
        names, history = method.screen(
            table.side("train", plain, as_classes=True), plain, run_settings
        )
    kept = {*names, *(field.name for field in table.fields if field.length)}
    every = [field.name for field in table.fields]
    for members in views.members(run_settings, every).values():
        kept.update([] if kept.intersection(members) else members[:1])
    if not kept:
        raise CellpipeError("No field of any view is usable; `cellpipe profile` says why.")
    return {"fields": [name for name in every if name in kept], "history": history}


@step
def dna(work: Work, folder: str) -> Mapping[str, object]:
    state, history = crew.together(_search_dna, work, folder)
    weights.save(folder, state)
    return {"history": history}


@step
def genome(work: Work, folder: str) -> Mapping[str, object]:
    searched, history = crew.together(_search_genome, work, folder)
    if work.settings.scan.enabled:
        searched = candidates.with_stand_ins(searched, encoded_table(work))
    searched.write(f"{folder}/genome.json")
    return {"history": history}


@step
def retrain(work: Work, folder: str) -> Mapping[str, object]:
    model, history = crew.together(_retrain, work, folder)
    model.save(folder)
    return {"history": history}


def expect_gpus(count: int) -> None:
    """KFP's local runner gives no GPU whatever was asked, so only a real pod stops."""
    if not count or not (trouble := gpu_trouble(count)):
        return
    message = f"This step has gpu_count={count}, but {trouble}"
    if in_a_pod():
        raise CellpipeError(f"{message} Mend the node, or set gpu_count=0 to train on the CPU.")
    logging.getLogger(__name__).warning(message)


def _search_dna(work: Work, folder: str, world: World) -> tuple[dict[str, Tensor], History]:
    return stages.search_dna(*_screened(work), work.settings, _checkpoint(work, folder), world)


def _search_genome(work: Work, folder: str, world: World) -> tuple[Genome, History]:
    start, checkpoint = weights.load(work.finished("dna")), _checkpoint(work, folder)
    return stages.search_genome(*_screened(work), start, work.settings, checkpoint, world)


def _retrain(work: Work, folder: str, world: World) -> tuple[Model, History]:
    table = encoded_table(work)
    genome = network_genome(work, table)
    fields = table.named(genome.inputs)
    sides = table.side("train", fields), table.side("valid", fields)
    lesson = Lesson(*sides, fields, work.settings, world)
    return network_model.learn(lesson, genome, _checkpoint(work, folder))


def _screened(work: Work) -> tuple[Side, Side, list[Field]]:
    table = encoded_table(work)
    fields = table.named(work.manifest("screen")["fields"])
    return table.side("train", fields), table.side("valid", fields), fields


def _checkpoint(work: Work, folder: str) -> Checkpoint:
    return Checkpoint(f"{folder}/checkpoint.safetensors", work.settings.checkpoint_seconds)
