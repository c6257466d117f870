"""What the steps need in Kubeflow's pods and not on a laptop."""

import os
import re
import textwrap
from pathlib import Path
from typing import Any

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError, redact
from cellpipe.records import run_folder
from cellpipe.sources.readers import passwords
from cellpipe.storage import home
from cellpipe_components.compare import comparison
from cellpipe_components.promotion import recording, retraining
from cellpipe_components.registry import models as registered
from cellpipe_components.registry import runs, tracking
from cellpipe_components.work import Work
from cellpipe_components.work.locations import in_a_pod
from cellpipe_components.work.request import Request

S3_KEYS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
S3_PLACES = ["AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION"]
MLFLOW_KEYS = [f"MLFLOW_TRACKING_{part}" for part in ("URI", "USERNAME", "PASSWORD", "TOKEN")]
WORK_ROOT = "CELLPIPE_WORK_ROOT"
SECRET_KEYS = [*S3_KEYS, *S3_PLACES, *MLFLOW_KEYS, WORK_ROOT, "PGPASSWORD"]

_SETTING_OF = {
    "model_name": "model",
    "window": "split.window",
    "promote": "gate.promote",
    "max_fields": "screen.keep",
    "max_pairs": "genome.max_pairs",
    "separator": "input.separator",
    "spark_master": "spark.master",
}
# Istio's sidecar would outlive an executor, and stand between it and the driver.
_NO_SIDECAR = {
    f"spark.kubernetes.executor.{kind}.sidecar.istio.io/inject": "false"
    for kind in ("label", "annotation")
}
_SECRET_SETTING = re.compile(
    r"spark\.\S*(password|secret|token|secret[._]?(access[._])?key|access[._]key(_id)?)['\"]?\s*:",
    re.IGNORECASE,
)


def refuse_credentials(*parameters: str) -> None:
    if any(map(_holds_a_credential, parameters)):
        raise CellpipeError(
            "A parameter holds a credential, and Kubeflow shows parameters to all who can see "
            "the run. Put it in the Kubernetes secret instead; a database's is PGPASSWORD."
        )


def _holds_a_credential(text: str) -> bool:
    if passwords.is_database(text):
        return bool(passwords.parsed(text).secrets)
    return redact(text) != text or bool(_SECRET_SETTING.search(text))


def is_a_file(text: str) -> bool:
    """Whether the `settings` parameter is a URI. YAML text never looks like one."""
    return bool(re.fullmatch(r"(\w+://|/)[^\n]*", text.strip()))


def overrides(text: str, gpu_count: int = 0, **flags: object) -> dict[str, Any]:
    """What a pipeline's parameters say. Those with names of their own win over `settings`."""
    if is_a_file(uri := text.strip()):
        try:
            text = storage.read(uri).decode("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise CellpipeError(f"The settings file {uri} cannot be read: {error}") from None
    named = {_SETTING_OF.get(name, name): value for name, value in flags.items()}
    return settings.given(text, [], processes=gpu_count if gpu_count > 1 else None, **named)


def start(
    job: str,
    search: bool,
    force: bool,
    given: dict[str, Any],
    uris: tuple[str, str, str, str],
    work_root: str,
    tracking_uri: str,
    secret: str,
) -> str:
    """Returns the work folder, or "" when this data has been trained on already."""
    _check_store(tracking_uri)
    given = with_executors(given, secret)
    if search:
        run_settings, reuse = settings.validate(given), None
    else:
        run_settings, reuse = retraining.from_champion(given, tracking_uri)
    request = Request.of(run_settings, *uris, reuse)
    if not force and (reason := retraining.unchanged(request, tracking_uri)):
        print(reason)
        return ""
    work = Work.start(root(work_root), request)
    recording.begin(work, tracking_uri, job)
    return work.uri


def start_comparison(
    job: str,
    given: dict[str, Any],
    models: str,
    seeds: int,
    uris: tuple[str, str, str, str],
    work_root: str,
    tracking_uri: str,
    secret: str,
) -> str:
    """Returns the work folder."""
    _check_store(tracking_uri)
    if not uris[-1]:
        raise CellpipeError("A comparison needs `out`, the folder for its table.")
    base = settings.validate(with_executors(given, secret) | {"model": "cell"})
    entrants = comparison.entrants(models, seeds, base)
    work = Work.start(root(work_root), Request.of(base, *uris))
    recording.begin(work, tracking_uri, job, "compare")
    comparison.plan(work, entrants)
    return work.uri


def finish_comparison(job: str, out: str, work_root: str, tracking_uri: str, table: Any) -> None:
    """It runs whatever became of the models' pods, and so is told nothing by them."""
    work = Work.writing_to(root(work_root), storage.absolute(out))
    if not (runs.is_open(job, tracking_uri) and work.has_finished("screen")):
        runs.fail(job, tracking_uri)
        return
    from cellpipe_components.compare import standings  # The other pods' image lacks sklearn.

    summary = standings.summarise(work)
    standings.log_comparison(work, summary, tracking_uri)
    show_file(work, comparison.TABLE, table)
    if not summary["rows"]:
        raise CellpipeError(f"Every model failed. {work.out}/{comparison.SUMMARY} says why.")


def root(work_root: str) -> str:
    configured = work_root or os.environ.get(WORK_ROOT)
    if not configured and in_a_pod():
        raise CellpipeError(
            f"The pods need a folder to share. Give work_root, or put {WORK_ROOT} in the secret."
        )
    return configured or str(home() / "work")


def with_executors(given: dict[str, Any], secret: str) -> dict[str, Any]:
    """Spark's executor pods read the S3 keys from the secret, and never from its settings."""
    spark = settings.validate({"label": "", "spark": given.get("spark", {})}).spark
    if not spark.master.startswith("k8s://"):
        return given
    conf = _NO_SIDECAR | {
        f"spark.kubernetes.executor.secretKeyRef.{key}": f"{secret}:{key}"
        for key in S3_KEYS
        if key in os.environ
    }
    conf |= {f"spark.executorEnv.{key}": os.environ[key] for key in S3_PLACES if key in os.environ}
    return given | {"spark": {"master": spark.master, "conf": conf | spark.conf}}


def show(work: Work, metrics: Any, roc: Any, report: Any) -> None:
    """Fill the artifacts that the Kubeflow UI draws."""
    figures = run_folder.read_metrics(work.path("evaluate"))
    for side in ("valid", "test"):
        for name, value in figures.get(side, {}).items():
            if value is not None:
                metrics.log_metric(f"{side}_{name}", value)
    for point in work.manifest("evaluate")["roc"]:
        roc.log_roc_data_point(*point)
    show_file(work, "report.html", report)


def to_retrain(model: str) -> str:
    """The registered name. Retraining starts from the champion, so its alerts must be the cause."""
    name, alias, _ = registered.parsed(model) or ("", "", "")
    if alias != registered.CHAMPION:
        raise CellpipeError("With retrain_data, the model must be given as models:/NAME@champion.")
    return name


def show_monitoring(content: dict[str, Any], page: str, metrics: Any, report: Any) -> bool:
    """Fill the artifacts that the Kubeflow UI draws. Returns whether an alert is open."""
    still_open = [one["message"] for one in content["episodes"] if one["open"]]
    print(*content["warnings"], *still_open, sep="\n")
    for name, value in (content["periods"][-1] | {"open_alerts": len(still_open)}).items():
        if isinstance(value, int | float) and not name.endswith(("_low", "_high")):
            metrics.log_metric(name, value)
    Path(report.path).write_bytes(storage.read(page))
    return bool(still_open)


def show_file(work: Work, name: str, artifact: Any) -> None:
    Path(artifact.path).write_bytes(storage.read(f"{work.out}/{name}"))


def show_text(text: str, markdown: Any) -> None:
    print(text)
    # Indented, it is a code block, where no column's name can be taken for markup.
    Path(markdown.path).write_text(textwrap.indent(textwrap.fill(text, 96), "    "), "utf-8")


def _check_store(tracking_uri: str) -> None:
    if in_a_pod() and tracking.resolve(tracking_uri).startswith(f"sqlite:///{home()}"):
        raise CellpipeError(
            "A pod's own MLflow store is lost with the pod. Give tracking_uri, or put "
            "MLFLOW_TRACKING_URI in the secret."
        )
