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
from cellpipe.models import yardsticks
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.training import trainer
from cellpipe_components.compare import comparison
from cellpipe_components.steps import fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work, order
from cellpipe_serving.predictor import Predictor

_MOST_CELLS = 250_000_000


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
    trained = (_shipped if run_settings.spec.ships else _yardstick)(entry, table, side)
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


def _yardstick(entry: Work, table: EncodedTable, side: str) -> _Trained:
    """It gets every field that passed the IV filter, as it would if it were used alone."""
    model, fields = entry.settings.model, table.fields
    most = min(yardsticks.MOST_ROWS[model], _MOST_CELLS // sum(field.slots for field in fields))
    train, valid, judged = (
        table.side(name, fields, with_numbers=model == "lightgbm")
        for name in ("train", "valid", side)
    )
    rows = train.first(most), valid.first(min(most, trainer.VALIDATION_ROWS))
    began = time.perf_counter()
    trained = yardsticks.fit(*rows, fields, table.objective, entry.settings)
    seconds = time.perf_counter() - began
    x = yardsticks.features(model, fields, every := judged.first(judged.rows))
    scored = Scored(trained.score(x), every.labels.astype(float), every.weights)
    return _Trained(
        scored.restored(table.objective), seconds, trained.bytes, lambda: trained.score(x[:1])
    )
