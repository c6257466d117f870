"""A field's buckets, gathered into bins that a person can read."""

import calendar
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.values import cells
from cellpipe.values.cells import Form, Numbers

Places = NDArray[np.intp]

_TINY = np.finfo(np.float64).tiny
# A bucket with fewer rows than this has less than a full rank.
_FULL_RANK = 50
_LAST_SECOND = 250e9
_NAMED = {"weekday": list(calendar.day_name), "month": calendar.month_name[1:]}


def positions(rows: NDArray[Any]) -> Numbers:
    """From 0 to 1, half by rows and half by rank, so that a count that is mostly 0 has a tail."""
    rank = np.minimum(rows / _FULL_RANK, 1)
    width = (rows / max(rows.sum(), 1) + rank / max(rank.sum(), 1e-9)) / 2
    return (np.cumsum(width) - width / 2).clip(0, 0.999)


def special_codes(field: Field, special: Sequence[float]) -> dict[int, float]:
    """A number's buckets that hold a special value which training has seen, each with its value."""
    if field.kind != "number":
        return {}
    codes = 1 + np.searchsorted(field.edges, special, side="right")
    paired = zip(codes.tolist(), special, strict=True)
    return {code: value for code, value in paired if field.counts[code].any()}


def ranges(field: Field, most: int, apart: Sequence[int] = ()) -> Places:
    """Each bucket's bin: 0 if missing, one of `most` ranges, or its own for a code `apart`."""
    is_apart = np.isin(np.arange(field.size), [MISSING, *apart])
    rows = np.where(is_apart, 0, field.counts.sum(axis=1))
    is_short = np.count_nonzero(rows) <= most
    steps = np.cumsum(rows > 0).clip(min=1) if is_short else (positions(rows) * most).astype(int)
    starts = (np.diff(steps) != 0) | is_apart[1:] | is_apart[:-1]
    of_code = np.append(0, np.cumsum(starts))
    of_code[1 + np.searchsorted(field.edges, field.as_missing, side="right")] = 0
    return np.unique(of_code, return_inverse=True)[1]


def names(field: Field, of_code: Places, form: Form, special: Sequence[float] = ()) -> list[str]:
    """Each bin's. A number's bin is one range, which may pass over special values."""
    members = [np.flatnonzero(of_code == one).tolist() for one in range(of_code.max() + 1)]
    if field.kind != "number":
        return [_listed(field, codes, form) for codes in members]
    values = special_codes(field, special)
    digits = _digits(sorted({edge for codes in members for edge in span(field, codes)}))
    return [
        "(missing)"
        if codes[0] == MISSING
        else f"{values[codes[0]]:.15g} (special)"
        if codes[0] in values
        else _range(*span(field, codes), form, digits)
        for codes in members
    ]


def span(field: Field, codes: Sequence[int]) -> tuple[float, float]:
    """(the lowest number of these buckets, the first that is above them)."""
    edges = [-math.inf, -math.inf, *field.edges, math.inf]
    return edges[min(codes)], edges[max(codes) + 1]


def bound(edge: float) -> tuple[float, bool]:
    """(a value, whether the edge lies just above it, to give it a bucket of its own)."""
    before = 0.0 if edge == _TINY else math.nextafter(edge, -math.inf)
    is_above = math.isfinite(edge) and len(repr(before)) < len(repr(edge)) - 8
    return (before, True) if is_above else (edge, False)


def texts(field: Field, codes: Sequence[int]) -> list[str]:
    """The values of a category that have these codes."""
    values = [field.values[code - 2] for code in codes if code > OTHER]
    return cells.as_text(np.array(values, float)).to_pylist() if field.kind == "id" else values


def _listed(field: Field, codes: list[int], form: Form) -> str:
    if codes == [MISSING]:
        return "(missing)"
    shown = texts(field, [code for code in codes if OTHER not in codes or len(codes) < 9])
    if form == "time":
        shown = [_time(float(one)) if one.lstrip("-").isdecimal() else one for one in shown]
    shown = [f'"{one}"' if ", " in one else one for one in shown]
    return ", ".join([*shown, *["(other)"] * (OTHER in codes)])


def _range(low: float, high: float, form: Form, digits: int) -> str:
    if form in _NAMED:
        first, last = max(np.ceil(low), 1), min(np.ceil(high), len(_NAMED[form]) + 1) - 1
        ends = dict.fromkeys(_NAMED[form][int(end) - 1] for end in (first, last) if first <= last)
        return " to ".join(ends) or "none"
    if form in ("whole", "truth"):
        return _whole_range(low, high, form)
    (first, is_above), (last, is_included) = bound(low), bound(high)
    start, end = (_time(one) if form == "time" else _number(one, digits) for one in (first, last))
    if first == last:
        return start
    parts = [f"{'>' if is_above else '≥'} {start}"] * math.isfinite(low)
    parts += [f"{'≤' if is_included else '<'} {end}"] * math.isfinite(high)
    return ", ".join(parts) or "any"


def _whole_range(low: float, high: float, form: Form) -> str:
    first, last = np.ceil(low) + 0.0, np.ceil(high) - 1
    if form == "truth" and (first > 0) != (last < 1):
        return "true" if first > 0 else "false"
    if math.isinf(first):
        return "any" if math.isinf(last) else f"≤ {last:.15g}"
    if first > last:
        return f"between {last:.15g} and {first:.15g}"
    if math.isinf(last):
        return f"≥ {first:.15g}"
    return f"{first:.15g}" if first == last else f"{first:.15g} to {last:.15g}"


def _digits(edges: list[float]) -> int:
    """As few as keep the edges apart."""
    values = {bound(edge)[0] for edge in edges}
    return next(n for n in range(4, 18) if len({_number(v, n) for v in values}) == len(values))


def _number(value: float, digits: int) -> str:
    return f"{value:.{max(digits - 5, 0)}f}" if 1e4 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def _time(seconds: float) -> str:
    if not -_LAST_SECOND / 5 < seconds < _LAST_SECOND:
        return f"{seconds:g}"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(
        " 00:00:00"
    ).removesuffix(":00")
