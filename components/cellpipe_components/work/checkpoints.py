"""The checkpoints of a run that 0.2.0 began, which outlast the steps being done again.

Each is set aside under a stamp of what it learnt from, where only a step with that stamp finds it.
"""

import json
from contextlib import suppress
from typing import Any

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import read_fields
from cellpipe.records.genome import Genome
from cellpipe_components.work import order

NAME = "checkpoint.safetensors"
_FORMAT = 4  # Of 0.2.0's request.json.
_STEPS = "dna", "genome", "retrain"
_SHAPING = "objective", "views", "task", "history", "monotone", "seed", "device"


def set_aside(work: str) -> None:
    """Before the folder's request is replaced. One that is not whole has nothing to go on from."""
    with suppress(OSError, KeyError, ValueError, CellpipeError):
        request = json.loads(storage.read(f"{work}/request.json"))
        for step in _STEPS if request["format"] == _FORMAT else ():
            for name in storage.names_in(f"{work}/{step}"):
                if name.endswith(NAME):
                    kept = f"{work}/kept/{_stamp(work, step, request['settings'])}/{name}"
                    storage.write(kept, storage.read(f"{work}/{step}/{name}"))
                    storage.write(f"{work}/kept/any", b"")


def are_set_aside(work: str) -> bool:
    """It stays true once they are taken up, as the run goes on in that release's way."""
    return storage.info(f"{work}/kept/any").is_file


def take_up(work: str, step: str, settings: dict[str, Any]) -> None:
    """Move those that suit the step into its folder."""
    is_as_it_was = step in _STEPS and order.named(step).revision == 1
    if is_as_it_was and are_set_aside(work):
        kept = f"{work}/kept/{_stamp(work, step, settings)}"
        for name in storage.names_in(kept):
            storage.write(f"{work}/{step}/{name}", storage.read(f"{kept}/{name}"))
        storage.remove(kept)


def discard(work: str) -> None:
    storage.remove(f"{work}/kept")


def _stamp(work: str, step: str, settings: dict[str, Any]) -> str:
    """The rows are known by their counts in each bucket."""
    read = [name for one in order.up_to(step) if not one.is_shared for name in one.reads]
    screen, genome = f"{work}/screen/manifest.json", f"{work}/genome/genome.json"
    names = json.loads(storage.read(screen))["fields"] if storage.info(screen).is_file else None
    rows = [
        (field.name, field.edges, field.values, field.tallied.tolist())
        for field in read_fields(f"{work}/profile/fields.parquet")
        if names is None or field.name in names
    ]
    shape: list[object] = []
    if step == "retrain" and storage.info(genome).is_file:
        found = Genome.read(genome)
        pairs = [(pair.left, pair.right, pair.operation) for pair in found.interactions]
        shape = [[main.name for main in found.fields], pairs]
    return storage.digest([step, [settings[name] for name in (*_SHAPING, *read)], rows, shape])
