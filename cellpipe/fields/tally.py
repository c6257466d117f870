"""The rows of each class for each distinct value of a column: all that tasks send on.

Counts are (values, classes). Those of a weighted table are (values, planes, classes).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.values import cells

Counts = NDArray[np.int64]

ROWS, UNITS, SQUARES, DRAWN = range(4)
"""The planes: the rows, their weights and those squared, and the rows that are drawn by weight."""
SQUARE_UNIT = 2**12
"""Units are squared and then divided by this, so that billions of them can be added."""


class Labels(NamedTuple):
    """Some rows, as they are counted."""

    classes: NDArray[np.int8]
    class_count: int = 2
    planes: Counts | None = None
    """(rows, planes): what each row adds."""

    @staticmethod
    def weighted(
        classes: NDArray[np.int8],
        class_count: int,
        units: Counts,
        is_drawn: cells.Mask,
        crowding: cells.Numbers | float = 1,
    ) -> "Labels":
        """Rows that are worth one only when there are `crowding` of them have larger squares."""
        squares = np.rint(np.square(units) / SQUARE_UNIT * crowding).astype(np.int64).clip(min=1)
        planes = np.column_stack([np.ones_like(units), units, squares, is_drawn])
        return Labels(classes, class_count, planes)

    def take(self, rows: NDArray[np.integer] | cells.Mask) -> "Labels":
        planes = None if self.planes is None else self.planes[rows]
        return Labels(self.classes[rows], self.class_count, planes)


class Tally(NamedTuple):
    """Distinct values and their counts. A missing value is NaN, or ""."""

    values: pa.Array
    counts: Counts

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.values.type)

    def as_text(self) -> "Tally":
        return self if self.is_text else Tally(cells.as_text(self.values.to_numpy()), self.counts)


def rows(counts: Counts) -> Counts:
    """(values, classes), whatever the weights."""
    return counts if counts.ndim == 2 else counts[:, ROWS]


def weighted(counts: Counts) -> Counts:
    """(values, classes), in rows or in units of weight."""
    return counts if counts.ndim == 2 else counts[:, UNITS]


def effective(counts: Counts) -> Counts:
    """Each value's effective rows, so that one heavy row is still only one."""
    if counts.ndim == 2:
        return counts.sum(axis=1)
    every, units, squares, _ = counts.sum(axis=2).T.astype(np.float64)
    kish = units**2 / np.maximum(squares, 1) / SQUARE_UNIT
    return np.rint(kish).clip(np.minimum(every, 1), every).astype(np.int64)


def count(codes: NDArray[np.integer], labels: Labels, size: int) -> Counts:
    classes, width, planes = labels
    keys = width * codes.astype(np.intp) + classes
    if planes is None:
        return np.bincount(keys, minlength=width * size).reshape(size, width)
    return summed(keys, planes, width * size).reshape(size, width, -1).swapaxes(1, 2)


def summed(index: NDArray[np.integer], counts: Counts, size: int) -> Counts:
    """The totals of the counts that share an index. bincount would round large ones."""
    flat = counts.reshape(len(counts), np.prod(counts.shape[1:], dtype=int))
    totals = np.zeros((flat.shape[1], size), np.int64)
    for total, column in zip(totals, flat.T, strict=True):
        np.add.at(total, index, column)
    return np.ascontiguousarray(totals.T).reshape(size, *counts.shape[1:])


def of_texts(values: pa.Array, index: NDArray[np.intp], labels: Labels) -> Tally:
    counts = count(index, labels, len(values))
    used = np.flatnonzero(sum(rows(counts).T))
    return Tally(values.take(used), counts[used])


def of_numbers(numbers: cells.Numbers, labels: Labels) -> Tally:
    if labels.planes is not None or labels.class_count > 2:
        values, index = np.unique(numbers + 0.0, return_inverse=True)
        return Tally(pa.array(values), count(index, labels, len(values)))
    # Sorting alone is several times as quick as finding each cell's place.
    values, every = np.unique(numbers + 0.0, return_counts=True)
    places = np.searchsorted(values, numbers[labels.classes == 1])
    positives = np.bincount(places, minlength=len(values))
    return Tally(pa.array(values), np.stack([every - positives, positives], axis=1))


def of_ranges(numbers: cells.Numbers, labels: Labels, edges: list[float]) -> Counts:
    """Counts by bucket code. Looking the edges up in sorted cells beats the other way round."""
    present = ~np.isnan(numbers)
    if labels.planes is not None:
        codes = np.where(present, 1 + np.searchsorted(edges, numbers, side="right"), 0)
        return count(codes, labels, len(edges) + 2)
    counts = np.empty((len(edges) + 2, labels.class_count), np.int64)
    for label in range(labels.class_count):
        in_class = labels.classes == label
        ordered = np.sort(numbers.compress(in_class & present))
        counts[1:, label] = np.diff([0, *np.searchsorted(ordered, edges), len(ordered)])
        counts[0, label] = np.count_nonzero(in_class) - len(ordered)
    return counts


def merge(tallies: Sequence[Tally]) -> Tally:
    """The sum, in order of value, so that it does not depend on how the rows were divided."""
    if any(tally.is_text for tally in tallies):
        coded = pa.concat_arrays([tally.as_text().values for tally in tallies]).dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        values, index = coded.dictionary.take(order), np.argsort(order)[coded.indices.to_numpy()]
    else:
        numbers = np.concatenate([tally.values.to_numpy() for tally in tallies])
        if len(tallies) == 1 and _is_rising(numbers):
            return tallies[0]
        distinct, index = np.unique(numbers, return_inverse=True)
        values = pa.array(distinct)
    counts = np.concatenate([tally.counts for tally in tallies])
    return Tally(values, summed(index, counts, len(values)))


def _is_rising(numbers: cells.Numbers) -> bool:
    """A last one may be NaN, which is where sorting puts it."""
    return not (numbers[:-1] >= numbers[1:]).any() and not np.isnan(numbers[:-1]).any()
