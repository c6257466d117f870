"""What the passes over the rows share. Their tasks run on either engine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.fields.field import Field
from cellpipe.fields.rates import Integers
from cellpipe.labels import targets, weights
from cellpipe.monitoring import groups
from cellpipe.monitoring.groups import WHOLE, Every
from cellpipe.settings import InputSettings
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe.values.notation import Notations, read_all
from cellpipe_components.monitor import monitored, reading
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.monitor.reading import Task

Rows = dict[str, pa.Array]


@dataclass(frozen=True)
class Plan:
    """What every task is told."""

    folder: str
    options: InputSettings
    time_column: str
    every: Every
    since: float
    keys: Sequence[str]
    has_labels: bool
    """Whether any row can have one."""
    notations: Notations
    segments: Field | None = None
    at_hand: Monitored | None = None
    """For the local engine, which need not load the model again."""

    @property
    def model(self) -> Monitored:
        return self.at_hand or monitored.shared(self.folder)

    @property
    def grouped_by(self) -> list[str]:
        """With the weight."""
        others = self.segments.name if self.segments else None, self.model.layout.reference.weight
        return [self.time_column, *filter(None, others)]

    def batches(self, task: Task, names: Sequence[str]) -> Iterator[tuple[Hashes, Rows]]:
        """As `reading.batches`, with what the cells mean."""
        for places, rows in reading.batches(task, names):
            yield places, read_all(self.notations, rows, self.options)

    def with_derived(self, rows: Rows) -> Rows:
        return rows | self.model.predictor.derived(rows, self.options)

    def weights(self, places: Hashes, rows: Rows) -> Numbers:
        """1 for the rows of a file without the model's weight column."""
        name = self.model.layout.reference.weight
        if not name or pa.types.is_null(rows[name].type):
            return np.ones(len(places))
        first_row = int(places[0]) % 2**reading.ROW_BITS
        return weights.read(name, rows[name], self.options, np.ones(len(places), bool), first_row)

    def placed(self, rows: Rows) -> tuple[Numbers, Integers]:
        """(each row's time, its group)."""
        times = groups.seconds(self.time_column, rows[self.time_column], self.options)
        segments = self.segments and self.segments.encode(rows[self.segments.name], self.options)
        return times, groups.of_rows(times, self.every, WHOLE if segments is None else segments)  # type: ignore[arg-type]

    def labels(self, rows: Rows) -> Numbers:
        predictor, classes = self.model.predictor, self.model.layout.reference.classes
        name = predictor.inputs.label
        if predictor.objective.has_classes:
            return targets.of_new_rows(name, rows[name], classes, self.options)
        return targets.amounts(name, rows[name], self.options)


def add_to(totals: dict[Any, Any], pieces: Iterable[tuple[Any, Any]]) -> None:
    for key, piece in pieces:
        totals[key] = totals[key] + piece if key in totals else piece


def taken(rows: Rows, places: np.ndarray) -> Rows:
    return {name: column.take(places) for name, column in rows.items()}
