"""Dates, times and durations as people write them, to seconds. A date's count from 1970, UTC."""

import calendar
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import cells, notation
from cellpipe.values.cells import Numbers
from cellpipe.values.notation import LONGEST_VALUE, Notation, Reading, UnreadableError

DAY = 86_400
SERIAL_EPOCH = 25_569
"""A spreadsheet's number for 1970-01-01."""
ORDERS = DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"
FORMATS = {
    "nnY": {DAY_FIRST: "dmY", MONTH_FIRST: "mdY"},
    "nnn": {DAY_FIRST: "dmy", MONTH_FIRST: "mdy", YEAR_FIRST: "ymd"},
    **{
        re.sub("[dmy]", "n", one): {"": one}
        for one in ("Ymd", "Ym", "mY", "dbY", "bdY", "Ybd", "bY", "Yb", "dby", "bdy", "by")
    },
}
"""strptime's codes in each order, by a day's parts: Y for a year, b for a name and n for others."""
CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?P<rest>:\d\d)?( utc)?)?"
)
MOMENT = re.compile(rf"(?P<day>[^:]{{6,40}}?)(?:(?:t|,? at |[ ,:_]+){CLOCK})?")
SPAN = re.compile(rf"(?:(?P<day>-?\d+) days?,? ?\+?)?(?:{CLOCK})?")

# Of dates in digits alone. The others would be versions, ranges or fractions.
_DIGITS = re.compile(
    r"\d+([/-])\d+\1\d+|(\d+\. ?\d+\. ?\d{4}|\d{4}\. ?\d+\. ?\d+|\d\d\.\d\d\.\d\d)\.?"
    r"|\d{4}[/-]\d\d|\d\d?[/-]\d{4}|\d{4}[年년].*"
)
COMPACT = re.compile(r"((?:19|20)\d\d|2100|2999|9999)(\d\d)(\d\d)?(?:[t ]?(\d\d)(\d\d)(\d\d)z?)?")
_LOCAL_TIME = r"^(?P<day>\d+[./-]\w+[./-]\d+) (?P<clock>\d\d:\d\d(?::\d\d)?)$"
_FILLERS = {"st", "nd", "rd", "th", "of", "年", "月", "日", "년", "월", "일"}
_FILLERS |= {name[:size].lower() for name in calendar.day_name for size in (3, None)}
_MONTHS = {name[:size].lower(): name[:3] for name in calendar.month_name for size in (3, 4, None)}
_EPOCH, _SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)
# From 1927 to 2119, and 9999-12-31. Seconds reach from 1653 to 2286 before the next unit begins.
_SERIALS, _LAST_SERIAL, _MOST_SECONDS = (10_000, 80_000), 2_958_465, 1e10
_NO_DATE = "is not a date. Correct it, add it to input.missing, or set columns.{name}.date_format."


@dataclass(frozen=True)
class Date(Notation):
    """
    >>> Date(order=DAY_FIRST).values(["2.1.1970", "02/01/70", "Jan 2nd, 1970", 19700102, 25570])
    [86400.0, 86400.0, 86400.0, 86400.0, 86400.0]
    """

    order: str = ""
    """Of a date such as 01/02/2024, if training had any."""
    dotted_order: str = DAY_FIRST
    """Of one such as 01.02.2024."""
    pattern: str = ""
    """The user's own, in strptime's codes."""
    last_year: int = 2068
    """A year of two digits lies in the century that ends with this. 0: there is no such century."""
    per_second: float = 0
    """If training's dates were counts: how many of their unit make a second."""
    shapes: tuple[str, ...] = ()
    """For SQL: the `shape` of training's texts."""
    kind: Literal["date"] = "date"

    def of_text(self, text: str) -> Reading:
        if self.pattern:
            with suppress(ValueError):
                moment = datetime.strptime(text, self.pattern)
                moment = moment.replace(self._year(moment.year)) if "%y" in self.pattern else moment
                return Reading((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _SECOND)
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?", text):
            return self.of_number(float(text))
        day, clock = split(text)
        days, order = readings(day), self.order_of(day)
        matter = "order" + " of dotted dates" * ("." in day)
        if not days:
            raise UnreadableError(_NO_DATE)
        if len(days) == 1:
            ((order, found),) = days.items()
            return Reading(self._seconds(found, clock), ((matter, order),) * bool(order))
        if len(set(days.values())) == 1:
            return Reading(self._seconds(next(iter(days.values())), clock))
        if order not in days:
            raise UnreadableError(
                f"may be {' or '.join(days)}. Say which, as in "
                f"--set columns.{{name}}.date_format={next(iter(days))}."
            )
        return Reading(self._seconds(days[order], clock), (), ((matter, order),))

    def order_of(self, day: str) -> str:
        return self.dotted_order if "." in day else self.order

    def of_number(self, number: float) -> Reading:
        """Its size tells 20240314, a spreadsheet's serial day, and seconds or their fractions."""
        if _SERIALS[0] <= number < _SERIALS[1] or number == _LAST_SERIAL:
            return Reading(round((number - SERIAL_EPOCH) * DAY, 3))
        if not math.isfinite(number) or (not number and "99999999" in self.shapes):
            return Reading(np.nan)
        if number.is_integer() and COMPACT.fullmatch(digits := f"{number:.0f}"):
            with suppress(UnreadableError):
                day, clock = split(digits)
                if days := readings(day):
                    return Reading(self._seconds(days[""], clock))
            if len(digits) == 8 and number % 100:  # Midnight in seconds ends in two zeros.
                raise UnreadableError(_NO_DATE)
        if 0 < number < _SERIALS[0] and self.per_second < 1:
            raise UnreadableError(f"may count days or seconds, and so {_NO_DATE}")
        # A "never" such as 9999-12-31 is far off, but at a day's start or end.
        is_never = abs(number) < 26 * _MOST_SECONDS and math.floor(number + 1) % DAY < 2
        scale = next((n for n in (1, 1e3, 1e6) if abs(number) < _MOST_SECONDS * n), 1e9)
        if number and not number % (DAY * 1e3 * scale) and scale < 1e9:  # Or a day near 1970.
            scale = max(min(self.per_second, 1e3 * scale), scale)
            return Reading(number / scale, (), (("unit", f"{scale:g}"),))
        if is_never and number % (DAY * 1e3):
            return Reading(number)
        return Reading(number / scale, (("unit", f"{scale:g}"),) * bool(number))

    def having_seen(self, values: Numbers) -> Self:
        if not len(seconds := values[np.abs(values) < _MOST_SECONDS]):
            return self
        first, last = np.floor(1970 + np.quantile(seconds, [0.001, 0.999]) / (365.2425 * DAY))
        return replace(self, last_year=int(first + last + 100) // 2 if last - first < 99 else 0)

    def overruled(self, given: ColumnSettings) -> Self:
        if given.date_format in ORDERS:
            return replace(self, order=given.date_format, dotted_order=given.date_format)
        return replace(self, pattern=given.date_format or self.pattern)

    def apply(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        if notation.is_time(array.type):
            return notation.in_microseconds(array)
        return super().apply(name, array, options)

    def of_numbers(self, numbers: Numbers) -> Numbers:
        distinct, index = np.unique(numbers, return_inverse=True)
        return np.array(self.of_distinct(distinct.tolist(), np.arange(len(distinct)), index))[index]

    def at_once(self, texts: pa.Array) -> Numbers | None:
        """ISO times by Arrow, and others by their few days and their clocks apart."""
        if self.pattern:
            return None
        for zone in (None, "UTC"):
            if (times := notation.cast(texts, pa.timestamp("us", zone))) is not None:
                return cells.numbers("", times, InputSettings())
        days, clocks = pc.extract_regex(texts, _LOCAL_TIME).flatten()
        clocks = notation.cast(
            pc.binary_join_element_wise("1970-01-01", clocks, " "), pa.timestamp("s")
        )
        if clocks is None or days.null_count > texts.null_count:
            return None
        distinct = days.dictionary_encode()
        midnights = pa.array(self.values(distinct.dictionary.to_pylist()), pa.float64())
        seconds = pc.add(midnights.take(distinct.indices), clocks.cast(pa.int64()))
        return seconds.to_numpy(zero_copy_only=False)

    def typed(self, numbers: Numbers) -> pa.Array:
        return as_times(numbers)

    def _seconds(self, day: tuple[int, int, int], clock: timedelta) -> float:
        year, month, number = day
        try:
            midnight = datetime(year if year > 0 else self._year(-year), month, number, tzinfo=UTC)
        except UnreadableError:
            raise
        except ValueError:
            raise UnreadableError(_NO_DATE) from None
        return (midnight - _EPOCH + clock) / _SECOND

    def _year(self, digits: int) -> int:
        if not self.last_year:
            raise UnreadableError("may lie in either of two centuries. Write its year in full.")
        return self.last_year - (self.last_year - digits) % 100


@dataclass(frozen=True)
class Duration(Notation):
    """As pandas and Python write one. A time of day counts from midnight, and a number is seconds.

    >>> Duration().values(["1 days 02:00:00", "2:30 PM", "90"])
    [93600.0, 52200.0, 90.0]
    """

    shapes: tuple[str, ...] = ()
    kind: Literal["duration"] = "duration"

    def of_text(self, text: str) -> Reading:
        with suppress(ValueError, OverflowError):
            if match := SPAN.fullmatch(text.lower()):
                with suppress(UnreadableError):
                    return Reading((timedelta(int(match["day"] or 0)) + _clock(match)) / _SECOND)
            if re.fullmatch(r"-?\d+:\d\d:\d\d(\.\d+)?|P\d+DT[\d.HMS]+", text):
                import pandas as pd  # Few tables pay for this import, in every worker.

                return Reading(pd.Timedelta(text).total_seconds())
            return Reading(float(text))
        raise UnreadableError("is no duration, such as 38 days or 14:30, nor a number of seconds.")


def split(text: str) -> tuple[str, timedelta]:
    """(its day as it is written, the time from that day's midnight in UTC)."""
    text = unicodedata.normalize("NFKC", text[:LONGEST_VALUE]).lower()
    if compact := COMPACT.fullmatch(text):
        year, month, day, *clock = compact.groups()
        text = f"{year}-{month}-{day or '01'} {':'.join(one or '00' for one in clock)}"
    if not (match := MOMENT.fullmatch(text)):
        raise UnreadableError(_NO_DATE)
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", match["day"]), _clock(match)


@lru_cache(maxsize=2**17)
def readings(day: str) -> dict[str, tuple[int, int, int]]:
    """(year, month, day) in each order that can be, or in "". A year of two digits is negative."""
    words = [word for word in re.findall(r"\d+|[^\W\d]+", day) if word not in _FILLERS]
    parts = "".join("b" if word in _MONTHS else "Y" if len(word) == 4 else "n" for word in words)
    # A spreadsheet writes a month as Mar-24, while Mar 24 is more likely a day.
    if not ("b" in parts or _DIGITS.fullmatch(day)) or (parts == "bn" and "-" not in day):
        return {}
    found = {}
    for order, codes in FORMATS.get(parts, {}).items():
        with suppress(ValueError):
            spaced = " ".join(_MONTHS.get(word, word) for word in words)
            read: date = datetime.strptime(spaced, " ".join(f"%{code}" for code in codes))
            found[order] = -(read.year % 100) if "y" in codes else read.year, read.month, read.day
    return found


def shape(text: str) -> str:
    """With 9 for each digit, and for each letter # in a month's name and _ in one of no account."""

    def masked(match: re.Match[str]) -> str:
        word = match[0]
        return "#" * len(word) if word in _MONTHS else "_" * len(word) if word in _FILLERS else word

    return re.sub("[0-9]", "9", re.sub("[a-z]+", masked, text.lower()))


def as_times(seconds: Numbers) -> pa.Array:
    """To the microsecond. What lies beyond any calendar is missing."""
    is_date = np.abs(seconds) < 100 * _MOST_SECONDS
    whole = np.floor(seconds := np.where(is_date, seconds, 0))
    ticks = whole.astype(np.int64) * 10**6 + np.rint((seconds - whole) * 1e6).astype(np.int64)
    return pa.array(ticks, pa.timestamp("us"), mask=~is_date)


def as_text(seconds: Numbers) -> pa.Array:
    """In ISO form, without the parts that are zero."""
    written = as_times(seconds).cast(pa.string())
    return pc.replace_substring_regex(written, r"( 00:00:00)?\.0+$", "")


def _clock(match: re.Match[str]) -> timedelta:
    if not match["hour"]:
        return timedelta()
    hour, half = int(match["hour"]), match["half"]
    hour = hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour + 24 * bool(half)
    zone = match["sign"] and f"{match['sign']}{match['hours']:0>2}:{match['minutes'] or '00'}"
    written = f"{hour:02}:{match['minute']}:{match['second'] or '00'}{zone or 'Z'}"
    try:
        return (
            datetime.combine(_EPOCH, time.fromisoformat(written + (match["rest"] or ""))) - _EPOCH
        )
    except ValueError:
        raise UnreadableError(_NO_DATE) from None
