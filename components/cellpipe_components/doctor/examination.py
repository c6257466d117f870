"""Which checks are made, and what they found."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from cellpipe import storage
from cellpipe.errors import CellpipeError, redact
from cellpipe.settings import Settings
from cellpipe_components.doctor import compute, stores
from cellpipe_components.registry import tracking
from cellpipe_components.work import engines, locations
from cellpipe_components.work.folder import Work

Checks = Mapping[str, Callable[[], str]]
"""Each says what it saw, or raises an error that names the cause and the remedy."""


class Finding(NamedTuple):
    check: str
    has_passed: bool
    text: str

    def __str__(self) -> str:
        return f"{'ok' if self.has_passed else 'FAILED':<8}{self.check:<13}{self.text}"


def of_preparing(
    settings: Settings, work_root: str, tracking_uri: str, data: str = "", out: str = ""
) -> Checks:
    return {
        "machine": compute.machine,
        **({"data": partial(_data, data, settings)} if data else {}),
        **({"out": partial(stores.folder, out)} if out else {}),
        **of_stores(work_root, tracking_uri),
        "Spark": partial(compute.spark, settings, work_root),
    }


def of_stores(work_root: str, tracking_uri: str) -> Checks:
    return {
        "work root": partial(stores.folder, work_root),
        "MLflow": partial(stores.mlflow, tracking_uri),
    }


def of_training(settings: Settings, gpus: int = 0) -> Checks:
    return {
        "GPU": partial(compute.gpu, settings, gpus),
        "kernels": partial(compute.kernels, settings),
        "onnxruntime": partial(compute.runtime, settings),
    }


def findings(checks: Checks) -> Iterator[Finding]:
    """One fault hides no other."""
    for name, check in checks.items():
        try:
            yield Finding(name, True, redact(check()))
        except (CellpipeError, OSError) as error:
            yield Finding(name, False, redact(str(error)))


def conclude(found: list[Finding]) -> None:
    if failed := [one.check for one in found if not one.has_passed]:
        raise CellpipeError(
            f"{len(failed)} of {len(found)} checks failed: {', '.join(failed)}. "
            "Their lines above say what to do."
        )


def before_a_run(work: Work, tracking_uri: str) -> None:
    """The checks that take seconds. The work folder has been written to by now."""
    if work.request.out:
        stores.folder(work.request.out)
    # The embedded store lies beside the locks, and loading MLflow would delay news of bad data.
    if not tracking.resolve(tracking_uri).startswith(f"sqlite:///{storage.home()}/"):
        stores.mlflow(tracking_uri)
    if compute.needs_spark(work.settings):
        engines.require_java()
    # In Kubeflow only the later pods have a GPU.
    if work.settings.device == "cuda" and not locations.in_a_pod():
        compute.gpu(work.settings)


def _data(data: str, settings: Settings) -> str:
    with stores.explained("read", data):
        locations.fingerprint(uri := locations.absolute(data), settings)
    return f"{uri} can be read."
