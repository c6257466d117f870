"""What trees read, from the fine fields' codes: in numpy, and the same in ONNX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.fields.rates import KEY_BITS, LONGEST, UNIT, Integers, Keys, RateTable, amounts
from cellpipe.fields.recoding import Recoding, Table, commonest
from cellpipe.models.interface import CODES
from cellpipe.models.nodes import ML, Nodes
from cellpipe.preparation.rows import Rows

Matrix = NDArray[np.float32]

FOLDS = 10
# LightGBM splits on no rarer value, and is slow on very many.
_NATIVE_ROWS, _NATIVE_VALUES = 10, 4000
_WEIGHTS = (1, 2, 4, 8, 16, 32, 64)


@dataclass(frozen=True, eq=False)
class Features:
    """The `direct` fields' codes, a column for each in `apart`, and each table's rate and count.

    A rate is the value's mean label, pulled toward `mean` with a weight of some rows.
    """

    fields: Sequence[Field]
    direct: list[str]
    tables: list[RateTable]
    weights: list[float]
    mean: Any
    """A number, or a list with one for each of many classes, which then have a rate each."""
    apart: Mapping[str, list[int]]
    """For a monotone field, the codes that stand outside its order."""

    @staticmethod
    def fitted(
        fields: Sequence[Field],
        direct: list[str],
        tables: list[RateTable],
        train: Rows,
        apart: Mapping[str, list[int]],
        width: int = 1,
    ) -> "Features":
        """With the weight for each table by which other rows' labels best predict a row's."""
        codes, labels, row_weights, *_ = train
        keys = Keys(fields, [table.cross for table in tables])
        targets = np.eye(width)[labels] if width > 1 else labels[:, None].astype(np.float64)
        mean = np.average(targets, 0, row_weights)
        centred = targets - mean
        cells, counted, weights = keys.cells(codes), _Counted(train, width), []
        for number, table in enumerate(tables):
            rows, sums = counted.of_other_clients(table, table.places(keys.of(cells, number)))
            # `_rate` less the label, with all that no weight changes worked out once.
            excess, rows = sums / UNIT - rows[:, None] * mean, rows[:, None].astype(np.float64)
            misses = (np.square(excess / (rows + weight) - centred) for weight in _WEIGHTS)
            errors = [np.average(miss, 0, row_weights).sum() for miss in misses]
            weights.append(float(_WEIGHTS[np.argmin(errors)]))
        return Features(fields, direct, tables, weights, mean.squeeze().tolist(), apart)

    @property
    def width(self) -> int:
        return len(self._direct.slots) + self._step * len(self.tables)

    @property
    def sources(self) -> list[tuple[str, ...]]:
        """The fields behind each column."""
        crosses = [table.cross for table in self.tables for _ in range(self._step)]
        return [*((name,) for name in [*self.direct, *self.apart]), *crosses]

    @property
    def categories(self) -> list[int]:
        kinds = {field.name: field.kind for field in self.fields}
        return [at for at, name in enumerate(self.direct) if kinds[name] != "number"]

    def of_new(self, codes: Codes) -> Matrix:
        """For rows that the tables have not counted."""
        matrix, cells = self._begun(codes)
        for number, entries in enumerate(self._entries):
            places = self.tables[number].places(self._keys.of(cells, number))
            matrix[:, self._columns(number)] = entries.take(places, axis=0)
        return matrix

    def of_training(self, train: Rows, seed: int) -> Matrix:
        """For rows that the tables have counted. A row's rate leaves out its whole fold.

        Leaving out the row alone would give its label away: within one value, the lower rate
        would belong to the positive rows.
        """
        (matrix, cells), counted = self._begun(train.codes), _Counted(train, self._step - 1)
        folds = train.dealt(FOLDS, seed)
        for number, (table, weight) in enumerate(zip(self.tables, self.weights, strict=True)):
            places = table.places(self._keys.of(cells, number))
            count, _ = counted.of_other_clients(table, places)
            rows, sums = counted.of_other_folds(table, places, folds)
            matrix[:, self._columns(number)] = np.c_[_rate(rows, sums, weight, self.mean), count]
        return matrix

    def add_to(self, nodes: Nodes) -> str:
        """`of_new`, with all the tables in one look-up."""
        parts = [nodes.recoded(CODES, self._direct, TensorProto.FLOAT)] if self.direct else []
        if self.tables:
            keys, cells = self._keys, nodes.recoded(CODES, self._keys.cells)
            tags = np.arange(len(self.tables), dtype=np.int64) << KEY_BITS
            total = nodes.constant(tags)
            # Added one by one, since ReduceSum may round large integers.
            for part in range(LONGEST):
                cell = nodes.columns(cells, keys.places[:, part])
                term = nodes.add("Mul", cell, nodes.constant(keys.strides[:, part].copy()))
                total = nodes.add("Add", total, term)
            # Equal entries are stored once. The first is that of a value never seen, as -1 is.
            known = [[-1], *(one.keys + tag for one, tag in zip(self.tables, tags, strict=True))]
            entries = np.vstack([self._entries[0][-1:], *(one[:-1] for one in self._entries)])
            as_one = np.dtype(np.int64 if self._step == 2 else (np.void, 4 * self._step))
            distinct, index = np.unique(entries.view(as_one)[:, 0], return_inverse=True)
            place = nodes.add(
                "LabelEncoder",
                total,
                domain=ML,
                keys_tensor=numpy_helper.from_array(np.concatenate(known)),
                values_tensor=numpy_helper.from_array(index.astype(np.int64)),
                default_tensor=numpy_helper.from_array(index[:1].astype(np.int64)),
            )
            looked_up = nodes.add(
                "Gather", nodes.constant(distinct[:, None].view(np.float32)), place
            )
            parts.append(nodes.add("Flatten", looked_up, axis=1))
        return nodes.add("Concat", *parts, axis=1)

    def _begun(self, codes: Codes) -> tuple[Matrix, Codes]:
        matrix = np.empty((len(codes), self.width), np.float32, order="F")
        for at, (slot, table) in enumerate(
            zip(self._direct.slots, self._direct.tables, strict=True)
        ):
            matrix[:, at] = table[codes[:, slot]]
        return matrix, self._keys.cells(codes)

    def _columns(self, number: int) -> slice:
        start = len(self._direct.slots) + self._step * number
        return slice(start, start + self._step)

    @property
    def _step(self) -> int:
        """The columns of one table."""
        return np.size(self.mean) + 1

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self.fields, [table.cross for table in self.tables])

    @cached_property
    def _direct(self) -> Recoding:
        by_name = {field.name: field for field in self.fields}
        tables = [_for_trees(by_name[name], self.apart.get(name, [])) for name in self.direct]
        for name, codes in self.apart.items():
            tables.append(np.zeros(by_name[name].size, np.intp))
            tables[-1][codes] = 1 + np.arange(len(codes))
        return Recoding(list(map(list(by_name).index, [*self.direct, *self.apart])), tables)

    @cached_property
    def _entries(self) -> list[Matrix]:
        """Each table's (rate, count) by key, and last those of a value never seen."""
        entries = []
        for table, weight in zip(self.tables, self.weights, strict=True):
            rows, sums = _weighed(*table.look_up(np.arange(len(table.keys) + 1)), self._step - 1)
            entries.append(np.c_[_rate(rows, sums, weight, self.mean), rows].astype(np.float32))
        return entries


class _Counted:
    """Rows that the tables have counted, and a table's totals for each as a new row would see them.

    Where there are no clients, each row is its own.
    """

    def __init__(self, train: Rows, width: int) -> None:
        self._own, self._width = amounts(train.labels, train.weights, width), width
        self._clients = None if train.clients is None else _numbered(train.clients)

    def of_other_clients(self, table: RateTable, places: Integers) -> tuple[NDArray[Any], ...]:
        return self._without(table, places, *self._of_client(places))

    def of_other_folds(
        self, table: RateTable, places: Integers, folds: Integers
    ) -> tuple[NDArray[Any], ...]:
        return self._without(table, places, *self._totals(places * FOLDS + folds))

    def _of_client(self, places: Integers) -> tuple[Integers | int, NDArray[Any]]:
        if self._clients is None:
            return 1, self._own
        return self._totals(_numbered(places * len(places) + self._clients))

    def _totals(self, groups: Integers) -> tuple[Integers, NDArray[Any]]:
        sums = np.column_stack([np.bincount(groups, column)[groups] for column in self._own.T])
        return np.bincount(groups)[groups], sums

    def _without(
        self, table: RateTable, places: Integers, rows: Integers | int, sums: NDArray[Any]
    ) -> tuple[NDArray[Any], ...]:
        """A value that only the row's client lifts to the floor counts as unseen."""
        all_rows, all_sums = table.look_up(places)
        is_known = all_rows - self._of_client(places)[0] >= table.floor
        left = is_known * (all_rows - rows), is_known[:, None] * (all_sums - sums)
        return _weighed(*left, self._width)


def _numbered(values: NDArray[Any]) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def _weighed(rows: Integers, sums: NDArray[Any], width: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """(the rows or else their weight, the sums of their labels)."""
    return (sums[:, width] / UNIT if sums.shape[1] > width else rows), sums[:, :width]


def _rate(rows: NDArray[Any], sums: NDArray[Any], weight: float, mean: Any) -> NDArray[np.float64]:
    rows = rows[:, None]
    return mean + (sums.astype(np.float64) / UNIT - rows * mean) / (rows + weight)


def _for_trees(field: Field, apart: list[int]) -> Table:
    if field.kind != "number":
        frequent = np.count_nonzero(field.counts[2:].sum(axis=1) >= _NATIVE_ROWS)
        return commonest(field, 2 + min(int(frequent), _NATIVE_VALUES))
    table = np.arange(field.size)
    # Where training cannot say what a missing value means, it too stands for the median.
    unplaced = apart + [MISSING] * (not field.counts[MISSING].any())
    table[unplaced] = min(1 + int(np.searchsorted(field.quantiles, 0.5)), field.size - 1)
    return table
