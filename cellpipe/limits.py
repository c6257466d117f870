"""The cores and the memory that this process may use, and libraries held to them.

Left alone, each library counts the machine's cores, of which a container may have few.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

GIB = 2**30
_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# A thread that spins while it waits keeps its core from the one that it waits for.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "16"}


def cores() -> int:
    """A part of a core counts as one."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


def memory() -> float:
    """In bytes. It is infinite where no limit is set."""
    found = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min((size for (size,) in found if size < 2**62), default=math.inf)


def workers(each: int, reserved: int) -> int:
    """One for each core, as far as the memory beyond `reserved` has `each` bytes for them."""
    return max(int(min(cores(), (memory() - reserved) / each)), 1)


def hold_libraries() -> None:
    """They read these variables when they load. What the user has set stays."""
    for name, value in _NO_SPINNING.items():
        os.environ.setdefault(name, value)
    if (count := cores()) < (os.cpu_count() or 1):
        # PyTorch, LightGBM, the BLAS and Arrow all follow the first.
        names = ["OMP_NUM_THREADS", "ORT_INTRA_OP_NUM_THREADS"]
        # numba raises an error if its number changes once it has started.
        for name in names + ["NUMBA_NUM_THREADS"] * ("numba" not in sys.modules):
            os.environ.setdefault(name, str(count))


def hold_loaded_libraries() -> None:
    """For a program that imported them before cellpipe."""
    from threadpoolctl import ThreadpoolController

    count = cores()
    for pool in ThreadpoolController().lib_controllers:
        if (pool.num_threads or 0) > count:
            pool.set_num_threads(count)
    if (torch := sys.modules.get("torch")) and torch.get_num_threads() > count:
        torch.set_num_threads(count)
    if (arrow := sys.modules.get("pyarrow")) and arrow.cpu_count() > count:
        arrow.set_cpu_count(count)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers of each control group that holds this process and sets a limit in these files.

    Version 2 of control groups has one tree, whose `controller` is "".
    """
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller not in controllers.split(","):
                continue
            # A container may see its own group as the root, whatever the path says.
            for group in (own := Path(path.lstrip("/")), *own.parents):
                with suppress(OSError):
                    folder = _GROUPS / controller / group
                    words = [word for file in files for word in (folder / file).read_text().split()]
                    if all(map(str.isdigit, words)):
                        yield list(map(int, words))
