"""The steps from trained weights to an ONNX model and its figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellpipe import storage
from cellpipe.data.fields import write_fields
from cellpipe.errors import CellpipeError
from cellpipe.evaluation import drift, metrics
from cellpipe.models import interface, usual_values
from cellpipe.models.blend import Blend
from cellpipe.models.export import to_onnx
from cellpipe.preparation import funnel
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.table import Table
from cellpipe.records import reference, run_folder
from cellpipe.records.baseline import Baseline, Summary, remember
from cellpipe.records.genome import Genome
from cellpipe.scan import crosses, levels
from cellpipe.scorecard import sheet
from cellpipe_components.steps import breakdowns, fitted, referencing, reporting
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.preparation import encoded_table, iv_table
from cellpipe_components.steps.searched import screened
from cellpipe_components.work.folder import Work, step
from cellpipe_serving.predictor import Predictor

TOLERANCE = 1e-5
CHECKED_ROWS = 2000
_BASELINE_ROWS = 100_000


@step
def export(work: Work, folder: str) -> Mapping[str, object]:
    """The ONNX file is accepted only if it agrees with the model on raw rows from both ends."""
    model, encoded, coarse, _ = trained = fitted.load(work)
    objective = encoded.objective
    table, uri = work.result("ingest", "table", Table), f"{folder}/model.onnx"
    held_out, _ = encoded.side("valid", model.fields).first(usual_values.ROWS)
    # A scorecard's reasons come from its tables.
    usual = [] if trained.card else usual_values.of_fields(model, coarse, held_out)
    proto = to_onnx(model, objective, work.settings, table.headerless, usual)
    typical = referencing.measured(work, trained).model_dump_json()
    proto.metadata_props.add(key=reference.METADATA_KEY, value=typical)
    storage.write(uri, proto.SerializeToString())
    predictor, differences = Predictor(uri), []
    for chunk in (table.chunks[0], table.chunks[-1]):
        raw = {name: column[:CHECKED_ROWS] for name, column in chunk.read(predictor.columns)}
        codes = np.column_stack([f.encode(raw[f.name], work.settings.input) for f in model.fields])
        margins = model.margins(codes)
        # A margin moves four times as far as its probability, and a large one rounds coarsely.
        unit = 1 if objective.has_classes else 4 * objective.scale * np.maximum(np.abs(margins), 1)
        differences.append(
            (np.abs(predictor.predict(raw) - objective.scores(margins)) / unit).max()
        )
    difference = float(np.max(differences))
    if not difference <= TOLERANCE:
        raise CellpipeError(
            f"The ONNX model is refused: it is {difference:.1e} off the trained model."
        )
    return {"difference": difference}


@step
def evaluate(work: Work, folder: str) -> Mapping[str, object]:
    table, trained, run_settings = encoded_table(work), fitted.load(work), work.settings
    genome, entries = trained.genome, iv_table(work)
    funnel.narrow(entries, screened(work), "screened out")
    unused = "pruned by the search" if run_settings.spec.searches else "not read by this model"
    funnel.narrow(entries, genome.inputs, unused)
    funnel.restore(entries, genome.inputs)
    sides = [side for side in ("valid", "test") if table.split.rows(side)]
    scored, members = _scored(trained, sides)
    figures: dict[str, Any] = {
        side: metrics.all_figures(*outputs_and_labels, table.objective)
        for side, outputs_and_labels in scored.items()
    }
    figures["members"] = members
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    figures["fields"] = {
        "raw": sum(entry.status != funnel.DROPPED for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened(work)),
        "final": len(trained.coarse),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in work.request.steps[:-1]}
    profiled = work.manifest("profile")
    figures |= {
        "model": run_settings.model,
        "engine": profiled["engine"],
        "warnings": profiled["warnings"],
    }
    if table.objective.has_classes:
        figures["cutoffs"] = breakdowns.by_cutoff(work, trained, *scored[sides[-1]])
    if segment := run_settings.segment:
        figures["segments"] = breakdowns.by_segment(work, trained, sides[-1], segment)
        if not figures["segments"]:
            figures["warnings"].append(f"The table has no plain column {segment!r} for --segment.")
    if "history" in work.request.steps:
        figures["crosses"] = work.manifest("history")["crosses"]

    _baseline(work, trained).write(folder)
    genome.write(f"{folder}/genome.json")
    write_fields(f"{folder}/fields.parquet", trained.coarse)
    files = ["genome.json", "fields.parquet", "metrics.json", "iv.csv", "report.html"]
    if fitted_crosses := _crosses(table, genome.searched):
        crosses.write(f"{folder}/{crosses.FILE}", fitted_crosses)
        files.append(crosses.FILE)
    if trained.card:
        written = sheet.as_csv(trained.card, table.objective.has_classes)
        storage.write(f"{folder}/{sheet.FILE}", written.encode())
        files.append(sheet.FILE)
    storage.write_json(f"{folder}/{run_folder.METRICS}", figures, run_folder.METRICS_FORMAT)
    storage.write(f"{folder}/iv.csv", funnel.as_csv(entries).encode())
    images = reporting.draw(work, table, trained, entries, *scored[sides[-1]])
    storage.write(f"{folder}/report.html", reporting.page(work).encode())
    return {
        "files": files,
        "images": images,
        "roc": metrics.roc(*scored[sides[-1]]) if table.objective.has_classes else [],
    }


def _scored(
    trained: Fitted, sides: list[str]
) -> tuple[dict[str, tuple[metrics.Vector, metrics.Vector]], dict[str, Any]]:
    """(each side's outputs and labels, the share and the figures of each member of a blend)."""
    model, table, objective = trained.model, trained.table, trained.table.objective
    if not isinstance(model, Blend):
        return {side: trained.outputs(side) for side in sides}, {}
    members: dict[str, Any] = {name: {"share": one.share} for name, one in model.members.items()}
    scored = {}
    for side in sides:
        margins, labels = model.by_member(table.side(side, model.fields))
        labels = objective.restored(labels)
        scored[side] = objective.restored(model.mixed(margins)), labels
        for name, alone in margins.items():
            members[name][side] = metrics.figures(objective.restored(alone), labels, objective)
    return scored, members


def _crosses(table: EncodedTable, genome: Genome) -> list[crosses.Cross]:
    """Of the pairs without a list."""
    if not genome.interactions:
        return []
    plain = [field for field in table.named(genome.inputs) if not field.length]
    place = {field.name: at for at, field in enumerate(plain)}
    pairs = [
        (place[pair.left], place[pair.right])
        for pair in genome.interactions
        if pair.left in place and pair.right in place
    ]
    if not pairs:
        return []
    codes, labels = table.side("train", plain).first(levels.ROWS)
    return crosses.fit(plain, codes, labels, pairs, table.objective)


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}


def _baseline(work: Work, trained: Fitted) -> Baseline:
    model, encoded, coarse, _ = trained
    table, run_settings, reuse = (
        work.result("ingest", "table", Table),
        work.settings,
        work.request.reuse,
    )
    # Not the model's fields alone: a few of them would make most rows look alike.
    columns = reuse.identity if reuse else work.manifest("screen")["fields"]
    columns = [*columns, *run_settings.split.key, *filter(None, [run_settings.time_column])]
    inputs = [field.name for field in coarse]
    (identity, *spares), seen = remember(table, encoded.split, columns, inputs, run_settings.input)
    # History fields hold the training rows' own labels, so those score unlike any new row.
    side = "valid" if run_settings.spec.has_trees else "train"
    margins, _ = interface.scored(model, encoded.side(side, model.fields), _BASELINE_ROWS)
    scores = encoded.objective.scores(margins)
    edges = drift.score_edges(scores, encoded.objective.scale)
    summary = Summary(
        positive=[text for text, meaning in table.classes.items() if meaning],
        identity=identity,
        spares=spares,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores).tolist(),
    )
    return Baseline(summary, coarse, seen)
