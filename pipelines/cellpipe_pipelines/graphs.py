"""The pipelines, and their YAML."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kfp import compiler, dsl

from cellpipe.errors import CellpipeError, listing
from cellpipe_components.kubeflow import pods
from cellpipe_components.work import order
from cellpipe_pipelines.pod import Gpus, Images, Pods

_JOB = dsl.PIPELINE_JOB_ID_PLACEHOLDER
_GPU, _MEMORY, _CPU, _SECRET = "nvidia.com/gpu", "8Gi", "2", "cellpipe"
_TOLERATIONS = [{"key": _GPU, "operator": "Exists", "effect": "NoSchedule"}]
_PODS_AT_A_TIME = 8

_PARAMETERS = {
    "data": "A CSV, TSV or Parquet file, folder or glob, or table:db.name.",
    "label": "The column to predict. It has classes, or is a number.",
    "objective": "binary (the default), multiclass, or regression for a number.",
    "weight": "The column that says how much each row counts.",
    "base_rate": "The true share of positives, such as 0.068, if the data has another.",
    "model_name": "The model to train, from `cellpipe models`. Empty: cell.",
    "models": "Models beside cell, with commas between them. Empty: 26, and CELL's ablations.",
    "seeds": "Runs of each model.",
    "explain": "Add this many fields that moved each score most.",
    "adverse": "Give only the reasons that count against the client.",
    "reason_codes": "The URI of your wording of reasons: CSV with field,code,text.",
    "monotone": "Fields that may move the score one way only, such as late=up,income=down.",
    "segment": "Also give the figures for each value of this column.",
    "positive": "The label's positive value, unless it is 1, yes or true.",
    "valid": "Validation data. Empty: split off from the data.",
    "test": "Test data. Empty: split off from the data, unless valid is given.",
    "drop": "Columns to leave out, with commas between them.",
    "categorical": "Columns of numbers to treat as categories, with commas between them.",
    "keep": "Columns that the filters must keep, with commas between them.",
    "separator": "The separator of a text table, such as ; or tab. Empty: detected.",
    "seed": "Seeds the training, not the split. Empty: 0.",
    "effort": "Scales the time spent, from 0.1 to 10. Empty: 1.",
    "preset": "paper takes the CELL paper's constants. Empty: constants that suit the table.",
    "max_fields": "The most input columns that the model may have. Empty: 36, or more if they pay.",
    "max_pairs": "The most pairs of fields that the search may keep. Empty: 64.",
    "time_column": "The column of each row's time. In training, the latest validate and test.",
    "window": "Use only the latest rows by the time column, such as 90d.",
    "name": "The registered model's name. Empty: cellpipe.",
    "promote": "auto (the default) moves champion when the gate passes; manual waits for you.",
    "force": "Train even if a registered version has the same data and settings.",
    "settings": "Any other settings: a YAML file's URI, or YAML text such as {dna: {steps: 500}}.",
    "model": "A registered model, such as models:/cellpipe@champion, or a run's folder.",
    "scores": "The .csv or .parquet file to write.",
    "keys": "Columns to copy beside the scores, or to join labels by, with commas between them.",
    "with_version": "Add the model's version to each row.",
    "log": "Also keep each row's inputs and score in this folder, by day.",
    "log_days": "Remove the log's older days. 0 keeps them all.",
    "every": "The length of a period: day, week or month.",
    "labels": "A table of the keys and the label, unless the data has the label.",
    "by": "Also give the figures for each value of this column.",
    "since": "Leave out the rows before this date.",
    "retrain_data": "The table to retrain the champion on when an alert is open. Empty: never.",
    "retrain_settings": "As settings, for that retraining.",
    "out": "Where the result's folder goes. If it may be empty: inside the work folder.",
    "work_root": "A folder that all pods reach, such as s3://bucket/work. Empty: the secret's.",
    "tracking_uri": "The MLflow server. Empty: the secret's MLFLOW_TRACKING_URI.",
    "spark_master": "spark://host:7077 or k8s://https://kubernetes.default.svc. Empty: the pod.",
    "secret": "The Kubernetes secret with the S3 and MLflow variables.",
    "memory": "Memory for each pod that handles the table.",
    "cpu": "CPU cores requested for each pod that handles the table.",
    "gpu_count": "GPUs for each training step, which uses them all; 0 trains on the CPU.",
    "gpu_type": "The GPU's resource name in Kubernetes.",
    "tolerations": "Tolerations of the training pods.",
}


def to_yaml(name: str, registry: str = "", pull_secret: str = "") -> str:
    """The images are `cellpipe-spark` and `cellpipe-train` of this version, under `registry`."""
    graphs = {"train": _train, "retrain": _retrain, "compare": _compare, "score": _score}
    graphs["monitor"] = _monitor
    if name not in graphs:
        raise CellpipeError(f"There is no pipeline {name!r}. Choose from {listing(graphs)}.")
    graph = graphs[name](Images(registry, pull_secret))
    # KFP takes the parameters' descriptions from the docstring.
    lines = (f"    {key}: {_PARAMETERS[key]}\n" for key in graph.__annotations__ if key != "return")
    graph.__doc__ = f"{graph.__doc__}\n\nArgs:\n{''.join(lines)}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pipeline.yaml")
        compiler.Compiler().compile(dsl.pipeline(graph, name=f"cellpipe-{name}"), str(path))
        text = path.read_text(encoding="utf-8")
    # KFP's opening comment comes in a different order each time.
    return "".join(line for line in text.splitlines(keepends=True) if not line.startswith("#"))


def _train(images: Images) -> Callable[..., None]:
    def train(
        data: str,
        label: str,
        positive: str = "",
        objective: str = "",
        model_name: str = "",
        valid: str = "",
        test: str = "",
        drop: str = "",
        categorical: str = "",
        time_column: str = "",
        window: str = "",
        name: str = "",
        promote: str = "",
        force: bool = False,
        settings: str = "",
        out: str = "",
        work_root: str = "",
        tracking_uri: str = "",
        spark_master: str = "",
        secret: str = _SECRET,
        memory: str = _MEMORY,
        gpu_count: int = 1,
        gpu_type: str = _GPU,
        tolerations: list = _TOLERATIONS,  # type: ignore[type-arg]
        cpu: str = _CPU,
        keep: str = "",
        seed: str = "",
        effort: str = "",
        preset: str = "",
        max_fields: str = "",
        max_pairs: str = "",
        separator: str = "",
        monotone: str = "",
        segment: str = "",
        weight: str = "",
        base_rate: str = "",
    ) -> None:
        """From a raw table to a registered ONNX model, by the CELL method."""
        _training(search=True, **dict[str, Any](locals(), images=images))

    return train


def _retrain(images: Images) -> Callable[..., None]:
    def retrain(
        data: str,
        name: str = "",
        valid: str = "",
        test: str = "",
        window: str = "",
        promote: str = "",
        force: bool = False,
        settings: str = "",
        out: str = "",
        work_root: str = "",
        tracking_uri: str = "",
        spark_master: str = "",
        secret: str = _SECRET,
        memory: str = _MEMORY,
        gpu_count: int = 1,
        gpu_type: str = _GPU,
        tolerations: list = _TOLERATIONS,  # type: ignore[type-arg]
        cpu: str = _CPU,
        seed: str = "",
        effort: str = "",
    ) -> None:
        """The champion's settings, fields and genome on fresh data, with no search."""
        _training(search=False, **dict[str, Any](locals(), images=images))

    return retrain


def _training(
    images: Images,
    search: bool,
    secret: str,
    memory: str,
    cpu: str,
    gpu_count: int,
    gpu_type: str,
    tolerations: object,
    tracking_uri: str,
    **request: Any,
) -> None:
    pod = Pods(images, secret, memory, cpu, Gpus(gpu_count, gpu_type, tolerations))
    with dsl.ExitHandler(pod.small(pods.finish, job=_JOB, tracking_uri=tracking_uri)):
        _from_start_to_gate(pod, search, tracking_uri, gpu_count=gpu_count, **request)


def _from_start_to_gate(pod: Pods, search: bool, tracking_uri: str, **request: Any) -> None:
    store = {"tracking_uri": tracking_uri}
    work = pod.small(
        pods.start, job=_JOB, search=search, secret=pod.secret, **store, **request
    ).output
    with dsl.If(work != "", name="new-data"):
        # The last step has a component of its own, which fills what Kubeflow draws.
        done = _steps(pod, work, order.STEPS[:-1], search)
        measured = pod.large(pods.evaluate, "train", work=work).after(done)
        version = pod.large(pods.register, "train", work=work, **store).after(measured).output
        pod.large(pods.promote, "train", work=work, version=version, **store)


def _monitor(images: Images) -> Callable[..., None]:
    def monitor(
        data: str,
        out: str,
        model: str = "models:/cellpipe@champion",
        time_column: str = "time",
        every: str = "month",
        labels: str = "",
        keys: str = "",
        by: str = "",
        since: str = "",
        settings: str = "",
        retrain_data: str = "",
        retrain_settings: str = "",
        window: str = "",
        promote: str = "",
        work_root: str = "",
        tracking_uri: str = "",
        spark_master: str = "",
        secret: str = _SECRET,
        memory: str = _MEMORY,
        cpu: str = _CPU,
        gpu_count: int = 1,
        gpu_type: str = _GPU,
        tolerations: list = _TOLERATIONS,  # type: ignore[type-arg]
    ) -> None:
        """Drift and performance in each period. An open alert can start retraining."""
        pod = Pods(images, secret, memory, cpu, Gpus(gpu_count, gpu_type, tolerations))
        shared: dict[str, Any] = {"work_root": work_root, "spark_master": spark_master}
        with dsl.ExitHandler(pod.small(pods.finish, job=_JOB, tracking_uri=tracking_uri)):
            name = pod.large(
                pods.monitor,
                model=model,
                data=data,
                out=out,
                time_column=time_column,
                every=every,
                labels=labels,
                keys=keys,
                by=by,
                since=since,
                settings=settings,
                retrain_data=retrain_data,
                tracking_uri=tracking_uri,
                secret=secret,
                **shared,
            ).outputs["Output"]
            with dsl.If(name != "", name="alert"):
                _from_start_to_gate(
                    pod,
                    False,
                    tracking_uri,
                    name=name,
                    data=retrain_data,
                    settings=retrain_settings,
                    window=window,
                    promote=promote,
                    gpu_count=gpu_count,
                    force=False,
                    **dict.fromkeys(["valid", "test", "out"], ""),
                    **shared,
                )

    return monitor


def _compare(images: Images) -> Callable[..., None]:
    def compare(
        data: str,
        label: str,
        out: str,
        models: str = "",
        seeds: int = 3,
        valid: str = "",
        test: str = "",
        settings: str = "",
        work_root: str = "",
        tracking_uri: str = "",
        spark_master: str = "",
        secret: str = _SECRET,
        memory: str = _MEMORY,
        gpu_count: int = 1,
        gpu_type: str = _GPU,
        tolerations: list = _TOLERATIONS,  # type: ignore[type-arg]
        cpu: str = _CPU,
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
        weight: str = "",
        base_rate: str = "",
    ) -> None:
        """Several models on one table, a pod for each model and seed, each tested against CELL."""
        pod = Pods(images, secret, memory, cpu, Gpus(gpu_count, gpu_type, tolerations))
        shared: dict[str, Any] = {
            "job": _JOB,
            "out": out,
            "work_root": work_root,
            "tracking_uri": tracking_uri,
        }
        # As the exit task, the summary is written even when a model's pod is killed.
        with dsl.ExitHandler(pod.small(pods.summarise, "train", **shared)):
            work = pod.small(
                pods.start_comparison,
                data=data,
                label=label,
                models=models,
                seeds=seeds,
                valid=valid,
                test=test,
                settings=settings,
                spark_master=spark_master,
                secret=secret,
                gpu_count=gpu_count,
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
                **shared,
            ).output
            prepared = _steps(pod, work, order.shared(), search=True)
            entries = pod.small(pods.list_models, work=work).after(prepared).output
            with dsl.ParallelFor(entries, parallelism=_PODS_AT_A_TIME) as entry:
                pod.gpu(pods.train_model, work=entry)

    return compare


def _steps(pod: Pods, work: str, steps: Sequence[order.Step], search: bool) -> Any:
    """A task for each step, side by side where neither needs the other. Returns the last."""
    waits_for: dict[str, list[Any]] = {}
    for step in steps:
        earlier = [task for name in order.just_before(step.name) for task in waits_for[name]]
        is_run = search or not step.is_search
        waits_for[step.name] = [pod.step(step, work).after(*earlier)] if is_run else earlier
    return waits_for[steps[-1].name][0]


def _score(images: Images) -> Callable[..., None]:
    def score(
        data: str,
        scores: str,
        model: str = "models:/cellpipe@champion",
        keys: str = "",
        explain: int = 0,
        settings: str = "",
        work_root: str = "",
        tracking_uri: str = "",
        spark_master: str = "",
        secret: str = _SECRET,
        memory: str = _MEMORY,
        cpu: str = _CPU,
        adverse: bool = False,
        reason_codes: str = "",
        with_version: bool = False,
        log: str = "",
        log_days: int = 0,
    ) -> None:
        """One score a row, in the table's order."""
        Pods(images, secret, memory, cpu).large(
            pods.score,
            model=model,
            data=data,
            out=scores,
            keys=keys,
            explain=explain,
            adverse=adverse,
            reason_codes=reason_codes,
            with_version=with_version,
            log=log,
            log_days=log_days,
            settings=settings,
            spark_master=spark_master,
            work_root=work_root,
            tracking_uri=tracking_uri,
            secret=secret,
        )

    return score
