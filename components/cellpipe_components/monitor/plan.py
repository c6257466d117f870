"""What the passes over the rows share. Their tasks run on either engine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.fields.field import Field
from cellpipe.fields.rates import Integers
from cellpipe.labels import targets, weights
from cellpipe.monitoring import groups, joining
from cellpipe.monitoring.groups import WHOLE, Every
from cellpipe.preparation.splitting import clients
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import dates, hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.dates import Date
from cellpipe.values.hashing import Hashes
from cellpipe.values.schema import Schema
from cellpipe_components.monitor import monitored, reading
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.monitor.reading import Batch, Task
from cellpipe_components.monitor.recognising import Recogniser

Rows = dict[str, pa.Array]
Spells = dict[str, tuple[int, float, float]]
"""The rows that each version scored, and the first and last of their times."""


@dataclass(frozen=True)
class Plan:
    """What every task is told."""

    folder: str
    settings: Settings
    time_column: str
    every: Every
    since: float
    keys: Sequence[str]
    has_labels: bool
    """Whether any row can have one."""
    times: Date | None
    """The time column's notation, unless it holds numbers."""
    client_columns: Sequence[str]
    """Training's, if every file has them."""
    recogniser: Recogniser
    segments: Field | None = None
    at_hand: Monitored | None = None
    """For the local engine, which need not load the model again."""

    @property
    def model(self) -> Monitored:
        return self.at_hand or monitored.shared(self.folder)

    @property
    def options(self) -> InputSettings:
        return self.settings.input

    @property
    def grouped_by(self) -> list[str]:
        """With the weight, and what tells the clients."""
        others = self.segments.name if self.segments else None, self.model.layout.reference.weight
        return [self.time_column, *filter(None, others), *self.client_columns, *self.keys]

    def batches(self, task: Task, names: Sequence[str]) -> Iterator[tuple[Hashes, Rows]]:
        """As `reading.batches`, with what the cells mean."""
        return ((batch.places, self.read(batch, names)) for batch in self.as_stored(task, names))

    def as_stored(self, task: Task, names: Sequence[str]) -> Iterator[Batch]:
        notations = self.model.predictor.schema.columns
        dated = [name for name in names if isinstance(notations.get(name), Date)]
        for batch in reading.batches(task, names):
            for name in dated if batch.is_logged else ():  # The log has them in seconds.
                if pa.types.is_floating((column := batch.rows[name]).type):
                    batch.rows[name] = dates.as_times(column.to_numpy(zero_copy_only=False))
            yield batch

    def read(self, batch: Batch, names: Sequence[str]) -> Rows:
        schema = self.model.predictor.schema.overruled(self.settings)
        first_row = 1 + int(batch.places[0]) % 2**reading.ROW_BITS
        return schema.read({name: batch.rows[name] for name in names}, first_row)

    @property
    def tells_clients(self) -> bool:
        return bool(self.client_columns or self.keys)

    def clients(self, places: Hashes, rows: Rows) -> Hashes:
        """By training's columns, or else by the keys. A row with neither is its own client."""
        own = hashing.mix(places)
        if self.client_columns:
            named = ((name, rows[name]) for name in self.client_columns)
            return clients.hashes(named, own, self.options)
        if not self.keys:
            return own
        keys = joining.key_hashes(rows, self.keys, self.options)
        return np.where(keys == joining.NO_KEY, own, keys)

    def with_derived(self, rows: Rows) -> Rows:
        return rows | self.model.predictor.derived(rows)

    def weights(self, places: Hashes, rows: Rows) -> Numbers:
        """1 for the rows of a file without the model's weight column."""
        name = self.model.layout.reference.weight
        if not name or pa.types.is_null(rows[name].type):
            return np.ones(len(places))
        first_row = int(places[0]) % 2**reading.ROW_BITS
        return weights.read(name, rows[name], self.options, np.ones(len(places), bool), first_row)

    def placed(self, rows: Rows) -> tuple[Numbers, Integers]:
        """(each row's time, its group)."""
        name, schema = (
            self.time_column,
            Schema({self.time_column: self.times} if self.times else {}, self.options),
        )
        times = groups.seconds(name, schema.column(name, rows[name]), self.options)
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
