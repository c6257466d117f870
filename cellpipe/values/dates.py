"""Dates, times and durations as people write them, to seconds. A date's count from 1970, UTC."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.values import cells
from cellpipe.values.cells import Numbers

DAY = 86_400
ORDERS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
"""The readings of a date such as 01/02/03, whatever stands between its parts."""
COMPACT = "%Y%m%d"
TWO_DIGIT_YEAR = (
    r"^\d\d?\D+\d\d?\D+\d\d($|\D)|^(\d\d?\W?)?[A-Za-z]{3,9}\W+(\d\d?\W+)?\d\d($| \d\d?:)"
)

_IN_ANY_ORDER = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y"]
_IN_ANY_ORDER += ["%Y %b", "%d %b %y", "%b %d %y", "%b %y"]
# Of dates in digits alone. The others would be versions, ranges or fractions.
_DIGITS = re.compile(
    r"\d+([/-])\d+\1\d+|(\d+\. ?\d+\. ?\d{4}|\d{4}\. ?\d+\. ?\d+|\d\d\.\d\d\.\d\d)\.?"
    r"|\d{4}[/-]\d\d|\d\d?[/-]\d{4}|\d{4}[年년].*"
)
_FILLERS = {"st", "nd", "rd", "th", "of", "年", "月", "日", "년", "월", "일"}
_FILLERS |= {name[:size].lower() for name in calendar.day_name for size in (3, None)}
_MONTHS = {name[:size].lower(): name[:3] for name in calendar.month_name for size in (3, 4, None)}
_MOMENT = (
    r"^(?P<day>[^:]{6,40}?)(?:(?:t|,? at |[ ,:_]+)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
    r"(?::(?P<seconds>\d\d))?(?: utc)?)?)?$"
)
_CLOCK = r"(?i)^\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?$"
_DURATION = r"^(-?\d+ days?(,? \+?\d+:\d\d:\d\d(\.\d+)?)?|-?\d+:\d\d:\d\d(\.\d+)?|P\d+DT[\d.HMS]+)$"
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_EPOCH, _SERIALS = 25_569, (20_000, 70_000)
_COMPACTS, _LATEST_SECONDS = (19e6, 21e6), 1e11


def seconds(texts: pa.Array, date_format: str = "") -> Numbers:
    """NaN where a text is no date. `date_format` is one of `ORDERS`, or strptime's codes.

    An ISO date or one with a named month is read whatever that says.
    """
    if "%" not in date_format:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                texts[:8].cast(kind := pa.timestamp("us", zone))  # Failing on many is slow.
                return _of_array(texts.cast(kind))
        return _in_order(texts, date_format)
    import pandas as pd  # Only tables with such a setting pay for this import, in every worker.

    times = pd.to_datetime(texts.to_pandas(), format=date_format, utc=True, errors="coerce")
    read = _of_array(pa.array(times))
    rest = np.flatnonzero(np.isnan(read))
    read[rest] = _in_order(texts.take(rest), "")
    return read


def durations(texts: pa.Array) -> Numbers:
    """As pandas and Python write them. A time of day counts from midnight."""
    read = np.full(len(texts), np.nan)
    if (is_clock := cells.matches(texts, _CLOCK)).any():
        moments = pc.binary_join_element_wise("1970-01-01", texts.filter(is_clock), " ")
        read[is_clock] = _in_order(moments, "")
    if (is_span := np.isnan(read) & cells.matches(texts, _DURATION)).any():
        import pandas as pd

        spans = pd.to_timedelta(texts.filter(is_span).to_pandas(), errors="coerce")
        read[is_span] = _of_array(pa.array(spans))
    return read


def of_numbers(numbers: Numbers) -> Numbers:
    """The numbers in a column of dates are seconds, unless their size shows them to be otherwise.

    They may be written as 20240314, be a spreadsheet's serial days, or be fractions of a second.
    """
    if not len(present := numbers[np.isfinite(numbers)]):
        return numbers
    low, high = present.min(), present.max()
    if 1e8 <= low <= high < _LATEST_SECONDS:
        return numbers
    if _SERIALS[0] <= low <= high <= _SERIALS[1]:
        return np.round((numbers - _SERIAL_EPOCH) * DAY, 3)
    middle = np.median(np.abs(present))
    if _COMPACTS[0] < middle < _COMPACTS[1]:
        distinct, places = np.unique(numbers, return_inverse=True)
        compact = seconds(cells.as_text(distinct), COMPACT)[places]
        if np.isfinite(compact).sum() > len(present) / 2:
            return compact
    return numbers / next((n for n in (1, 1e3, 1e6) if middle / n < _LATEST_SECONDS), 1e9)


def could_be_meant(numbers: Numbers) -> bool:
    """Whether all are written as 20240314, or are a spreadsheet's days from 2000 to 2039."""
    low, high = numbers.min(), numbers.max()
    if _COMPACTS[0] < low <= high < _COMPACTS[1]:
        return bool(np.isfinite(seconds(cells.as_text(numbers), COMPACT)).all())
    return bool(36_526 <= low <= high < 51_136)


def as_times(read: Numbers) -> pa.Array:
    """To the microsecond. What lies beyond any calendar is missing."""
    is_date = np.abs(read) < 10 * _LATEST_SECONDS
    whole = np.floor(read := np.where(is_date, read, 0))
    ticks = whole.astype(np.int64) * 10**6 + np.rint((read - whole) * 1e6).astype(np.int64)
    return pa.array(ticks, pa.timestamp("us"), mask=~is_date)


def as_text(read: Numbers) -> pa.Array:
    """In ISO form, without the parts that are zero."""
    written = as_times(read).cast(pa.string())
    return pc.replace_substring_regex(written, r"( 00:00:00)?\.0+$", "")


def _of_array(times: pa.Array) -> Numbers:
    return cells.plain("", times).to_numpy(zero_copy_only=False, writable=True)


def _in_order(texts: pa.Array, order: str) -> Numbers:
    """A column has few distinct days, so strptime reads those and the clock is added after."""
    found = pc.extract_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")), _MOMENT)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    days = parts["day"].fill_null("").dictionary_encode()
    known = np.array([_day(text, order) for text in days.dictionary.to_pylist()], float)

    def part(name: str) -> Numbers:
        return pc.ascii_lpad(parts[name].fill_null(""), 1, "0").cast(pa.float64()).to_numpy()

    hour, has_half = part("hour"), cells.matches(parts["half"], ".")
    hour = np.where(hour < np.where(has_half, 13, 24), hour, np.nan)
    hour = np.where(has_half, hour % 12 + 12 * cells.matches(parts["half"], "p"), hour)
    zone = 3600 * part("hours") + 60 * part("minutes") + part("seconds")
    clock = 3600 * hour + 60 * part("minute") + part("second")
    clock += np.where(cells.matches(parts["sign"], "-"), zone, -zone)
    parts["fraction"] = pc.ascii_rpad(parts["fraction"], 6, "0")
    return ((DAY * known[days.indices.to_numpy()] + clock) * 1e6 + part("fraction")) / 1e6


@lru_cache(maxsize=2**17)
def _day(text: str, order: str) -> float:
    """Since 1970, or NaN."""
    words = [word for word in re.findall(r"\d+|[^\W\d]+", text) if word not in _FILLERS]
    shape = " ".join(
        "%b" if word in _MONTHS else "%Y" if len(word) == 4 else "%d" for word in words
    )
    pattern = _patterns(order).get(shape)
    # A spreadsheet writes a month as Mar-24, while Mar 24 is more likely a day.
    if (
        pattern
        and ("%b" in shape or _DIGITS.fullmatch(text))
        and (pattern != "%b %y" or "-" in text)
    ):
        with suppress(ValueError):
            spaced = " ".join(_MONTHS.get(word, word) for word in words)
            return datetime.strptime(spaced, pattern).toordinal() - _EPOCH
    return np.nan


@cache
def _patterns(order: str) -> dict[str, str]:
    """By their shapes, in which every number of two digits is %d."""
    return {re.sub("%[my]", "%d", one): one for one in (*ORDERS.get(order, ()), *_IN_ANY_ORDER)}
