"""Running steps by their names."""

import importlib
import sys

from cellpipe_components.steps import torchrun
from cellpipe_components.work import Work, order


def run(work: Work, name: str) -> None:
    """The module loads only now: Spark's image has no torch, and bad data is told without it."""
    step = order.named(name)
    if name not in work.request.steps or work.has_finished(name):
        return
    if step.is_divisible and torchrun.is_wanted(work):
        torchrun.launch(work, name)
    else:
        getattr(importlib.import_module(f"cellpipe_components.steps.{step.module}"), name)(work)


def run_through(work: Work, last: str = order.STEPS[-1].name) -> None:
    """Those of the steps up to `last` that the request needs, and that are not yet done."""
    for step in order.up_to(last):
        run(work, step.name)


if __name__ == "__main__":  # What `torchrun.launch` starts.
    torchrun.lead(lambda: run(Work(sys.argv[1]), sys.argv[2]))
