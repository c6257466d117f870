"""The server's side of the prediction log. A request only adds to a queue; a thread writes."""

import logging
import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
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


class LogOptions(NamedTuple):
    log: PredictionLog
    keys: Sequence[str]
    seconds: float
    """Between two files."""


class _Entry(NamedTuple):
    version: Version
    seconds: float
    keys: Sequence[Sequence[Any]]
    feed: Mapping[str, np.ndarray]
    scores: Scores
    size: int


class LogWriter:
    def __init__(self, options: LogOptions) -> None:
        self._log, self.keys, self._seconds = options
        self._queue: deque[_Entry] = deque()
        self._queued_bytes, self._lock = 0, threading.Lock()
        self._tables = defaultdict[str, list[pa.Table]](list)
        self._due, self._expired_on, self._is_failing = 0.0, date.min, False
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._work, daemon=True)
        self._writer.start()

    def add(
        self,
        version: Version,
        cells_of: Callable[[str], Sequence[Any]],
        feed: Mapping[str, np.ndarray],
        scores: Scores,
        body_bytes: int,
    ) -> None:
        """`cells_of` gives a key's cell in each row. Rows that do not fit the queue are dropped."""
        size = body_bytes + len(feed) * (_ARRAY_BYTES + 8 * len(scores))
        with self._lock:
            fits = self._queued_bytes < QUEUE_BYTES
            self._queued_bytes += size * fits
        if not fits:
            prometheus.LOG_DROPPED.inc(len(scores))
            return
        keys = [
            [None if isinstance(cell, list | dict) else cell for cell in cells_of(key)]
            for key in self.keys
        ]
        self._queue.append(_Entry(version, time.time(), keys, feed, scores, size))

    def close(self) -> bool:
        """Write what waits. Returns whether the writer has ended, as a silent S3 may hold it."""
        self._closing.set()
        self._writer.join(_CLOSING_SECONDS)
        if self._writer.is_alive():
            _log.warning("The prediction log does not answer, so its last rows are lost.")
        return not self._writer.is_alive()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(_GATHER_SECONDS)
            self._gather()
            size = sum(
                table.get_total_buffer_size() for some in self._tables.values() for table in some
            )
            if self._tables and (is_last or size > FILE_BYTES or time.monotonic() >= self._due):
                self._due = time.monotonic() + self._seconds
                while self._tables:
                    self._write(pa.concat_tables(self._tables.popitem()[1]))
            if self._expired_on != (today := datetime.now(UTC).date()):
                self._expired_on = today
                self._guarded(self._log.expire, 0)

    def _gather(self) -> None:
        by_version = defaultdict[Version, list[_Entry]](list)
        for _ in range(len(self._queue)):
            entry = self._queue.popleft()
            by_version[entry.version].append(entry)
        for version, entries in by_version.items():
            if rows := sum(len(entry.scores) for entry in entries):
                self._guarded(partial(self._keep, version, entries), rows)
            with self._lock:
                self._queued_bytes -= sum(entry.size for entry in entries)

    def _keep(self, version: Version, entries: Sequence[_Entry]) -> None:
        _, seconds, keys, feeds, scores, _ = zip(*entries, strict=True)
        cells = ([cell for part in parts for cell in part] for parts in zip(*keys, strict=True))
        table = predictions.as_table(
            version.predictor.inputs,
            version.number,
            np.repeat(seconds, list(map(len, scores))),
            {key: values.as_key(own) for key, own in zip(self.keys, cells, strict=True)},
            {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]},
            np.concatenate(scores),
        )
        self._tables[version.number].append(table)

    def _write(self, table: pa.Table) -> None:
        name = f"{datetime.now(UTC):%H%M%S%f}-{uuid.uuid4().hex[:12]}"
        if self._guarded(partial(self._log.append, name, table), len(table)):
            prometheus.LOG_WRITTEN.inc(len(table))
            self._is_failing = False

    def _guarded(self, work: Callable[[], None], rows: int) -> bool:
        """Whatever goes wrong, the later rows must get their chance."""
        try:
            work()
        except Exception as error:
            prometheus.LOG_DROPPED.inc(rows)
            if not self._is_failing:
                _log.warning("The prediction log is failing: %s", redact(str(error)))
            self._is_failing = True
            return False
        return True
