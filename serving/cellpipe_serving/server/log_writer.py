"""The server's side of the prediction log. A request only adds to a queue; a thread writes."""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.errors import redact
from cellpipe.records import predictions
from cellpipe.records.predictions import PredictionLog
from cellpipe_serving.predictor import Scores
from cellpipe_serving.server import prometheus, values
from cellpipe_serving.server.served import Version

QUEUE_BYTES, FILE_BYTES = 2**26, 2**25
_CLOSING_SECONDS = 10
# Requests are gathered often, as each holds many small arrays, and gathering them holds the GIL.
_GATHER_SECONDS, _ARRAY_BYTES = 0.25, 200

_log = logging.getLogger("cellpipe")


class _Entry(NamedTuple):
    seconds: float
    keys: Mapping[str, Sequence[Any]]
    feed: Mapping[str, np.ndarray]
    scores: Scores


class LogWriter:
    def __init__(self, log: PredictionLog, keys: Sequence[str], seconds: float) -> None:
        """`seconds` pass between two files."""
        self._log, self.keys, self._seconds = log, keys, seconds
        self._queue = defaultdict[Version, list[_Entry]](list)
        self._queued_bytes, self._lock = 0, threading.Lock()
        self._tables = defaultdict[str, list[pa.Table]](list)
        self._is_failing, self._closing = False, threading.Event()
        self._writer = threading.Thread(target=self._work, daemon=True)
        self._writer.start()

    def add(
        self,
        version: Version,
        columns: Mapping[str, Sequence[Any]],
        feed: Mapping[str, np.ndarray],
        scores: Scores,
        body_bytes: int,
    ) -> None:
        """`columns` hold the keys that were sent. Rows that do not fit the queue are dropped."""
        keys = {key: _plain(columns.get(key) or [None] * len(scores)) for key in self.keys}
        with self._lock:
            if self._queued_bytes >= QUEUE_BYTES:
                prometheus.LOG_DROPPED.inc(len(scores))
            elif len(scores):
                self._queued_bytes += body_bytes + len(feed) * (_ARRAY_BYTES + 8 * len(scores))
                self._queue[version].append(_Entry(time.time(), keys, feed, scores))

    def close(self) -> bool:
        """Write what waits. Returns whether the writer has ended, as a silent S3 may hold it."""
        self._closing.set()
        self._writer.join(_CLOSING_SECONDS)
        if self._writer.is_alive():
            _log.warning("The prediction log does not answer, so its last rows are lost.")
        return not self._writer.is_alive()

    def _work(self) -> None:
        is_last, due, expired_on = False, 0.0, date.min
        while not is_last:
            is_last = self._closing.wait(_GATHER_SECONDS)
            self._gather()
            size = sum(one.get_total_buffer_size() for one in chain(*self._tables.values()))
            if self._tables and (is_last or size > FILE_BYTES or time.monotonic() >= due):
                due = time.monotonic() + self._seconds
                while self._tables:
                    self._write(pa.concat_tables(self._tables.popitem()[1]))
            if expired_on != (today := datetime.now(UTC).date()):
                expired_on = today
                with self._guarded(0):
                    self._log.expire()

    def _gather(self) -> None:
        with self._lock:
            queue, self._queue, self._queued_bytes = self._queue, defaultdict(list), 0
        for version, entries in queue.items():
            seconds, keys, feeds, scores = zip(*entries, strict=True)
            with self._guarded(sum(map(len, scores))):
                cells = {key: [cell for own in keys for cell in own[key]] for key in self.keys}
                table = predictions.as_table(
                    version.predictor.inputs,
                    version.number,
                    np.repeat(seconds, list(map(len, scores))),
                    {key: values.as_key(own) for key, own in cells.items()},
                    {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]},
                    np.concatenate(scores),
                )
                self._tables[version.number].append(table)

    def _write(self, table: pa.Table) -> None:
        with self._guarded(len(table)):
            self._log.append(f"{datetime.now(UTC):%H%M%S%f}-{uuid.uuid4().hex[:12]}", table)
            prometheus.LOG_WRITTEN.inc(len(table))
            self._is_failing = False

    @contextmanager
    def _guarded(self, rows: int) -> Iterator[None]:
        """Whatever goes wrong, the later rows must get their chance."""
        try:
            yield
        except Exception as error:
            prometheus.LOG_DROPPED.inc(rows)
            if not self._is_failing:
                _log.warning("The prediction log is failing: %s", redact(str(error)))
            self._is_failing = True


def _plain(cells: Sequence[Any]) -> list[Any]:
    return [cell if isinstance(cell, str | int | float) else None for cell in cells]
