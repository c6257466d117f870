"""A request's aggregates: from the events in it, or from tables that are held in memory."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.related import events, given
from cellpipe.related.computing import Computation
from cellpipe.related.definitions import Link, Relations
from cellpipe.related.events import NOBODY, Events
from cellpipe.related.spans import Span
from cellpipe.settings import Settings
from cellpipe.values.cells import Numbers
from cellpipe.values.dates import Date
from cellpipe.values.notation import Cell, UnreadableError
from cellpipe.values.numbers import Number
from cellpipe.values.schema import Schema

Row = Mapping[str, Any]


class Held(NamedTuple):
    events: Events
    """In the order of their keys."""
    span: Span
    max_age: float | None


def load(relations: Relations, settings: Settings) -> dict[str, Held]:
    """Those of the model's tables that the settings give, with their parents."""
    from cellpipe.sources import staging  # Only a server with tables needs their readers.

    places, held = given.places(settings), dict[str, Held]()
    relations = given.overruled(relations, settings)
    for name, link in relations.links.items():
        if name not in places:
            continue
        given.require(Relations({one.name: one for one in relations.lineage(name)}), places)
        with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
            data = staging.stage(places[name], link.options.decimal, f"{folder}/table")
            parts = [
                events.read(link, batch, relations.children(name))
                for part in given.files(relations, name, data)
                for batch in part.batches(relations.columns_of(name))
            ]
        if not parts:
            raise CellpipeError(f"The related table {name} has no rows.")
        found = Events.joined(parts)
        if link.parent:
            found = events.attached(
                link, found, relations.links[link.parent], held[link.parent].events
            )
        held[name] = Held(found.in_order(), Span.of(link, found), settings.related[name].age)
    return held


class Aggregator:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._computations = {
            name: Computation(link, own)
            for name, link in relations.links.items()
            if (own := relations.of_table(name))
        }
        self._clock = Schema({relations.time_column or "": relations.time_notation or Number()})

    def completed(self, rows: Sequence[Row], held: Mapping[str, Held]) -> list[dict[str, Any]]:
        """The rows with their aggregates. A row's own events come first, then any aggregates of its
        own, and then the held tables.
        """
        result = [dict(row) for row in rows]
        for name, computation in self._computations.items():
            names = [one.name for one in computation.aggregates]
            carrying = [at for at, row in enumerate(rows) if name in row]
            lacking = [
                at
                for at, row in enumerate(rows)
                if name not in row and not all(n in row for n in names)
            ]
            if lacking and name not in held:
                raise CellpipeError(
                    f"Row {lacking[0]} lacks {name!r}, its events in that related table. Send them "
                    f"as a list, [] if there are none, or serve with --related {name}=DATA."
                )
            for places, table in ((carrying, None), (lacking, held.get(name))):
                if places:
                    times = self._times(computation.link, rows, places)
                    keys, found = (
                        self._looked_up(name, table, rows, places, times)
                        if table
                        else self._carried(name, rows, places)
                    )
                    columns = computation.as_columns(computation.numbers(keys, times, [found]))
                    for field, column in columns.items():
                        for at, value in zip(places, column.to_pylist(), strict=True):
                            result[at][field] = value
        return result

    def _times(self, link: Link, rows: Sequence[Row], places: list[int]) -> Numbers:
        if not link.is_timed:
            return np.zeros(len(places))
        name = self._relations.time_column or ""
        times = np.array(self._clock.values(name, _cells(rows, name, "Row")), np.float64)[places]
        if len(unknown := np.flatnonzero(~np.isfinite(times))):
            raise CellpipeError(
                f"Row {places[unknown[0]]} lacks {name!r}, up to which its events count."
            )
        return times

    def _looked_up(
        self, name: str, table: Held, rows: Sequence[Row], places: list[int], times: Numbers
    ) -> tuple[np.ndarray, Events]:
        link, root = self._relations.links[name], self._relations.lineage(name)[0]
        table.span.check(link, times, self._relations.reach(name), table.max_age)
        if absent := [
            (at, column) for at in places for column in root.key if column not in rows[at]
        ]:
            raise CellpipeError(
                f"Row {absent[0][0]} lacks {absent[0][1]!r}, by which its events are found."
            )
        columns = {column: _array(_cells(rows, column, "Row")) for column in root.key}
        keys = events.keys_of(columns, root.key, root.options)[places]
        ends = (table.events.keys.searchsorted(np.unique(keys), side) for side in ("left", "right"))
        return keys, table.events.take(
            np.concatenate([np.arange(*span) for span in zip(*ends, strict=True)])
        )

    def _carried(
        self, name: str, rows: Sequence[Row], places: list[int]
    ) -> tuple[np.ndarray, Events]:
        """A row's place is its key, so no row sees another's events."""
        link, keys = self._relations.links[name], np.array(places, np.uint64) + 1
        lists = [rows[at].get(name) for at in places]
        for at, own in zip(places, lists, strict=True):
            if not isinstance(own, list) or not all(isinstance(one, dict) for one in own):
                raise CellpipeError(
                    f"Row {at} must have {name!r} as a list of objects, one for each event."
                )
        flat, owners = (
            [one for own in lists for one in own or []],
            keys.repeat([len(own or []) for own in lists]),
        )
        joining = [*link.key.values()] * bool(link.parent)
        joining += [column for child in self._relations.children(name) for column in child.key]
        if absent := [
            n for n in (*link.notations, *joining) if flat and not any(n in one for one in flat)
        ]:
            raise CellpipeError(
                f"The events of {name!r} have no {absent[0]!r}, which the model needs."
            )
        schema, where = Schema(link.notations, link.options), f"In {name!r}, event"
        try:
            meant = {n: _meant(schema, n, _cells(flat, n, where)) for n in link.notations}
        except CellpipeError as error:
            raise CellpipeError(f"Among the events of {name!r}: {error}") from None
        columns = {column: _array(_cells(flat, column, where)) for column in joining}
        offered = {
            child.name: events.keys_of(columns, child.key, link.options)
            for child in self._relations.children(name)
        }
        if link.parent:
            own_keys = events.keys_of(columns, link.key.values(), link.options)
            owners = np.where(own_keys == NOBODY, NOBODY, own_keys + owners)
        found = events.of_values(link, meant, owners, offered)
        if not link.parent:
            if len(found.keys) < len(flat):
                raise CellpipeError(f"An event of {name!r} lacks its time, {link.time!r}.")
            return keys, found
        _, parents = self._carried(link.parent, rows, places)
        parents = parents._replace(offered={name: parents.offered[name] + parents.keys})
        return keys, events.attached(link, found, self._relations.links[link.parent], parents)


def _meant(schema: Schema, name: str, cells: list[Cell]) -> Any:
    """Hundreds of dates would take longer one by one than all the rest of a request."""
    if isinstance(notation := schema.columns[name], Date) and set(map(type, cells)) == {str}:
        with suppress(UnreadableError, UnicodeError):
            if (quick := notation.at_once(pa.array(cells))) is not None:
                return quick
    return schema.values(name, cells)


def _cells(rows: Sequence[Row], name: str, where: str) -> list[Cell]:
    cells = [row.get(name) for row in rows]
    if not {list, dict}.isdisjoint(map(type, cells)):
        odd = next(at for at, cell in enumerate(cells) if isinstance(cell, list | dict))
        raise CellpipeError(f"{where} {odd} must have a single value in {name!r}.")
    return cells


def _array(cells: Sequence[Cell]) -> pa.Array:
    """Of keys, which may be numbers in one row and texts in the next."""
    return pa.array([cell if cell is None else str(cell) for cell in cells], pa.string())
