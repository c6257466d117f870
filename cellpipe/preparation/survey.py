"""A first look at the cells: how each column is written, and what can be derived from it.

It comes before the split, since a row's side goes by what its cells mean. No label is used.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.fields.field import Field, sources_of
from cellpipe.fields.transforms import CYCLES, DatePart, DaysBetween, Transform, Words
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.preparation.privacy import quotes
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.sources import arrow_types
from cellpipe.values import cells, lists, words
from cellpipe.values.categories import Category
from cellpipe.values.dates import COMPACT, DAY, Date
from cellpipe.values.fitting import columns
from cellpipe.values.fitting.finding import Finding
from cellpipe.values.fitting.sample import Sample, content_of
from cellpipe.values.notation import Notation
from cellpipe.values.numbers import Number
from cellpipe.values.schema import Notations, Schema

MOST_ROWS = 1_000_000
_MOST_CELLS, _CELLS_AT_A_TIME = 30_000_000, 2**22
# With fewer, a month or a weekday would only say how late the row is.
_FEWEST_CYCLES = 1.9
_FEWEST_TEXTS, _ENOUGH_TEXTS, _ROWS_OF_A_CATEGORY = 32, 1000, 200


@dataclass(frozen=True)
class Survey:
    notations: Notations
    """A column of typed numbers needs none."""
    transforms: list[Transform]
    warnings: list[str]

    def without_cells(self, warnings: Sequence[str]) -> list[str]:
        """A run's warnings as its files may hold them. Only the survey's own quote cells."""
        return [quotes.masked(one) if one in self.warnings else one for one in warnings]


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
    trained = champion.notations if champion else {}
    # These serve only to recognise rows, so a stray cell in one must not stop a schedule.
    unread = {*table.fields} - {*champion.columns} if champion else set()
    names, chunks = _to_examine(table, settings)
    findings, prose, rows = dict[str, Finding](), [], sum(chunk.rows for chunk in chunks)
    for sample in _samples(names, chunks, table, settings):
        name, given = sample.name, settings.of_column(sample.name)
        # Such numbers as 20240314 stay numbers where a direction or a champion has them so.
        if sample.are_digits and (name in settings.monotone or _is_number(trained.get(name))):
            given = given.model_copy(update={"kind": given.kind or "number"})
        found = columns.examine(sample, given, settings.input)
        if name in unread and (found.doubt or found.error):
            found = columns.as_category(sample, found)
        findings[name] = found._replace(warning="") if name in unread else found
        is_text = isinstance(found.notation, Category) and not (given.kind or found.warning)
        if given.kind == "text" or (is_text and _is_prose(sample, rows)):
            prose.append(name)
    needed = [n for n in names if n == settings.time_column or settings.of_column(n).kind]
    notations, warnings = columns.settle(findings, trained, needed)
    if champion or not settings.derive:
        return Survey(notations, [], warnings)
    read = replace(table, chunks=chunks).read_by(Schema(notations, settings.input))
    texts = [Words(name, settings.profile.list_length) for name in prose if name in table.fields]
    return Survey(notations, [*_of_dates(read, notations, settings), *texts], warnings)


def for_scoring(table: Table, fields: Sequence[Field], settings: Settings) -> Notations:
    """The notations of what these fields read, with all that training has seen of it.

    Monitoring needs those of the label, the weight and the time column too.
    """
    surveyed, options = table.schema.columns, settings.input
    notations = {
        name: one
        for name, one in surveyed.items()
        if name in (settings.label, settings.weight)
        or (name == settings.time_column and isinstance(one, Date))
    }
    of_lists = {field.name for field in fields if field.length}
    names = {field.name: field for field in fields if field.kind == "category"}
    for name in sources_of(
        field for field in fields if field.name not in of_lists or field.transform
    ):
        plainly = Number(options.decimal).overruled(settings.of_column(name))
        notations[name] = surveyed.get(name, plainly)
    numbers = [name for name in notations if isinstance(notations[name], Number | Date)]
    for name in numbers:
        parts = (array for chunk in ends_and_middle(table) for _, array in chunk.read([name]))
        seen = [cells.numbers(name, arrow_types.as_written(array), options) for array in parts]
        notations[name] = notations[name].having_seen(np.concatenate(seen))
    for name in names.keys() & notations.keys():
        if isinstance(found := notations[name], Category):
            notations[name] = replace(found, written=_spellings(table, names[name]))
    return notations


def ends_and_middle(table: Table) -> list[Chunk]:
    last = len(table.chunks) - 1
    return [table.chunks[at] for at in sorted({0, (last + 1) // 2, last})]


def _spellings(table: Table, field: Field) -> dict[str, str]:
    """The texts, in all the rows, that are read as one of the field's values and are not it."""
    name, schema, known = field.name, table.schema, {"", *field.values}
    found: dict[str, str] = {}
    for chunk in table.read_by(Schema()).chunks:
        ((_, column),) = chunk.read([name])
        if content_of(column.type):
            continue
        raw, _ = cells.texts(name, column, schema.options)
        texts, index = cells.texts(name, schema.column(name, raw), schema.options)
        differ = pc.not_equal(raw, read := texts.take(index))
        pairs = zip(raw.filter(differ).to_pylist(), read.filter(differ).to_pylist(), strict=True)
        found |= {text: value for text, value in pairs if value in known}
    return found


def _is_number(notation: Notation | None) -> bool:
    return isinstance(notation, Number) and not notation.takes_dates


def _is_prose(sample: Sample, rows: int) -> bool:
    """Texts that recur often enough say all that they can as a category."""
    fewest = min(max(rows // _ROWS_OF_A_CATEGORY, _FEWEST_TEXTS), _ENOUGH_TEXTS)
    return len(sample.texts) >= fewest and words.are_several(sample.some(200))


def _to_examine(table: Table, settings: Settings) -> tuple[list[str], list[Chunk]]:
    """(the columns that are not plainly numbers or lists, the chunks to look at)."""
    is_amount = not OBJECTIVES[settings.objective].has_classes
    others = [settings.time_column, settings.weight, *settings.split.key]
    wanted = dict.fromkeys([*table.fields, *filter(None, others), *[settings.label] * is_amount])
    ends = {chunk.role: chunk for chunk in table.chunks} | {"first": table.chunks[0]}
    odd, of_lists = set[str](), set(settings.input.lists)
    for chunk in table.chunks:
        types, sizes = chunk.types(), chunk.sizes()
        odd.update(name for name in wanted if not _is_plain(types[name], sizes.get(name)))
        of_lists.update(name for name in wanted if lists.is_list_type(types[name]))
    for name, given in zip(wanted, map(settings.of_column, wanted), strict=True):
        odd.update([name] * bool(given.kind in ("category", "date") or given.date_format))
    names = [name for name in wanted if name in odd and name not in of_lists]
    share = min(MOST_ROWS, _MOST_CELLS / max(len(names), 1)) / table.rows
    steps = np.linspace(0, len(table.chunks) - 1, int(min(share, 1) * len(table.chunks)))
    numbers = {*steps.round().astype(int).tolist(), *(chunk.number for chunk in ends.values())}
    return names, [table.chunks[number] for number in sorted(numbers)]


def _is_plain(kind: pa.DataType, size: float | None) -> bool:
    """Whether these are numbers, and neither long ids nor dates such as 20240314."""
    is_small = size is not None and size < arrow_types.EXACT_INTEGERS
    return content_of(kind) == "number" and is_small and not COMPACT.fullmatch(f"{size:.0f}")


def _samples(
    names: Sequence[str], chunks: Sequence[Chunk], table: Table, settings: Settings
) -> Iterator[Sample]:
    """A column of text that is empty in these chunks is looked for in all."""
    step = max(_CELLS_AT_A_TIME // sum(chunk.rows for chunk in chunks), 1)
    for start in range(0, len(names), step):
        parts = defaultdict[str, list[Sample]](list)
        for name, array in (one for chunk in chunks for one in chunk.read(names[start:][:step])):
            parts[name].append(Sample.of(name, array, settings.input))
        for name, sample in zip(parts, map(Sample.joined, parts.values()), strict=True):
            others = (chunk for chunk in table.chunks if chunk not in chunks)
            while not (len(sample.texts) or sample.typed) and (chunk := next(others, None)):
                sample = Sample.of(name, dict(chunk.read([name]))[name], settings.input)
            yield sample


def _of_dates(table: Table, notations: Notations, settings: Settings) -> Iterator[Transform]:
    """A field whose direction is promised gets none, as they could move the score the other way."""
    end, fields = settings.time_column, set(table.fields)
    times = [
        name
        for name, found in notations.items()
        if isinstance(found, Date)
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
