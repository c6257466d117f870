"""What one column's own cells say about its notation."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import listing
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.sources import arrow_types
from cellpipe.values import cells, dates, likeness, notation, numerals
from cellpipe.values.notation import Content, Notation
from cellpipe.values.numerals import Numerals

FEW_VALUES = 10
_PROBE = 200
_LONG_TEXTS, _LONG_BYTES = 2000, 64
# Most texts are plainly names, and need no closer look.
_NAME = r"^[^\d\x{ff10}-\x{ff19}]*$|^([A-Za-z]|[A-Z]{2}|\w+_)\d+$"


class Doubt(NamedTuple):
    """The cells allow several readings, which differ."""

    setting: str
    choices: Sequence[str]
    example: str
    likeliest: str = ""
    """What to take when nothing else tells, if that is safe."""


class Finding(NamedTuple):
    notation: Notation
    doubt: Doubt | None = None
    warning: str = ""


class Column(NamedTuple):
    """The distinct texts that are not missing, and what its typed parts hold."""

    name: str
    texts: pa.Array
    typed: set[Content]

    @staticmethod
    def of(name: str, array: pa.Array, options: InputSettings) -> "Column":
        array, none = arrow_types.common(array), pa.array([], pa.string())
        # Very long whole numbers become text, which may show them to be codes.
        array = cells.plain(name, array) if pa.types.is_integer(array.type) else array
        if content := content_of(array.type):
            return Column(name, none, {content})
        if not arrow_types.is_single(array.type) or pa.types.is_null(array.type):
            return Column(name, none, set())
        values, index = notation.distinct(name, array, options)
        texts = values.filter(
            (np.bincount(index, minlength=len(values)) > 0) & ~notation.is_no_value(values)
        )
        # Long texts are no numbers or dates, and a few tell as much as all.
        if len(texts) > _LONG_TEXTS and texts.nbytes > _LONG_BYTES * len(texts):
            texts = texts.take(np.arange(_LONG_TEXTS))
        return Column(name, texts, set())

    @staticmethod
    def joined(parts: Sequence["Column"]) -> "Column":
        texts = pc.unique(pa.concat_arrays([part.texts for part in parts]))
        return Column(parts[0].name, texts, {one for part in parts for one in part.typed})

    @property
    def probe(self) -> pa.Array:
        return self.texts.take(np.arange(0, len(self.texts), 1 + len(self.texts) // _PROBE))


def content_of(kind: pa.DataType) -> Content | None:
    """Nothing, for text."""
    if pa.types.is_boolean(kind):
        return "truth"
    if pa.types.is_temporal(kind):
        return "time" if notation.is_time(kind) else "duration"
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return "number" if is_number else None


def examine(column: Column, given: ColumnSettings, options: InputSettings) -> Finding:
    """In training, where the column may hold anything."""
    if given.kind == "text":
        return Finding(Notation())
    if given.kind == "date" or given.date_format:
        finding = of_dates(column, given)
    elif given.kind == "number" or given.decimal or given.edges or given.special:
        is_odd = len(column.texts) and _content(column) in ("time", "duration")
        finding = (
            _of_content(column, given, options) if is_odd else of_numbers(column, given, options)
        )
    else:
        finding = _of_content(column, given, options)
    if given.kind != "category":
        return finding
    is_kept = finding.notation.unit or _would_merge(column, finding.notation)
    return Finding(
        replace(Notation() if is_kept else finding.notation, is_category=True), finding.doubt
    )


def of_dates(column: Column, given: ColumnSettings) -> Finding:
    name, texts, _ = column
    if given.date_format:
        return Finding(Notation("time", date_format=given.date_format, is_given=True))
    warning = ""
    if len(short := texts.filter(cells.matches(texts, dates.TWO_DIGIT_YEAR))):
        warning = (
            f"{name!r} has years of two digits ({listing(short[:1].to_pylist())}), which are read "
            "as 1969 to 2068. If some are earlier, write them in full."
        )
    rest = texts.filter(np.isnan(dates.seconds(texts)))
    if len(bare := rest.filter(cells.matches(rest, r"^-?\d{1,4}$"))):
        warning = (
            f"{name!r} has numbers among its dates ({listing(bare[:3].to_pylist())}), which are "
            "read as seconds since 1970. If they stand for none, leave those cells empty."
        )
    read = {order: dates.seconds(rest, order) for order in dates.ORDERS if len(rest)}
    counts = {order: np.isfinite(seconds).sum() for order, seconds in read.items()}
    if not (most := max(counts.values(), default=0)):
        return Finding(Notation("time"), None, warning)
    orders = [order for order in read if counts[order] == most]
    # Days that are taken for years spread over decades.
    spans = {order: np.nanmax(read[order]) - np.nanmin(read[order]) for order in orders}
    if len(rest) > FEW_VALUES and "year-first" in orders:
        orders = [order for order in orders if spans[order] <= 2 * min(spans.values())]
    differ = np.ptp(np.nan_to_num([read[order] for order in orders]), axis=0) > 0
    if not differ.any():
        return Finding(Notation("time", date_format=orders[0]), None, warning)
    doubt = Doubt("date_format", orders, rest.filter(differ)[0].as_py())
    return Finding(Notation("time"), doubt, warning)


def of_numbers(column: Column, given: ColumnSettings, options: InputSettings) -> Finding:
    texts = column.texts
    if not given.decimal and numerals.plain(texts) is not None:
        if not pc.any(pc.match_substring(texts, ".")).as_py():
            return Finding(Notation("number"))
        if cells.matches(texts[:_PROBE], r"\.(\d\d?|\d{4,})$").any():
            return Finding(Notation("number", decimal="."))
    written = Numerals.of(texts)
    fits = {mark: written.fit(mark) for mark in ".,"}
    unit = _unit(written.units.filter(fits["."] | fits[","]))
    shown = {mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in (".,", ",.")}
    is_marked = cells.matches(written.digits, "[.,]")
    either = written.digits.filter(fits["."] & fits[","] & is_marked)
    pointed = int(cells.matches(either, r"\.").sum())
    # One slip such as 12,5 must not make thousands of all the 1.234s.
    is_slip = not shown["."] and 0 < 10 * shown[","] < pointed and options.decimal != ","
    likelier = max(shown, key=shown.__getitem__) if any(shown.values()) and not is_slip else ""
    if mark := given.decimal or likelier:
        found = Notation("number", decimal=mark, unit=unit, is_given=bool(given.decimal))
        return Finding(replace(found, is_grouped=written.are_grouped(mark)))
    if not len(either):
        return Finding(Notation("number", unit=unit))
    # A fixed three decimals would leave no number without a mark, and free ones end in no zero.
    is_mixed = min(len(either), (fits["."] & ~is_marked).sum()) >= FEW_VALUES
    if pointed:
        is_safe = not (is_slip or (is_mixed and cells.matches(either, "0$").any()))
    else:
        is_safe = is_mixed or _is_currency(unit)
    likeliest = "," if options.decimal == "," else "." * bool(is_safe)
    doubt = Doubt("decimal", [".", ","], either[0].as_py(), likeliest)
    return Finding(Notation("number", unit=unit), doubt)


def _unit(units: pa.Array) -> str:
    """The commonest, so that reading names a cell with another."""
    counts = dict(
        zip(*(part.to_pylist() for part in pc.value_counts(units).flatten()), strict=True)
    )
    bare = counts.pop("", 0)
    unit = max(sorted(counts), key=counts.__getitem__, default="")
    # Beside bare numbers, 5k, 12% or a rare "2 years" may be on another scale.
    if unit in (*numerals.MULTIPLES, numerals.PERCENT):
        return unit if bare <= 1 else ""
    return unit if not unit or counts[unit] >= bare or _is_currency(unit) else ""


def _of_content(column: Column, given: ColumnSettings, options: InputSettings) -> Finding:
    content = _content(column)
    if content == "time":
        finding = of_dates(column, given)
    elif content == "number":
        finding = of_numbers(column, given, options)
    else:
        finding = Finding(Notation(content))
    if content != "text" and _is_sound(column, finding):
        return finding
    warning = likeness.to_values(column.name, column.probe)
    if content == "text":
        warning = warning or likeness.of_spellings(column.name, column.texts)
    return Finding(Notation(), None, warning)


def _content(column: Column) -> Content:
    """What most of it seems to hold."""
    probe = column.probe
    if not len(probe):
        return min(column.typed, key=["time", "duration", "number", "truth"].index, default="text")
    if len(probe) <= FEW_VALUES:
        is_truth = cells.matches(probe, "(?i)^(true|false)$")
        if is_truth.any() and (is_truth | cells.matches(probe, "^[01]$")).all():
            return "truth"
    if cells.matches(probe, _NAME).mean() >= 0.5:
        return "text"
    if numerals.plain(probe) is not None:
        return "time" if "time" in column.typed else "number"
    if cells.matches(probe, r"\d[^\d]+\d|\d{4}|\d\d$").any():
        read = np.isfinite([dates.seconds(probe, order) for order in dates.ORDERS])
        if read.any(axis=0).mean() > 0.5:
            return "time"
    if np.isfinite(dates.durations(probe)).mean() > 0.9:
        return "duration"
    written = Numerals.of(probe)
    return "number" if (written.fit(".") | written.fit(",")).mean() > 0.5 else "text"


def _is_sound(column: Column, finding: Finding) -> bool:
    """Whether to read it so. A few stray cells among many are then refused, by name."""
    found, texts = finding.notation, column.texts
    if found.holds == "number" and not found.unit and found.decimal != ",":
        # Words or codes among plain numbers are judged with the rows that they have, in `kinds`.
        numbers = numerals.plain(texts)
        if numbers is not None:
            return not cells.are_codes(texts, numbers).any()
        if not (
            found.is_grouped
            or finding.doubt
            or cells.matches(texts, r"\d[ ']\d|^\(|-$|[^ -~]").any()
        ):
            return False
    # Such as the networks 4G and 5G, or the keys 1001A and 1002A.
    is_named = found.unit.isalpha() and (
        len(texts) <= FEW_VALUES or found.unit in [*ascii_lowercase]
    )
    if is_named and not _is_currency(found.unit) and not cells.matches(texts, r"\d ").any():
        return False
    if doubt := finding.doubt:
        found = replace(found, **{doubt.setting: doubt.choices[0]})  # type: ignore[arg-type]
    strays = int(found.numbers(texts)[1].sum())
    return not strays or len(texts) - strays > max(FEW_VALUES, 20 * strays)


def _would_merge(column: Column, found: Notation) -> bool:
    """Whether two of a category's values are one number, as the versions 1.1 and 1.10 are."""
    if found.holds != "number":
        return False
    numbers, unreadable = found.numbers(column.texts)
    return len(np.unique(numbers[~unreadable])) < len(pc.unique(column.texts.filter(~unreadable)))


def _is_currency(unit: str) -> bool:
    return bool(cells.matches(pa.array([unit]), f"^({numerals.CURRENCY})$")[0])
