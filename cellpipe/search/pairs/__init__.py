"""The pair term of both searches, behind one function with several back ends."""

import torch

from cellpipe.search.pairs import cpu, reference
from cellpipe.search.pairs.interface import Genes, PairResponse
from cellpipe.settings import Backend

__all__ = ["Genes", "PairResponse", "choose_backend"]


def choose_backend(name: Backend, device: torch.device) -> PairResponse:
    return (
        cpu.response if name in ("auto", "numba") and device.type == "cpu" else reference.response
    )
