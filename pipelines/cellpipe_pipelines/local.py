"""The pipeline's steps in one process, with a line on the console for each."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from rich.console import Console

from cellpipe import progress, storage
from cellpipe.errors import CellpipeError
from cellpipe.settings import Settings
from cellpipe_components import comparison, preparation, runs
from cellpipe_components.home import home
from cellpipe_components.request import Request
from cellpipe_components.work import REQUEST, Work

KEPT_SECONDS = 7 * 86_400


@contextmanager
def workplace(root: str, request: Request, fresh: bool = False) -> Iterator[Work]:
    """The request's work folder, held against other runs on this machine."""
    root = root or str(home() / "work")
    work = Work.of(root, request)
    with ExitStack() as stack:
        try:
            stack.enter_context(_lock(work.uri))
        except Timeout:
            raise CellpipeError(
                f"Another run is writing to {request.out or work.uri}. Wait for it."
            ) from None
        _prune()
        if fresh:
            storage.remove(work.uri)
        yield Work.start(root, request)


def profile(work: Work, console: Console) -> None:
    _run(preparation.ingest, work, console)
    _run(preparation.profile, work, console)
    for warning in work.manifest("profile")["warnings"]:
        console.print(f"Warning: {warning}", style="yellow")


def train(work: Work, tracking_uri: str, console: Console) -> tuple[str, str]:
    """(the registered model's URI, the gate's outcome)."""
    profile(work, console)
    with runs.tracked(work, tracking_uri):
        _run(preparation.encode, work, console)
        # Imported late, so that a mistake in the data is reported before torch has loaded.
        from cellpipe_components import learning, promotion, publishing, registration, release

        searches = learning.screen, learning.dna, learning.genome
        for step in (*searches, learning.retrain, release.export, release.evaluate):
            if step.__name__ in work.request.steps:
                _run(step, work, console)
        publishing.publish(work)
        with announced("register", console):
            version = registration.register(work, tracking_uri)
        with announced("gate", console):
            outcome = promotion.gate(work, version, tracking_uri)
    return f"models:/{work.settings.name}/{version}", outcome


def compare(
    work: Work, entrants: Mapping[str, Sequence[Settings]], tracking_uri: str, console: Console
) -> dict[str, Any]:
    profile(work, console)
    with runs.tracked(work, tracking_uri, "compare"):
        _run(preparation.encode, work, console)
        from cellpipe_components import entrant, learning, standings

        _run(learning.screen, work, console)
        for entry in comparison.plan(work, entrants):
            name = entry.uri.rpartition("/")[2].replace(".", ", seed ")
            with announced(f"{name:<26}", console):
                entrant.run(entry)
            # After every model, so that an interrupted comparison keeps what it has.
            standings.summarise(work, is_final=False)
        summary = standings.summarise(work)
        runs.log_comparison(work, summary, tracking_uri)
    return summary


@contextmanager
def announced(name: str, console: Console) -> Iterator[None]:
    began = time.perf_counter()
    with progress.shown(console, name):
        yield
    console.print(f"{name:<10}{time.perf_counter() - began:6.1f} s", style="dim")


def _run(step: Callable[[Work], None], work: Work, console: Console) -> None:
    if work.has_finished(step.__name__):
        console.print(f"{step.__name__:<10}done earlier", style="dim")
        return
    with announced(step.__name__, console):
        step(work)


def _lock(folder: str) -> FileLock:
    return FileLock(home() / "locks" / Path(folder).name, blocking=False)


def _prune() -> None:
    """Work folders hold a copy of the table, so those in the default place do not stay for good."""
    for request in home().glob(f"work/*/{REQUEST}"):
        with suppress(Timeout, FileNotFoundError):
            if time.time() - request.stat().st_mtime > KEPT_SECONDS:
                with _lock(str(request.parent)):
                    shutil.rmtree(request.parent)
