"""Training's decision on each column's notation. `_TRIED` lists the notations in their order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cellpipe.errors import CellpipeError, listing
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import cells
from cellpipe.values.categories import Category
from cellpipe.values.dates import Date
from cellpipe.values.fitting import as_dates, as_numbers
from cellpipe.values.fitting.finding import FEW_VALUES, Finding
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.numbers import Number
from cellpipe.values.schema import AnyNotation, Notations

_TRIED: tuple[Callable[[Sample, ColumnSettings, InputSettings], Finding | None], ...] = (
    as_numbers.truth,
    as_dates.date,
    as_dates.duration,
    as_numbers.number,
)
_PROBE, _MANY_VALUES, _MOST_WORDINGS = 200, 30, 10
# Most texts are plainly names, and need no closer look.
_NAME = r"^[^\d\x{ff10}-\x{ff19}]*$|^([A-Za-z]|[A-Z]{2}|\w+_)\d+$"
# A year with another number beside it, a quarter or a week, a clock, or a day of a named month.
_LIKE_A_DATE = (
    r"^(19|20)\d\d([/_ -]?[QWM]\d\d?$|[/_-]\d\d?[/_-]\d|\d{4}[T ]\d)|^Q\d.(19|20)\d\d$"
    rf"|^\d\d?[./ -]+(\d\d?|{cells.LETTER}+\.?)[./ -]+(19|20)\d\d\b|^.{{0,15}}\d:\d\d.*(19|20)\d\d$"
    r"|(?i)^[\d -]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(\W?\d\d?$|$)|^\d\d/\d\d$"
)
_LIKE_A_NUMBER = rf"^({cells.LETTER}{{1,3}}\.? |\w*\p{{Sc}} ?|PT?|\W ?)\d[\d.,' ]*\D*$"


def examine(sample: Sample, given: ColumnSettings, options: InputSettings) -> Finding:
    """What a column's own cells say."""
    if given.kind == "text":
        return Finding(Category())
    is_told = given.kind == "date" or given.date_format or as_numbers.is_asked_for(given)
    is_name = cells.matches(sample.some(_PROBE), _NAME)
    is_names = len(is_name) > FEW_VALUES and is_name.mean() >= 0.5 and not is_told
    findings = (fit(sample, given, options) for fit in (() if is_names else _TRIED))
    found = next(filter(None, findings), None) or Finding(Category())
    if given.kind == "category":
        return as_category(sample, found)
    if isinstance(found.notation, Category):
        return Finding(_in_one_case(sample), found.warning or _likeness(sample))
    return found


def as_category(sample: Sample, found: Finding) -> Finding:
    """Its values go by their meaning, unless two are one number, as versions 1.1 and 1.10 are."""
    of = found.notation
    if isinstance(of, Number) and (of.unit or as_numbers.would_merge(sample, of)):
        of = Category()
    if isinstance(of, Category) or found.error:
        return Finding(_in_one_case(sample))
    return Finding(Category(of), doubt=found.doubt)


def settle(
    findings: Mapping[str, Finding], trained: Notations, needed: Iterable[str] = ()
) -> tuple[Notations, list[str]]:
    """(the notations, warnings). A column in doubt follows the others, or else the `trained` one.

    Dates that stay in doubt are a category, unless they are `needed` as dates.
    """
    habits = {habit for one in findings.values() for habit in one.shows}
    notations, warnings, errors = Notations(), [], []
    for name, (notation, warning, error, doubt, _) in findings.items():
        if doubt:
            ways = [way for way in doubt.ways if (doubt.attribute, way) in habits]
            before = getattr(trained.get(name), doubt.attribute, "")
            if way := (len(ways) == 1 and ways[0]) or before * (before in doubt.ways):
                warning = doubt.warning(name, way)
            if way := way or doubt.likeliest:
                notation = _taking(notation, doubt.attribute, way, doubt.example)
            elif isinstance(notation, Category):
                notation = Category()
            elif isinstance(notation, Date) and name not in needed:
                notation = Category()
                warning = f"{doubt.question(name)} Until then its dates are categories."
            else:
                error = doubt.question(name)
        notations[name] = notation
        warnings += [warning] * bool(warning)
        errors += [error] * bool(error)
    if errors:
        more = [f"... and {len(errors) - 10} more columns."] * (len(errors) > 10)
        raise CellpipeError("\n".join(errors[:10] + more))
    return notations, warnings


def _taking(notation: AnyNotation, attribute: str, way: str, example: str) -> AnyNotation:
    if isinstance(notation, Category) and notation.of:
        return replace(notation, of=_taking(notation.of, attribute, way, example))  # type: ignore[arg-type]
    if isinstance(notation, Number):
        return replace(notation, decimal=way, is_grouped=way not in example)
    return replace(notation, **{attribute: way})  # type: ignore[arg-type]


def _in_one_case(sample: Sample) -> Category:
    """Lyon and LYON are one value, spelt as it mostly is. The grades a and A, or ids, are two."""
    coded = pc.utf8_lower(sample.texts).dictionary_encode()
    if len(coded.dictionary) == len(sample.texts):
        return Category()
    keys = coded.indices.to_numpy()
    twice = np.flatnonzero(np.bincount(keys)[keys] > 1)
    spelt = zip(sample.rows[twice], sample.texts.take(twice).to_pylist(), strict=True)
    texts = [text for _, text in sorted(spelt)]
    words = sum(
        sum(map(str.isalpha, one)) > 1 and one in (one.lower(), one.upper(), one.title())
        for one in texts
    )
    commonest = {text.lower(): text for text in texts}
    return Category(known=tuple(sorted(commonest.values())) if words > 0.8 * len(texts) else ())


def _likeness(sample: Sample) -> str:
    """A warning about a column that stays text, and may have been meant otherwise."""
    name, probe = sample.name, sample.some(_PROBE)
    examples = listing(probe[:3].to_pylist())
    is_like = cells.matches(probe, _LIKE_A_DATE)
    if is_like.sum() > len(probe) / 2 and cells.matches(probe, r"\d").all():
        return (
            f"{name!r} seems to hold dates ({examples}), but not all can be read, so it is a "
            f"category. Correct them, or set columns.{name}.date_format, as in %d/%m/%Y."
        )
    if len(probe) <= _MANY_VALUES or cells.matches(probe, _LIKE_A_NUMBER).mean() < 0.9:
        return ""
    wordings = pc.count_distinct(pc.replace_substring_regex(probe, r"[\d.,' ]+", "")).as_py()
    return (
        f"{name!r} seems to hold numbers ({examples}), but not in a known unit and form, so it is "
        "a category. Write them plainly to use them as numbers, or add it to --categorical."
    ) * (wordings <= _MOST_WORDINGS)
