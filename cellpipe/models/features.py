"""What trees read, from the fine fields' codes: in numpy, and the same in ONNX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from cellpipe import storage
from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.fields.rates import (
    KEY_BITS,
    LONGEST,
    UNIT,
    Integers,
    Keys,
    RateTable,
    read_tables,
    write_tables,
)
from cellpipe.fields.recoding import Recoding, Table, commonest
from cellpipe.fields.tally import effective
from cellpipe.models.interface import CODES
from cellpipe.models.nodes import ML, Nodes
from cellpipe.preparation.rows import Rows
from cellpipe.training.histories import History

Matrix = NDArray[np.float32]

# LightGBM splits on no rarer value, and is slow on very many.
_NATIVE_ROWS, _NATIVE_VALUES = 10, 4000
_WEIGHTS = (1, 2, 4, 8, 16, 32, 64)
_FILE, _TABLES = "features.json", "rates.parquet"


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
        history: History,
        apart: Mapping[str, list[int]],
        width: int = 1,
    ) -> "Features":
        """With the weight for each table by which other rows' labels best predict a row's."""
        _, labels, row_weights, *_ = train
        targets = np.eye(width)[labels] if width > 1 else labels[:, None].astype(np.float64)
        mean = np.average(targets, 0, row_weights)
        centred, weights = targets - mean, []
        for number in range(len(tables)):
            rows, sums = _weighed(*history.seen(number), width)
            # `_rate` less the label, with all that no weight changes worked out once.
            excess, rows = sums / UNIT - rows[:, None] * mean, rows[:, None].astype(np.float64)
            misses = (np.square(excess / (rows + weight) - centred) for weight in _WEIGHTS)
            errors = [np.average(miss, 0, row_weights).sum() for miss in misses]
            weights.append(float(_WEIGHTS[np.argmin(errors)]))
        return Features(fields, direct, tables, weights, mean.squeeze().tolist(), apart)

    @property
    def width(self) -> int:
        return len(self._direct.slots) + self.histories

    @property
    def histories(self) -> int:
        """The last so many columns."""
        return self._step * len(self.tables)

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

    def of_training(self, codes: Codes, history: History, seed: int) -> Matrix:
        """For rows that the tables have counted."""
        (matrix, _), width = self._begun(codes), self._step - 1
        for number, weight in enumerate(self.weights):
            # Of rows, since a weight without the row's own would tell that, and so its label.
            count, _ = history.seen(number)
            rows, sums = _weighed(*history.for_rates(number, seed), width)
            matrix[:, self._columns(number)] = np.c_[_rate(rows, sums, weight, self.mean), count]
        return matrix

    def add_to(self, nodes: Nodes) -> str:
        """`of_new`."""
        parts = [nodes.recoded(CODES, self._direct, TensorProto.FLOAT)] if self.direct else []
        parts += [self.add_histories(nodes)] if self.tables else []
        return nodes.add("Concat", *parts, axis=1)

    def add_histories(self, nodes: Nodes) -> str:
        """With all the tables in one look-up."""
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
        looked_up = nodes.add("Gather", nodes.constant(distinct[:, None].view(np.float32)), place)
        return nodes.add("Flatten", looked_up, axis=1)

    def save(self, folder: str) -> None:
        write_tables(f"{folder}/{_TABLES}", self.tables)
        content = {name: getattr(self, name) for name in ("direct", "weights", "mean", "apart")}
        storage.write_json(f"{folder}/{_FILE}", content | {"fields": [f.name for f in self.fields]})

    @staticmethod
    def load(folder: str, known: Sequence[Field]) -> "Features":
        stored, by_name = storage.read_json(f"{folder}/{_FILE}"), {f.name: f for f in known}
        return Features(
            [by_name[name] for name in stored["fields"]],
            stored["direct"],
            read_tables(f"{folder}/{_TABLES}"),
            *(stored[name] for name in ("weights", "mean", "apart")),
        )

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
            count, sums = table.look_up(np.arange(len(table.keys) + 1))
            rows, sums = _weighed(count, sums, self._step - 1)
            entries.append(np.c_[_rate(rows, sums, weight, self.mean), count].astype(np.float32))
        return entries


def _weighed(rows: Integers, sums: NDArray[Any], width: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """(the rows or else their weight, the sums of their labels)."""
    return (sums[:, width] / UNIT if sums.shape[1] > width else rows), sums[:, :width]


def _rate(rows: NDArray[Any], sums: NDArray[Any], weight: float, mean: Any) -> NDArray[np.float64]:
    rows = rows[:, None]
    return mean + (sums.astype(np.float64) / UNIT - rows * mean) / (rows + weight)


def _for_trees(field: Field, apart: list[int]) -> Table:
    if field.kind != "number":
        frequent = np.count_nonzero(effective(field.tallied[2:]) >= _NATIVE_ROWS)
        return commonest(field, 2 + min(int(frequent), _NATIVE_VALUES))
    table = np.arange(field.size)
    # Where training cannot say what a missing value means, it too stands for the median.
    unplaced = apart + [MISSING] * (not field.counts[MISSING].any())
    table[unplaced] = min(1 + int(np.searchsorted(field.quantiles, 0.5)), field.size - 1)
    return table
