"""Counting rows into small histograms, which add up however the table is divided."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.fields import bins
from cellpipe.fields.bins import Places
from cellpipe.fields.field import OTHER, Codes, Field
from cellpipe.fields.recoding import commonest
from cellpipe.labels.objective import Objective
from cellpipe.monitoring import recurrence
from cellpipe.monitoring.performance import judge_of
from cellpipe.records.reference import Column, Reference
from cellpipe.settings import InputSettings
from cellpipe.values import cells, lists
from cellpipe.values.cells import Mask, Numbers
from cellpipe.values.hashing import Hashes

_PAIR_RANGES, _PAIR_VALUES = 5, 7


@dataclass(frozen=True)
class Census:
    """Of some rows. Each counts for its weight in all but `rows`."""

    rows: int
    weight: float
    squares: float
    """Of the weights."""
    score_sum: float
    counts: Numbers
    """Every histogram, end to end. `Layout` says where each is."""
    clients: Numbers
    """Their sketch."""

    def __add__(self, other: "Census") -> "Census":
        return Census(*map(add, vars(self).values(), vars(other).values()))

    @property
    def mean_score(self) -> float:
        return self.score_sum / self.weight

    @property
    def effective(self) -> Numbers:
        """The counts, scaled to add up to the effective rows."""
        return self.counts * (self.weight / self.squares)


class Read(NamedTuple):
    """A column's cells."""

    codes: Codes
    is_odd: Mask
    """Whether a number is out of range, or a category is new."""


def first_items(column: Column, array: pa.Array, options: InputSettings) -> pa.Array:
    if not column.length:
        return array
    flat = lists.flat(column.name, array, options, column.length)
    return flat.take(np.arange(0, len(flat), column.length))


def pair_bins(column: Column) -> Places:
    """For each code, one of so few bins that a pair's cells fill up."""
    if column.kind == "number":
        return bins.ranges(column.field, _PAIR_RANGES)
    return commonest(column.field, 2 + _PAIR_VALUES).astype(np.intp)


class Layout:
    """Which histograms a model's rows are counted into, and where each lies among the counts."""

    def __init__(
        self, reference: Reference, objective: Objective, vocabularies: Mapping[str, Field]
    ) -> None:
        """`vocabularies` has all the values that the model knows, for each category."""
        self.reference, self._objective = reference, objective
        self.judge = judge = judge_of(objective, reference)
        columns = reference.columns
        self._known = vocabularies
        self._pair_bins = list(map(pair_bins, columns))
        self.shapes = [
            (int(self._pair_bins[pair.left].max()) + 1, int(self._pair_bins[pair.right].max()) + 1)
            for pair in reference.pairs
        ]
        self._edges = reference.scores.edges if reference.scores else []
        sizes = [len(one.counts) for one in columns] + [2] * len(columns)
        sizes += [rows * across for rows, across in self.shapes]
        sizes += [len(self._edges) + 1, judge.levels]
        self._starts = np.array([0, *accumulate(sizes)])
        spans = list(map(slice, self._starts[:-1], self._starts[1:]))
        self.buckets, self.odd = spans[: len(columns)], spans[len(columns) : 2 * len(columns)]
        *self.pairs, self.scores, self.levels = spans[2 * len(columns) :]
        self.size = int(self._starts[-1])
        clients = reference.clients
        own = (clients and clients.of_columns) or [1.0] * len(columns)
        of_pairs = [max(own[pair.left], own[pair.right]) for pair in reference.pairs]
        self._agreements = np.array(own * 2 + of_pairs + [clients.of_scores if clients else 1] * 2)

    def expected(self) -> Numbers:
        """The reference's counts. What it does not know is left empty."""
        counts, reference = np.zeros(self.size), self.reference
        for one, buckets, odd in zip(reference.columns, self.buckets, self.odd, strict=True):
            counts[buckets] = one.counts
            counts[odd] = sum(one.counts) * np.array([1 - one.odd_share, one.odd_share])
        for pair, span in zip(reference.pairs, self.pairs, strict=True):
            counts[span] = pair.counts or 0
        counts[self.scores] = reference.scores.counts if reference.scores else 0
        if not reference.clients:
            return counts
        of_inputs = self.among(counts, reference.clients.training)
        of_inputs[self.scores] = self.among(counts, reference.clients.validation)[self.scores]
        return of_inputs

    def among(self, counts: Numbers, clients: float) -> Numbers:
        """Each histogram, scaled to what its rows are worth when they are of so many clients."""
        rows = np.add.reduceat(counts, self._starts[:-1])
        effects = recurrence.design_effect(rows / clients, self._agreements)
        return counts / effects.repeat(np.diff(self._starts))

    def read(self, column: Column, array: pa.Array, options: InputSettings) -> Read:
        plain = cells.plain(column.name, first_items(column, array, options))
        if column.kind == "number":
            numbers = cells.numbers(column.name, plain, options)
            return Read(column.field.of_numbers(numbers), column.is_out_of_range(numbers))
        known = self._known[column.name].encode(plain, options)
        return Read(column.field.encode(plain, options), known == OTHER)

    def places(
        self, rows: Mapping[str, pa.Array], scores: Numbers, options: InputSettings
    ) -> Codes:
        """(histograms, rows): where among the counts each row falls."""
        reference = self.reference
        codes, odd = zip(
            *(self.read(one, rows[one.name], options) for one in reference.columns), strict=True
        )
        crossed = [
            self._pair_bins[pair.left][codes[pair.left]] * across
            + self._pair_bins[pair.right][codes[pair.right]]
            for pair, (_, across) in zip(reference.pairs, self.shapes, strict=True)
        ]
        of_scores = (
            np.searchsorted(self._edges, self._objective.ranked(scores)),
            self.judge.level(scores),
        )
        places = np.array([*codes, *odd, *crossed, *of_scores], np.int32)
        places += self._starts[:-1, None].astype(np.int32)
        return places

    def census(
        self, places: Codes, scores: Numbers, weights: Numbers, clients: Hashes | None
    ) -> Census:
        if weights.min() == weights.max():
            counts = np.bincount(places.ravel(), minlength=self.size) * weights[0]
        else:
            counts = np.bincount(places.ravel(), np.tile(weights, len(places)), self.size)
        score_sum = float(weights @ self._objective.headline(scores))
        sums = float(weights.sum()), float(weights @ weights), score_sum
        return Census(len(scores), *sums, counts, recurrence.sketch(clients, weights))
