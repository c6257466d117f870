"""The pipeline's steps in one process, with a line on the console for each."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from rich.console import Console

from cellpipe import progress, storage
from cellpipe.errors import CellpipeError
from cellpipe.settings import Settings
from cellpipe.storage import home
from cellpipe_components.compare import comparison
from cellpipe_components.doctor import examination
from cellpipe_components.promotion import recording
from cellpipe_components.steps import publishing
from cellpipe_components.steps.run import run
from cellpipe_components.work import order
from cellpipe_components.work.folder import REQUEST, Work
from cellpipe_components.work.request import Request

KEPT_SECONDS = 7 * 86_400


def root(work_root: str) -> str:
    return work_root or str(home() / "work")


@contextmanager
def workplace(work_root: str, request: Request, fresh: bool = False) -> Iterator[Work]:
    """The request's work folder, held against other runs on this machine."""
    work = Work.of(root(work_root), request)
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
        yield Work.start(root(work_root), request)


def profile(work: Work, console: Console) -> None:
    _run(order.up_to("profile"), work, console)
    for warning in work.manifest("profile")["warnings"]:
        console.print(f"Warning: {warning}", style="yellow")


def train(work: Work, tracking_uri: str, console: Console) -> tuple[str, str]:
    """(the registered model's URI, the gate's outcome)."""
    examination.before_a_run(work, tracking_uri)
    profile(work, console)
    with recording.tracked(work, tracking_uri):
        _run(order.after("profile"), work, console)
        # Imported late, so that a mistake in the data is reported before they have loaded.
        from cellpipe_components.promotion import gate, registration

        publishing.publish(work)
        with announced("register", console):
            version = registration.register(work, tracking_uri)
        with announced("gate", console):
            try:
                outcome = gate.gate(work, version, tracking_uri)
            finally:  # Too many refusals end a run with an error.
                work.clear()
    return f"models:/{work.settings.name}/{version}", outcome


def compare(
    work: Work, entrants: Mapping[str, Sequence[Settings]], tracking_uri: str, console: Console
) -> dict[str, Any]:
    examination.before_a_run(work, tracking_uri)
    comparison.begin(work)
    profile(work, console)
    with recording.tracked(work, tracking_uri, "compare"):
        _run([step for step in order.after("profile") if step.is_shared], work, console)
        from cellpipe_components.compare import entrant, standings

        for entry in comparison.plan(work, entrants):
            name = entry.uri.rpartition("/")[2].replace(".", ", seed ")
            with announced(f"{name:<26}", console):
                entrant.run(entry)
            # After every model, so that an interrupted comparison keeps what it has.
            standings.summarise(work, is_final=False)
        summary = standings.summarise(work)
        standings.log_comparison(work, summary, tracking_uri)
    comparison.clear(work)
    return summary


@contextmanager
def announced(name: str, console: Console) -> Iterator[None]:
    began = time.perf_counter()
    with progress.shown(console, name):
        yield
    console.print(f"{name:<10}{time.perf_counter() - began:6.1f} s", style="dim")


def _run(steps: Sequence[order.Step], work: Work, console: Console) -> None:
    for name in (step.name for step in steps if step.name in work.request.steps):
        if work.has_finished(name):
            console.print(f"{name:<10}done earlier", style="dim")
            continue
        with announced(name, console):
            run(work, name)


def _lock(folder: str) -> FileLock:
    return FileLock(home() / "locks" / Path(folder).name, blocking=False)


def _prune() -> None:
    """An unfinished run's folder holds a copy of the table, so in the default place it expires."""
    for request in home().glob(f"work/*/{REQUEST}"):
        with suppress(Timeout, FileNotFoundError):
            if time.time() - request.stat().st_mtime > KEPT_SECONDS:
                with _lock(str(request.parent)):
                    shutil.rmtree(request.parent)
