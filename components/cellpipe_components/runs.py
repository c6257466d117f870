"""The MLflow run that holds one run of the pipeline, from its start to its end."""

import contextlib
from collections.abc import Iterator
from typing import Any

from cellpipe import settings, storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.history import History
from cellpipe_components import registry, tracking
from cellpipe_components.request import digest
from cellpipe_components.work import Work

_RUN, _JOB = "run.json", "cellpipe.job"


def begin(work: Work, tracking_uri: str, job: str = "") -> None:
    """`job` is Kubeflow's id of the run. A retried pod finds the MLflow run that it opened."""
    from mlflow.entities import Param

    with tracking.connected(tracking_uri):
        client, experiment = registry.client(), tracking.experiment_id(tracking_uri)
        owner = digest(job or work.uri)
        tags = {
            "cellpipe.version": versions.version(),
            "cellpipe.data": work.request.data["data"],
            "cellpipe.fingerprint": work.request.fingerprint,
            "cellpipe.pipeline": "retrain" if work.request.reuse else "train",
            _JOB: owner,
        } | ({"kubeflow.run": job} if job else {})
        earlier = _unfinished(experiment, owner)
        if job and earlier:
            run_id = earlier[0]
        else:
            for killed in earlier:
                client.set_terminated(killed, "KILLED")
            run_id = client.create_run(experiment, None, tags, work.settings.name).info.run_id
        chosen = settings.flatten(settings.shareable(work.settings))
        client.log_batch(run_id, params=[Param(k, str(v)[:500]) for k, v in chosen.items()])
    storage.write_json(work.path(_RUN), {"run_id": run_id})


def current(work: Work) -> str:
    return storage.read_json(work.path(_RUN))["run_id"]


def fail(job: str, tracking_uri: str) -> None:
    with tracking.connected(tracking_uri):
        for run_id in _unfinished(tracking.experiment_id(tracking_uri), digest(job)):
            registry.client().set_terminated(run_id, "FAILED")


@contextlib.contextmanager
def tracked(work: Work, tracking_uri: str) -> Iterator[None]:
    begin(work, tracking_uri)
    try:
        yield
    except BaseException:
        # The failure may be MLflow's own, and the first error is the one to show.
        with contextlib.suppress(CellpipeError):
            fail(work.uri, tracking_uri)
        raise


def log_figures(work: Work) -> None:
    """Call inside `tracking.connected`."""
    from mlflow.entities import Metric

    # One time for all tries, since MLflow then takes a retried pod's points for the same ones.
    run_id = current(work)
    now = registry.client().get_run(run_id).info.start_time
    figures: dict[str, Any] = storage.read_json(work.path("evaluate", "metrics.json"))
    points = [
        Metric(name, value, now, 0)
        for name, value in settings.flatten(figures).items()
        if isinstance(value, int | float)
    ]
    points += [
        Metric(f"{stage}.{name}", value, now, at)
        for stage in work.request.steps
        if "history" in work.manifest(stage)
        for name, curve in work.result(stage, "history", History).curves.items()
        for at, value in curve
    ]
    registry.client().log_batch(run_id, points)


def _unfinished(experiment: str, owner: str) -> list[str]:
    query = f"tags.`{_JOB}` = '{owner}' and attributes.status = 'RUNNING'"
    return [run.info.run_id for run in registry.client().search_runs([experiment], query)]
