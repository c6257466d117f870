"""The MLflow run that holds one run of the pipeline, from its start to its end."""

import contextlib
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from cellpipe import settings, storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.history import History
from cellpipe_components import comparison, registry, tracking
from cellpipe_components.request import digest
from cellpipe_components.work import Work

_RUN, _JOB = "run.json", "cellpipe.job"


def begin(work: Work, tracking_uri: str, job: str = "", pipeline: str = "") -> None:
    """`job` is Kubeflow's id of the run. A retried pod finds the MLflow run that it opened."""
    from mlflow.entities import Param

    with tracking.connected(tracking_uri):
        client, experiment = registry.client(), tracking.experiment_id(tracking_uri)
        owner = digest(job or work.uri)
        tags = {
            "cellpipe.version": versions.version(),
            "cellpipe.data": work.request.data["data"],
            "cellpipe.fingerprint": work.request.fingerprint,
            "cellpipe.pipeline": pipeline or ("retrain" if work.request.reuse else "train"),
            _JOB: owner,
        } | ({"kubeflow.run": job} if job else {})
        earlier = _unfinished(experiment, owner)
        if job and earlier:
            run_id = earlier[0]
        else:
            for killed in earlier:
                client.set_terminated(killed, "KILLED")
            run_id = client.create_run(experiment, None, tags, work.settings.name).info.run_id
        chosen = _parameters(work)
        client.log_batch(run_id, params=[Param(k, str(v)[:500]) for k, v in chosen.items()])
    storage.write_json(work.path(_RUN), {"run_id": run_id})


def current(work: Work) -> str:
    return storage.read_json(work.path(_RUN))["run_id"]


def is_open(job: str, tracking_uri: str) -> bool:
    with tracking.connected(tracking_uri):
        return bool(_unfinished(tracking.experiment_id(tracking_uri), digest(job)))


def fail(job: str, tracking_uri: str) -> None:
    with tracking.connected(tracking_uri):
        for run_id in _unfinished(tracking.experiment_id(tracking_uri), digest(job)):
            registry.client().set_terminated(run_id, "FAILED")


@contextlib.contextmanager
def tracked(work: Work, tracking_uri: str, pipeline: str = "") -> Iterator[None]:
    begin(work, tracking_uri, pipeline=pipeline)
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


def log_comparison(work: Work, summary: dict[str, Any], tracking_uri: str) -> None:
    """End the comparison's run, with a run inside it for each model, for MLflow's charts."""
    from mlflow.entities import Metric

    with tracking.connected(tracking_uri):
        client, parent = registry.client(), current(work)
        about = client.get_run(parent).info
        for name, own in summary["models"].items():
            tags = {"mlflow.parentRunId": parent, "cellpipe.model_name": name}
            tags |= {"cellpipe.error": own["error"]} if "error" in own else {}
            run_id = client.create_run(about.experiment_id, None, tags, name).info.run_id
            figures = {k: v for k, v in settings.flatten(own).items() if isinstance(v, int | float)}
            client.log_batch(
                run_id, [Metric(*item, about.start_time, 0) for item in figures.items()]
            )
            client.set_terminated(run_id, "FINISHED" if "runs" in own else "FAILED")
        for file in (comparison.SUMMARY, comparison.TABLE):
            client.log_text(parent, storage.read(f"{work.out}/{file}").decode(), file)
        client.set_terminated(parent, "FINISHED" if summary["rows"] else "FAILED")


def _parameters(work: Work) -> dict[str, Any]:
    """A setting keyed by the user's own names stays whole: MLflow refuses many keys."""
    known = settings.flatten(settings.shareable(settings.Settings(label="")))
    return {key: attrgetter(key)(work.settings) for key in known}


def _unfinished(experiment: str, owner: str) -> list[str]:
    query = f"tags.`{_JOB}` = '{owner}' and attributes.status = 'RUNNING'"
    return [run.info.run_id for run in registry.client().search_runs([experiment], query)]
