"""The pipeline's steps in one process, with a line on the console for each."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from cellpipe import progress
from cellpipe.settings import Settings
from cellpipe_components import preparation, tracking
from cellpipe_components.work import Work


@contextmanager
def workplace(
    root: str, settings: Settings, data: str, valid: str = "", test: str = "", out: str = ""
) -> Iterator[Work]:
    """A work folder under `root`, or a temporary one that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch:
        yield Work.start(root or scratch, settings, data, valid, test, out)


def profile(work: Work, console: Console) -> None:
    _run(preparation.ingest, work, console)
    _run(preparation.profile, work, console)
    for warning in work.manifest("profile")["warnings"]:
        console.print(f"Warning: {warning}", style="yellow")


def train(work: Work, tracking_uri: str, console: Console) -> str:
    """Returns the registered model's URI."""
    profile(work, console)
    tracking.check(tracking_uri)
    _run(preparation.encode, work, console)
    # Imported late, so that a mistake in the data is reported before torch has loaded.
    from cellpipe_components import learning, registration, release

    for step in (learning.screen, learning.dna, learning.genome, learning.retrain):
        _run(step, work, console)
    _run(release.export, work, console)
    _run(release.evaluate, work, console)
    with announced("register", console):
        return registration.register(work, tracking_uri)


def _run(step: Callable[[Work], None], work: Work, console: Console) -> None:
    with announced(step.__name__, console):
        step(work)


@contextmanager
def announced(name: str, console: Console) -> Iterator[None]:
    began = time.perf_counter()
    with progress.shown(console, name):
        yield
    console.print(f"{name:<10}{time.perf_counter() - began:6.1f} s", style="dim")
