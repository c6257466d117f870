"""A training loop's state in one file, so that a killed stage goes on where it was."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from cellpipe import storage
from cellpipe.progress import track
from cellpipe.training.process_group import ALONE, ProcessGroup
from cellpipe.versions import Format

_OUTLINE = "outline"
_log = logging.getLogger(__name__)


def _batches_by_one_name(state: dict[str, Any]) -> dict[str, Any]:
    """In format 1, the two searches call their batches "training"."""
    parts = state["parts"].items()
    return state | {"parts": {"batches" if name == "training" else name: p for name, p in parts}}


FORMAT = Format("checkpoints", (_batches_by_one_name,))


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any], /) -> object: ...


@dataclass(frozen=True)
class Checkpoint:
    uri: str = ""
    """Empty: nothing is stored."""
    seconds: float = 60

    def steps(
        self,
        numbers: Sequence[int],
        description: str,
        group: ProcessGroup = ALONE,
        **parts: Stateful,
    ) -> Iterator[int]:
        """The steps that remain. Between two, the parts and the random state may be stored."""
        done, due = self._restore(parts, group), time.monotonic() + self.seconds
        for step in track(numbers[done:], description, len(numbers) - done):
            yield step
            done += 1
            if self.uri and group.agreed(time.monotonic() >= due):
                self._store(done, parts, group)
                due = time.monotonic() + self.seconds

    def _store(self, done: int, parts: dict[str, Stateful], group: ProcessGroup) -> None:
        state = {
            "format": FORMAT.number,
            "done": done,
            "processes": group.size,
            "parts": {name: part.state_dict() for name, part in parts.items()},
            "cpu_random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
        }
        if not group.leads:
            return
        tensors: dict[str, Tensor] = {}
        outline = bytearray(json.dumps(_outline(state, tensors)).encode())
        tensors[_OUTLINE] = torch.frombuffer(outline, dtype=torch.uint8)
        storage.write(self.uri, safetensors.torch.save(tensors))

    def _restore(self, parts: dict[str, Stateful], group: ProcessGroup) -> int:
        if not self.uri or not storage.info(self.uri).is_file:
            return 0
        try:
            tensors = safetensors.torch.load(storage.read(self.uri))
            state = _filled(json.loads(tensors[_OUTLINE].numpy().tobytes()), tensors)
        except (SafetensorError, ValueError):
            _log.warning("The checkpoint %s is damaged, so this step starts again.", self.uri)
            return 0
        state = FORMAT.upgraded(state, state["format"], self.uri)
        if state.get("processes", 1) != group.size:
            _log.warning("The number of processes has changed, so this step starts again.")
            return 0
        for name, part in parts.items():
            part.load_state_dict(state["parts"][name])
        torch.set_rng_state(state["cpu_random"])
        if state["cuda_random"] is not None and torch.cuda.is_available():
            torch.cuda.set_rng_state(state["cuda_random"])
        return state["done"]


NO_CHECKPOINT = Checkpoint()


def _outline(value: Any, tensors: dict[str, Tensor]) -> Any:
    """The value as JSON, its tensors moved to `tensors`. An optimiser's keys are integers."""
    if isinstance(value, Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().cpu().contiguous()
        return {"tensor": name}
    if isinstance(value, dict):
        return {"items": [[key, _outline(item, tensors)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_outline(item, tensors) for item in value]
    return value


def _filled(value: Any, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, list):
        return [_filled(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        # A copy, since kernels can round differently on memory that is not aligned.
        return tensors[value["tensor"]].clone()
    return {key: _filled(item, tensors) for key, item in value["items"]}
