"""The steps from trained weights to an ONNX model and its figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import special

from cellpipe import drift, metrics, report, storage, training
from cellpipe.baseline import Baseline, Summary, remember
from cellpipe.data import funnel
from cellpipe.data.fields import Field
from cellpipe.data.split import Split
from cellpipe.data.table import Table
from cellpipe.errors import CellpipeError
from cellpipe.export import to_onnx
from cellpipe_components.learning import found_genome, trained_model
from cellpipe_components.preparation import encoded_table, iv_table
from cellpipe_components.work import Work, step
from cellpipe_serving.predictor import Predictor

TOLERANCE = 1e-5
CHECKED_ROWS = 2000
_BASELINE_ROWS = 100_000
_CPU = torch.device("cpu")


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
    table, genome = encoded_table(work), found_genome(work)
    model, fields = trained_model(work, table)
    entries = iv_table(work)
    screened = genome.inputs if work.request.reuse else work.manifest("screen")["fields"]
    funnel.narrow(entries, screened, "screened out")
    funnel.narrow(entries, genome.inputs, "pruned by the search")
    scored = {
        side: training.score(model, table.side(side, fields), _CPU)
        for side in ("valid", "test")
        if table.split.rows(side)
    }
    figures: dict[str, Any] = {side: metrics.figures(*own) for side, own in scored.items()}
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    figures["fields"] = {
        "raw": sum(entry.status != funnel.DROPPED for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened),
        "final": len(fields),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in work.request.steps[:-1]}
    profiled = work.manifest("profile")
    figures |= {"engine": profiled["engine"], "warnings": profiled["warnings"]}

    logits, _ = training.score(model, table.side("train", fields), _CPU, _BASELINE_ROWS)
    _baseline(work, table.split, fields, special.expit(logits)).write(folder)
    genome.write(f"{folder}/genome.json")
    storage.write_json(f"{folder}/metrics.json", figures)
    storage.write(f"{folder}/iv.csv", funnel.as_csv(entries).encode())
    page = report.render(work.settings.label, figures, genome, entries)
    storage.write(f"{folder}/report.html", page.encode())
    return {
        "files": ["genome.json", "metrics.json", "iv.csv", "report.html"],
        "roc": metrics.roc(*scored.get("test", scored["valid"])),
    }


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}


def _baseline(work: Work, split: Split, fields: list[Field], scores: metrics.Vector) -> Baseline:
    table, chosen, reuse = work.result("ingest", "table", Table), work.settings, work.request.reuse
    # Not the model's fields alone: a few of them would make most rows look alike.
    columns = reuse.identity if reuse else work.manifest("screen")["fields"]
    columns = (
        table.chunks[0].columns().intersection([*columns, *chosen.split.key, chosen.time_column])
    )
    identity, seen = remember(table, split, sorted(columns), chosen.input)
    edges = drift.score_edges(scores)
    summary = Summary(
        positive=[text for text, meaning in table.classes.items() if meaning],
        identity=identity,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores).tolist(),
    )
    return Baseline(summary, fields, seen)
