"""Registered models: their versions, aliases and files. Call inside `tracking.connected`."""

import hashlib
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.records.baseline import Baseline
from cellpipe.records.genome import Genome
from cellpipe.records.run_folder import MEASURED
from cellpipe.scorecard import edits, sheet
from cellpipe_components.registry import tracking
from cellpipe_serving.predictor import Predictor

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

CHAMPION, CHALLENGER = "champion", "challenger"

# A version's tags.
SHA, RECIPE, SEARCHED = "cellpipe.sha256", "cellpipe.recipe", "cellpipe.searched"
VERDICT, REASON, AGAINST = "cellpipe.verdict", "cellpipe.reason", "cellpipe.against"
PREVIOUS, ROLLED_BACK = "cellpipe.previous", "cellpipe.rolled_back"
CROWNED = "cellpipe.crowned"
"""The times at which it became the champion, with spaces between them."""
PASSED, REFUSED = "passed", "refused"


@dataclass(frozen=True)
class RegisteredModel:
    """What a registered version holds."""

    predictor: Predictor
    baseline: Baseline
    genome: Genome
    settings: dict[str, Any]
    measured: Predictor
    """The one to judge: as it was before it learnt from its test rows, if it did."""

    @staticmethod
    def read(folder: Path) -> "RegisteredModel":
        predictor, measured = Predictor(str(folder / "model.onnx")), folder / MEASURED
        return RegisteredModel(
            predictor,
            Baseline.read(str(folder)),
            Genome.read(str(folder / "genome.json")),
            settings.given((folder / "settings.yaml").read_text(encoding="utf-8")),
            Predictor(str(measured)) if measured.exists() else predictor,
        )


class ModelFile(NamedTuple):
    onnx: str
    name: str
    """Empty unless it comes from the registry."""
    version: str
    """Its number there, or else the start of its hash."""


def uri(version: "ModelVersion") -> str:
    return f"models:/{version.name}/{version.version}"


def aliased(name: str, alias: str) -> "ModelVersion | None":
    return if_there(tracking.client().get_model_version_by_alias, name, alias)


def if_there(find: "Callable[..., ModelVersion]", name: str, which: str) -> "ModelVersion | None":
    from mlflow import MlflowException

    try:
        return find(name, which)
    except MlflowException as error:
        # No such model or version, and no such alias.
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise


def required(name: str, alias: str) -> "ModelVersion":
    if version := aliased(name, alias):
        return version
    why = "Check the name, or train it first."
    if alias == CHAMPION and (latest := aliased(name, CHALLENGER)):
        promote = f"cellpipe promote {shlex.quote(name)} --version {latest.version}"
        if latest.tags.get(VERDICT) == PASSED:
            why = f"Version {latest.version} passed the gate, and waits for: {promote}"
        elif latest.tags.get(VERDICT) == REFUSED:
            why = (
                f"The gate refused version {latest.version}: {latest.tags[REASON]}. "
                f"To use it anyway: {promote} --force"
            )
    raise CellpipeError(f"The model {name!r} has no {alias}. {why}")


def numbered(name: str, number: int | str) -> "ModelVersion":
    return tracking.client().get_model_version(name, str(number))


def refreshed(version: "ModelVersion") -> "ModelVersion":
    """With the tags that it has now."""
    return numbered(version.name, version.version)


def number(version: "ModelVersion | None") -> str:
    return str(version.version) if version else "none"


def search(query: str) -> "list[ModelVersion]":
    """From every page, with each name's newest first."""
    import mlflow  # Its client gives one page.

    # MLflow's own order is by the last change, which moves versions between pages.
    order = ["name ASC", "version_number DESC"]
    return mlflow.search_model_versions(filter_string=query, order_by=order)


def versions(name: str, *conditions: str) -> "list[ModelVersion]":
    """Newest first. The name is the user's text, so the query has wildcards for its marks."""
    alike = re.sub("[^A-Za-z0-9]+", "%", name)
    found = search(" AND ".join([f"name LIKE '{alike}'", *conditions]))
    return [one for one in found if one.name == name]


def tagged(name: str, key: str, pattern: str) -> "list[ModelVersion]":
    return versions(name, f"tags.`{key}` LIKE '{pattern}'")


def refusals(version: "ModelVersion", champion: str) -> int:
    """How many other versions in a row have lately been refused against that champion."""
    judged = [
        one for one in tagged(version.name, AGAINST, champion) if number(one) != number(version)
    ]
    return len(list(takewhile(lambda one: one.tags.get(VERDICT) == REFUSED, judged)))


def tag(version: "ModelVersion", tags: dict[str, str]) -> None:
    for key, value in tags.items():
        tracking.client().set_model_version_tag(version.name, version.version, key, value)


def download(version: "ModelVersion", folder: str) -> Path:
    """A version's files. Returns its model.onnx, seen to be the one that was registered."""
    # Not by its models:/ URI, in which MLflow misreads a name that holds @ or ?.
    source = tracking.client().get_model_version_download_uri(version.name, version.version)
    onnx = _fetch(source, folder, uri(version))
    sha = sha256(onnx.read_bytes())
    if sha != version.tags.get(SHA, sha):  # A version that was copied by hand has no such tag.
        raise _damaged(uri(version), "its model.onnx is not the one that was registered")
    return onnx


def _fetch(source: str, folder: str, model: str) -> Path:
    import mlflow

    mlflow.artifacts.download_artifacts(source, dst_path=folder)
    if not (onnx := next(Path(folder).rglob("model.onnx"), None)):
        raise _damaged(model, "it has no model.onnx")
    return onnx


def _damaged(model: str, reason: object) -> CellpipeError:
    return CellpipeError(f"{model} is damaged, or is not a cellpipe model: {reason}")


def load(version: "ModelVersion") -> RegisteredModel:
    with tempfile.TemporaryDirectory() as local:
        onnx = download(version, local)
        try:
            return RegisteredModel.read(onnx.parent)
        except (OSError, ValueError) as error:
            raise _damaged(uri(version), error) from None


def parsed(model: str) -> tuple[str, str, str] | None:
    """(name, alias, number) of a registry's URI, with one of the last two empty."""
    found = re.fullmatch(r"models:/([^/]+)(?:@([^/@]+)|/(\d+))/?", model)
    return (found[1], found[2] or "", found[3] or "") if found else None


@contextmanager
def opened(model: str, tracking_uri: str) -> Iterator[ModelFile]:
    """A run's folder or an MLflow URI. It connects by itself, and reads an alias only once."""
    if not model.startswith(("models:/", "runs:/")):
        onnx = model if storage.info(model).is_file else f"{model}/model.onnx"
        if not storage.info(onnx).is_file:
            raise CellpipeError(
                f"There is no model at {model}. Give a run's folder, or a URI like models:/NAME/1."
            )
        folder = onnx.rpartition("/")[0] or "."
        if storage.info(card := f"{folder}/{sheet.FILE}").is_file:
            edits.check_unedited(Predictor(onnx).scorecard, storage.read(card), folder)
        yield _unregistered(onnx)
        return
    name, alias, given = parsed(model) or ("", "", "")
    with tempfile.TemporaryDirectory() as local:
        with tracking.connected(tracking_uri):
            if name:
                version = required(name, alias) if alias else numbered(name, given)
                file = ModelFile(str(download(version, local)), name, number(version))
            else:
                file = _unregistered(str(_fetch(model, local, model)))
        yield file


def _unregistered(onnx: str) -> ModelFile:
    return ModelFile(onnx, "", sha256(storage.read(onnx))[:12])


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
