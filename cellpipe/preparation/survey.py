"""A first look at the cells: how each column is written, and what can be derived from it.

It comes before the split, since a row's side goes by what its cells mean. No label is used.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from cellpipe.data import cells, examining, lists, settling, words
from cellpipe.data.dates import DAY
from cellpipe.data.examining import Column, Finding
from cellpipe.data.notation import Notation, Notations
from cellpipe.data.objective import OBJECTIVES
from cellpipe.data.transforms import CYCLES, DatePart, DaysBetween, Transform, Words
from cellpipe.errors import CellpipeError
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings

MOST_ROWS = 1_000_000
_MOST_CELLS, _CELLS_AT_A_TIME = 30_000_000, 2**22
# With fewer, a month or a weekday would only say how late the row is.
_FEWEST_CYCLES = 2


@dataclass(frozen=True)
class Survey:
    notations: dict[str, Notation] = field(default_factory=dict)
    """A column of typed numbers needs none."""
    transforms: list[Transform] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def survey(
    table: Table, settings: Settings, trained: Notations, categorical: Collection[str] = ()
) -> Survey:
    """In retraining, the champion has `trained` notations and `categorical` columns."""
    settings = settings.model_copy(update={"categorical": [*settings.categorical, *categorical]})
    names, chunks = _to_examine(table, settings)
    findings, prose = dict[str, Finding](), []
    for column in _columns(names, chunks, settings):
        given = settings.of_column(column.name)
        if column.name in settings.split.key:
            given = given.model_copy(update={"kind": "category"})
        findings[column.name] = finding = examining.examine(column, given, settings.input)
        is_text = finding.notation.holds == "text" and not (given.kind or finding.warning)
        if given.kind == "text" or (is_text and words.are_prose(column.probe, len(column.texts))):
            prose.append(column.name)
    notations, warnings = {}, []
    for name, found, question in settling.settle(findings, trained):
        warnings.append("" if question else findings[name].warning)
        if question and not found.is_category:
            if (
                found.holds != "time"
                or name == settings.time_column
                or settings.of_column(name).kind
            ):
                raise CellpipeError(question)
            warnings.append(f"{question} Until then its dates are categories.")
        notations[name] = Notation(is_category=found.is_category) if question else found
    read = replace(table, chunks=chunks).surveyed(notations, settings.input).chunks
    transforms = _transforms(table, read, notations, prose, settings) if settings.derive else []
    return Survey(notations, list(transforms), list(filter(None, warnings)))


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
        blocks = [dict(chunk.read(names[start : start + step])) for chunk in chunks]
        for name in blocks[0]:
            yield Column.of(name, [block[name] for block in blocks], settings.input)


def _transforms(
    table: Table,
    chunks: Sequence[Chunk],
    notations: Notations,
    prose: list[str],
    settings: Settings,
) -> Iterator[Transform]:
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
        parts = [array for chunk in chunks for _, array in chunk.read([name])]
        seconds = cells.numbers(name, pa.concat_arrays(parts), settings.input)
        if not len(seconds := seconds[~np.isnan(seconds)]):
            continue
        low, high = np.quantile(seconds, [0.005, 0.995])
        for part, cycle in CYCLES.items():
            if high - low >= 0.95 * _FEWEST_CYCLES * cycle and (
                part != "hour" or (seconds % DAY).any()
            ):
                yield DatePart(name, part)
        if end in times and end and name != end:
            yield DaysBetween(name, end)
    yield from (Words(name, settings.profile.list_length) for name in prose if name in fields)
