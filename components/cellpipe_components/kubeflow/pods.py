"""What each of Kubeflow's pods runs. `step` and `gpu_step` run most steps.

The annotations go into the pipeline's YAML as text. `flags` are the pipeline's other parameters.
A module that only one of the images can load is imported where it is used.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from kfp.dsl import HTML, ClassificationMetrics, Markdown, Metrics, Output, PipelineTaskFinalStatus

from cellpipe import storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.records import run_folder
from cellpipe.settings import flatten, validate
from cellpipe_components.compare import comparison
from cellpipe_components.doctor import compute, examination
from cellpipe_components.kubeflow import cluster
from cellpipe_components.promotion import recording, retraining
from cellpipe_components.registry import models as registered
from cellpipe_components.registry import runs
from cellpipe_components.steps.run import run
from cellpipe_components.work.folder import Work
from cellpipe_components.work.request import Request


def start(
    job: str,
    search: bool,
    data: str,
    work_root: str,
    tracking_uri: str,
    valid: str = "",
    test: str = "",
    out: str = "",
    force: bool = False,
    **flags: Any,
) -> str:
    """Returns the work folder, or "" when this data has been trained on already."""
    cluster.refuse_credentials(data, valid, test, out, work_root, tracking_uri)
    given = _given(**flags)
    cluster.check_store(tracking_uri)
    if search:
        run_settings, reuse = validate(given), None
    else:
        run_settings, reuse = retraining.from_champion(given, tracking_uri)
    request = Request.of(run_settings, data, valid, test, out, reuse)
    if not force and (reason := retraining.unchanged(request, tracking_uri)):
        print(reason)
        return ""
    work = _begin(work_root, request, tracking_uri)
    recording.begin(work, tracking_uri, job)
    return work.uri


def step(work: str, step: str) -> None:
    run(cluster.opened(work), step)


def gpu_step(work: str, step: str, gpu_count: int) -> None:
    from cellpipe_components.steps import learning

    learning.expect_gpus(gpu_count)
    run(cluster.opened(work), step)


def evaluate(
    work: str, metrics: Output[Metrics], roc: Output[ClassificationMetrics], report: Output[HTML]
) -> None:
    from cellpipe_components.steps import evaluating, publishing

    evaluating.evaluate(folder := cluster.opened(work))
    publishing.publish(folder)
    figures = run_folder.read_metrics(folder.path("evaluate"))
    for side in ("valid", "test"):
        for name, value in figures.get(side, {}).items():
            if value is not None:
                metrics.log_metric(f"{side}_{name}", value)
    for point in folder.manifest("evaluate")["roc"]:
        roc.log_roc_data_point(*point)
    _show(f"{folder.out}/report.html", report)


def register(work: str, tracking_uri: str) -> str:
    """Returns the version's number."""
    from cellpipe_components.promotion import registration

    return registration.register(cluster.opened(work), tracking_uri)


def promote(
    work: str,
    version: str,
    tracking_uri: str,
    metrics: Output[Metrics],
    verdict: Output[Markdown],
    report: Output[HTML],
) -> None:
    from cellpipe_components.promotion import gate

    print(outcome := gate.gate(cluster.opened(work), version, tracking_uri))
    heading = ""
    if found := run_folder.read_verdict(Work(work).out):
        heading = f"# {'Passed' if found['passed'] else 'Refused'}\n\n"
        counts = {"refused": int(not found["passed"]), "refusals_in_a_row": found["refusals"]}
        for name, value in (counts | flatten(found["figures"])).items():
            metrics.log_metric(name, value)
    Path(verdict.path).write_text(heading + gate.as_markdown(outcome), "utf-8")
    _show(f"{Work(work).out}/report.html", report)
    Work(work).clear()


def finish(job: str, tracking_uri: str, status: PipelineTaskFinalStatus) -> None:
    # The first is the word of Kubeflow's back end, and the second that of the local runner.
    if status.state not in ("COMPLETE", "SUCCEEDED"):
        runs.fail(job, tracking_uri)


def start_comparison(
    job: str,
    data: str,
    valid: str,
    test: str,
    out: str,
    models: str,
    seeds: int,
    work_root: str,
    tracking_uri: str,
    **flags: Any,
) -> str:
    """Returns the work folder."""
    cluster.refuse_credentials(data, valid, test, out, work_root, tracking_uri)
    base = validate(_given(**flags) | {"model": "cell"})
    cluster.check_store(tracking_uri)
    if not out:
        raise CellpipeError("A comparison needs `out`, the folder for its table.")
    entrants = comparison.entrants(models, seeds, base)
    work = _begin(work_root, Request.of(base, data, valid, test, out), tracking_uri)
    comparison.begin(work)
    recording.begin(work, tracking_uri, job, "compare")
    comparison.plan(work, entrants)
    return work.uri


def list_models(work: str) -> list:  # type: ignore[type-arg]
    """Returns the work folder of each model and seed."""
    planned = comparison.planned(cluster.opened(work))
    return [entry.uri for seeds in planned.values() for entry in seeds]


def train_model(work: str, gpu_count: int) -> None:
    from cellpipe_components.compare import entrant
    from cellpipe_components.steps import learning

    learning.expect_gpus(gpu_count)
    print(entrant.run(cluster.opened(work)))


def summarise(
    job: str, out: str, work_root: str, tracking_uri: str, table: Output[Markdown]
) -> None:
    """It runs whatever became of the models' pods, and so is told nothing by them."""
    from cellpipe_components.compare import standings

    work = Work.writing_to(cluster.root(work_root), storage.absolute(out))
    if not (runs.is_open(job, tracking_uri) and work.has_finished("screen")):
        runs.fail(job, tracking_uri)
        return
    summary = standings.summarise(cluster.opened(work.uri))
    standings.log_comparison(work, summary, tracking_uri)
    _show(f"{work.out}/{comparison.TABLE}", table)
    comparison.clear(work)
    if not summary["rows"]:
        raise CellpipeError(f"Every model failed. {work.out}/{comparison.SUMMARY} says why.")


def score(
    scores: str,
    related: str,
    settings: str,
    secret: str,
    spark_master: str,
    work_root: str,
    **flags: Any,
) -> int:
    """Returns the rows scored."""
    from cellpipe_components.score import scoring

    cluster.refuse_credentials(scores, work_root, *map(str, flags.values()))
    given = _given(settings, secret, related=related, spark_master=spark_master)
    return scoring.score(out=scores, given=given, work_root=cluster.root(work_root), **flags)


def monitor(
    model: str,
    out: str,
    keys: str,
    retrain_data: str,
    related: str,
    settings: str,
    secret: str,
    spark_master: str,
    work_root: str,
    tracking_uri: str,
    metrics: Output[Metrics],
    report: Output[HTML],
    **flags: Any,
) -> str:
    """Returns the name of the model to retrain, or ""."""
    from cellpipe_components.monitor import monitoring, publishing
    from cellpipe_serving.batch import key_names

    cluster.refuse_credentials(model, out, work_root, tracking_uri, *flags.values())
    given = _given(settings, secret, related=related, spark_master=spark_master)
    name, alias, _ = registered.parsed(model) or ("", "", "")
    # Retraining starts from the champion, so its alerts must be the cause.
    if retrain_data and alias != registered.CHAMPION:
        raise CellpipeError("With retrain_data, the model must be given as models:/NAME@champion.")
    asked = monitoring.Asked(keys=key_names(keys), **flags)
    content = publishing.monitor(model, asked, out, given, cluster.root(work_root), tracking_uri)
    still_open = [one["message"] for one in content["episodes"] if one["open"]]
    print(*content["warnings"], *still_open, sep="\n")
    for figure, value in (content["periods"][-1] | {"open_alerts": len(still_open)}).items():
        if isinstance(value, int | float) and not figure.endswith(("_low", "_high")):
            metrics.log_metric(figure, value)
    _show(f"{out}/{publishing.PAGE}", report)
    return name if retrain_data and still_open else ""


def check_preparing(
    job: str, data: str, out: str, work_root: str, tracking_uri: str, **flags: Any
) -> str:
    """Returns its code and its findings. The next pod reports them, so that one run shows all."""
    cluster.refuse_credentials(data, out, work_root, tracking_uri)
    cluster.check_store(tracking_uri)
    options, root = validate(_given(**flags), {"label": ""}), cluster.root(work_root)
    checks = examination.of_preparing(options, root, tracking_uri, data, out)
    print(*(found := list(examination.findings(checks))), sep="\n")
    with suppress(CellpipeError, OSError):  # A finding has said why.
        storage.write(_greeting(root, job), b"")
    return json.dumps([versions.code(), found])


def check_training(
    job: str,
    earlier: str,
    work_root: str,
    tracking_uri: str,
    gpu_count: int,
    findings: Output[Markdown],
    **flags: Any,
) -> None:
    options, root = validate(_given(**flags), {"label": ""}), cluster.root(work_root)
    code, before = json.loads(earlier)

    def both_pods() -> str:
        is_shared = storage.info(_greeting(root, job)).is_file
        storage.remove(_greeting(root, job))
        cluster.check_code(code)
        if not is_shared:
            raise CellpipeError(f"The pods do not share {root}. Give an s3:// folder as work_root.")
        return "They have the same code, and share the work root."

    checks = {
        "both pods": both_pods,
        "machine": compute.machine,
        **examination.of_stores(root, tracking_uri),
        **examination.of_training(options, gpu_count),
    }
    first, second = [*map(examination.Finding._make, before)], [*examination.findings(checks)]
    lines = ["In the pod that prepares:", *first, "", "In the pod that trains:", *second]
    print(*lines, sep="\n")
    Path(findings.path).write_text("".join(f"    {line}\n" for line in lines), "utf-8")
    examination.conclude(first + second)


def _greeting(root: str, job: str) -> str:
    """A file that one pod leaves for the next."""
    return f"{root}/.doctor-{storage.digest(job)[:16]}"


def _begin(work_root: str, request: Request, tracking_uri: str) -> Work:
    work = Work.start(cluster.root(work_root), request)
    examination.before_a_run(work, tracking_uri)
    cluster.stamp(work)
    return work


def _given(settings: str, secret: str, **flags: Any) -> dict[str, Any]:
    cluster.refuse_credentials(settings)
    return cluster.with_executors(cluster.overrides(settings, **flags), secret)


def _show(uri: str, artifact: Any) -> None:
    """Kubeflow's UI draws the artifact."""
    Path(artifact.path).write_bytes(storage.read(uri))
