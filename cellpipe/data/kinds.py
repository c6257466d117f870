"""Whether a column is a number, an id or a category, decided once from a sample of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.data import cells, tally
from cellpipe.data.buckets import fit_edges
from cellpipe.data.fields import Field
from cellpipe.data.iv import held_out_gain
from cellpipe.data.tally import Counts, Tally
from cellpipe.errors import listing
from cellpipe.settings import Settings

# Such as 1,5 or 1,234.50 or $12 or 12% or (3.5) or 1 234.
_DRESSED_NUMBER = r"^\(?[-+−]?[$€£¥]? ?[-−]?\d[\d.,' \x{a0}\x{202f}]*[$€£¥%]?[)-]?$"
_LOCAL_DATE = r"^(\d{1,2}[./-]\w{1,3}[./-]\d{2,4}|\d{4}/\d\d?/\d\d?)\b[ \d:APM]*$"
_ADDRESS_OR_VERSION = r"^\d+(\.\d+){2,}$"
_FEW_VALUES = 10
_ENOUGH_TO_CALL_UNIQUE = 100


class Draft(NamedTuple):
    """A field with its kind and edges, before the full table is counted."""

    field: Field
    is_unique: bool = False
    warning: str = ""
    error: str = ""
    sampled_values: int = 0


def draft(name: str, sample: Tally, all_rows: int, settings: Settings) -> Draft:
    if name in settings.categorical or name in settings.role_columns:
        return _category(name, sample.as_text())
    if sample.is_text:
        numbers, unreadable = cells.parse(sample.values, settings.input)
        if unreadable.any():
            return _doubtful(name, sample, numbers, unreadable)
        if np.isnan(numbers).all() or _are_codes(sample.values, numbers):
            return _category(name, sample)
        sample = tally.merge([Tally(pa.array(numbers + 0.0), sample.counts)])
    numbers = sample.values.to_numpy()
    values, counts = numbers[~np.isnan(numbers)], sample.counts[~np.isnan(numbers)]
    buckets, weighted, counts = settings.profile.buckets, tally.weighted(counts), tally.rows(counts)
    rows, edges = (
        counts.sum(axis=1),
        fit_edges(values, weighted.sum(axis=1), buckets, settings.profile.special),
    )
    field = Field(name, "number", edges)
    if name in settings.monotone or len(values) <= buckets or (values != np.floor(values)).any():
        return Draft(field)
    if _is_unique(rows) and values[-1] - values[0] < 10 * all_rows:
        return Draft(field, is_unique=True)
    return Draft(Field(name, "id") if _acts_as_id(values, counts, edges) else field)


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


def _matches(values: pa.Array, pattern: str) -> cells.Mask:
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def _are_codes(values: pa.Array, numbers: cells.Numbers) -> bool:
    """Digits that a float would merge: 00123 with 123, or neighbours above 2^53."""
    too_long = _matches(values, r"^-?\d+$") & (np.abs(numbers) >= cells.EXACT_INTEGERS)
    return bool(too_long.any() or _matches(values, r"^0\d+$").any())


def _doubtful(name: str, sample: Tally, numbers: cells.Numbers, unreadable: cells.Mask) -> Draft:
    """Text makes a category, but never silently of a column that was meant as numbers."""
    rows = tally.rows(sample.counts).sum(axis=1)
    readable = ~np.isnan(numbers)
    is_date = unreadable & _matches(sample.values, _LOCAL_DATE)
    dressed = unreadable & ~is_date & _matches(sample.values, _DRESSED_NUMBER)
    dressed &= ~_matches(sample.values, _ADDRESS_OR_VERSION)
    odd = listing(sample.values.filter(unreadable)[:3].to_pylist())
    if rows[is_date].sum() > rows[unreadable].sum() / 2:
        advice = "Write them as 2024-01-31 to use them as times."
        return _category(name, sample, f"{name!r} has dates ({odd}) read as categories. {advice}")
    numeric = readable | dressed
    words = unreadable & ~dressed
    # A frequent word such as "unknown" among many numbers is a marker, however many rows it has.
    many_numbers = numeric.sum() > max(_FEW_VALUES, 20 * words.sum())
    if not many_numbers and rows[numeric].sum() < 9 * rows[words].sum():
        return _category(name, sample)
    if _are_codes(sample.values.filter(readable), numbers[readable]):
        return _category(name, sample)
    problem = f"{name!r} is mostly numbers but also holds {odd}"
    if dressed.any() and pc.any(pc.match_substring(sample.values.filter(dressed), ",")).as_py():
        remedy = "set input.decimal=, for decimal commas, or remove thousands separators"
    elif dressed.any():
        remedy = "remove units and separators, and check input.decimal"
    elif many_numbers:
        remedy = "name markers of a missing value in input.missing"
    else:
        return _category(name, sample, f"{problem}, so it is read as a category.")
    return _category(name, sample, error=f"{problem}: {remedy}, or add it to --categorical.")


def _acts_as_id(values: cells.Numbers, counts: Counts, edges: list[float]) -> bool:
    """Whether whole numbers say clearly more one by one than in ranges, as ids do."""
    counts = counts[:, counts.any(axis=0)]
    ranges = tally.summed(np.searchsorted(edges, values, side="right"), counts, len(edges) + 1)
    if counts.shape[1] < 2:
        return False
    return held_out_gain(counts) > 1.25 * max(held_out_gain(ranges), 0) + 15
