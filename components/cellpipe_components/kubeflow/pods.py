"""Thin Kubeflow components. `step` and `gpu_step` run most steps, each under its own name.

A component's body is copied into the pipeline's YAML and runs alone, so it imports what it
calls. KFP resolves a pod's GPU, CPU and memory parameters only if they are also arguments of its
component.
"""

from kfp.dsl import HTML, ClassificationMetrics, Markdown, Metrics, Output, PipelineTaskFinalStatus


def start(
    job: str,
    search: bool,
    data: str,
    valid: str,
    test: str,
    name: str,
    window: str,
    promote: str,
    force: bool,
    settings: str,
    spark_master: str,
    work_root: str,
    out: str,
    tracking_uri: str,
    secret: str,
    label: str = "",
    positive: str = "",
    drop: str = "",
    categorical: str = "",
    time_column: str = "",
    model_name: str = "",
    objective: str = "",
    keep: str = "",
    seed: str = "",
    effort: str = "",
    preset: str = "",
    max_fields: str = "",
    max_pairs: str = "",
    separator: str = "",
    gpu_count: int = 0,
    monotone: str = "",
    segment: str = "",
    weight: str = "",
    base_rate: str = "",
) -> str:
    """Returns "" when there is nothing to do."""
    from cellpipe_components.kubeflow import cluster

    cluster.refuse_credentials(data, valid, test, settings, work_root, out, tracking_uri)
    overrides = cluster.overrides(
        settings,
        gpu_count,
        label=label,
        positive=positive,
        objective=objective,
        drop=drop,
        categorical=categorical,
        time_column=time_column,
        keep=keep,
        seed=seed,
        effort=effort,
        preset=preset,
        max_fields=max_fields,
        max_pairs=max_pairs,
        separator=separator,
        weight=weight,
        base_rate=base_rate,
        monotone=monotone,
        segment=segment,
        model_name=model_name,
        name=name,
        window=window,
        promote=promote,
        spark_master=spark_master,
    )
    uris = data, valid, test, out
    return cluster.start(job, search, force, overrides, uris, work_root, tracking_uri, secret)


def step(work: str, step: str, memory: str, cpu: str) -> None:
    from cellpipe_components.steps.run import run
    from cellpipe_components.work import Work

    run(Work(work), step)


def gpu_step(work: str, step: str, memory: str, cpu: str, gpu_count: int, gpu_type: str) -> None:
    from cellpipe_components.steps import learning
    from cellpipe_components.steps.run import run
    from cellpipe_components.work import Work

    learning.expect_gpus(gpu_count)
    run(Work(work), step)


def evaluate(
    work: str,
    memory: str,
    cpu: str,
    metrics: Output[Metrics],
    roc: Output[ClassificationMetrics],
    report: Output[HTML],
) -> None:
    from cellpipe_components.kubeflow import cluster
    from cellpipe_components.steps import evaluating, publishing
    from cellpipe_components.work import Work

    evaluating.evaluate(Work(work))
    publishing.publish(Work(work))
    cluster.show(Work(work), metrics, roc, report)


def register(work: str, memory: str, cpu: str, tracking_uri: str) -> str:
    """Returns the version's number."""
    from cellpipe_components.promotion import registration
    from cellpipe_components.work import Work

    return registration.register(Work(work), tracking_uri)


def promote(
    work: str,
    memory: str,
    cpu: str,
    version: str,
    tracking_uri: str,
    verdict: Output[Markdown],
    report: Output[HTML],
) -> None:
    from cellpipe_components.kubeflow import cluster
    from cellpipe_components.promotion import gate
    from cellpipe_components.work import Work

    cluster.show_text(gate.gate(Work(work), version, tracking_uri), verdict)
    cluster.show_file(Work(work), "report.html", report)


def finish(job: str, tracking_uri: str, status: PipelineTaskFinalStatus) -> None:
    from cellpipe_components.registry import runs

    # The first is the word of Kubeflow's back end, and the second that of the local runner.
    if status.state not in ("COMPLETE", "SUCCEEDED"):
        runs.fail(job, tracking_uri)


def start_comparison(
    job: str,
    data: str,
    label: str,
    out: str,
    models: str,
    seeds: int,
    valid: str,
    test: str,
    settings: str,
    spark_master: str,
    work_root: str,
    tracking_uri: str,
    secret: str,
    positive: str = "",
    objective: str = "",
    drop: str = "",
    categorical: str = "",
    time_column: str = "",
    keep: str = "",
    seed: str = "",
    effort: str = "",
    preset: str = "",
    max_fields: str = "",
    max_pairs: str = "",
    separator: str = "",
    gpu_count: int = 0,
    weight: str = "",
    base_rate: str = "",
) -> str:
    from cellpipe_components.kubeflow import cluster

    cluster.refuse_credentials(data, valid, test, settings, work_root, out, tracking_uri)
    overrides = cluster.overrides(
        settings,
        gpu_count,
        label=label,
        positive=positive,
        objective=objective,
        drop=drop,
        categorical=categorical,
        time_column=time_column,
        keep=keep,
        seed=seed,
        effort=effort,
        preset=preset,
        max_fields=max_fields,
        max_pairs=max_pairs,
        separator=separator,
        weight=weight,
        base_rate=base_rate,
        spark_master=spark_master,
    )
    uris = data, valid, test, out
    return cluster.start_comparison(
        job, overrides, models, seeds, uris, work_root, tracking_uri, secret
    )


def list_models(work: str) -> list:  # type: ignore[type-arg]
    """Returns the work folder of each model and seed."""
    from cellpipe_components.compare import comparison
    from cellpipe_components.work import Work

    return [entry.uri for seeds in comparison.planned(Work(work)).values() for entry in seeds]


def train_model(work: str, memory: str, cpu: str, gpu_count: int, gpu_type: str) -> None:
    from cellpipe_components.compare import entrant
    from cellpipe_components.steps import learning
    from cellpipe_components.work import Work

    learning.expect_gpus(gpu_count)
    print(entrant.run(Work(work)))


def summarise(
    job: str, out: str, work_root: str, tracking_uri: str, table: Output[Markdown]
) -> None:
    from cellpipe_components.kubeflow import cluster

    cluster.finish_comparison(job, out, work_root, tracking_uri, table)


def score(
    model: str,
    data: str,
    out: str,
    keys: str,
    explain: int,
    settings: str,
    spark_master: str,
    work_root: str,
    tracking_uri: str,
    secret: str,
    memory: str,
    cpu: str,
    adverse: bool = False,
    reason_codes: str = "",
    with_version: bool = False,
    log: str = "",
    log_days: int = 0,
) -> int:
    """Returns the rows scored."""
    from cellpipe_components.kubeflow import cluster
    from cellpipe_components.score import scoring

    cluster.refuse_credentials(
        model, data, out, settings, work_root, tracking_uri, reason_codes, log
    )
    overrides = cluster.with_executors(
        cluster.overrides(settings, spark_master=spark_master), secret
    )
    return scoring.score(
        model,
        data,
        out,
        keys,
        overrides,
        cluster.root(work_root),
        tracking_uri,
        explain,
        adverse,
        reason_codes,
        with_version,
        log,
        log_days,
    )


def monitor(
    model: str,
    data: str,
    out: str,
    time_column: str,
    every: str,
    labels: str,
    keys: str,
    by: str,
    since: str,
    settings: str,
    retrain_data: str,
    spark_master: str,
    work_root: str,
    tracking_uri: str,
    secret: str,
    memory: str,
    cpu: str,
    metrics: Output[Metrics],
    report: Output[HTML],
) -> str:
    """Returns the name of the model to retrain, or ""."""
    from cellpipe_components.kubeflow import cluster
    from cellpipe_components.monitor import publishing
    from cellpipe_components.monitor.monitoring import Asked
    from cellpipe_serving.batch import key_names

    cluster.refuse_credentials(model, data, out, labels, settings, work_root, tracking_uri)
    overrides = cluster.with_executors(
        cluster.overrides(settings, spark_master=spark_master), secret
    )
    name = cluster.to_retrain(model) if retrain_data else ""
    asked = Asked(data, time_column, every, labels, key_names(keys), by, since)  # type: ignore[arg-type]
    content = publishing.monitor(
        model, asked, out, overrides, cluster.root(work_root), tracking_uri
    )
    is_open = cluster.show_monitoring(content, f"{out}/{publishing.PAGE}", metrics, report)
    return name if is_open else ""
