"""A run's folder, such as an estimator saves, through the registry and the gate."""

import csv
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import onnx

from cellpipe import settings, storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.evaluation import merit
from cellpipe.evaluation.gate import Check
from cellpipe.labels import leaks
from cellpipe.onnx_inputs import METADATA_KEY
from cellpipe.preparation.funnel import KEPT, Entry
from cellpipe.records import baseline, run_folder
from cellpipe.settings import Settings
from cellpipe_components.promotion import gate, given_rows, registration
from cellpipe_components.registry import models, runs, tracking
from cellpipe_components.registry.models import RegisteredModel

_SETTABLE = {"name", "label", "weight", "base_rate", "keep", "time_column", "horizon", "split"}
_SETTABLE |= {"gate", "input", "columns", "related"}


def register(folder: str, data: str, given: Mapping[str, Any], tracking_uri: str = "") -> str:
    """Returns the outcome. `data` has labelled rows, and `given` settings go on top of its own."""
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch:
        local = Path(scratch, "model")
        run_folder.write(str(local), run_folder.read(folder))
        if not all((local / name).exists() for name in baseline.FILES):
            raise CellpipeError(f"{folder} has no record of its training rows. Train it again.")
        model, estimator = RegisteredModel.read(local), run_folder.read_estimator(str(local))
        chosen = _settings(model, estimator, given)
        table, splitter = given_rows.read(data, model, estimator, chosen, f"{scratch}/rows")
        scored = given_rows.scored(model, table, splitter)
        # None of these rows steered the model, as validation rows do.
        chance = merit.beats_chance([scored.take(slice(0)), scored], splitter.objective)
        widened = partial(given_rows.with_aggregates, table, chosen, f"{scratch}/champion")
        evidence = gate.Evidence(
            chosen, table, widened, splitter, [chance, _leak(model, local, chosen)]
        )
        _restate(local, model, chosen, table.classes)
        with tracking.connected(tracking_uri), _run(chosen.name, scratch, tracking_uri) as run_id:

            @contextmanager
            def publish(verdict: dict[str, Any]) -> Iterator[None]:
                yield
                text = storage.json_bytes(verdict, run_folder.VERDICT_FORMAT).decode()
                tracking.client().log_text(run_id, text, run_folder.VERDICT)

            number = registration.add_version(local, chosen.name, run_id, table)
            challenger = models.numbered(chosen.name, number)
            outcome, verdict = gate.conclude(challenger, lambda: evidence, publish)
            gate.record(run_id, challenger, outcome, verdict.refusals if verdict else 0)
    return outcome


def _settings(
    model: RegisteredModel, estimator: Mapping[str, Any] | None, given: Mapping[str, Any]
) -> Settings:
    """Those with which the rows are read, and with which `retrain` would go on."""
    if fixed := sorted(given.keys() - _SETTABLE):
        raise CellpipeError(f"The setting {fixed[0]!r} does not apply to a model that is trained.")
    its, own = settings.validate(model.settings), dict[str, Any]()
    if estimator:
        # An estimator holds no test rows out, and trains on the places of two classes.
        usual = Settings(label="")
        own = {"split.test": its.split.test or usual.split.test, "engine": usual.engine}
        if its.objective == "binary":
            own["positive"] = str(estimator["classes"][1])
    if given_rows.GROUPS in its.split.key:
        if not (key := settings.validate(given, {"label": ""}).split.key):
            raise CellpipeError("The model was fitted with groups. Name their column with --key.")
        own["drop"] = [name for name in its.drop if name != given_rows.GROUPS] + key
    return settings.validate(given, settings.changed(its, own).model_dump())


def _leak(model: RegisteredModel, folder: Path, chosen: Settings) -> Check:
    """Training has also looked at finer buckets than those that the model's fields keep."""
    with (folder / "iv.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {row["field"] for row in csv.DictReader(file) if row.get("leaks")}
    leaking = [
        Entry(field.name, KEPT, leaks=field.sources[0])
        for field in model.baseline.fields
        if field.name in found or leaks.gives_label_away(field, chosen.objective)
    ]
    return merit.has_no_leak(leaking, chosen.keep)


def _restate(
    folder: Path, model: RegisteredModel, chosen: Settings, classes: Mapping[str, int]
) -> None:
    """Later gates, `retrain` and `monitor` must know the label as the table has it."""
    (folder / "settings.yaml").write_text(settings.dump(chosen), encoding="utf-8")
    if chosen.objective == "binary":
        positive = [text for text, meaning in classes.items() if meaning]
        summary = model.baseline.summary.model_copy(update={"positive": positive})
        replace(model.baseline, summary=summary).write(str(folder))
    if (label := model.predictor.inputs.label) == chosen.label:
        return
    proto = onnx.load(folder / "model.onnx")
    stored = next(one for one in proto.metadata_props if one.key == METADATA_KEY)
    described = json.loads(stored.value) | {"label": chosen.label}
    described["columns"] = [chosen.label if n == label else n for n in described.get("columns", [])]
    stored.value = json.dumps(described)
    onnx.save(proto, folder / "model.onnx")


@contextmanager
def _run(name: str, job: str, tracking_uri: str) -> Iterator[str]:
    tags = {"cellpipe.version": versions.version(), "cellpipe.pipeline": "register"}
    run_id, status = runs.open_run(job, False, name, tags, tracking_uri), "FAILED"
    try:
        yield run_id
        status = "FINISHED"
    finally:
        tracking.client().set_terminated(run_id, status)
