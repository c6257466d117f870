"""A work folder's run in MLflow: its settings at the start, and its figures at the end."""

import contextlib
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from cellpipe import settings, storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.records import run_folder
from cellpipe.records.learning_curve import LearningCurve
from cellpipe_components.registry import runs, tracking
from cellpipe_components.work import Work

_RUN = "run.json"


def begin(work: Work, tracking_uri: str, job: str = "", pipeline: str = "") -> None:
    """`job` is Kubeflow's id of the run, whose pods may be retried."""
    from mlflow.entities import Param

    tags = {
        "cellpipe.version": versions.version(),
        "cellpipe.data": work.request.data["data"],
        "cellpipe.fingerprint": work.request.fingerprint,
        "cellpipe.pipeline": pipeline or ("retrain" if work.request.reuse else "train"),
    } | ({"kubeflow.run": job} if job else {})
    with tracking.connected(tracking_uri):
        run_id = runs.open_run(job or work.uri, bool(job), work.settings.name, tags, tracking_uri)
        parameters = [Param(key, str(value)[:500]) for key, value in _parameters(work).items()]
        tracking.client().log_batch(run_id, params=parameters)
    storage.write_json(work.path(_RUN), {"run_id": run_id})


def current(work: Work) -> str:
    return storage.read_json(work.path(_RUN))["run_id"]


@contextlib.contextmanager
def tracked(work: Work, tracking_uri: str, pipeline: str = "") -> Iterator[None]:
    begin(work, tracking_uri, pipeline=pipeline)
    try:
        yield
    except BaseException:
        # The failure may be MLflow's own, and the first error is the one to show.
        with contextlib.suppress(CellpipeError):
            runs.fail(work.uri, tracking_uri)
        raise


def log_figures(work: Work) -> None:
    """Call inside `tracking.connected`."""
    from mlflow.entities import Metric

    # One time for all tries, since MLflow then takes a retried pod's points for the same ones.
    run_id = current(work)
    now = tracking.client().get_run(run_id).info.start_time
    figures = run_folder.read_metrics(work.path("evaluate"))
    # Fairness is keyed by the user's own names, many of which MLflow refuses.
    points = [
        Metric(name, value, now, 0)
        for name, value in settings.flatten(figures | {"fairness": None}).items()
        if isinstance(value, int | float)
    ]
    points += [
        Metric(f"{stage}.{name}", value, now, at)
        for stage in work.request.steps
        if "history" in work.manifest(stage)
        for name, curve in work.result(stage, "history", LearningCurve).curves.items()
        for at, value in curve
    ]
    tracking.client().log_batch(run_id, points)


def _parameters(work: Work) -> dict[str, Any]:
    """A setting keyed by the user's own names stays whole: MLflow refuses many keys."""
    known = settings.flatten(settings.shareable(settings.Settings(label="")))
    return {key: attrgetter(key)(work.settings) for key in known}
