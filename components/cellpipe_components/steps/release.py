"""The steps from trained weights to an ONNX model and its figures."""

from collections.abc import Mapping

import numpy as np

from cellpipe import storage
from cellpipe.data.fields import sources_of
from cellpipe.errors import CellpipeError
from cellpipe.evaluation import drift, metrics
from cellpipe.models import interface, usual_values
from cellpipe.models.export import Written, to_onnx
from cellpipe.records import reference
from cellpipe.records.baseline import Baseline, Summary, remember
from cellpipe_components.steps import fitted, measuring, referencing, reporting
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.preparation import encoded_table, raw_table, spellings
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
    table, uri = raw_table(work), f"{folder}/model.onnx"
    tried = round(usual_values.ROWS * min(work.settings.effort, 1) ** 0.5)
    held_out, *_ = encoded.side("valid", model.fields).first(tried)
    # A scorecard's reasons come from its tables, and a few values stand for one margin alone.
    usual = (
        []
        if trained.card or objective.width > 1
        else usual_values.of_fields(model, coarse, held_out)
    )
    written = Written(table.chunks[0].notations, spellings(work, model.fields))
    proto = to_onnx(model, objective, work.settings, table.headerless, usual, written)
    typical = referencing.measured(work, trained).model_dump_json()
    proto.metadata_props.add(key=reference.METADATA_KEY, value=typical)
    storage.write(uri, proto.SerializeToString())
    predictor, differences = Predictor(uri), []
    for chunk in table.chunks[:1] + table.chunks[1:][-1:]:
        raw = {name: column[:CHECKED_ROWS] for name, column in chunk.read(predictor.columns)}
        codes = np.column_stack([f.codes_in(raw, work.settings.input) for f in model.fields])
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
    trained = fitted.load(work)
    files, entries, scored = measuring.measure(work, trained, folder)
    files += [*measuring.write_crosses(work, trained, folder), "report.html"]
    _baseline(work, trained).write(folder)
    images = reporting.draw(work, encoded_table(work), trained, entries, scored)
    storage.write(f"{folder}/report.html", reporting.page(work).encode())
    is_binary = trained.table.objective.loss == "logistic"
    return {"files": files, "images": images, "roc": metrics.roc(scored) if is_binary else []}


def _baseline(work: Work, trained: Fitted) -> Baseline:
    model, encoded, coarse, _ = trained
    table, run_settings, reuse = (
        raw_table(work),
        work.settings,
        work.request.reuse,
    )
    # Not the model's fields alone: a few of them would make most rows look alike.
    screened = [] if reuse else encoded_table(work).named(work.manifest("screen")["fields"])
    columns = reuse.identity if reuse else sources_of(screened)
    columns = [*columns, *run_settings.split.key, *filter(None, [run_settings.time_column])]
    inputs = sources_of(coarse)
    (identity, *spares), seen = remember(table, encoded.split, columns, inputs, run_settings.input)
    # History fields hold the training rows' own labels, so those score unlike any new row.
    side = "valid" if run_settings.spec.has_trees else "train"
    margins, _, weights = interface.scored(model, encoded.side(side, model.fields), _BASELINE_ROWS)
    scores = encoded.objective.ranked(encoded.objective.scores(margins))
    edges = drift.score_edges(scores, encoded.objective.scale)
    summary = Summary(
        positive=[
            text
            for text, meaning in table.classes.items()
            if meaning and not encoded.objective.names
        ],
        identity=identity,
        spares=spares,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores, weights).tolist(),
    )
    return Baseline(summary, coarse, seen)
