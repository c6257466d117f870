"""The pipelines, and their YAML."""

import inspect
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from kfp import compiler, dsl

from cellpipe_components.kubeflow import pods
from cellpipe_components.work import order
from cellpipe_pipelines import parameters
from cellpipe_pipelines.pod import Pods, Target

_JOB = dsl.PIPELINE_JOB_ID_PLACEHOLDER
_PODS_AT_A_TIME = 8
_ONLY_FOR_PODS = "memory", "cpu", "disk", "gpu_type", "tolerations"


def to_yaml(name: str, registry: str = "", pull_secret: str = "", kfp_version: str = "") -> str:
    """The images are `cellpipe-spark` and `cellpipe-train` of this version, under `registry`."""
    known, target = parameters.of(name), Target(registry, pull_secret, kfp_version)

    def graph(*values: Any) -> None:
        given = dict(zip(known, values, strict=True))
        sizes = {key: given.pop(key, None) for key in _ONLY_FOR_PODS}
        pod = Pods(target, given["secret"], given.get("gpu_count"), **sizes)
        _GRAPHS[name](pod, **given)

    # KFP takes the parameters from the signature, and their descriptions from the docstring.
    graph.__signature__ = inspect.Signature(list(known.values()))  # type: ignore[attr-defined]
    lines = (f"    {key}: {text}\n" for key, text in parameters.DESCRIPTIONS[name].items())
    graph.__doc__ = f"{_GRAPHS[name].__doc__}\n\nArgs:\n{''.join(lines)}"
    # KFP inspects every caller at each of a pod's settings, and a new thread has few callers.
    with ThreadPoolExecutor(1) as thread, tempfile.TemporaryDirectory() as folder:
        pipeline = thread.submit(dsl.pipeline, graph, name=f"cellpipe-{name}").result()
        path = Path(folder, "pipeline.yaml")
        compiler.Compiler().compile(pipeline, str(path))
        text = path.read_text(encoding="utf-8")
    # KFP's opening comment comes in a different order each time.
    return "".join(line for line in text.splitlines(keepends=True) if not line.startswith("#"))


def _train(pod: Pods, **given: Any) -> None:
    """From a raw table to a registered ONNX model, by the CELL method."""
    with _marking_failure(pod, given["tracking_uri"]):
        _from_start_to_gate(pod, search=True, **given)


def _retrain(pod: Pods, **given: Any) -> None:
    """The champion's settings, fields and genome on fresh data, with no search."""
    with _marking_failure(pod, given["tracking_uri"]):
        _from_start_to_gate(pod, search=False, **given)


def _compare(pod: Pods, **given: Any) -> None:
    """Several models on one table, a pod for each model and seed, each tested against CELL."""
    places = {name: given[name] for name in ("out", "work_root", "tracking_uri")}
    # As the exit task, the summary is written even when a model's pod is killed.
    with dsl.ExitHandler(pod.small(pods.summarise, "train", job=_JOB, **places)):
        work = pod.small(pods.start_comparison, job=_JOB, **given).output
        prepared = _steps(pod, work, order.shared(), search=True)
        entries = pod.small(pods.list_models, work=work).after(prepared).output
        with dsl.ParallelFor(entries, parallelism=_PODS_AT_A_TIME) as entry:
            pod.gpu(pods.train_model, work=entry)


def _score(pod: Pods, **given: Any) -> None:
    """One score a row, in the table's order."""
    pod.large(pods.score, **given)


def _monitor(pod: Pods, retrain_settings: str, **given: Any) -> None:
    """Drift and performance in each period. An open alert can start retraining."""
    retraining = {name: given.pop(name) for name in ("window", "promote", "gpu_count")}
    shared = "work_root", "tracking_uri", "spark_master", "secret", "related"
    retraining |= {name: given[name] for name in shared}
    retraining |= {"data": given["retrain_data"], "settings": retrain_settings}
    with _marking_failure(pod, given["tracking_uri"]):
        name = pod.large(pods.monitor, **given).outputs["Output"]
        with dsl.If(name != "", name="alert"):
            _from_start_to_gate(pod, search=False, name=name, **retraining)


def _doctor(pod: Pods, data: str, out: str, gpu_count: int, **given: Any) -> None:
    """Checks storage, MLflow, Spark and the GPU from the pods that will use them."""
    first = pod.large(pods.check_preparing, job=_JOB, data=data, out=out, **given)
    last = pod.gpu(pods.check_training, job=_JOB, earlier=first.output, **given)
    last.set_retry(0)


_GRAPHS: dict[str, Callable[..., None]] = {
    "train": _train,
    "retrain": _retrain,
    "compare": _compare,
    "score": _score,
    "monitor": _monitor,
    "doctor": _doctor,
}


def _marking_failure(pod: Pods, tracking_uri: str) -> Any:
    return dsl.ExitHandler(pod.small(pods.finish, job=_JOB, tracking_uri=tracking_uri))


def _from_start_to_gate(pod: Pods, search: bool, **given: Any) -> None:
    store = {"tracking_uri": given["tracking_uri"]}
    work = pod.small(pods.start, job=_JOB, search=search, **given).output
    with dsl.If(work != "", name="new-data"):
        # The last step has a component of its own, which fills what Kubeflow draws.
        done = _steps(pod, work, order.STEPS[:-1], search)
        measured = pod.large(pods.evaluate, "train", work=work).after(done)
        version = pod.large(pods.register, "train", work=work, **store).after(measured).output
        pod.large(pods.promote, "train", work=work, version=version, **store)


def _steps(pod: Pods, work: str, steps: Sequence[order.Step], search: bool) -> Any:
    """A task for each step, side by side where neither needs the other. Returns the last."""
    waits_for: dict[str, list[Any]] = {}
    for step in steps:
        earlier = [task for name in order.just_before(step.name) for task in waits_for[name]]
        is_run = search or not step.is_search
        waits_for[step.name] = [pod.step(step, work).after(*earlier)] if is_run else earlier
    return waits_for[steps[-1].name][0]
