"""A related table's rows as *events*: each with its key's hash, its time and its values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import CellpipeError
from cellpipe.related.definitions import Link
from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.values import cells, hashing
from cellpipe.values.categories import Category
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe.values.schema import Schema

NOBODY = np.uint64(0)
"""The hash of a key that is missing, which matches nothing."""
_KEY, _TIME, _VALUE, _OFFERED = "key", "time", "value ", "offers "
_WHOLE = r"^(-?)0*(\d+?)(\.0*)?$"


class Events(NamedTuple):
    keys: Hashes
    times: Numbers
    """0 in a table without time."""
    values: dict[str, Any]
    """Numbers, or texts in which a missing one is ""."""
    offered: dict[str, Hashes]
    """For each child table, the key by which it joins each of these events."""

    def take(self, rows: np.ndarray) -> "Events":
        """By their places."""
        values = {name: column.take(rows) for name, column in self.values.items()}
        offered = {name: keys[rows] for name, keys in self.offered.items()}
        return Events(self.keys[rows], self.times[rows], values, offered)

    def in_order(self) -> "Events":
        return self.take(np.lexsort((self.times, self.keys)))

    def as_table(self) -> pa.Table:
        values = {_VALUE + name: column for name, column in self.values.items()}
        offered = {_OFFERED + name: keys for name, keys in self.offered.items()}
        return pa.table({_KEY: self.keys, _TIME: self.times} | values | offered)

    @staticmethod
    def of_table(table: pa.Table) -> "Events":
        def named(prefix: str) -> dict[str, Any]:
            return {
                name.removeprefix(prefix): column.combine_chunks()
                if pa.types.is_string(column.type)
                else column.to_numpy()
                for name, column in zip(table.column_names, table.columns, strict=True)
                if name.startswith(prefix)
            }

        return Events(
            table[_KEY].to_numpy(), table[_TIME].to_numpy(), named(_VALUE), named(_OFFERED)
        )

    @staticmethod
    def joined(parts: Iterable["Events"]) -> "Events":
        return Events.of_table(pa.concat_tables(part.as_table() for part in parts))


def stored_names(columns: Iterable[str] = (), children: Iterable[str] = ()) -> list[str]:
    """Those of `as_table`, for reading only some."""
    return [_KEY, _TIME, *(_VALUE + n for n in columns), *(_OFFERED + n for n in children)]


def keys_of(
    columns: Mapping[str, pa.Array], names: Iterable[str], options: InputSettings
) -> Hashes:
    """007, 7 and 7.0 are one key. A hash has 64 bits, as a collision would mix two clients."""
    total = is_missing = np.zeros(1, np.uint64)
    for name in names:
        own = _hashes(name, arrow_types.as_written(arrow_types.common(columns[name])), options)
        total, is_missing = hashing.mix(total + own), is_missing | (own == NOBODY)
    return np.where(is_missing, NOBODY, total)


def read(
    link: Link, columns: Mapping[str, pa.Array], children: Sequence[Link] = (), first_row: int = 1
) -> Events:
    """From the cells as they are written."""
    options, meant = link.options, dict[str, Any]()
    for name, notation in link.notations.items():
        try:
            column = Schema(link.notations, options).column(name, columns[name], first_row)
        except CellpipeError as error:  # Settings name this column together with its table.
            own = f"columns.{link.name}.{name}."
            raise CellpipeError(str(error).replace(f"columns.{name}.", own)) from None
        if isinstance(notation, Category):
            texts, index = cells.texts(name, column, options)
            meant[name] = texts.take(index)
        else:
            meant[name] = cells.numbers(name, column, options)
    offered = {child.name: keys_of(columns, child.key, options) for child in children}
    return of_values(link, meant, keys_of(columns, link.key.values(), options), offered)


def of_values(
    link: Link, meant: Mapping[str, Any], keys: Hashes, offered: dict[str, Hashes]
) -> Events:
    """From what the cells mean. An event without a key or a time is left out."""
    values = {
        name: pa.array(own, pa.string())
        if isinstance(link.notations[name], Category)
        else np.asarray(own, np.float64)
        for name, own in meant.items()
    }
    # Until it is `attached`, a child without a time of its own is as early as can be.
    times = (
        values[link.time] if link.time else np.full(len(keys), -np.inf if link.is_timed else 0.0)
    )
    if link.written:
        times = np.maximum(times, values[link.written] + (link.written_lag - link.lag))
    events = Events(keys, times, {name: values[name] for name in link.value_columns}, offered)
    is_whole = (keys != NOBODY) & (times < np.inf)
    return events if is_whole.all() else events.take(np.flatnonzero(is_whole))


def as_parents(events: Events, child: str) -> Events:
    """What a child needs of them: each key and each that it may join by, at its first time."""
    offered = events.offered[child]
    order = np.lexsort((events.times, events.keys, offered))
    is_first = np.ones(len(order), bool)
    is_first[1:] = (np.diff(offered[order]) != 0) | (np.diff(events.keys[order]) != 0)
    return Events(events.keys, events.times, {}, {child: offered}).take(order[is_first])


def attached(link: Link, events: Events, parent: Link, parents: Events) -> Events:
    """A child's events under their parents' keys. None is known before its parent.

    One that has several parents, as a joint loan's payment has, counts for each.
    """
    parents = as_parents(parents, link.name)
    offered = parents.offered[link.name]
    starts, ends = (np.searchsorted(offered, events.keys, side) for side in ("left", "right"))
    own = np.arange(len(starts)).repeat(sizes := ends - starts)
    theirs = np.arange(len(own)) + (starts - np.cumsum(sizes) + sizes)[own]
    times = events.times[own]
    if parent.is_timed:
        times = np.maximum(times, parents.times[theirs] + (parent.lag - link.lag))
    return events.take(own)._replace(keys=parents.keys[theirs], times=times)


def _hashes(name: str, array: pa.Array, options: InputSettings) -> Hashes:
    array = cells.plain(name, array)
    if pa.types.is_floating(array.type):
        return _of_numbers(cells.numbers(name, array, options))
    from pandas.util import hash_array  # A request's events come without keys, and need no pandas.

    texts, index = cells.texts(name, array, options)
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), _WHOLE, r"\1\2")
    is_number = cells.matches(texts, r"^-?\d{1,16}$")
    numbers = pc.if_else(is_number, texts, "0").cast(pa.int64()).to_numpy()
    is_number &= np.abs(numbers) <= EXACT_INTEGERS
    words = texts.to_numpy(zero_copy_only=False)
    hashes = np.where(is_number, _of_numbers(numbers * 1.0), hash_array(words, categorize=False))
    return np.where(words == "", NOBODY, hashes)[index]


def _of_numbers(numbers: Numbers) -> Hashes:
    return np.where(np.isnan(numbers), NOBODY, hashing.mix(hashing.of_numbers(numbers)))
