"""The pair term of both searches, behind one function with several back ends."""

import logging
import os
from importlib.util import find_spec

import torch

from cellpipe.errors import CellpipeError
from cellpipe.search.pairs import cpu, formulas, lean, self_check
from cellpipe.search.pairs.interface import Genes, PairResponse
from cellpipe.settings import Backend

__all__ = ["Genes", "PairResponse", "choose_backend"]


def choose_backend(name: Backend, device: torch.device, size: int = 16) -> PairResponse:
    """`auto` is numba on a CPU. On a GPU it is triton, if that works there at this `size`."""
    on_cpu = device.type == "cpu"
    if name == "reference":
        return formulas.response
    if name == "torch":
        return lean.response
    if name == "auto" and not on_cpu:
        return fused_if_sound(device, size)
    if name == "triton":
        return _triton(on_cpu)
    if not on_cpu:
        raise CellpipeError("backend 'numba' runs only on a CPU. Set backend=auto or device=cpu.")
    return cpu.response


def fused_if_sound(device: torch.device, size: int) -> PairResponse:
    if find_spec("triton") is None:
        return lean.response
    from cellpipe.search.pairs import gpu

    if fault := self_check.fault(gpu.response, device, size):
        logging.getLogger(__name__).warning(
            "The search uses the slower 'torch' back end, as 'triton' failed its check: %s", fault
        )
        return lean.response
    return gpu.response


def _triton(on_cpu: bool) -> PairResponse:
    if on_cpu and os.environ.get("TRITON_INTERPRET") != "1":
        raise CellpipeError("backend 'triton' needs a GPU. Set backend=auto or device=cuda.")
    if find_spec("triton") is None:
        raise CellpipeError("backend 'triton' is not installed. Run: pip install triton")
    from cellpipe.search.pairs import gpu

    return gpu.response
