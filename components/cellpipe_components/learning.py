"""The steps that want a GPU: screening, the two searches and retraining."""

import logging
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from cellpipe import storage, training
from cellpipe.checkpoint import Checkpoint
from cellpipe.data.encoded import EncodedTable
from cellpipe.data.fields import Field
from cellpipe.genome import Genome
from cellpipe.history import History
from cellpipe.models.cell import Cell
from cellpipe.search import screen as screening
from cellpipe.search import stages
from cellpipe.versions import FORMAT
from cellpipe_components.preparation import encoded_table
from cellpipe_components.work import Work, step


@step
def screen(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    names, history = [field.name for field in table.fields], History()
    if len(names) > work.settings.screen.keep:
        train = table.side("train", table.fields)
        names, history = screening.screen(train, table.fields, work.settings)
    return {"fields": names, "history": history}


@step
def dna(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    fields = table.named(work.manifest("screen")["fields"])
    train, valid = table.side("train", fields), table.side("valid", fields)
    state, history = stages.search_dna(
        train, valid, fields, work.settings, _checkpoint(work, folder)
    )
    _save(f"{folder}/weights.safetensors", state)
    return {"history": history}


@step
def genome(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    fields = table.named(work.manifest("screen")["fields"])
    train, valid = table.side("train", fields), table.side("valid", fields)
    found, history = stages.search_genome(
        train, valid, fields, _load(work, "dna"), work.settings, _checkpoint(work, folder)
    )
    found.write(f"{folder}/genome.json")
    return {"history": history}


@step
def retrain(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    network, fields = _untrained(work, table)
    train, valid = table.side("train", fields), table.side("valid", fields)
    model, history = training.train(
        network, train, valid, fields, work.settings, _checkpoint(work, folder)
    )
    _save(f"{folder}/weights.safetensors", model.state_dict())
    return {"history": history}


def expect_gpus(count: int) -> None:
    if count and not torch.cuda.is_available():
        logging.getLogger(__name__).warning("This pod asked for a GPU, but PyTorch sees none.")


def found_genome(work: Work) -> Genome:
    if work.request.reuse:
        return work.request.reuse.genome
    work.manifest("genome")
    return Genome.read(work.path("genome", "genome.json"))


def trained_model(work: Work, table: EncodedTable) -> tuple[training.Calibrated, list[Field]]:
    network, fields = _untrained(work, table)
    model = training.Calibrated(network)
    model.load_state_dict(_load(work, "retrain"))
    return model.eval(), fields


def _untrained(work: Work, table: EncodedTable) -> tuple[Cell, list[Field]]:
    found = found_genome(work)
    fields = table.named(found.inputs)
    torch.manual_seed(work.settings.seed)
    return Cell(fields, found, work.settings), fields


def _checkpoint(work: Work, folder: str) -> Checkpoint:
    return Checkpoint(f"{folder}/checkpoint.safetensors", work.settings.checkpoint_seconds)


def _save(uri: str, tensors: dict[str, Tensor]) -> None:
    storage.write(uri, safetensors.torch.save(tensors, {"format": str(FORMAT)}))


def _load(work: Work, step_name: str) -> dict[str, Tensor]:
    work.manifest(step_name)
    return safetensors.torch.load(storage.read(work.path(step_name, "weights.safetensors")))
