"""The model that is monitored, with what it knows of its training."""

import posixpath
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import read_fields
from cellpipe.monitoring import referencing
from cellpipe.monitoring.census import Layout
from cellpipe.records import baseline, run_folder
from cellpipe.records.baseline import Baseline
from cellpipe.records.reference import Reference, Scores
from cellpipe.settings import GateSettings
from cellpipe.sources.table_files import DataFile
from cellpipe_serving.predictor import Predictor

_MODEL, _REFERENCE, _SETTINGS = "model.onnx", "reference.json", "settings.yaml"


class Monitored:
    def __init__(self, model: bytes, reference: Reference, folder: str, threads: int = 0) -> None:
        names = {*storage.names_in(folder)}
        has_baseline = {*baseline.FILES} <= names
        self.baseline = Baseline.read(folder, is_of_shipped=True) if has_baseline else None
        self._gate = _settings(folder).get("gate", {}) if _SETTINGS in names else {}
        self._model, self.predictor = model, Predictor(model, threads=threads)
        self.layout = Layout(
            reference, self.predictor.objective, self.predictor.inputs.vocabularies
        )

    @property
    def telling(self) -> list[str]:
        """The columns that tell training's clients, rows and groups. None of them is needed."""
        clients = self.layout.reference.clients
        of_rows = self.baseline.summary.identity.columns if self.baseline else []
        return [*(clients.columns if clients else ()), *of_rows, *self.protected_columns]

    @property
    def protected_columns(self) -> list[str]:
        protected = self.layout.reference.protected
        return [one.column for one in protected.groupings] if protected else []

    def client_columns(self, files: Sequence[DataFile]) -> list[str]:
        """Training's, if all these files have them."""
        columns = clients.columns if (clients := self.layout.reference.clients) else []
        return columns if all({*columns} <= {*file.names} for file in files) else []

    def gate_settings(self, given: Mapping[str, Any]) -> GateSettings:
        """Those that it was trained with, unless `given` has others."""
        own = {"label": "", "gate": self._gate}
        return settings.validate({"gate": given.get("gate", {})}, own).gate

    @staticmethod
    def at(onnx: str) -> "Monitored":
        model, folder = storage.read(onnx), posixpath.dirname(storage.absolute(onnx))
        reference = Predictor(model).reference or _from_its_folder(folder)
        # An estimator trains on the places of its classes.
        if estimator := run_folder.read_estimator(folder):
            places = estimator.get("places") or range(len(estimator["classes"]))
            reference.classes = dict(zip(map(str, estimator["classes"]), places, strict=True))
        return Monitored(model, reference, folder)

    def share(self, folder: str) -> None:
        """With the tasks, which may run on other machines."""
        storage.write(f"{folder}/{_MODEL}", self._model)
        storage.write(f"{folder}/{_REFERENCE}", self.layout.reference.model_dump_json().encode())
        if self.baseline:
            self.baseline.write(folder)


@lru_cache(maxsize=1)
def shared(folder: str) -> Monitored:
    reference = Reference.model_validate_json(storage.read(f"{folder}/{_REFERENCE}"))
    return Monitored(storage.read(f"{folder}/{_MODEL}"), reference, folder, threads=1)


def _settings(folder: str) -> dict[str, Any]:
    return settings.given(storage.read(f"{folder}/{_SETTINGS}").decode())


def _from_its_folder(folder: str) -> Reference:
    """For a model from before model.onnx held a reference."""
    names = storage.names_in(folder)
    if baseline.SUMMARY in names:
        summary = (stored := Baseline.read(folder)).summary
        reference = referencing.of_fields(stored.fields)
        reference.scores = Scores(edges=summary.score_edges, counts=summary.score_counts)
    elif "fields.parquet" in names:
        reference = referencing.of_fields(read_fields(f"{folder}/fields.parquet"))
    else:
        raise CellpipeError(
            "This model.onnx does not describe its training. Give its run's folder."
        )
    if positive := _settings(folder).get("positive"):
        reference.classes = {positive: 1}
    return reference
