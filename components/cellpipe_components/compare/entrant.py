"""One model and seed of a comparison: train it, score the held-out rows, and time it."""

import logging
import time
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cellpipe import storage
from cellpipe.errors import CellpipeError, redact
from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Scored
from cellpipe.labels.weights import joined, taken
from cellpipe.models import references
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.split import SIDES
from cellpipe.training import trainer
from cellpipe.training.boosting import Rows
from cellpipe.values import hashing
from cellpipe_components.compare import comparison
from cellpipe_components.steps import fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work, order
from cellpipe_serving.predictor import Predictor

_MOST_CELLS = 500_000_000
_SAMPLE_SALT = 5


class _Trained(NamedTuple):
    scored: Scored
    seconds: float
    bytes: int
    score_a_row: Callable[[], object]


def run(entry: Work) -> dict[str, Any]:
    """A failure is stored as the result, so that it costs the other models nothing."""
    if (earlier := comparison.result(entry)) and "error" not in earlier:
        return earlier
    try:
        result = _measure(entry)
    except Exception as error:
        logging.getLogger(__name__).debug("%s failed.", entry.uri, exc_info=True)
        kind = "" if isinstance(error, CellpipeError) else f"{type(error).__name__}: "
        result = {"error": redact(f"{kind}{error}")[:1000]}
    storage.write_json(
        entry.path(comparison.RESULT), {"key": entry.request.key("export"), **result}
    )
    return result


def _measure(entry: Work) -> dict[str, Any]:
    table, run_settings = encoded_table(entry), entry.settings
    side = "test" if table.split.rows("test") else "valid"
    trained = (_shipped if run_settings.spec.ships else _reference)(entry, table, side)
    comparison.write_scores(entry, *trained.scored)
    latency = np.median(timeit.repeat(trained.score_a_row, number=1, repeat=200))
    return {
        **metrics.main_figures(trained.scored, table.objective),
        "seed": run_settings.seed,
        "side": side,
        "seconds": round(trained.seconds, 3),
        "bytes": trained.bytes,
        "latency_ms": round(1000 * float(latency), 4),
    }


def _shipped(entry: Work, table: EncodedTable, side: str) -> _Trained:
    run_through(entry, "export")
    *training, _ = (step.name for step in order.up_to("export") if not step.is_shared)
    ran = [name for name in training if name in entry.request.steps]
    onnx = storage.read(entry.path("export", "model.onnx"))
    predictor, chunk = Predictor(onnx, threads=1), raw_table(entry).chunks[0]
    row = {name: column[:1] for name, column in chunk.read(predictor.columns)}
    feed = predictor.feed(row)
    return _Trained(
        fitted.load(entry).outputs(side),
        sum(entry.manifest(name)["seconds"] for name in ran),
        len(onnx),
        lambda: predictor.run(feed),
    )


def _reference(entry: Work, table: EncodedTable, side: str) -> _Trained:
    """It gets every field that passed the IV filter, as it would if it were used alone."""
    slots = sum(field.slots for field in table.fields)
    most = min(references.MOST_ROWS[entry.settings.model], _MOST_CELLS // slots)
    train = _rows(entry, table, "train", most)
    valid = _rows(entry, table, "valid", min(most, trainer.VALIDATION_ROWS))
    began = time.perf_counter()
    model = references.fit(train, valid, table.fields, entry.settings, table.objective.width)
    seconds = time.perf_counter() - began
    x, *others = _rows(entry, table, side, table.split.rows(side))
    scored = Scored(model.score(x), *others).restored(table.objective)
    return _Trained(scored, seconds, model.bytes, lambda: model.score(x[:1]))


def _rows(entry: Work, table: EncodedTable, side: str, most: int) -> Rows:
    """About `most` of the side's rows, in the shards' order, so that scores can be paired."""
    run_settings, parts, by_part = entry.settings, [], []
    for chunk in raw_table(entry).chunks:
        marks = table.split.splitter.marks(chunk)
        sampled = hashing.uniform(marks.hashes, _SAMPLE_SALT) < most / table.split.rows(side)
        if len(rows := np.flatnonzero(sampled & (marks.sides == SIDES.index(side)))):
            raw = {
                name: column.take(rows)
                for name, column in chunk.values(table.fields, run_settings.input)
            }
            x = references.features(run_settings.model, table.fields, raw, run_settings.input)
            parts.append((x, marks.values[rows], marks.hashes[rows]))
            by_part.append(taken(marks.weights, rows))
    x, labels, hashes = map(np.concatenate, zip(*parts, strict=True))
    as_stored = table.order(side, hashes, labels, weights := joined(by_part))
    others = [] if weights is None else [weights / weights.mean()]
    return tuple(part[as_stored] for part in (x, table.objective.standardised(labels), *others))
