"""Warnings about a column that stays text, and may have been meant otherwise."""

import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import listing
from cellpipe.settings import InputSettings
from cellpipe.values import cells, notation

_MANY_VALUES, _MOST_WORDINGS, _MOST_COMPARED = 30, 10, 200
# A year with another number beside it, a quarter or a week, a clock, or a day of a named month.
_LIKE_A_DATE = (
    r"^(19|20)\d\d([/_ -]?[QWM]\d\d?$|[/_-]\d\d?[/_-]\d|\d{4}[T ]\d)|^Q\d.(19|20)\d\d$"
    rf"|^\d\d?[./ -]+(\d\d?|{cells.LETTER}+\.?)[./ -]+(19|20)\d\d\b|^.{{0,15}}\d:\d\d.*(19|20)\d\d$"
    r"|(?i)^[\d -]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(\W?\d\d?$|$)|^\d\d/\d\d$"
)
_LIKE_A_NUMBER = rf"^({cells.LETTER}+\.? |\w*\p{{Sc}} ?|PT?|\W ?)?\d"
_CODE = r"^\d+(\.\d+){2,}$|^\+?\d+([:/-]\d+)+$"


def to_values(name: str, probe: pa.Array) -> str:
    """If some of its distinct texts are like dates or numbers."""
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
    is_dressed = cells.parse(probe, InputSettings())[1] & ~cells.matches(probe, _CODE)
    if wordings <= _MOST_WORDINGS and is_dressed.mean() > 0.1:
        return (
            f"{name!r} seems to hold numbers ({examples}), but not in one known unit and form, so "
            "it is a category. Write them alike to use them as numbers, or add it to --categorical."
        )
    return ""


def of_spellings(name: str, texts: pa.Array) -> str:
    """If two of a category's few values may be one."""
    spelt: dict[str, str] = {}
    if len(texts) > _MOST_COMPARED:
        return ""
    for text, key in zip(texts.to_pylist(), notation.loosely(texts).to_pylist(), strict=True):
        if (other := spelt.setdefault(key, text)) != text and len(key) > 2:
            return (
                f"{name!r} has both {other[:60]!r} and {text[:60]!r}, which count as two "
                "values. If they are one, spell them alike."
            )
    return ""
