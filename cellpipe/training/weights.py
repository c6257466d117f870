"""A network's tensors as a safetensors file."""

import safetensors.torch
from torch import Tensor

from cellpipe import storage

_NAME = "weights.safetensors"


def save(folder: str, tensors: dict[str, Tensor]) -> None:
    storage.write(f"{folder}/{_NAME}", safetensors.torch.save(tensors))


def load(folder: str) -> dict[str, Tensor]:
    return safetensors.torch.load(storage.read(f"{folder}/{_NAME}"))
