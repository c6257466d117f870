"""A file of the prediction log while it grows: its rows, and the shadow's scores as they come."""

import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.labels.objective import Objective
from cellpipe.records import predictions
from cellpipe_serving.server.shadow import Opinion

# All of a file is written again for each addition, so it must stay small.
FILE_BYTES = 2**22


class Rows:
    """Those of some requests, which have so many `counts` each. No shadow gives no `opinions`."""

    def __init__(
        self,
        answered: pa.Table,
        objective: Objective,
        counts: Sequence[int],
        opinions: Sequence[Opinion | None],
    ) -> None:
        self._answered, self._objective, self._counts = answered, objective, counts
        self.table, self._opinions = answered, opinions
        if opinions:
            self._fill_in()

    @property
    def is_final(self) -> bool:
        return not self._opinions

    def catch_up(self) -> bool:
        """Take the shadow's scores, if the last of them have come. Returns whether they had."""
        if has_news := not self.is_final and self._are_ready():
            self._fill_in()
        return has_news

    def _are_ready(self) -> bool:
        return all(one.ready.is_set() for one in self._opinions if one)

    def _fill_in(self) -> None:
        are_ready, scored, start = self._are_ready(), dict[str, list[Opinion]](), 0
        rows = dict[str, list[int]]()
        for count, one in zip(self._counts, self._opinions, strict=True):
            if one and one.scores is not None:
                scored.setdefault(one.model.number, []).append(one)
                rows.setdefault(one.model.number, []).extend(range(start, start + count))
            start += count
        shadows = [
            predictions.Shadowed(
                number,
                own[0].model.predictor.objective,
                rows[number],
                np.concatenate([one.scores for one in own]),
            )
            for number, own in scored.items()
        ]
        self.table = predictions.with_shadow(self._answered, self._objective, shadows)
        if are_ready:
            self._opinions = ()


class LogFile:
    def __init__(self, seconds: float) -> None:
        """It takes rows for so long."""
        self.name = f"{datetime.now(UTC):%H%M%S%f}-{uuid.uuid4().hex[:12]}{storage.GROWING}"
        self.parts, self.unwritten = list[Rows](), 0
        self._bytes, self._closes_at = 0, time.monotonic() + seconds

    @property
    def takes_more(self) -> bool:
        return self._bytes < FILE_BYTES and time.monotonic() < self._closes_at

    def add(self, rows: Rows) -> None:
        self.parts.append(rows)
        self.unwritten += len(rows.table)
        self._bytes += rows.table.get_total_buffer_size()
