"""Whether a column holds dates or durations, and how they are written."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import dates
from cellpipe.values.dates import DAY, DAY_FIRST, ORDERS, YEAR_FIRST, Date, Duration
from cellpipe.values.fitting.finding import EXAMINED, FEW_VALUES, Doubt, Finding, are_strays
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.notation import UnreadableError

_PROBE, _MOST_SHAPES, _SHORTEST_GAP = 100, 200, 5
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_Readings = dict[str, tuple[int, int, int]]


def date(sample: Sample, given: ColumnSettings, options: InputSettings) -> Finding | None:
    is_asked = given.kind == "date" or given.date_format or "date" in sample.typed
    probe = sample.some(_PROBE).to_pylist()
    if not is_asked and sum(map(bool, map(_readings, probe))) <= len(probe) / 2:
        return None
    texts = sample.some(EXAMINED).to_pylist()
    read = {text: days for text in texts if (days := _readings(text))}
    if not is_asked and sample.are_digits:
        # Such as 20240314. A warehouse writes 0 where there is none.
        if given != ColumnSettings() or {*texts} - {*read, "0"} or len(read) < 2:
            return None
    elif not is_asked and (strays := len(texts) - len(read)) and not are_strays(strays, len(texts)):
        return None
    sizes = [abs(float(text)) for text in texts if text not in read and _NUMBER.fullmatch(text)]
    found = Date(per_second=_per_second(sizes), shapes=_shapes(read))
    dotted = _orders({text: one for text, one in read.items() if "." in dates.split(text)[0]})
    others = {text: one for text, one in read.items() if "." not in dates.split(text)[0]}
    orders, doubt = _orders(others), None
    if len(orders) > 1 and not given.date_format:
        differing = (text for text, one in others.items() if len({*map(one.get, orders)}) > 1)
        doubt = next((Doubt("order", orders, text) for text in differing), None)
    order = orders[0] if orders and not doubt else ""
    found = replace(found, order=order, dotted_order=next(iter(dotted), DAY_FIRST)).overruled(given)
    found = replace(found, last_year=_last_year(texts, read, found))
    return Finding(found, doubt=doubt, shows=(("order", order),) * (len(orders) == 1))


def duration(sample: Sample, given: ColumnSettings, options: InputSettings) -> Finding | None:
    def is_one(text: str) -> bool:
        with suppress(UnreadableError):
            return bool(re.search(r":|day|^P", text) and Duration().of_text(text))
        return False

    if "duration" not in sample.typed:
        probe = sample.some(_PROBE).to_pylist()
        if sum(map(is_one, probe)) <= 0.9 * len(probe):
            return None
    texts = sample.some(EXAMINED).to_pylist()
    strays = len(texts) - len(spans := list(filter(is_one, texts)))
    is_sound = not strays or are_strays(strays, len(texts))
    return Finding(Duration(_shapes(spans))) if is_sound else None


def _readings(text: str) -> _Readings:
    with suppress(UnreadableError):
        if len(text) != 6 or not text.isdecimal():  # 202403 is more likely a number.
            return dates.readings(dates.split(text)[0])
    return {}


def _orders(read: dict[str, _Readings]) -> list[str]:
    """Those in which the most dates can be read."""
    counts = Counter(order for one in read.values() for order in one if order)
    orders = [order for order in ORDERS if counts[order] and counts[order] == max(counts.values())]
    days = {order: [one[order] for one in read.values() if order in one] for order in orders}
    if len(read) > FEW_VALUES and YEAR_FIRST in orders:  # Days taken for years spread over decades.
        spans = {order: len({year for year, _, _ in days[order]}) for order in orders}
        orders = [order for order in orders if spans[order] <= 2 * min(spans.values())]
    # Monthly snapshots are not the first days of each January.
    monthly = [order for order in orders if {day for _, _, day in days[order]} == {1}]
    is_sure = len(monthly) == 1 and len({year for year, _, _ in days[monthly[0]]}) > 1
    return monthly if is_sure else orders


def _last_year(texts: Sequence[str], read: dict[str, _Readings], found: Date) -> int:
    """Years of two digits lie close together, and their middle between 1950 and 2050."""
    order = found.order or found.dotted_order
    years = {(one.get(order) or next(iter(one.values())))[0] for one in read.values()}
    if "%y" in found.pattern:
        for text in texts:
            with suppress(ValueError):
                years.add(-(datetime.strptime(text, found.pattern).year % 100))
    if not len(short := np.unique([-year for year in years if year <= 0])):
        return found.last_year
    gaps = np.diff(short, append=short[0] + 100)
    if gaps.max() < _SHORTEST_GAP:
        return 0
    middle = (short[gaps.argmax()] + gaps.max() // 2 + 50) % 100
    return int(1999 + (middle - 50) % 100)


def _per_second(sizes: Sequence[float]) -> float:
    if not (middle := float(np.median(sizes)) if sizes else 0):
        return 0
    return 1 / DAY if middle < 1e5 else next((n for n in (1, 1e3, 1e6) if middle < 1e10 * n), 1e9)


def _shapes(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(dict(Counter(map(dates.shape, texts)).most_common(_MOST_SHAPES))))
