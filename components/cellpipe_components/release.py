"""The steps from trained weights to an ONNX model and its figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import special

from cellpipe import drift, metrics, storage
from cellpipe.baseline import Baseline, Summary, remember
from cellpipe.data import funnel
from cellpipe.data.fields import Field, write_fields
from cellpipe.data.split import Split
from cellpipe.data.table import Table
from cellpipe.errors import CellpipeError
from cellpipe.export import to_onnx
from cellpipe_components import reporting
from cellpipe_components.learning import found_genome, outputs, screened, trained_model
from cellpipe_components.preparation import encoded_table, iv_table
from cellpipe_components.work import Work, step
from cellpipe_serving.predictor import Predictor

TOLERANCE = 1e-5
CHECKED_ROWS = 2000
_BASELINE_ROWS = 100_000


@step
def export(work: Work, folder: str) -> Mapping[str, object]:
    """The ONNX file is accepted only if it agrees with PyTorch on raw rows from both ends."""
    encoded = encoded_table(work)
    (model, fields), target = trained_model(work, encoded), encoded.target
    table, uri = work.result("ingest", "table", Table), f"{folder}/model.onnx"
    proto = to_onnx(model, fields, work.settings, table.headerless, target)
    storage.write(uri, proto.SerializeToString())
    predictor, differences = Predictor(uri), []
    for chunk in (table.chunks[0], table.chunks[-1]):
        raw = {name: column[:CHECKED_ROWS] for name, column in chunk.read(predictor.columns)}
        codes = np.column_stack([f.encode(raw[f.name], work.settings.input) for f in fields])
        with torch.no_grad():
            logits, found = model(torch.from_numpy(codes)).double().numpy(), predictor.predict(raw)
        if target:
            # Four times a probability's, which is the same tolerance in the network's output.
            unit = 4 * target.scale * np.maximum(np.abs(logits), 1)
            differences.append((np.abs(found - target.restored(logits)) / unit).max())
        else:
            differences.append(np.abs(found - special.expit(logits)).max())
    difference = float(np.max(differences))
    if not difference <= TOLERANCE:
        raise CellpipeError(f"The ONNX model is refused: it is {difference:.1e} off PyTorch.")
    return {"difference": difference}


@step
def evaluate(work: Work, folder: str) -> Mapping[str, object]:
    table, genome = encoded_table(work), found_genome(work)
    model, fields = trained_model(work, table)
    entries = iv_table(work)
    chosen = work.settings
    funnel.narrow(entries, screened(work), "screened out")
    unused = "pruned by the search" if chosen.model == "cell" else "not read by this model"
    funnel.narrow(entries, genome.inputs, unused)
    sides = [side for side in ("valid", "test") if table.split.rows(side)]
    scored = {side: outputs(model, table, side, fields) for side in sides}
    figures: dict[str, Any] = {
        side: metrics.of_outputs(*own, chosen.objective) for side, own in scored.items()
    }
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    figures["fields"] = {
        "raw": sum(entry.status != funnel.DROPPED for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened(work)),
        "final": len(fields),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in work.request.steps[:-1]}
    profiled = work.manifest("profile")
    figures |= {
        "model": chosen.model,
        "engine": profiled["engine"],
        "warnings": profiled["warnings"],
    }

    learnt, _ = outputs(model, table, "train", fields, _BASELINE_ROWS)
    _baseline(work, table.split, fields, learnt).write(folder)
    genome.write(f"{folder}/genome.json")
    write_fields(f"{folder}/fields.parquet", fields)
    storage.write_json(f"{folder}/metrics.json", figures)
    storage.write(f"{folder}/iv.csv", funnel.as_csv(entries).encode())
    images = reporting.draw(work, table, genome, entries, *scored[sides[-1]])
    storage.write(f"{folder}/report.html", reporting.page(work).encode())
    return {
        "files": ["genome.json", "fields.parquet", "metrics.json", "iv.csv", "report.html"],
        "images": images,
        "roc": [] if table.target else metrics.roc(*scored[sides[-1]]),
    }


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}


def _baseline(work: Work, split: Split, fields: list[Field], learnt: metrics.Vector) -> Baseline:
    table, chosen, reuse = work.result("ingest", "table", Table), work.settings, work.request.reuse
    # Not the model's fields alone: a few of them would make most rows look alike.
    columns = reuse.identity if reuse else work.manifest("screen")["fields"]
    columns = (
        table.chunks[0].columns().intersection([*columns, *chosen.split.key, chosen.time_column])
    )
    identity, seen = remember(table, split, sorted(columns), chosen.input)
    target = split.splitter.target
    scores = learnt if target else special.expit(learnt)
    edges = drift.score_edges(scores, target.scale if target else 1.0)
    summary = Summary(
        positive=[text for text, meaning in table.classes.items() if meaning],
        identity=identity,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores).tolist(),
    )
    return Baseline(summary, fields, seen)
