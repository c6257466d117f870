"""Negatives and positives for each distinct value of a column: all that tasks send on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cellpipe.data import cells

Counts = NDArray[np.int64]


class Tally(NamedTuple):
    """Distinct values and their (values, 2) counts. A missing value is NaN, or ""."""

    values: pa.Array
    counts: Counts

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.values.type)

    def as_text(self) -> "Tally":
        return self if self.is_text else Tally(cells.as_text(self.values.to_numpy()), self.counts)


def count(codes: NDArray[np.integer], labels: NDArray[np.int8], size: int) -> Counts:
    return np.bincount(2 * codes + labels, minlength=2 * size).reshape(size, 2)


def of_texts(values: pa.Array, index: NDArray[np.intp], labels: NDArray[np.int8]) -> Tally:
    counts = count(index, labels, len(values))
    used = np.flatnonzero(counts[:, 0] + counts[:, 1])
    return Tally(values.take(used), counts[used])


def of_numbers(numbers: cells.Numbers, labels: NDArray[np.int8]) -> Tally:
    values, rows = np.unique(numbers + 0.0, return_counts=True)
    positives = np.bincount(np.searchsorted(values, numbers[labels == 1]), minlength=len(values))
    return Tally(pa.array(values), np.stack([rows - positives, positives], axis=1))


def of_ranges(numbers: cells.Numbers, labels: NDArray[np.int8], edges: list[float]) -> Counts:
    """Counts by bucket code. Looking the edges up in sorted cells beats the other way round."""
    counts = np.empty((len(edges) + 2, 2), np.int64)
    present = ~np.isnan(numbers)
    for label in (0, 1):
        rows = labels == label
        ordered = np.sort(numbers.compress(rows & present))
        counts[1:, label] = np.diff([0, *np.searchsorted(ordered, edges), len(ordered)])
        counts[0, label] = np.count_nonzero(rows) - len(ordered)
    return counts


def merge(tallies: Sequence[Tally]) -> Tally:
    """The sum, in order of value, so that it does not depend on how the rows were divided."""
    if any(tally.is_text for tally in tallies):
        coded = pa.concat_arrays([tally.as_text().values for tally in tallies]).dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        values, index = coded.dictionary.take(order), np.argsort(order)[coded.indices.to_numpy()]
    else:
        numbers = np.concatenate([tally.values.to_numpy() for tally in tallies])
        distinct, index = np.unique(numbers, return_inverse=True)
        values = pa.array(distinct)
    counts = np.concatenate([tally.counts for tally in tallies])
    sums = [np.bincount(index, counts[:, label], len(values)) for label in (0, 1)]
    return Tally(values, np.stack(sums, axis=1).astype(np.int64))
