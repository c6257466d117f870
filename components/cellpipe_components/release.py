"""The steps from trained weights to a run's folder."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from cellpipe import metrics, report, settings, storage, training
from cellpipe.data import funnel
from cellpipe.data.table import Table
from cellpipe.errors import CellpipeError
from cellpipe.export import to_onnx
from cellpipe.versions import version
from cellpipe_components.learning import found_genome, trained_model
from cellpipe_components.preparation import encoded_table, iv_table
from cellpipe_components.work import MANIFEST, Work, step
from cellpipe_serving.predictor import Predictor

TOLERANCE = 1e-5
CHECKED_ROWS = 2000
_STAGES = ("ingest", "profile", "encode", "screen", "dna", "genome", "retrain", "export")


@step
def export(work: Work, folder: str) -> Mapping[str, object]:
    """The ONNX file is accepted only if it agrees with PyTorch on raw rows from both ends."""
    model, fields = trained_model(work, encoded_table(work))
    table, uri = work.result("ingest", "table", Table), f"{folder}/model.onnx"
    storage.write(uri, to_onnx(model, fields, work.settings, table.headerless).SerializeToString())
    predictor, differences = Predictor(uri), []
    for chunk in (table.chunks[0], table.chunks[-1]):
        raw = {name: column[:CHECKED_ROWS] for name, column in chunk.read(predictor.columns)}
        codes = np.stack(
            [field.encode(raw[field.name], work.settings.input) for field in fields], 1
        )
        with torch.no_grad():
            expected = model(torch.from_numpy(codes)).sigmoid().numpy()
        differences.append(np.abs(predictor.predict(raw) - expected).max())
    difference = float(np.max(differences))
    if not difference <= TOLERANCE:
        raise CellpipeError(f"The ONNX model is refused: it is {difference:.1e} off PyTorch.")
    return {"difference": difference}


@step
def evaluate(work: Work, folder: str) -> Mapping[str, object]:
    """Measure the model, and only then replace what is in the run's folder."""
    table, genome = encoded_table(work), found_genome(work)
    model, fields = trained_model(work, table)
    entries, screened = iv_table(work), work.manifest("screen")["fields"]
    funnel.narrow(entries, screened, "screened out")
    funnel.narrow(entries, genome.inputs, "pruned by the search")
    figures: dict[str, Any] = {
        side: metrics.figures(*training.score(model, table.side(side, fields), torch.device("cpu")))
        for side in ("valid", "test")
        if table.split.rows(side)
    }
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    figures["fields"] = {
        "raw": sum(entry.status != funnel.DROPPED for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened),
        "final": len(fields),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in _STAGES}
    profiled = work.manifest("profile")
    figures |= {"engine": profiled["engine"], "warnings": profiled["warnings"]}
    storage.write_json(f"{folder}/metrics.json", figures)
    files = {
        "model.onnx": storage.read(work.path("export", "model.onnx")),
        "genome.json": storage.read(work.path("genome", "genome.json")),
        "metrics.json": storage.read(f"{folder}/metrics.json"),
        "iv.csv": funnel.as_csv(entries).encode(),
        "settings.yaml": settings.dump(work.settings).encode(),
        "report.html": report.render(work.settings.label, figures, genome, entries).encode(),
    }
    _publish(work.request.out, files)
    return {"files": list(files)}


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}


def _publish(out: str, files: dict[str, bytes]) -> None:
    storage.remove(f"{out}/{MANIFEST}")
    for name, content in files.items():
        storage.write(f"{out}/{name}", content)
    storage.write_json(f"{out}/{MANIFEST}", {"version": version(), "files": list(files)})
