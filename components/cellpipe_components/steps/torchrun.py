"""Several processes on one step, under torchrun. Importing this needs no torch.

The leader runs the program as if it were alone, and writes all that is written. The others wait
until it calls `together`, and then run that function beside it.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextvars import ContextVar
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from cellpipe import limits
from cellpipe.errors import CellpipeError
from cellpipe_components.work import Work

if TYPE_CHECKING:
    from cellpipe.training.process_group import ProcessGroup

T = TypeVar("T")

# The others wait while the leader prepares a table. torchrun ends them all if one dies.
_PATIENCE = timedelta(days=7)
_size = ContextVar("size", default=1)


def is_wanted(work: Work) -> bool:
    return work.settings.processes > 1 and _size.get() == 1


def launch(work: Work, step: str) -> None:
    """Run the step in `processes` new processes on this machine."""
    import torch

    count = work.settings.processes
    _check_gpus(work, count)
    torchrun = "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    program = "--module", "cellpipe_components.steps.run", work.uri, step
    share = max(limits.cores() // count, 1)
    threads = {"OMP_NUM_THREADS": str(min(torch.get_num_threads(), share))}
    defaults = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo")
    command = [sys.executable, "-m", *torchrun, f"--nproc-per-node={count}", *program]
    with subprocess.Popen(command, env=defaults | dict(os.environ) | threads) as torchrun_process:
        try:
            torchrun_process.wait()
        finally:
            torchrun_process.terminate()
    if torchrun_process.returncode:
        raise CellpipeError(
            f"One of the {count} processes of the step {step} failed, as their output above says. "
            "The same command goes on from the last checkpoint."
        )


def lead(program: Callable[[], object]) -> None:
    """Under torchrun, only the leader runs the program, and the others help it."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
        program()
        return
    import torch
    from torch import distributed

    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    _size.set(distributed.get_world_size())
    if distributed.get_rank():
        while order := _from_the_leader(None):
            _take_part(*order)
    else:
        try:
            program()
        except SystemExit as ending:  # That is how the command line ends well, too.
            if ending.code:
                raise
        _from_the_leader(None)
    distributed.destroy_process_group()


def together(function: Callable[[Work, str, "ProcessGroup"], T], work: Work, folder: str) -> T:
    """The leader's result of a module-level function, which every process runs."""
    if _size.get() == 1:
        from cellpipe.training.process_group import ALONE

        return function(work, folder, ALONE)
    return _take_part(*_from_the_leader((function, work, folder)))


def _take_part(function: Callable[[Work, str, "ProcessGroup"], T], work: Work, folder: str) -> T:
    import torch

    from cellpipe.training.process_group import ProcessGroup

    if _check_gpus(work, int(os.environ["LOCAL_WORLD_SIZE"])):
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return function(work, folder, ProcessGroup(torch.distributed.get_rank(), _size.get()))


def _from_the_leader(message: object) -> Any:
    from torch import distributed

    distributed.broadcast_object_list(box := [message])
    return box[0]


def _check_gpus(work: Work, processes: int) -> bool:
    """Whether they train on GPUs, of which each then needs its own."""
    import torch

    if work.settings.device == "cpu" or not torch.cuda.is_available():
        return False
    if (seen := torch.cuda.device_count()) < processes:
        raise CellpipeError(
            f"{processes} processes need a GPU each, and this machine has {seen}. "
            "Start fewer, or set device=cpu."
        )
    return True
