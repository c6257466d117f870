"""A *group* is the rows of one period and segment. It goes by one whole number."""

from collections.abc import Iterator
from datetime import date
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import CellpipeError
from cellpipe.fields.bins import Places
from cellpipe.fields.rates import Integers
from cellpipe.settings import InputSettings
from cellpipe.values import cells

Every = Literal["day", "week", "month", "quarter"]

UNDATED = 0
"""The group of the rows that have no time."""
WHOLE = 31
"""In place of a segment: all the rows of the period."""
MOST = 10_000
PLAUSIBLE_SECONDS = 3e8, 4.2e9

_DAY = 86_400
_MONTHS = {"month": 1, "quarter": 3}
_EPOCH = date(1970, 1, 1).toordinal()
_ADVICE = "needs dates such as 2025-09-01 or 2025-09, timestamps, or seconds since 1970"


def seconds(name: str, column: pa.Array, options: InputSettings) -> cells.Numbers:
    """Since 1970, UTC. A month's number, or 20250901, would otherwise pass for a day of 1970."""
    plain = cells.plain(name, column)
    if pa.types.is_dictionary(plain.type):
        days = pc.replace_substring_regex(plain.dictionary, r"^(\d{4}-\d\d)$", r"\1-01")
        column = pa.DictionaryArray.from_arrays(plain.indices, days)
    try:
        times = cells.numbers(name, column, options)
    except CellpipeError as error:
        raise CellpipeError(f"The time column {_ADVICE}. {error}") from None
    is_odd = (times < PLAUSIBLE_SECONDS[0]) | (times > PLAUSIBLE_SECONDS[1])
    odd = column.filter(pa.array(is_odd))
    if len(odd) and cells.form(name, odd, options) != "time":
        raise CellpipeError(f"The time column {name!r} {_ADVICE}, and holds {odd[0].as_py()!r}.")
    ordinals = times / _DAY + _EPOCH
    return np.where((ordinals >= 1) & (ordinals < date.max.toordinal() + 1), times, np.nan)


def of_rows(times: cells.Numbers, every: Every, segments: Places | int) -> Integers:
    days = np.floor(np.nan_to_num(times) / _DAY).astype(np.int64)
    if every == "week":
        days -= (days + 3) % 7  # 1970 began on a Thursday, and a week begins on Monday.
    elif every in _MONTHS:
        months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
        days = (months - months % _MONTHS[every]).astype("M8[M]").astype("M8[D]").astype(np.int64)
    return np.where(np.isnan(times), UNDATED, (days + _EPOCH) * (WHOLE + 1) + segments)


def members(groups: Integers) -> Iterator[tuple[int, Places]]:
    """Each group, with the places of its rows."""
    order = np.argsort(groups, kind="stable")
    distinct, starts = np.unique(groups[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def whole(group: int) -> int:
    return group | WHOLE


def segment(group: int) -> int:
    return group & WHOLE


def period(group: int, every: Every) -> str:
    return date.fromordinal(group // (WHOLE + 1)).isoformat()[: 7 if every in _MONTHS else 10]


def check_count(count: int) -> None:
    if count > MOST:
        raise CellpipeError(
            f"There are over {MOST:,} periods, counting each segment's. "
            "Choose a longer --every or a later --since, or leave out --by."
        )
