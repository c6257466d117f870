"""How a pod reads a pipeline's parameters and its secret."""

import os
import re
from typing import Any

from cellpipe import settings, storage, versions
from cellpipe.errors import QUERY, CellpipeError, may_hold_password, redact
from cellpipe.sources.readers import passwords
from cellpipe.storage import home
from cellpipe_components.registry import tracking
from cellpipe_components.work.folder import Work
from cellpipe_components.work.locations import in_a_pod

S3_KEYS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
S3_PLACES = ["AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION"]
MLFLOW_KEYS = [f"MLFLOW_TRACKING_{part}" for part in ("URI", "USERNAME", "PASSWORD", "TOKEN")]
WORK_ROOT = "CELLPIPE_WORK_ROOT"
SECRET_KEYS = {
    key: f"CELLPIPE_SECRET_{key}"
    for key in (*S3_KEYS, *S3_PLACES, *MLFLOW_KEYS, WORK_ROOT, "PGPASSWORD")
}
"""The variable in which each reaches a pod. Under its own name, Kubeflow's launcher would take it
for its artifact store's."""

_CODE = "code"
_SETTING_OF = {
    "key": "split.key",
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


def open_secret() -> None:
    """Give the secret's keys their own names, in this process and those that it starts."""
    given = {key: os.environ[name] for key, name in SECRET_KEYS.items() if name in os.environ}
    if "AWS_ACCESS_KEY_ID" in given:  # The launcher's token would not fit this key.
        os.environ.pop("AWS_SESSION_TOKEN", None)
    os.environ.update(given)


def stamp(work: Work) -> None:
    """Record the code that the run begins with."""
    storage.write(work.path(_CODE), versions.code().encode())


def opened(uri: str) -> Work:
    """The work folder, for a pod that has the code with which the run began."""
    work = Work(uri)
    check_code(storage.read(f"{work.request.prepared or uri}/{_CODE}").decode())
    return work


def check_code(first: str) -> None:
    if versions.code() != first:
        raise CellpipeError(
            f"This pod has cellpipe {versions.code()}, and the run began with {first}. An image "
            "was replaced during the run, or the images are of different builds. Push them all "
            "with `make push`, and start the run again."
        )


def refuse_credentials(*parameters: str) -> None:
    if any(map(_holds_a_credential, parameters)):
        raise CellpipeError(
            "A parameter holds a credential, and Kubeflow shows parameters to all who can see "
            "the run. Put it in the Kubernetes secret instead; a database's is PGPASSWORD."
        )


def _holds_a_credential(text: str) -> bool:
    """A database's user is none, and nor is anything in a query."""
    if passwords.is_database(text):
        return may_hold_password(text)
    address = QUERY.split(text)[0]
    return (
        may_hold_password(text) or redact(address) != address or bool(_SECRET_SETTING.search(text))
    )


def is_a_file(text: str) -> bool:
    """Whether the `settings` parameter is a URI. YAML text never looks like one."""
    return bool(re.fullmatch(r"(\w+://|/)[^\n]*", text.strip()))


def is_a_setting(parameter: str) -> bool:
    """The parameter `model` is a trained model; the setting of that name is `model_name`."""
    return parameter != "model" and parameter in _SETTING_OF | settings.Settings.model_fields


def overrides(text: str, gpu_count: int = 0, related: str = "", **flags: object) -> dict[str, Any]:
    """What a pipeline's parameters say. Those with names of their own win over `settings`."""
    if is_a_file(uri := text.strip()):
        try:
            text = storage.read(uri).decode("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise CellpipeError(f"The settings file {uri} cannot be read: {error}") from None
    named = {_SETTING_OF.get(name, name): value for name, value in flags.items()}
    tables = [one for one in re.split(r",(?=\s*\w+=)", related) if one.strip()]
    refuse_credentials(*(one.partition("=")[2] for one in tables))
    named |= settings.of_related_flags(tables)
    return settings.given(text, [], processes=gpu_count if gpu_count > 1 else None, **named)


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


def check_store(tracking_uri: str) -> None:
    if in_a_pod() and tracking.resolve(tracking_uri).startswith(f"sqlite:///{home()}"):
        raise CellpipeError(
            "A pod's own MLflow store is lost with the pod. Give tracking_uri, or put "
            "MLFLOW_TRACKING_URI in the secret."
        )
