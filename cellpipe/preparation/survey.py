"""A first look at the cells: how each column is written, and what can be derived from it.

It comes before the split, since a row's side goes by what its cells mean. No label is used.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.fields.transforms import CYCLES, DatePart, DaysBetween, Transform, Words
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values import cells, examining, lists, settling, words
from cellpipe.values.dates import DAY
from cellpipe.values.examining import Column, Finding
from cellpipe.values.notation import Notation, Notations

MOST_ROWS = 1_000_000
_MOST_CELLS, _CELLS_AT_A_TIME = 30_000_000, 2**22
# With fewer, a month or a weekday would only say how late the row is.
_FEWEST_CYCLES = 1.9
_FEWEST_TEXTS, _ENOUGH_TEXTS, _ROWS_OF_A_CATEGORY = 32, 1000, 200


@dataclass(frozen=True)
class Survey:
    notations: dict[str, Notation] = field(default_factory=dict)
    """A column of typed numbers needs none."""
    transforms: list[Transform] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Champion(NamedTuple):
    """What retraining knows of the columns."""

    notations: Notations
    categorical: Collection[str]
    columns: Collection[str]
    """Those that it reads."""


def survey(table: Table, settings: Settings, champion: Champion | None = None) -> Survey:
    keys = {*settings.split.key} - settings.forced
    as_names = [*settings.categorical, *keys, *(champion.categorical if champion else ())]
    settings = settings.model_copy(update={"categorical": as_names})
    # These serve only to recognise rows, so a stray cell in one must not stop a schedule.
    unread = {*table.fields} - {*champion.columns} if champion else set()
    names, chunks = _to_examine(table, settings)
    findings, prose, rows = dict[str, Finding](), [], sum(chunk.rows for chunk in chunks)
    for column in _columns(names, chunks, settings):
        name, given = column.name, settings.of_column(column.name)
        found, doubt, warning = examining.examine(column, given, settings.input)
        if (
            name in unread
            and found.holds != "text"
            and (doubt or found.numbers(column.texts)[1].any())
        ):
            found = replace(found, is_category=True)
        findings[name] = Finding(found, doubt, "" if name in unread else warning)
        is_text = found.holds == "text" and not (given.kind or warning)
        if given.kind == "text" or (is_text and _is_prose(column, rows)):
            prose.append(name)
    notations, warnings = _settled(findings, champion.notations if champion else {}, settings)
    if champion or not settings.derive:
        return Survey(notations, [], warnings)
    read = replace(table, chunks=chunks).surveyed(notations, settings.input)
    texts = [Words(name, settings.profile.list_length) for name in prose if name in table.fields]
    return Survey(notations, [*_of_dates(read, notations, settings), *texts], warnings)


def _settled(
    findings: Mapping[str, Finding], trained: Notations, settings: Settings
) -> tuple[dict[str, Notation], list[str]]:
    """(the notations, warnings)."""
    notations, warnings = {}, []
    for name, found, question in settling.settle(findings, trained):
        notations[name] = Notation(is_category=found.is_category) if question else found
        _, doubt, warning = findings[name]
        if question and not found.is_category:
            is_needed = name == settings.time_column or settings.of_column(name).kind
            if found.holds != "time" or is_needed:
                raise CellpipeError(question)
            warning = f"{question} Until then its dates are categories."
        elif doubt and doubt.likeliest == "." and found.decimal == "," and not found.is_category:
            warning = (
                f"{name!r} holds {doubt.example!r}, which is read with a decimal comma, as other "
                f"columns have one. If that is wrong, set columns.{name}.decimal to a point."
            )
        warnings += [warning] * bool(warning)
    return notations, warnings


def _is_prose(column: Column, rows: int) -> bool:
    """Texts that recur often enough say all that they can as a category."""
    fewest = min(max(rows // _ROWS_OF_A_CATEGORY, _FEWEST_TEXTS), _ENOUGH_TEXTS)
    return len(column.texts) >= fewest and words.are_several(column.probe)


def _to_examine(table: Table, settings: Settings) -> tuple[list[str], list[Chunk]]:
    """(the columns that are not plainly numbers or lists, the chunks to look at)."""
    is_amount = not OBJECTIVES[settings.objective].has_classes
    others = [settings.time_column, settings.weight, *settings.split.key]
    wanted = dict.fromkeys([*table.fields, *filter(None, others), *[settings.label] * is_amount])
    ends = {chunk.role: chunk for chunk in table.chunks} | {"first": table.chunks[0]}
    types = [chunk.types() for chunk in {one.uri: one for one in ends.values()}.values()]
    names = [
        name
        for name in wanted
        if name not in settings.input.lists
        and not any(lists.is_list_type(one[name]) for one in types)
        and (
            any(examining.content_of(one[name]) != "number" for one in types)
            or settings.of_column(name).kind in ("category", "date")
            or settings.of_column(name).date_format
        )
    ]
    share = min(MOST_ROWS, _MOST_CELLS / max(len(names), 1)) / table.rows
    steps = np.linspace(0, len(table.chunks) - 1, int(min(share, 1) * len(table.chunks)))
    numbers = {*steps.round().astype(int).tolist(), *(chunk.number for chunk in ends.values())}
    return names, [table.chunks[number] for number in sorted(numbers)]


def _columns(names: Sequence[str], chunks: Sequence[Chunk], settings: Settings) -> Iterator[Column]:
    step = max(_CELLS_AT_A_TIME // sum(chunk.rows for chunk in chunks), 1)
    for start in range(0, len(names), step):
        parts = defaultdict[str, list[Column]](list)
        for name, array in (one for chunk in chunks for one in chunk.read(names[start:][:step])):
            parts[name].append(Column.of(name, array, settings.input))
        yield from map(Column.joined, parts.values())


def _of_dates(table: Table, notations: Notations, settings: Settings) -> Iterator[Transform]:
    """A field whose direction is promised gets none, as they could move the score the other way."""
    end, fields = settings.time_column, set(table.fields)
    times = [
        name
        for name, found in notations.items()
        if found.holds == "time"
        and (name in fields or name == end)
        and name not in settings.monotone
        and settings.of_column(name).kind in (None, "date")
    ]
    for name in times:
        parts = (array for chunk in table.chunks for _, array in chunk.read([name]))
        seconds = np.concatenate([cells.numbers(name, array, settings.input) for array in parts])
        if not len(seconds := seconds[~np.isnan(seconds)]):
            continue
        # A stray date, such as 9999-12-31 for "never", must not stretch the span.
        low, high = np.quantile(seconds, [0.005, 0.995])
        for part, cycle in CYCLES.items():
            if high - low >= _FEWEST_CYCLES * cycle and (part != "hour" or (seconds % DAY).any()):
                yield DatePart(name, part)
        if end in times and end and name != end:
            yield DaysBetween(name, end)
