"""The steps that want a GPU: screening, the two searches and retraining."""

import logging
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from cellpipe import storage, training, views
from cellpipe.checkpoint import Checkpoint
from cellpipe.data.encoded import EncodedTable
from cellpipe.data.fields import Field
from cellpipe.errors import CellpipeError
from cellpipe.genome import Genome, MainEffect
from cellpipe.history import History
from cellpipe.metrics import Vector
from cellpipe.models.build import build
from cellpipe.models.network import Lesson, Network
from cellpipe.search import elimination, stages
from cellpipe.search import screen as screening
from cellpipe.versions import FORMAT
from cellpipe_components.preparation import encoded_table
from cellpipe_components.work import Work, step


@step
def screen(work: Work, folder: str) -> Mapping[str, object]:
    table = encoded_table(work)
    # A list always goes on, as fixed scores for its buckets would say little about it.
    plain, own = [field for field in table.fields if not field.length], work.settings
    names, history = [field.name for field in plain], History()
    if plain and (own.screen.method == "tensor" or len(plain) > own.screen.keep):
        method = elimination if own.screen.method == "tensor" else screening
        names, history = method.screen(table.side("train", plain, as_classes=True), plain, own)
    chosen = {*names, *(field.name for field in table.fields if field.length)}
    every = [field.name for field in table.fields]
    for members in views.members(own, every).values():
        chosen.update([] if chosen.intersection(members) else members[:1])
    if not chosen:
        raise CellpipeError("No field of any view is usable; `cellpipe profile` says why.")
    return {"fields": [name for name in every if name in chosen], "history": history}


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
    lesson = Lesson(table.side("train", fields), table.side("valid", fields), fields, work.settings)
    model, history = training.train(network, lesson, _checkpoint(work, folder))
    _save(f"{folder}/weights.safetensors", model.state_dict())
    return {"history": history}


def expect_gpus(count: int) -> None:
    if count and not torch.cuda.is_available():
        logging.getLogger(__name__).warning("This pod asked for a GPU, but PyTorch sees none.")


def screened(work: Work) -> list[str]:
    reuse = work.request.reuse
    return reuse.genome.inputs if reuse else work.manifest("screen")["fields"]


def found_genome(work: Work) -> Genome:
    """Only CELL searches. Another model's genome lists the fields that it reads, all equal."""
    if work.settings.model != "cell":
        fields = views.inputs(work.settings, encoded_table(work).named(screened(work)))
        return Genome([MainEffect(field.name, 1.0) for field in fields], [])
    if work.request.reuse:
        return work.request.reuse.genome
    work.manifest("genome")
    return Genome.read(work.path("genome", "genome.json"))


def trained_model(work: Work, table: EncodedTable) -> tuple[training.Calibrated, list[Field]]:
    network, fields = _untrained(work, table)
    model = training.Calibrated(network)
    model.load_state_dict(_load(work, "retrain"))
    return model.eval(), fields


def outputs(
    model: training.Calibrated,
    table: EncodedTable,
    side: str,
    fields: list[Field],
    limit: int | None = None,
) -> tuple[Vector, Vector]:
    """(logits, labels), or a regression's (predictions, labels) in the label's own units."""
    found, labels = training.score(model, table.side(side, fields), torch.device("cpu"), limit)
    if table.target:
        return table.target.restored(found), table.target.restored(labels)
    return found, labels


def _untrained(work: Work, table: EncodedTable) -> tuple[Network, list[Field]]:
    found = found_genome(work)
    fields = table.named(found.inputs)
    return build(fields, found, work.settings), fields


def _checkpoint(work: Work, folder: str) -> Checkpoint:
    return Checkpoint(f"{folder}/checkpoint.safetensors", work.settings.checkpoint_seconds)


def _save(uri: str, tensors: dict[str, Tensor]) -> None:
    storage.write(uri, safetensors.torch.save(tensors, {"format": str(FORMAT)}))


def _load(work: Work, step_name: str) -> dict[str, Tensor]:
    work.manifest(step_name)
    return safetensors.torch.load(storage.read(work.path(step_name, "weights.safetensors")))
