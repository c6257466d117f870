"""A second model that scores the answered requests. They only add to a queue; a thread scores."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from cellpipe.errors import CellpipeError, listing
from cellpipe_serving.predictor import Scores
from cellpipe_serving.related import Row
from cellpipe_serving.server import prometheus
from cellpipe_serving.server.served import Model
from cellpipe_serving.server.values import ABSENT

Cells = Mapping[str, Sequence[Any]]

QUEUE_BYTES = 2**24
# Many requests together cost little more than one.
GATHER_SECONDS = 0.1
_COLUMN_BYTES = 100

_log = logging.getLogger("cellpipe")


@dataclass(slots=True)
class Opinion:
    """What the shadow makes of one request."""

    model: Model
    rows: int
    cells: Cells
    ready: threading.Event
    """Set once it has its `scores`, or is known to get none."""
    scores: Scores | None = None


class Shadow:
    def __init__(self) -> None:
        self.model: Model | None = None
        """Whoever follows it may replace it at any time."""
        self.completed: Callable[[Model, Sequence[Row]], Sequence[Row]] = lambda _, rows: rows
        """It adds a model's aggregates."""
        self._queue, self._queued_bytes, self._ready = list[Opinion](), 0, threading.Event()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._told = set[tuple[str, str]]()
        self._scorer = threading.Thread(target=self._work, daemon=True)
        self._scorer.start()

    def ask(self, answered: Model, cells: Cells, rows: int, body_bytes: int) -> Opinion | None:
        """Nothing, if it is already clear that there will be no score."""
        if not (model := self.model):
            prometheus.SHADOW_ROWS.labels("failed").inc(rows)
        elif (kind := model.predictor.objective.name) != answered.predictor.objective.name:
            self._miss(model, rows, "failed", f"it is a {kind} model, unlike the one that answers")
        elif self._queued_bytes >= QUEUE_BYTES:
            self._miss(model, rows, "skipped", "it is too slow to keep up")
        else:
            with self._lock:
                self._queued_bytes += body_bytes + _COLUMN_BYTES * len(cells)
                self._queue.append(opinion := Opinion(model, rows, cells, self._ready))
            return opinion
        return None

    def close(self, seconds: float) -> bool:
        """Score what waits. Returns whether that was done in time."""
        self._closing.set()
        self._scorer.join(seconds)
        return not self._scorer.is_alive()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(GATHER_SECONDS)
            self._score_the_queue()

    def _score_the_queue(self) -> None:
        with self._lock:
            queue, ready = self._queue, self._ready
            self._queue, self._queued_bytes, self._ready = [], 0, threading.Event()
        for model, own in groupby(queue, attrgetter("model")):
            asked = list(own)
            try:
                self._score(model, asked)
            except Exception as error:  # Whatever it is, the later requests must get their chance.
                self._miss(model, sum(one.rows for one in asked), "failed", type(error).__name__)
        for one in queue:
            one.cells = {}
        ready.set()

    def _score(self, model: Model, asked: list[Opinion]) -> None:
        for one in asked if model.relations.aggregates else []:
            with suppress(CellpipeError):  # The request then lacks the aggregates.
                cells = one.cells.items()
                rows = [
                    {n: c[at] for n, c in cells if c[at] is not ABSENT} for at in range(one.rows)
                ]
                whole = self.completed(model, rows)
                one.cells = {n: [row.get(n, ABSENT) for row in whole] for n in model.columns}
        try:
            feed = _feed(model, asked)
        except CellpipeError:
            if not (asked := [one for one in asked if self._is_readable(one)]):
                return
            feed = _feed(model, asked)
        scores, start = model.predictor.run(feed), 0
        if not np.isfinite(scores).all():
            raise FloatingPointError
        for one in asked:
            one.scores = scores[start : (start := start + one.rows)]
        prometheus.SHADOW_ROWS.labels("scored").inc(len(scores))

    def _is_readable(self, one: Opinion) -> bool:
        try:
            _feed(one.model, [one])
        except CellpipeError:  # Its message may quote a client's value.
            why = "a request has a value that it cannot read"
            if absent := [n for n in one.model.columns if ABSENT in one.cells.get(n, [ABSENT])]:
                why = f"a request lacks {listing(sorted(absent))}"
            self._miss(one.model, one.rows, "refused", why)
            return False
        return True

    def _miss(self, model: Model, rows: int, outcome: str, why: str) -> None:
        prometheus.SHADOW_ROWS.labels(outcome).inc(rows)
        if (model.number, outcome) not in self._told:
            self._told.add((model.number, outcome))
            _log.warning("The shadow, version %s, gives some rows no score: %s.", model.number, why)


def _feed(model: Model, asked: list[Opinion]) -> dict[str, np.ndarray]:
    return model.feed(
        {
            name: [cell for one in asked for cell in one.cells.get(name) or [ABSENT] * one.rows]
            for name in model.columns
        }
    )
