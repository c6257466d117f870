"""How each related table joins its parent, when its events happened, and what they hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import CellpipeError, listing
from cellpipe.preparation import ingest
from cellpipe.preparation.survey import ends_and_middle, survey
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import events
from cellpipe.related.definitions import Filter, Link, Relations
from cellpipe.settings import RelatedSettings, Settings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile
from cellpipe.values import cells
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, Date
from cellpipe.values.numbers import Number
from cellpipe.values.pseudonyms import FEWEST_HOLDERS
from cellpipe.values.schema import Notations, Schema

NO_TIME = "none"
# A date with no hour is known once its day has ended, and so to a row at the next midnight.
_WHOLE_DAY = DAY - 0.5
_KNOWN_VALUES, _FILTERS, _LEAST_SHARE, _OFTEN_ZERO = 200, 8, 0.005, 0.2
_NAMES_A_THING = re.compile(r"(?i:(^|[_ ])id)$|[a-z]Id$")


@dataclass(frozen=True)
class Source:
    link: Link
    chunks: list[Chunk]
    filters: list[Filter]
    """The kinds of event that are frequent enough for aggregates of their own, commonest first."""
    warnings: list[str]

    @property
    def cells(self) -> int:
        return sum(chunk.rows for chunk in self.chunks) * len(self.link.columns)


def linked(
    data: Mapping[str, str], main: Table, settings: Settings, folder: str, champion: Relations
) -> list[Source]:
    """Parents come before their children."""
    sources: dict[str, Source] = {}
    for name in settings.related_in_order:
        if name in data:
            parent = sources[up] if (up := settings.related[name].parent) else None
            place = f"{folder}/{len(sources)}"
            try:
                sources[name] = _source(name, data[name], parent, main, settings, place, champion)
            except CellpipeError as error:
                raise CellpipeError(f"The related table {name}: {error}") from None
    return list(sources.values())


def chunks_of(parts: Sequence[DataFile], names: list[str], folder: str) -> list[Chunk]:
    for part in parts:
        part.require(names, "which is read from it")
    chunks = ingest.as_chunks([("data", part) for part in parts], lambda _: names, folder)
    if not chunks:
        raise CellpipeError(f"There are no rows in {parts[0].source}.")
    return chunks


def _source(
    name: str,
    data: str,
    parent: Source | None,
    main: Table,
    settings: Settings,
    folder: str,
    champion: Relations,
) -> Source:
    given, own = settings.related[name], settings.of_related(name)
    key, known = given.joining(settings.split.key), champion.links.get(name)
    parts = table_files.find(data, own.input, key.values())
    children = (one for one in settings.related.values() if one.parent == name)
    joining = [*key.values(), *(column for one in children for column in one.joining([]))]
    told = [name for name in (given.time, given.written) if name and name != NO_TIME]
    named = [*joining, *told, *own.categorical, *own.columns, *(known.notations if known else [])]
    first = parts[0].knowing([*named, *own.drop])
    first.require(joining, f"to join by. Name another in related.{name}.key")
    first.require([*named, *own.drop * (not known)], "which is named for it")
    parts = [part.knowing(first.names) for part in parts]
    everywhere = [n for n in first.names if all(n in part.names for part in parts) or n in named]
    chunks = chunks_of(parts, everywhere, folder)

    # An earlier row's label is not known at that row's time.
    unread = {*joining, *own.drop, *[settings.label] * (not given.known_after)} - {*told}
    unread.update(settings.protected)
    types = chunks[0].types()
    names = [n for n in everywhere if n not in unread and cells.is_usable(types[n])]
    names = [n for n in names if not n.startswith("__index_level_")]
    ids = [n for n in names if _NAMES_A_THING.search(n) and not own.of_column(n).kind]
    ids += [n for n, one in (known.notations if known else {}).items() if isinstance(one, Category)]
    own = own.model_copy(update={"categorical": [*own.categorical, *ids]})
    table = Table(chunks, names, {}, {}, [])
    found = survey(table, own)
    notations = {n: found.notations.get(n, Number(own.input.decimal)) for n in names}

    link = _timed(Link(name, key, given.parent, options=own.input), given, notations, parent, table)
    if link.is_timed:
        _check_clocks(link, main, settings)
    values, filters = _values(link, notations, table, known)
    link = replace(link, notations=link.notations | values)
    return Source(link, chunks, filters, found.warnings)


def _timed(
    link: Link, given: RelatedSettings, notations: Notations, parent: Source | None, table: Table
) -> Link:
    dates = [n for n, one in notations.items() if isinstance(one, Date) and n != given.written]
    if given.time is None and len(dates) > 1:
        raise CellpipeError(
            f"It has the dates {listing(dates)}. Say when an event happened, as in --set "
            f"related.{link.name}.time={dates[0]}, or {NO_TIME} for facts that never change."
        )
    time = next(iter(dates), given.written) if given.time is None else given.time
    time = given.written if time == NO_TIME else time
    for name in filter(None, [time, given.written]):
        if not isinstance(notations.get(name), Date | Number):
            raise CellpipeError(
                f"{name!r} holds neither dates nor numbers. Correct it, or set "
                f"columns.{link.name}.{name}.date_format."
            )
    if not time:
        if given.delay and not (parent and parent.link.is_timed):
            raise CellpipeError(f"known_after needs a time. Set related.{link.name}.time.")
        if not parent:
            return link
        above = parent.link
        return replace(link, is_timed=above.is_timed, lag=above.lag + given.delay, unit=above.unit)

    def lag_of(name: str) -> float:
        return _WHOLE_DAY * (
            isinstance(notations[name], Date) and _has_no_hour(name, table, notations)
        )

    return replace(
        link,
        time=time,
        is_timed=True,
        lag=lag_of(time) + given.delay,
        written=given.written,
        written_lag=lag_of(given.written) if given.written else 0,
        unit=DAY if isinstance(notations[time], Date) else 1,
        notations={name: notations[name] for name in filter(None, [time, given.written])},
    )


def _has_no_hour(name: str, table: Table, notations: Notations) -> bool:
    for chunk in ends_and_middle(table):
        ((_, column),) = chunk.read([name])
        if getattr(column.type, "tz", None):
            column = pc.local_timestamp(column)
        meant = Schema(notations).column(name, column)
        if (cells.numbers(name, meant, chunk.schema.options) % DAY > 0).any():
            return False
    return True


def _check_clocks(link: Link, main: Table, settings: Settings) -> None:
    if not settings.time_column:
        raise CellpipeError(
            "Its events have a time, and the main table's rows have none, so a row would see its "
            f"future. Give --time-column, or --set related.{link.name}.time={NO_TIME} if it holds "
            "facts that never change."
        )
    if isinstance(main.schema.columns.get(settings.time_column), Date) != (link.unit == DAY):
        raise CellpipeError(
            f"Of its time and {settings.time_column!r}, one holds dates and the other numbers. "
            "Write both alike, or set that column's kind to date."
        )


def _values(
    link: Link, notations: Notations, table: Table, known: Link | None
) -> tuple[Notations, list[Filter]]:
    """Other dates are left out, since one such as a closing date is filled in later."""
    chunks, values, filters = ends_and_middle(table), Notations(), []
    keys = np.concatenate(
        [
            events.keys_of(dict(c.read([*link.key.values()])), link.key.values(), link.options)
            for c in chunks
        ]
    )
    schema = Schema(notations, link.options)
    for name, notation in notations.items():
        if name in link.notations or isinstance(notation, Date):
            continue
        parts = [schema.column(name, one) for chunk in chunks for _, one in chunk.read([name])]
        before = known and known.notations.get(name)
        if isinstance(notation, Category):
            texts = (cells.texts(name, part, link.options) for part in parts)
            column = pa.concat_arrays([own.take(index) for own, index in texts])
            shares = dict(_frequent(column, keys))
            # Retraining keeps the values that the champion's aggregates name.
            listed = dict.fromkeys(
                [*shares, *(before.known if isinstance(before, Category) else [])]
            )
            if before or listed or pc.count_distinct(column).as_py() < 0.9 * len(column):
                values[name] = Category(notation.of, tuple(sorted(listed)))
            filters += [
                (share, Filter(name, value)) for value, share in [*shares.items()][:_FILTERS]
            ]
        else:
            numbers = np.concatenate([cells.numbers(name, part, link.options) for part in parts])
            if before or not _is_numbering(numbers, table.rows):
                values[name] = notation
                if np.mean(numbers == 0) > _OFTEN_ZERO:
                    filters.append((float(np.mean(numbers > 0)), Filter(name)))
    filters.sort(key=lambda one: -one[0])
    return values, [one for share, one in filters if _LEAST_SHARE < share < 1 - _LEAST_SHARE]


def _frequent(texts: pa.Array, keys: np.ndarray) -> Iterator[tuple[str, float]]:
    """The values that enough keys hold for a model's file to name them, and their shares."""
    holders = pa.table({"value": texts, "key": keys}).filter(pc.not_equal(texts, ""))
    counted = holders.group_by("value").aggregate([("key", "count_distinct"), ("key", "count")])
    counted = counted.filter(pc.greater_equal(counted["key_count_distinct"], FEWEST_HOLDERS))
    counted = counted.sort_by([("key_count", "descending"), ("value", "ascending")])
    for row in counted[:_KNOWN_VALUES].to_pylist():
        yield row["value"], row["key_count"] / len(texts)


def _is_numbering(numbers: cells.Numbers, rows: int) -> bool:
    """Such a column would only say how late an event is."""
    is_whole = (numbers == np.floor(numbers)).all() and len(numbers) >= 100
    return bool(
        is_whole and len(np.unique(numbers)) == len(numbers) and np.ptp(numbers) < 10 * rows
    )
