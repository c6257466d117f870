"""A run's folder, which only this module writes. Its manifest comes last, to say it is whole."""

import posixpath
from contextlib import AbstractContextManager
from typing import Any

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.versions import Format, version

MANIFEST, METRICS, VERDICT, REPORT = "manifest.json", "metrics.json", "verdict.json", "report.html"
ESTIMATOR, ESTIMATOR_FORMAT = "estimator.json", Format("estimators")
MODEL, MEASURED = "model.onnx", "measured.onnx"
"""The second is the model before it learnt from the test rows too, if it did."""
MANIFEST_FORMAT = Format("runs' manifests")
METRICS_FORMAT = Format("metrics")
VERDICT_FORMAT = Format("verdicts")


def read(folder: str) -> dict[str, bytes]:
    if not storage.info(f"{folder}/{MANIFEST}").is_file:
        raise CellpipeError(f"{folder} is not a finished run's folder: it has no {MANIFEST}.")
    names = storage.read_json(f"{folder}/{MANIFEST}", MANIFEST_FORMAT)["files"]
    return {name: storage.read(f"{folder}/{name}") for name in map(posixpath.basename, names)}


def write(folder: str, files: dict[str, bytes]) -> None:
    """An earlier result stays whole until every new file is on the disk."""
    manifest = storage.json_bytes({"version": version(), "files": list(files)}, MANIFEST_FORMAT)
    model = f"{folder}/{MODEL}"
    with storage.staged(folder, files | {MANIFEST: manifest}):
        is_another = storage.info(model).is_file and storage.read(model) != files[MODEL]
        storage.remove(f"{folder}/{MANIFEST}")
        if is_another:
            storage.remove(f"{folder}/{VERDICT}")
        if MEASURED not in files:
            storage.remove(f"{folder}/{MEASURED}")


def read_metrics(folder: str) -> dict[str, Any]:
    return storage.read_json(f"{folder}/{METRICS}", METRICS_FORMAT)


def read_estimator(folder: str) -> dict[str, Any] | None:
    """The `classes` and `columns` of an estimator's `fit`."""
    uri = f"{folder}/{ESTIMATOR}"
    return storage.read_json(uri, ESTIMATOR_FORMAT) if storage.info(uri).is_file else None


def read_verdict(folder: str) -> dict[str, Any] | None:
    uri = f"{folder}/{VERDICT}"
    return storage.read_json(uri, VERDICT_FORMAT) if storage.info(uri).is_file else None


def adding_verdict(folder: str, verdict: dict[str, Any], page: str) -> AbstractContextManager[None]:
    """The verdict appears once the block has made it true. `page` is the report that shows it."""
    files = {REPORT: page.encode(), VERDICT: storage.json_bytes(verdict, VERDICT_FORMAT)}
    return storage.staged(folder, files)
