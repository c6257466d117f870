"""Whether a column holds numbers or truths, and how they are written."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import listing
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.values import cells, numbers, units
from cellpipe.values.categories import Category
from cellpipe.values.fitting.finding import EXAMINED, FEW_VALUES, Doubt, Finding, are_strays
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.notation import UnreadableError
from cellpipe.values.numbers import OTHER_MARK, Number, Numeral

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$|^(true|false)$"
_CODE = re.compile(
    r"[a-z]\d[\d.]*|[A-Z]{1,4}[-./ ]?\d[\dA-Z ./-]*|\d[\d.]*[AC-JLN-Z][\dA-Z]*|\d{5}-\d{4}"
)
_PROBE, _MANY_VALUES, _STRAY_SHARE, _MOST_UNITS, _MOST_DRESSES = 200, 32, 0.01, 5, 20


def is_asked_for(given: ColumnSettings) -> bool:
    return bool(given.kind == "number" or given.decimal or given.edges or given.special)


def truth(sample: Sample, given: ColumnSettings, options: InputSettings) -> Finding | None:
    words = set(map(str.lower, sample.texts[: FEW_VALUES + 1].to_pylist()))
    has_truths = "truth" in sample.typed or words & {"true", "false"}
    is_truth = has_truths and words <= {"true", "false", "0", "1"} and not given.date_format
    return Finding(Number(is_truth=True)) if is_truth else None


def number(sample: Sample, given: ColumnSettings, options: InputSettings) -> Finding | None:
    name, is_asked = sample.name, is_asked_for(given)
    if not len(sample.texts):
        return Finding(Number().overruled(given)) if sample.typed or is_asked else None
    probe = sample.some(_PROBE).to_pylist()
    if not is_asked and 2 * sum(map(bool, map(Numeral.of, probe))) < len(probe):
        return None
    is_plain = cells.matches(sample.texts, _PLAIN)
    plain, others = (sample.texts.filter(mask) for mask in (is_plain, ~is_plain))
    apart = {text: Numeral.of(text) for text in others[:: 1 + len(others) // EXAMINED].to_pylist()}
    dressed = {text: one for text, one in apart.items() if one}
    strays = [text for text in apart if text not in dressed]
    bare = list(
        filter(None, map(Numeral.of, plain[:: 1 + len(plain) // (10 * _PROBE)].to_pylist()))
    )
    unit, foreign = _unit(dressed, len(plain))
    dresses = Counter(numbers.dress(text) for text in dressed if text not in foreign)
    worn = tuple(sorted(dict(dresses.most_common(_MOST_DRESSES))))
    found = _marks(Number(unit=unit, dresses=worn), [*bare, *dressed.values()], given, options)
    if is_asked:
        return found
    is_padded, warning = _by_its_zeros(sample, is_plain)
    if is_padded or _are_names(sample, dressed, strays):
        return Finding(Category(), warning)
    if not (odd := strays + foreign):
        return found._replace(warning=warning)
    problem = f"{name!r} is mostly numbers but also holds {listing(odd[:3])}"
    texts = len(plain) + len(apart)
    if are_strays(len(odd), texts) or (texts > _MANY_VALUES and are_strays(len(strays), texts)):
        remedy = "correct that, name markers of a missing value in input.missing"
        return found._replace(error=f"Column {problem}: {remedy}, or add it to --categorical.")
    is_mostly = sample.rows[is_plain].sum() >= 0.9 * sample.rows.sum() or texts > _MANY_VALUES
    return Finding(Category(), f"{problem}, so it is read as a category." * bool(is_mostly))


def would_merge(sample: Sample, found: Number) -> bool:
    """Whether two texts are one number, or any has digits that a number would lose."""
    if found.is_truth or (is_digits := cells.matches(sample.texts, r"^(0|[1-9]\d{0,14})$")).all():
        return False
    others = sample.texts.filter(~is_digits)
    try:
        meant = replace(found, is_given=True).values(sample.some(EXAMINED).to_pylist())
    except UnreadableError:
        return True
    return len(set(meant)) < len(meant) or bool(cells.matches(others, r"^(0\d+|-?\d{16,})$").any())


def _marks(
    found: Number, numerals: Sequence[Numeral], given: ColumnSettings, options: InputSettings
) -> Finding:
    shown = Counter(one.marks for one in numerals if len(one.marks) == 1)
    either = [one for one in numerals if one.doubtful_mark]
    pointed = sum(one.doubtful_mark == "." for one in either)
    # One slip such as 12,5 must not make thousands of all the 1.234s.
    is_slip = not shown["."] and 0 < 10 * shown[","] < pointed and options.decimal != ","
    likelier = max(".,", key=shown.__getitem__) if shown.total() and not is_slip else ""
    if mark := given.decimal or likelier:
        is_grouped = any(OTHER_MARK[mark] in one.digits for one in numerals if mark in one.marks)
        found = replace(found, decimal=mark, is_grouped=is_grouped, is_given=bool(given.decimal))
        return Finding(found, shows=(("decimal", mark),))
    if not either:
        return Finding(replace(found, decimal=options.decimal))
    # A fixed three decimals would leave no number without a mark, and free ones end in no zero.
    is_mixed = min(len(either), sum(one.digits.isdecimal() for one in numerals)) >= FEW_VALUES
    if pointed:
        is_safe = not (is_slip or (is_mixed and any(one.digits[-1] == "0" for one in either)))
    else:
        is_safe = is_mixed or units.is_currency(either[0].unit)
    likeliest = "," if options.decimal == "," else "." * is_safe
    return Finding(found, doubt=Doubt("decimal", ".,", either[0].digits, likeliest))


def _unit(dressed: dict[str, Numeral], bare: int) -> tuple[str, list[str]]:
    """(the smallest unit of the commonest one's measure, the texts with a unit that is not)."""
    counts = Counter(one.unit for one in dressed.values())
    bare += counts.pop("", 0)
    unit = max(sorted(counts), key=counts.__getitem__, default="")
    sizes = {one: size for one in sorted(counts) if (size := units.factor(one, unit))}
    # Beside bare numbers, 5k, 12% or a rare "2 years" may be on another scale.
    if unit in (*units.MULTIPLES, units.PERCENT) or len(set(sizes.values())) > 1:
        sizes = sizes if bare <= 1 else {}
    elif counts[unit] < bare and not units.is_currency(unit):
        sizes = {}
    foreign = [text for text, one in dressed.items() if one.unit and one.unit not in sizes]
    return min(sizes, key=sizes.__getitem__, default=""), foreign


def _are_names(sample: Sample, dressed: dict[str, Numeral], strays: Sequence[str]) -> bool:
    """Such as the diagnoses 250.01 and V27, the networks 4G and 5G, seats, or streets."""
    lettered = {
        text: one.unit
        for text, one in dressed.items()
        if one.unit.replace(" ", "").isalpha() and not units.is_currency(one.unit)
    }
    codes = [text for text in [*strays, *lettered] if _CODE.fullmatch(text)]
    is_code = pc.is_in(sample.texts, pa.array(codes, pa.string())).to_numpy(zero_copy_only=False)
    # One such cell is more likely a slip of the finger.
    if sample.rows[is_code].sum() > 1 and 2 * len(codes) > len(strays) + len(lettered):
        return True
    is_glued = bool(lettered) and not any(re.search(r"\d\s", text) for text in lettered)
    is_lettered = all(
        re.search(r"\d[A-Z]$", text) or (len(unit) == 1 and not units.is_measure(unit))
        for text, unit in lettered.items()
    )
    are_keys = is_glued and (len(sample.texts) <= FEW_VALUES or is_lettered)
    is_all = 2 * len(lettered) > len(sample.some(EXAMINED))
    return (are_keys and is_all) or len(set(lettered.values())) > _MOST_UNITS


def _by_its_zeros(sample: Sample, is_plain: cells.Mask) -> tuple[bool, str]:
    """(whether digits that a float would merge make it a category, a warning)."""
    name, texts, rows, _ = sample
    is_padded, is_long = cells.matches(texts, r"^0\d+$"), cells.matches(texts, r"^-?\d{16,}$")
    is_long[is_long] = [
        abs(int(one[:30])) >= EXACT_INTEGERS for one in texts.filter(is_long).tolist()
    ]
    if not (is_code := is_padded | is_long).any():
        return False, ""
    # Postcodes have one width, however few of them begin with a zero.
    has_widths = len(pc.unique(pc.binary_length(texts.filter(is_plain)))) > 1
    is_many, share = is_plain.sum() > _MANY_VALUES, rows[is_code].sum() / rows[is_plain].sum()
    holds = f"{name!r} holds {listing(texts.filter(is_code)[:3].to_pylist())}"
    if has_widths and is_many and share < _STRAY_SHARE:
        return (
            False,
            f"{holds}, but is read as numbers. If they are codes, add it to --categorical.",
        )
    is_doubtful = is_many and is_plain.all() and (share < 0.5 or is_padded.any())
    remedy = f"If they are amounts, set columns.{name}.kind=number."
    return True, f"{holds}, so it is read as a category. {remedy}" * bool(is_doubtful)
