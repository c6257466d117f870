"""The server's side of the prediction log. A request only adds to a queue; a thread writes.

Twice a second, the newest file is replaced by one that has the new rows too. So a killed server
leaves whole files with each row once, and yet a day's files stay few.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.errors import redact
from cellpipe.records import predictions
from cellpipe.records.predictions import PredictionLog
from cellpipe_serving.predictor import Scores
from cellpipe_serving.server import prometheus, values
from cellpipe_serving.server.log_file import LogFile, Rows
from cellpipe_serving.server.served import Version
from cellpipe_serving.server.shadow import GATHER_SECONDS, Opinion

QUEUE_BYTES, _ARRAY_BYTES = 2**26, 200
_WRITE_SECONDS, _CLOSING_SECONDS = 0.5, 10
# Rows wait so long for the shadow's scores. Later ones are filled in.
_SHADOW_SECONDS = 1.5 * GATHER_SECONDS

_log = logging.getLogger("cellpipe")


class _Entry(NamedTuple):
    seconds: float
    keys: Mapping[str, Sequence[Any]]
    feed: Mapping[str, np.ndarray]
    scores: Scores
    opinion: Opinion | None


class LogWriter:
    def __init__(
        self, log: PredictionLog, keys: Sequence[str], seconds: float, has_shadow: bool = False
    ) -> None:
        """A file takes rows for so many `seconds`."""
        self._log, self.keys, self._seconds, self._has_shadow = log, keys, seconds, has_shadow
        self._queue = defaultdict[Version, list[_Entry]](list)
        self._queued_bytes, self._lock = 0, threading.Lock()
        self._files = defaultdict[str, list[LogFile]](list)
        """Those of each version that may still change."""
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
        opinion: Opinion | None = None,
    ) -> None:
        """`columns` hold the keys that were sent. Rows that do not fit the queue are dropped."""
        keys = {key: _plain(columns.get(key) or [None] * len(scores)) for key in self.keys}
        with self._lock:
            if self._queued_bytes >= QUEUE_BYTES:
                prometheus.LOG_DROPPED.inc(len(scores))
            else:
                prometheus.LOG_WAITING.inc(len(scores))
                self._queued_bytes += body_bytes + len(feed) * (_ARRAY_BYTES + 8 * len(scores))
                self._queue[version].append(_Entry(time.time(), keys, feed, scores, opinion))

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
            is_last = self._closing.wait(max(due - time.monotonic(), 0))
            due = time.monotonic() + _WRITE_SECONDS
            self._gather()
            for number, files in self._files.items():
                self._files[number] = [file for file in files if self._brought_up_to_date(file)]
            if expired_on != (today := datetime.now(UTC).date()):
                expired_on = today
                threading.Thread(target=self._expire, daemon=True).start()  # It may take minutes.

    def _gather(self) -> None:
        with self._lock:
            queue, self._queue, self._queued_bytes = self._queue, defaultdict(list), 0
        patience = time.monotonic() + _SHADOW_SECONDS
        for version, entries in queue.items():
            seconds, keys, feeds, scores, opinions = zip(*entries, strict=True)
            counts, files = list(map(len, scores)), self._files[version.number]
            with self._guarded(sum(counts)):
                cells = {key: [cell for own in keys for cell in own[key]] for key in self.keys}
                table = predictions.as_table(
                    version.predictor.inputs,
                    version.number,
                    np.repeat(seconds, counts),
                    {key: values.as_key(own) for key, own in cells.items()},
                    {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]},
                    np.concatenate(scores),
                )
                if last := opinions[-1]:
                    last.ready.wait(max(patience - time.monotonic(), 0))
                rows = Rows(table, version.predictor.objective, counts, opinions * self._has_shadow)
                if not (files and files[-1].takes_more):
                    files.append(LogFile(self._seconds))
                files[-1].add(rows)

    def _brought_up_to_date(self, file: LogFile) -> bool:
        """Returns whether it may change again. After a failure it stays as it was last written."""
        new, file.unwritten = file.unwritten, 0
        with self._guarded(new):
            if sum(part.catch_up() for part in file.parts) or new:
                self._log.append(file.name, pa.concat_tables(part.table for part in file.parts))
                prometheus.LOG_WRITTEN.inc(new)
                prometheus.LOG_WAITING.dec(new)
                self._is_failing = False
            return file.takes_more or not all(part.is_final for part in file.parts)
        return False

    def _expire(self) -> None:
        try:
            self._log.expire()
        except OSError as error:
            _log.warning("The prediction log's old days cannot be removed: %s", redact(str(error)))

    @contextmanager
    def _guarded(self, rows: int) -> Iterator[None]:
        """Whatever goes wrong, the later rows must get their chance."""
        try:
            yield
        except Exception as error:
            prometheus.LOG_DROPPED.inc(rows)
            prometheus.LOG_WAITING.dec(rows)
            if not self._is_failing:
                _log.warning("The prediction log is failing: %s", redact(str(error)))
            self._is_failing = True


def _plain(cells: Sequence[Any]) -> list[Any]:
    return [cell if isinstance(cell, str | int | float) else None for cell in cells]
