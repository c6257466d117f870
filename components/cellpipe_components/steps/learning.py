"""The steps that want a GPU: screening, the two searches and retraining."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from torch import Tensor

from cellpipe.errors import CellpipeError
from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.models.history_network import HistoryNetwork
from cellpipe.models.interface import Learner, fit_on
from cellpipe.models.network_model import NetworkModel
from cellpipe.preparation.rows import Side
from cellpipe.records.genome import Genome
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.search import candidates, contrasts, elimination, stages
from cellpipe.search import screen as screening
from cellpipe.settings import Settings
from cellpipe.training import weights
from cellpipe.training.checkpoint import Checkpoint
from cellpipe.training.devices import gpu_trouble
from cellpipe.training.process_group import ProcessGroup
from cellpipe_components.steps import learners, torchrun
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.work import checkpoints
from cellpipe_components.work.folder import Work, step
from cellpipe_components.work.locations import in_a_pod


@step
def screen(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    # A list always goes on, as fixed scores for its buckets would say little about it.
    plain, run_settings = [field for field in table.fields if not field.length], work.settings
    names, curve = [field.name for field in plain], LearningCurve()
    if plain and (run_settings.screen.method == "tensor" or len(plain) > run_settings.screen.keep):
        method = elimination if run_settings.screen.method == "tensor" else screening
        screened = [
            method.screen(
                table.drawn("train", plain, contrast, as_classes=True),
                [field.drawn(contrast) for field in plain],
                run_settings,
            )
            for contrast in table.objective.contrasts
        ]
        names = contrasts.in_turn([ranked for ranked, _ in screened])
        curve = LearningCurve(sum(one.rows_seen for _, one in screened))
    kept = {*names, *run_settings.forced, *(field.name for field in table.fields if field.length)}
    every = [field.name for field in table.fields]
    for members in views.members(run_settings, every).values():
        kept.update([] if kept.intersection(members) else members[:1])
    if not kept:
        raise CellpipeError("No field of any view is usable; `cellpipe profile` says why.")
    return {"fields": [name for name in every if name in kept], "history": curve}


@step
def dna(work: Work, folder: str) -> Mapping[str, object]:
    state, curve = torchrun.together(_search_dna, work, folder)
    weights.save(folder, state)
    return {"history": curve}


@step
def genome(work: Work, folder: str) -> Mapping[str, object]:
    searched, curve = torchrun.together(_search_genome, work, folder)
    if work.settings.scan.enabled:
        table = encoded_table(work)
        searched = candidates.with_stand_ins(contrasts.less_mirages(searched, table), table)
    searched.write(f"{folder}/genome.json")
    return {"history": curve}


@step
def retrain(work: Work, folder: str) -> Mapping[str, object]:
    model = torchrun.together(_retrain, work, folder)
    model.save(folder)
    return {"history": model.curve}


def expect_gpus(count: int) -> None:
    """KFP's local runner gives no GPU whatever was asked, so only a real pod stops."""
    if not count or not (trouble := gpu_trouble(count)):
        return
    message = f"This step has gpu_count={count}, but {trouble}"
    if in_a_pod():
        raise CellpipeError(f"{message} Mend the node, or set gpu_count=0 to train on the CPU.")
    logging.getLogger(__name__).warning(message)


def _search_dna(
    work: Work, folder: str, group: ProcessGroup
) -> tuple[dict[str, Tensor], LearningCurve]:
    state, curves = dict[str, Tensor](), []
    for search in _searches(work, folder):
        tensors, curve = stages.search_dna(*search.rows, search.settings, search.checkpoint, group)
        state |= {search.prefix + name: tensor for name, tensor in tensors.items()}
        curves.append(curve)
    return state, contrasts.one_curve(curves)


def _search_genome(work: Work, folder: str, group: ProcessGroup) -> tuple[Genome, LearningCurve]:
    state, results = weights.load(work.finished("dna")), []
    for rows, run_settings, checkpoint, prefix in _searches(work, folder):
        start = {
            name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)
        }
        results.append(stages.search_genome(*rows, start, run_settings, checkpoint, group))
    genomes, curves = zip(*results, strict=True)
    return contrasts.one_genome(genomes, work.settings), contrasts.one_curve(curves)


def _retrain(work: Work, folder: str, group: ProcessGroup) -> NetworkModel | HistoryNetwork:
    table = encoded_table(work)
    learner: Learner[Any] = learners.of_network(work, table, group, _checkpoint(work, folder))
    return fit_on(table, learner)


class _Search(NamedTuple):
    rows: tuple[Side, Side, list[Field]]
    settings: Settings
    checkpoint: Checkpoint
    prefix: str
    """Of its tensors' names."""


def _searches(work: Work, folder: str) -> Iterator[_Search]:
    """One for each of the objective's contrasts."""
    table = encoded_table(work)
    fields = table.named(work.manifest("screen")["fields"])
    run_settings = contrasts.settings_for(work.settings, table.objective)
    for contrast in table.objective.contrasts:
        prefix = "" if contrast is None else f"class-{contrast}."
        train, valid = (table.drawn(side, fields, contrast) for side in ("train", "valid"))
        rows = train, valid, [field.drawn(contrast) for field in fields]
        yield _Search(rows, run_settings, _checkpoint(work, folder, prefix), prefix)


def _checkpoint(work: Work, folder: str, prefix: str = "") -> Checkpoint:
    return Checkpoint(f"{folder}/{prefix}{checkpoints.NAME}", work.settings.checkpoint_seconds)
