"""The step that measures a model, and writes its figures and its report."""

from collections.abc import Mapping, Sequence

from cellpipe import storage
from cellpipe.evaluation import drift, merit, metrics
from cellpipe.evaluation.gate import Check
from cellpipe.evaluation.metrics import Scored
from cellpipe.fields.field import sources_of
from cellpipe.preparation.funnel import Entry
from cellpipe.records.baseline import Baseline, Summary, remember, with_clients
from cellpipe_components.steps import fitted, measuring, reporting
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import is_split_by_fields
from cellpipe_components.work.folder import Work, step


@step
def evaluate(work: Work, folder: str) -> Mapping[str, object]:
    trained = fitted.load(work)
    files, entries, scored = measuring.measure(work, trained, folder)
    files += [*measuring.write_crosses(work, trained, folder), "report.html"]
    usual = trained.usual_scores()
    _baseline(work, trained, usual).write(folder)
    images = reporting.draw(work, trained, entries, scored)
    storage.write(f"{folder}/report.html", reporting.page(work).encode())
    is_binary = trained.table.objective.loss == "logistic"
    return {
        "files": files,
        "images": images,
        "roc": metrics.roc(scored) if is_binary else [],
        "merit": _merit(work, trained, entries, usual, scored),
    }


def _merit(
    work: Work, trained: Fitted, entries: Sequence[Entry], usual: Scored, last: Scored
) -> list[Check]:
    """The gate's checks that need no champion. `last` holds the outputs of the last side."""
    table = trained.table
    sides = {"valid": usual} | {
        "test" if table.split.rows("test") else "valid": fitted.as_scores(last, table.objective)
    }
    held_out = [
        merit.Judged(*scored, table.side(side, table.fields[:1]).first(len(scored.labels)).clients)
        for side, scored in sides.items()
    ]
    inputs = {field.name for field in trained.coarse}
    return [
        merit.beats_chance(held_out, table.objective),
        merit.has_no_leak([one for one in entries if one.field in inputs], work.settings.keep),
    ]


def _baseline(work: Work, trained: Fitted, usual: Scored) -> Baseline:
    _, encoded, coarse, _ = trained
    table, run_settings, reuse = raw_table(work), work.settings, work.request.reuse
    # Not the model's fields alone: a few of them would make most rows look alike.
    screened = [] if reuse else encoded.named(work.manifest("screen")["fields"])
    columns = reuse.identity if reuse else sources_of(screened)
    clients = encoded.split.splitter.clients
    columns = [
        *columns,
        *(clients.columns if clients else []),
        *filter(None, [run_settings.time_column]),
    ]
    # An aggregate may be another in a later run, and so cannot tell a row.
    columns, inputs = (
        [n for n in some if n in table.columns] for some in (columns, sources_of(coarse))
    )
    how = run_settings.input, "test" in trained.refitted_on
    (identity, *spares), seen = remember(table, encoded.split, columns, inputs, *how)
    scores, _, weights = usual
    scores = encoded.objective.ranked(scores)
    edges = drift.score_edges(scores, encoded.objective.scale)
    positive = [text for text, meaning in table.classes.items() if meaning]
    summary = Summary(
        positive=[] if encoded.objective.names else positive,
        identity=identity,
        spares=spares,
        score_edges=edges,
        score_counts=drift.score_counts(edges, scores, weights).tolist(),
        is_split_by_fields=is_split_by_fields(work),
    )
    return with_clients(Baseline(summary, coarse, seen), table, encoded.split, *how)
