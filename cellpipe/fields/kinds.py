"""Whether a column is a number, an id or a category, decided once from a sample of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.fields import tally
from cellpipe.fields.buckets import fit_edges, given_edges
from cellpipe.fields.field import Field
from cellpipe.fields.iv import held_out_gain
from cellpipe.fields.tally import Counts, Tally
from cellpipe.fields.transforms import Transform, Words
from cellpipe.settings import Settings
from cellpipe.values import cells
from cellpipe.values.fitting.columns import examine
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.numbers import Number

_FEW_VALUES = 10
_SERIALS = 36_526, 51_136  # From 2000 to 2039.
_ENOUGH_TO_CALL_UNIQUE = 100


class Draft(NamedTuple):
    """A field with its kind and edges, before the full table is counted."""

    field: Field
    is_unique: bool = False
    warning: str = ""
    error: str = ""


def draft(
    name: str, sample: Tally, all_rows: int, settings: Settings, by_client: Tally | None = None
) -> Draft:
    """`by_client` counts a value once for each client, whose own amount would pass for an id."""
    given = settings.of_column(name)
    if given.kind == "category" or sample.is_text:
        return _category(name, sample.as_text())
    is_ordered = bool(given.kind or given.edges or given.special or name in settings.monotone)
    field, values, counts = _number(name, sample, settings)
    if is_ordered or len(values) <= _FEW_VALUES:
        return Draft(field)
    warning = (
        f"{name!r} may hold a spreadsheet's dates, but is read as numbers. "
        f"For its weekday and month, set columns.{name}.kind=date."
    ) * bool(_SERIALS[0] <= values[0] and values[-1] < _SERIALS[1])
    if len(values) <= settings.profile.buckets or (values != np.floor(values)).any():
        return Draft(field, warning=warning)
    if _is_unique(counts.sum(axis=1)) and values[-1] - values[0] < 10 * all_rows:
        return Draft(field, is_unique=True)
    if by_client:
        values, counts = by_client.values.to_numpy(), by_client.counts
    is_id = _acts_as_id(values, counts, field.edges)
    return Draft(Field(name, "id") if is_id else field, warning=warning)


def draft_derived(transform: Transform, sample: Tally, longest: int, settings: Settings) -> Draft:
    if isinstance(transform, Words):
        most = max(longest, 1)
        words = replace(transform, most=most)
        return Draft(Field(words.name, "category", length=most, transform=words))
    return Draft(replace(_number(transform.name, sample, settings)[0], transform=transform))


def _number(name: str, sample: Tally, settings: Settings) -> tuple[Field, cells.Numbers, Counts]:
    """(the field, its values that are not missing, their rows)."""
    numbers = sample.values.to_numpy()
    values, counts = numbers[~np.isnan(numbers)], sample.counts[~np.isnan(numbers)]
    special = settings.special(name)
    if given := settings.of_column(name).edges:
        edges = given_edges(given, special)
    else:
        rows = tally.weighted(counts).sum(axis=1)
        edges = fit_edges(values, rows, settings.profile.buckets, special)
    return Field(name, "number", edges), values, tally.rows(counts)


def draft_list(name: str, items: Tally, longest: int, settings: Settings) -> Draft:
    """Items are numbers if some have a fraction. Whole numbers in a list are taken for ids."""
    field, error, most = Field(name, "category"), "", settings.profile.list_length
    texts, given = items.as_text().values, settings.of_column(name)
    found = examine(Sample.of(name, texts, settings.input), given, settings.input)
    numbers, _ = (
        cells.parse(texts, settings.input) if items.is_text else (items.values.to_numpy(), 0)
    )
    if isinstance(found.notation, Number) and (numbers > np.floor(numbers)).any():
        as_numbers = tally.merge([Tally(pa.array(numbers + 0.0), items.counts)])
        field, error = _number(name, as_numbers, settings)[0], found.error.removeprefix("Column ")
    cut = f"{name!r} has lists of up to {longest} items; profile.list_length reads the last {most}."
    field = replace(field, length=min(max(longest, 1), most))
    return Draft(field, False, cut * (longest > most), error)


def _category(name: str, sample: Tally) -> Draft:
    present = pc.not_equal(sample.values, "").to_numpy(zero_copy_only=False)
    rows = tally.rows(sample.counts)[present].sum(axis=1)
    return Draft(Field(name, "category"), _is_unique(rows))


def _is_unique(rows: Counts) -> bool:
    return bool(len(rows) >= max(_ENOUGH_TO_CALL_UNIQUE, 0.999 * rows.sum()))


def _acts_as_id(values: cells.Numbers, counts: Counts, edges: list[float]) -> bool:
    """Whether whole numbers say clearly more one by one than in ranges, as ids do."""
    counts = counts[:, counts.any(axis=0)]
    ranges = tally.summed(np.searchsorted(edges, values, side="right"), counts, len(edges) + 1)
    if counts.shape[1] < 2:
        return False
    return held_out_gain(counts) > 1.25 * max(held_out_gain(ranges), 0) + 15
