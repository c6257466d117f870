"""The aggregates of one table for some rows.

The ends of the rows' windows cut each key's time into *pieces*. Events are summed up by piece, a
batch at a time and in any order, and a window is a range of pieces. So rows are never joined to
events, and memory goes with the rows alone, however many events one key has.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.related import summaries
from cellpipe.related.definitions import OTHER, Aggregate, Link, Series
from cellpipe.related.events import Events
from cellpipe.related.primitives import PRIMITIVES, Seen
from cellpipe.related.summaries import Places, Summary
from cellpipe.values.categories import Category
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes

DIGITS = 10
"""Sums differ in their last bits with the order of their terms, which must move no row's bucket."""
_BATCH_CELLS, _PIECE_CELLS = 2**17, 2**20


class Computation:
    def __init__(self, link: Link, aggregates: Sequence[Aggregate]) -> None:
        self.link, self.aggregates = link, aggregates
        spans = {
            span for one in aggregates for span in (one.window or math.inf, one.recent) if span
        }
        self._windows = sorted(spans)
        merging = (one.series for one in aggregates if one.how != "distinct")
        self._series = {one: at for at, one in enumerate(dict.fromkeys([Series(), *merging]))}
        self._distinct = {one.series.column for one in aggregates if one.how == "distinct"}
        self.columns = sorted({name for one in aggregates for name in one.series.columns})

    @property
    def rows_at_a_time(self) -> int:
        return max(_PIECE_CELLS // len(self._series) // (len(self._windows) + 1), 500)

    def numbers(self, keys: Hashes, times: Numbers, batches: Iterable[Events]) -> Numbers:
        """(aggregates, rows). A category stands as its place among the known values."""
        link, now = self.link, times if self.link.is_timed else np.ones(len(keys))
        cuts = _Cuts(keys, np.nan_to_num(now), link.lag, self._windows)
        pieces = summaries.empty(len(cuts.codes), len(self._series))
        held = {name: _Held() for name in self._distinct}
        for batch in batches:
            rows, places = cuts.pieces_of(batch)
            for start in range(0, len(rows), step := max(_BATCH_CELLS // len(self._series), 1)):
                events, own = batch.take(rows[start : start + step]), places[start : start + step]
                starts = np.flatnonzero(np.append(True, own[1:] != own[:-1]))
                added = summaries.of_events(events.times, self._values(events), starts)
                pieces[:, own[starts]] = summaries.merged(pieces[:, own[starts]], added)
            for name, values in held.items():
                values.add(places, batch.values[name].take(rows))

        # Each window is the one before it and a further stretch.
        stretches = summaries.of_ranges(pieces, cuts.ends[1:].ravel(), cuts.ends[:-1].ravel())
        by_window: dict[float, Numbers] = {}
        for window, stretch in zip(
            self._windows, np.split(stretches, len(self._windows), 1), strict=True
        ):
            shorter = next(reversed(by_window.values()), None)
            by_window[window] = stretch if shorter is None else summaries.merged(shorter, stretch)

        def summary(window: float, series: Series) -> Summary:
            return Summary(*by_window[window][:, :, self._series[series]])

        result = np.empty((len(self.aggregates), len(keys)))
        with np.errstate(all="ignore"):
            for at, one in enumerate(self.aggregates):
                window = one.window or math.inf
                if compute := PRIMITIVES[one.how].compute:
                    whole = summary(window, one.series)
                    recent = summary(one.recent, one.series) if one.recent else whole
                    result[at] = compute(
                        Seen(whole, recent, by_window[window][0, :, 0], now, link.unit)
                    )
                else:
                    starts = cuts.ends[1 + self._windows.index(window)]
                    result[at] = held[one.series.column].distinct(starts, cuts.ends[0])
            result[~np.isfinite(result) | np.isnan(now)] = np.nan
            scale = 10.0 ** (DIGITS - np.ceil(np.log10(np.abs(result))).clip(-290, 290))
            return np.where(self._is_exact, result, np.floor(result * scale + 0.5) / scale) + 0.0

    def as_columns(self, numbers: Numbers) -> dict[str, pa.Array]:
        """Doubles, and texts for the last value of a category. A missing one is null."""
        columns = {}
        for one, own in zip(self.aggregates, numbers, strict=True):
            columns[one.name] = pa.array(own, from_pandas=True)
            if one.how == "last" and (known := self._known.get(one.series.column)) is not None:
                texts = pa.array([*known, OTHER], pa.string())
                columns[one.name] = texts.take(columns[one.name].cast(pa.int32()))
        return columns

    def _values(self, events: Events) -> Numbers:
        """(events, series)."""
        columns = {name: events.values[name] for name in self.columns}
        for name in columns.keys() & self._known.keys():
            coded, places = columns[name].dictionary_encode(), self._known[name]
            codes = [
                places.get(t, len(places)) if t else np.nan for t in coded.dictionary.to_pylist()
            ]
            columns[name] = np.array(codes, np.float64)[coded.indices.to_numpy()]
        values = np.empty((len(events.keys), len(self._series)))
        for one, at in self._series.items():
            own = columns[one.column] if one.column else 1.0
            if where := one.where:
                given = columns[where.column]
                # A champion's value may no longer be a frequent one, or be there at all.
                place = self._known.get(where.column, {}).get(where.value or "", -1)
                own = np.where(given > 0 if where.value is None else given == place, own, np.nan)
            values[:, at] = own
        return values

    @cached_property
    def _known(self) -> dict[str, dict[str, int]]:
        """For each category, the place of each known value."""
        return {
            name: {value: at for at, value in enumerate(notation.known)}
            for name, notation in self.link.notations.items()
            if isinstance(notation, Category)
        }

    @cached_property
    def _is_exact(self) -> NDArray[np.bool_]:
        return np.array([[PRIMITIVES[one.how].is_exact] for one in self.aggregates])


class _Cuts:
    """A cut's code is of its key's place and its time's. A piece lies from a cut to the next."""

    def __init__(self, keys: Hashes, now: Numbers, lag: float, windows: list[float]) -> None:
        self._keys, owner = np.unique(keys, return_inverse=True)
        moments = now - np.maximum([lag, *windows], lag)[:, None]
        self._times, place = np.unique(moments, return_inverse=True)
        self._steps = len(self._times) + 1
        codes = owner * self._steps + place.reshape(moments.shape) + 1
        self.codes, ends = np.unique(codes, return_inverse=True)
        self.ends = ends.reshape(moments.shape)
        """(1 + windows, rows): the piece after each row's windows, and then where each begins."""

    def pieces_of(self, events: Events) -> tuple[Places, Places]:
        """(the events that some window may hold, their pieces), in the order of the pieces."""
        owner = np.searchsorted(self._keys, events.keys)
        rows = np.flatnonzero(self._keys.take(owner, mode="clip") == events.keys)
        owner, moment = owner[rows], np.searchsorted(self._times, events.times[rows], "right")
        after = np.searchsorted(self.codes, owner * self._steps + moment, "right")
        is_within = (after > 0) & (after < len(self.codes))
        for cut in (after - 1, after):
            is_within &= self.codes.take(cut, mode="clip") // self._steps == owner
        order = np.argsort(after[is_within], kind="stable")
        return rows[is_within][order], after[is_within][order] - 1


class _Held:
    """Which values of a category each piece holds."""

    def __init__(self) -> None:
        self._numbers = {"": 0}
        self._pairs = np.empty(0, np.int64)

    def add(self, pieces: Places, texts: pa.Array) -> None:
        coded, numbers = texts.dictionary_encode(), self._numbers
        own = [numbers.setdefault(text, len(numbers)) for text in coded.dictionary.to_pylist()]
        values = np.array(own, np.int64)[coded.indices.to_numpy()]
        pairs = np.sort(np.append(self._pairs, (values << 32 | pieces)[values > 0]))
        self._pairs = pairs[np.diff(pairs, prepend=-1) > 0]

    def distinct(self, starts: Places, ends: Places) -> Numbers:
        """A value counts in the first piece of a window that holds it."""
        values, pieces = self._pairs >> 32, self._pairs & (2**32 - 1)
        before = np.where(np.diff(values, prepend=-1) == 0, np.roll(pieces, 1), -1)
        # Windows of one length end in the order in which they begin.
        order = np.lexsort((starts, ends))
        first = np.maximum(
            np.searchsorted(starts[order], before, "right"),
            np.searchsorted(ends[order], pieces, "right"),
        )
        last = np.maximum(np.searchsorted(starts[order], pieces, "right"), first)
        opened, closed = (np.bincount(one, minlength=len(order) + 1) for one in (first, last))
        counts = np.empty(len(order))
        counts[order] = np.cumsum(opened - closed)[:-1]
        return counts
