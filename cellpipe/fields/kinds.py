"""Whether a column is a number, an id or a category, decided once from a sample of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import listing
from cellpipe.fields import tally
from cellpipe.fields.buckets import fit_edges, given_edges
from cellpipe.fields.field import Field
from cellpipe.fields.iv import held_out_gain
from cellpipe.fields.tally import Counts, Tally
from cellpipe.fields.transforms import Transform, Words
from cellpipe.settings import Settings
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.values import cells, dates

_FEW_VALUES, _MANY_VALUES, _STRAY_SHARE = 10, 32, 0.01
_ENOUGH_TO_CALL_UNIQUE = 100


class Draft(NamedTuple):
    """A field with its kind and edges, before the full table is counted."""

    field: Field
    is_unique: bool = False
    warning: str = ""
    error: str = ""
    sampled_values: int = 0


def draft(name: str, sample: Tally, all_rows: int, settings: Settings) -> Draft:
    given, warning = settings.of_column(name), ""
    if given.kind == "category":
        return _category(name, sample.as_text())
    is_ordered = bool(given.kind or given.edges or given.special or name in settings.monotone)
    if sample.is_text:
        numbers, unreadable = cells.parse(sample.values, settings.input)
        # A spreadsheet may have turned a number such as 1.5 into a date.
        if (is_date := cells.matches(sample.values, r"^\d{4}-")).sum() < np.isfinite(
            numbers
        ).sum() / 2:
            numbers, unreadable = np.where(is_date, np.nan, numbers), unreadable | is_date
        if unreadable.any():
            return _doubtful(name, sample, numbers, unreadable)
        if np.isnan(numbers).all():
            return _category(name, sample)
        are_codes, warning = (False, "") if is_ordered else _by_its_codes(name, sample, numbers)
        if are_codes:
            return _category(name, sample, warning)
        sample = tally.merge([Tally(pa.array(numbers + 0.0), sample.counts)])
    field, values, counts = _number(name, sample, settings)
    is_whole = (values == np.floor(values)).all()
    if not is_ordered and len(values) > _FEW_VALUES and dates.could_be_meant(values):
        warning = (
            f"{name!r} may hold dates, as in {values[0]:.0f}, but is read as numbers. "
            f"For its weekday and month, set columns.{name}.kind=date."
        )
    if is_ordered or len(values) <= settings.profile.buckets or not is_whole:
        return Draft(field, warning=warning)
    if _is_unique(counts.sum(axis=1)) and values[-1] - values[0] < 10 * all_rows:
        return Draft(field, is_unique=True)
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
    item_draft, most = draft(name, items, 0, settings), settings.profile.list_length
    field = item_draft.field
    if field.kind != "category":
        numbers = cells.numbers(name, items.values, settings.input)
        if not (numbers != np.floor(numbers))[~np.isnan(numbers)].any():
            field = Field(name, "category")
    cut = f"{name!r} has lists of up to {longest} items; profile.list_length reads the last {most}."
    field = replace(field, length=min(max(longest, 1), most))
    return Draft(field, False, cut if longest > most else item_draft.warning, item_draft.error)


def _category(name: str, sample: Tally, warning: str = "", error: str = "") -> Draft:
    present = pc.not_equal(sample.values, "").to_numpy(zero_copy_only=False)
    return Draft(
        Field(name, "category"),
        _is_unique(tally.rows(sample.counts)[present].sum(axis=1)),
        warning,
        error,
    )


def _is_unique(rows: Counts) -> bool:
    return bool(len(rows) >= max(_ENOUGH_TO_CALL_UNIQUE, 0.999 * rows.sum()))


def _by_its_codes(name: str, sample: Tally, numbers: cells.Numbers) -> tuple[bool, str]:
    """(whether digits that a float would merge make it a category, a warning)."""
    is_code = cells.are_codes(sample.values, numbers)
    if not is_code.any():
        return False, ""
    present, rows = ~np.isnan(numbers), tally.rows(sample.counts).sum(axis=1)
    # Postcodes have one width, however few of them begin with a zero.
    has_widths = len(pc.unique(pc.binary_length(sample.values.filter(present)))) > 1
    is_many, share = present.sum() > _MANY_VALUES, rows[is_code].sum() / rows[present].sum()
    holds = f"{name!r} holds {listing(sample.values.filter(is_code)[:3].to_pylist())}"
    if has_widths and is_many and share < _STRAY_SHARE:
        return (
            False,
            f"{holds}, but is read as numbers. If they are codes, add it to --categorical.",
        )
    is_doubtful = is_many and (share < 0.5 or not (numbers[is_code] >= EXACT_INTEGERS).all())
    remedy = f"If they are amounts, set columns.{name}.kind=number."
    return True, f"{holds}, so it is read as a category. {remedy}" * bool(is_doubtful)


def _doubtful(name: str, sample: Tally, numbers: cells.Numbers, unreadable: cells.Mask) -> Draft:
    """Text makes a category, but never silently of a column that was meant as numbers."""
    rows, readable = tally.rows(sample.counts).sum(axis=1), ~np.isnan(numbers)
    # A frequent word such as "unknown" among many numbers is a marker, however many rows it has.
    many_numbers = readable.sum() > max(_FEW_VALUES, 20 * unreadable.sum())
    if not many_numbers and rows[readable].sum() < 9 * rows[unreadable].sum():
        return _category(name, sample)
    if cells.are_codes(sample.values, numbers).sum() > _STRAY_SHARE * readable.sum():
        return _category(name, sample)
    odd = listing(sample.values.filter(unreadable)[:3].to_pylist())
    problem = f"{name!r} is mostly numbers but also holds {odd}"
    if not many_numbers:
        return _category(name, sample, f"{problem}, so it is read as a category.")
    remedy = "correct that, name markers of a missing value in input.missing"
    return _category(name, sample, error=f"{problem}: {remedy}, or add it to --categorical.")


def _acts_as_id(values: cells.Numbers, counts: Counts, edges: list[float]) -> bool:
    """Whether whole numbers say clearly more one by one than in ranges, as ids do."""
    counts = counts[:, counts.any(axis=0)]
    ranges = tally.summed(np.searchsorted(edges, values, side="right"), counts, len(edges) + 1)
    if counts.shape[1] < 2:
        return False
    return held_out_gain(counts) > 1.25 * max(held_out_gain(ranges), 0) + 15
