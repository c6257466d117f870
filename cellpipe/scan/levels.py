"""A field in a few dozen levels, so that any pair has a small table of cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.bins import Places, positions
from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.fields.recoding import banded
from cellpipe.values import hashing
from cellpipe.values.cells import Numbers

Pair = tuple[int, int]
"""The places of two fields."""

ROWS = 200_000
"""The most that a sample of a few dozen fields needs."""
FOLDS = 5
NO_FOLD = FOLDS
"""Of a row that every fold learns from, or of a new row."""
OWN_LEVELS = 64
_RATE_LEVELS, _FREQUENT, _COMMON_ROW = 16, 50, 20
_SALT = 7


@dataclass(frozen=True, eq=False)
class Levels:
    of_code: NDArray[np.uint8]
    """(FOLDS + 1, codes). A rare value's level follows its label rate in the other folds."""
    position: Numbers
    """Each level's, from 0 to 1: along a number, or by a category's label rate."""
    is_number: bool
    has_shared_levels: bool = False
    """Whether a category has so many rare values that they are told apart by their rates."""

    @property
    def size(self) -> int:
        return len(self.position)

    def grouped(self, count: int | None) -> Numbers:
        """(levels, groups) of ones and zeros: `count` runs of levels, and a missing number."""
        if count is None:
            return np.eye(self.size)
        groups = (self.position * count).astype(np.intp)
        if self.is_number:
            groups[MISSING] = count
        return np.eye(count + 1)[groups]


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of some plain fields, as levels."""

    levels: list[Levels]
    cells: NDArray[np.uint8]
    """(fields, rows)."""
    labels: Numbers

    @staticmethod
    def fitted(
        fields: Sequence[Field], codes: Codes, labels: Numbers, shared: int = _RATE_LEVELS
    ) -> "Sample":
        """A category's rare values get so many `shared` levels."""
        folds, labels = training_folds(codes), labels.astype(np.float64)
        columns = np.ascontiguousarray(codes.T)
        levels = [
            _of_number(field, column)
            if field.kind == "number"
            else _of_category(field, column, labels, folds, shared)
            for field, column in zip(fields, columns, strict=True)
        ]
        return Sample(levels, _cells(levels, columns, folds), labels)

    def of_new_rows(self, codes: Codes, labels: Numbers) -> "Sample":
        return Sample(self.levels, _cells(self.levels, codes.T, NO_FOLD), labels.astype(np.float64))

    def taken(self, rows: Places) -> "Sample":
        return Sample(self.levels, self.cells.take(rows, axis=1), self.labels[rows])

    def shape(self, pair: Pair) -> tuple[int, int]:
        """Of the pair's table."""
        return self.levels[pair[0]].size, self.levels[pair[1]].size

    def keys(self, pair: Pair) -> Places:
        """Each row's cell in the pair's table."""
        return self.cells[pair[0]] * np.intp(self.shape(pair)[1]) + self.cells[pair[1]]


def folds(codes: Codes) -> Places:
    """A row's fold follows from its codes, so it is the same whenever the row is seen again."""
    return (_hashes(codes) % np.uint64(FOLDS)).astype(np.intp)


def training_folds(codes: Codes) -> Places:
    """A row with many copies is in no fold, or its fold might know nothing of its cell."""
    _, copy_of, copies = np.unique(_hashes(codes), return_inverse=True, return_counts=True)
    return np.where(copies[copy_of] < _COMMON_ROW, folds(codes), NO_FOLD)


def _hashes(codes: Codes) -> hashing.Hashes:
    total = np.zeros(len(codes), np.uint64)
    factors = hashing.mix(np.arange(codes.shape[1], dtype=np.uint64), _SALT)
    for column, factor in zip(codes.T, factors, strict=True):
        total += column.astype(np.uint64) * factor
    return hashing.mix(total)


def _cells(levels: Sequence[Levels], columns: Codes, folds: Places | int) -> NDArray[np.uint8]:
    cells = np.empty(columns.shape, np.uint8)
    for at, (one, column) in enumerate(zip(levels, columns, strict=True)):
        cells[at] = (
            one.of_code[NO_FOLD].take(column) if one.is_number else one.of_code[folds, column]
        )
    return cells


def _of_number(field: Field, column: Codes) -> Levels:
    of_code = banded(field, OWN_LEVELS).astype(np.uint8)
    rows = np.bincount(of_code, np.bincount(column, minlength=field.size))
    position = np.append(0.5, positions(rows[1:]))
    return Levels(np.broadcast_to(of_code, (FOLDS + 1, field.size)), position, True)


def _of_category(
    field: Field, column: Codes, labels: Numbers, folds: Places, shared: int
) -> Levels:
    """Frequent values have a level each. The others share levels with values of a like rate."""
    keys, shape = folds * field.size + column, (FOLDS + 1, field.size)
    rows, sums = (
        np.bincount(keys, amounts, shape[0] * shape[1]).reshape(shape)
        for amounts in (None, labels - labels.mean())
    )
    all_rows, all_sums = rows.sum(axis=0), sums.sum(axis=0)
    rows[NO_FOLD], sums[NO_FOLD] = 0, 0
    rates = (all_sums - sums) / (all_rows - rows + 10)

    own = np.argsort(-all_rows, kind="stable")[:OWN_LEVELS]
    own = own[all_rows[own] >= _FREQUENT]
    of_rare_rows = rates.take(keys[~np.isin(column, own)])
    count = min(len(of_rare_rows) // _FREQUENT, shared)
    edges = np.unique(np.quantile(of_rare_rows, np.arange(1, count) / count) if count > 1 else [])
    of_code = (len(own) + np.searchsorted(edges, rates, side="right")).astype(np.uint8)
    of_code[:, own] = np.arange(len(own))

    cells, size = of_code.take(keys), len(own) + len(edges) + 1
    level_rows = np.bincount(cells, minlength=size)
    rate = np.bincount(cells, rates.take(keys), size) / np.maximum(level_rows, 1)
    order = np.argsort(rate, kind="stable")
    return Levels(of_code, positions(level_rows[order])[np.argsort(order)], False, len(edges) > 0)
