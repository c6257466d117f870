"""The rate tables as their own training rows may see them, which is as a new row would.

A row never sees its own label or its client's. With a time column it sees only the past.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import Field
from cellpipe.fields.rates import Integers, Keys, RateTable, amounts
from cellpipe.preparation.rows import Rows, Side

FOLDS = 10
Totals = tuple[NDArray[Any], NDArray[Any]]
"""For each row: the rows that it sees, and the sums of their `amounts`."""


class History(Protocol):
    def seen(self, table: int) -> Totals:
        """The most that each row may see."""

    def for_rates(self, table: int, seed: int) -> Totals:
        """As much of that as gives no label away to a tree."""


class OtherFolds:
    """Where there are no clients, each row is its own."""

    def __init__(
        self, fields: Sequence[Field], tables: Sequence[RateTable], train: Rows, width: int
    ) -> None:
        self._keys, self._tables, self._train = (
            Keys(fields, [t.cross for t in tables]),
            tables,
            train,
        )
        self._cells = self._keys.cells(train.codes)
        self._own = amounts(train.labels, train.weights, width)
        self._clients = None if train.clients is None else _numbered(train.clients)

    def seen(self, table: int) -> Totals:
        places = self._places(table)
        return self._without(table, places, *self._of_client(places))

    def for_rates(self, table: int, seed: int) -> Totals:
        """Within one value, leaving out the row alone would give the positive rows a lower rate."""
        places, folds = self._places(table), self._train.dealt(FOLDS, seed)
        return self._without(table, places, *self._totals(places * FOLDS + folds))

    def _places(self, table: int) -> Integers:
        return self._tables[table].places(self._keys.of(self._cells, table))

    def _of_client(self, places: Integers) -> tuple[Integers | int, NDArray[Any]]:
        if self._clients is None:
            return 1, self._own
        return self._totals(_numbered(places * len(places) + self._clients))

    def _totals(self, groups: Integers) -> Totals:
        sums = np.column_stack([np.bincount(groups, column)[groups] for column in self._own.T])
        return np.bincount(groups)[groups], sums

    def _without(
        self, table: int, places: Integers, rows: Integers | int, sums: NDArray[Any]
    ) -> Totals:
        """A value that only the row's client lifts to the floor counts as unseen."""
        all_rows, all_sums = self._tables[table].look_up(places)
        is_known = all_rows - self._of_client(places)[0] >= self._tables[table].floor
        return is_known * (all_rows - rows), is_known[:, None] * (all_sums - sums)


class EarlierRows:
    """The rows of other clients whose time and `wait` together lie before the row's own time.

    `train` may be a sample of the `side`, of whole clients. All of the side is counted.
    """

    def __init__(
        self,
        fields: Sequence[Field],
        tables: Sequence[RateTable],
        train: Rows,
        width: int,
        side: Side,
        wait: float,
    ) -> None:
        assert train.times is not None
        keys, moments = Keys(fields, [table.cross for table in tables]), np.unique(train.times)

        def of(rows: Rows) -> tuple[Any, Integers, NDArray[Any]]:
            """(their cells, the first moment that may see each, what each adds)."""
            added = np.c_[np.ones(rows.size), amounts(rows.labels, rows.weights, width)]
            known = np.searchsorted(moments, np.asarray(rows.times) + wait, side="right")
            return keys.cells(rows.codes), known, added

        (cells, known, added), moment = of(train), np.searchsorted(moments, train.times)
        places = [table.places(keys.of(cells, at)) for at, table in enumerate(tables)]
        pasts = [_Past(own, moment, len(moments), added.shape[1]) for own in places]
        for rows in side.in_order(size=side.rows):
            its_cells, *its = of(rows)
            for at, (table, past) in enumerate(zip(tables, pasts, strict=True)):
                past.add(table.places(keys.of(its_cells, at)), *its)
        self._totals = []
        for table, own in zip(tables, places, strict=True):
            totals = pasts.pop(0).totals()
            if train.clients is not None:
                groups = _numbered(own * train.size + _numbered(train.clients))
                of_client = _Past(groups, moment, len(moments), added.shape[1])
                of_client.add(groups, known, added)
                totals -= of_client.totals()
            is_known = (own < len(table.keys)) & (totals[:, 0] >= table.floor)
            self._totals.append((totals * is_known[:, None]).astype(np.float32))

    def seen(self, table: int) -> Totals:
        return self._totals[table][:, 0], self._totals[table][:, 1:]

    def for_rates(self, table: int, seed: int) -> Totals:
        return self.seen(table)


class _Past:
    """For each of some rows, the total of what was added to its group by its moment."""

    def __init__(self, groups: Integers, moment: Integers, moments: int, columns: int) -> None:
        # One step more, for what comes too late for any row.
        self._steps = moments + 1
        self._slots, of_row = np.unique(groups * self._steps + moment, return_inverse=True)
        self._of_row, self._added = of_row.astype(np.int32), np.zeros((len(self._slots), columns))

    def add(self, groups: Integers, known: Integers, amounts: NDArray[Any]) -> None:
        slot = np.searchsorted(self._slots, groups * self._steps + known)
        is_seen = self._slots.take(slot, mode="clip") // self._steps == groups
        is_seen &= slot < len(self._slots)
        for total, column in zip(self._added.T, amounts[is_seen].T, strict=True):
            total += np.bincount(slot[is_seen], column, len(total))

    def totals(self) -> NDArray[np.float64]:
        running, groups = self._added.cumsum(axis=0), self._slots // self._steps
        first = np.searchsorted(groups, groups)
        return (running - running[first] + self._added[first])[self._of_row]


def _numbered(values: NDArray[Any]) -> Integers:
    return np.unique(values, return_inverse=True)[1]
