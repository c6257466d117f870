"""Which of the monitored rows the model has learnt from. Their labels would flatter it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.monitoring import groups
from cellpipe.preparation.table import Chunk
from cellpipe.records.baseline import Baseline, Identity
from cellpipe.settings import Settings
from cellpipe.sources.table_files import DataFile
from cellpipe.values import lists
from cellpipe.values.cells import Numbers
from cellpipe.values.fitting.columns import examine, settle
from cellpipe.values.fitting.finding import Finding
from cellpipe.values.fitting.sample import Sample, content_of
from cellpipe.values.hashing import Hashes
from cellpipe.values.numbers import Number
from cellpipe.values.schema import Notations, Schema
from cellpipe_components.monitor.monitored import Monitored

NEW, UNSURE, TRAINED, OF_A_TRAINED_CLIENT = range(4)
"""A row's *state*. Of a long table the model remembers a share, and is unsure of the rest."""
States = Counter[tuple[int, int]]
"""The rows, by group and state."""


@dataclass(frozen=True)
class _InMemory(Chunk):
    cells: Mapping[str, pa.Array] = field(default_factory=dict)

    def columns(self) -> set[str]:
        return set(self.cells)

    def read(self, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
        for name in names:
            column = self.cells[name]
            # A stray cell in a column that the model does not read must not stop monitoring.
            with suppress(CellpipeError):
                column = self.schema.column(name, column)
            yield name, column


@dataclass(frozen=True)
class Recogniser:
    identity: Identity | None
    """None if the model does not remember its rows by columns that all the files have."""
    schema: Schema
    twins: float
    """The share of new rows that equal a training row by chance."""
    repeats_until: float
    """Up to this time, a row of a client that trained the model has an outcome that it learnt."""

    @staticmethod
    def of(model: Monitored, files: Sequence[DataFile], settings: Settings) -> "Recogniser":
        reference, aggregates = model.layout.reference, model.predictor.inputs.relations.names
        inputs = [name for name in model.predictor.columns if name not in aggregates]
        if not model.baseline or reference.twins is None:
            return Recogniser(None, Schema(), 0, -np.inf)
        among, clients = model.baseline.summary.identity_among, reference.clients
        until = -np.inf
        if clients and clients.is_together and model.client_columns(files):
            until = clients.settled or np.inf
        identity = among(set.intersection(*({*file.names} for file in files)))
        # The twins were counted by the inputs, and other columns may have more.
        if identity and not {*inputs} <= {*identity.columns}:
            identity = among(inputs)
        if not identity or identity.by_row_number:
            return Recogniser(None, Schema(), 0, until)
        has_client = clients and {*clients.columns} <= {*identity.columns}
        schema = Schema(_notations(model, identity.columns, files[0], settings), settings.input)
        return Recogniser(identity, schema, 0 if has_client else reference.twins, until)

    @property
    def columns(self) -> list[str]:
        return self.identity.columns if self.identity else []

    def states(
        self,
        baseline: Baseline | None,
        cells: Mapping[str, pa.Array],
        times: Numbers,
        clients: Hashes | None,
    ) -> NDArray[np.int8]:
        """`cells` are as the file has them."""
        states = np.full(len(times), NEW, np.int8)
        if not baseline:
            return states
        chunk = _InMemory(0, "data", "", [], 0, len(times), {}, {}, self.schema, cells=cells)
        if self.identity and self.identity.share < 1:
            states[~baseline.is_new(chunk, self.identity, self.schema.options)] = UNSURE
        if clients is not None and len(early := np.flatnonzero(times <= self.repeats_until)):
            states[early[~baseline.is_new_client(clients[early])]] = OF_A_TRAINED_CLIENT
        if self.identity:
            states[baseline.has_learnt(chunk, self.identity, self.schema.options)] = TRAINED
        return states

    def marked(self, states: States) -> set[int]:
        """The whole periods in which clearly more rows equal a training row than chance gives."""
        totals, marked = _with_wholes(states), set()
        usual = min(2 * self.twins, (1 + self.twins) / 2)
        for period in {groups.whole(group) for group, _ in states}:
            sure = totals[period, NEW] + totals[period, TRAINED]
            if totals[period, TRAINED] > usual * sure + 3 * (usual * (1 - usual) * sure) ** 0.5:
                marked.add(period)
        return marked

    def counts(self, states: States) -> dict[int, dict[str, int | None]]:
        """For each group's entry in monitor.json."""
        totals, marked, counts = _with_wholes(states), self.marked(states), {}
        for group in {group for group, _ in totals}:
            found = totals[group, TRAINED] * (groups.whole(group) in marked)
            trained = round(found / self.identity.share) if self.identity else None
            # Training rows outside the remembered share were taken for their clients' other rows.
            others = max(totals[group, OF_A_TRAINED_CLIENT] + found - (trained or 0), 0)
            counts[group] = {"trained": trained, "of_trained_clients": others}
        return counts


def _with_wholes(states: States) -> States:
    totals = States()
    for (group, state), rows in states.items():
        totals.update(dict.fromkeys([(group, state), (groups.whole(group), state)], rows))
    return totals


def _notations(
    model: Monitored, names: Sequence[str], file: DataFile, settings: Settings
) -> Notations:
    """As training read these columns. Those that the model does not know are examined again."""
    known, findings = model.predictor.schema.columns, dict[str, Finding]()
    rows = next(iter(file.batches(list(names))), {})
    for name, column in rows.items():
        if name not in known and not lists.holds(name, column, settings.input):
            found = examine(
                Sample.of(name, column, settings.input), settings.of_column(name), settings.input
            )
            findings[name] = found._replace(error="")
    notations = dict(known)
    for name in findings:
        with suppress(CellpipeError):
            notations |= settle({name: findings[name]}, {})[0]
    return {
        name: notations[name]
        for name, column in rows.items()
        if name in notations
        and not (isinstance(notations[name], Number) and content_of(column.type) == "number")
    }
