"""The step that measures a model, and writes its figures and its report."""

from collections.abc import Mapping

from cellpipe import storage
from cellpipe.evaluation import drift, metrics
from cellpipe.fields.field import sources_of
from cellpipe.records.baseline import Baseline, Summary, remember
from cellpipe_components.steps import fitted, measuring, reporting
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.work.folder import Work, step


@step
def evaluate(work: Work, folder: str) -> Mapping[str, object]:
    trained = fitted.load(work)
    files, entries, scored = measuring.measure(work, trained, folder)
    files += [*measuring.write_crosses(work, trained, folder), "report.html"]
    _baseline(work, trained).write(folder)
    images = reporting.draw(work, trained, entries, scored)
    storage.write(f"{folder}/report.html", reporting.page(work).encode())
    is_binary = trained.table.objective.loss == "logistic"
    return {"files": files, "images": images, "roc": metrics.roc(scored) if is_binary else []}


def _baseline(work: Work, trained: Fitted) -> Baseline:
    _, encoded, coarse, _ = trained
    table, run_settings, reuse = raw_table(work), work.settings, work.request.reuse
    # Not the model's fields alone: a few of them would make most rows look alike.
    screened = [] if reuse else encoded.named(work.manifest("screen")["fields"])
    columns = reuse.identity if reuse else sources_of(screened)
    columns = [*columns, *run_settings.split.key, *filter(None, [run_settings.time_column])]
    inputs = sources_of(coarse)
    (identity, *spares), seen = remember(table, encoded.split, columns, inputs, run_settings.input)
    scores, _, weights = trained.usual_scores()
    scores = encoded.objective.ranked(scores)
    edges = drift.score_edges(scores, encoded.objective.scale)
    positive = [text for text, meaning in table.classes.items() if meaning]
    summary = Summary(
        positive=[] if encoded.objective.names else positive,
        identity=identity,
        spares=spares,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores, weights).tolist(),
    )
    return Baseline(summary, coarse, seen)
