"""Numbers as people write them: with grouping marks, a decimal comma, a currency or a unit."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.values.cells import LETTER, Mask, Numbers, matches

PERCENT = "%"
MULTIPLES = {
    "k",
    "m",
    "mm",
    "mn",
    "b",
    "bn",
    "thousand",
    "million",
    "billion",
    "lakh",
    "crore",
    "万",
}
"""Units that may be a factor, so that a number with one cannot stand for a number without."""

# Only a currency may come first, since "SKU 1234" and "A12" are names.
CURRENCY = (
    r"(?i:[a-z]{0,3}\p{Sc}|AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS"
    r"|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD"
    r"|VND|ZAR)|(?:Rs|Rp|kr|Fr)\.?|zł|Kč"
)
_WRITTEN = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>{CURRENCY})? ?(?P<minus>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)"
    r"(?:(?P<exponent>[eE][-+]?\d+)| ?"
    rf"(?P<after>%|(?:{LETTER}|[$£¥¢°/])(?:{LETTER}|[$/.])*(?: {LETTER}+)?[23]?))?"
    r"(?P<close>[)-]?)$"
)
_GROUPING = {".": ",", ",": "."}
_DIGITS = {
    ".": r"^(\d*|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+))(\.\d*)?$",
    ",": r"^(\d*|[1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+))(,\d*)?$",
}


class Numerals(NamedTuple):
    """Texts taken apart. One that is no number has null in each part."""

    digits: pa.Array
    """With their marks."""
    exponents: pa.Array
    units: pa.Array
    """In lower case and the singular."""
    is_negative: Mask

    @staticmethod
    def of(texts: pa.Array) -> "Numerals":
        """Full-width digits and no-break spaces count as the usual ones."""
        texts = pc.utf8_normalize(texts, "NFKC")
        texts = pc.replace_substring(pc.replace_substring(texts, "\u2212", "-"), "\u2019", "'")
        texts = pc.replace_substring_regex(texts, r"(\d)[.,][-–]", r"\1")  # 12,- is 12,00.
        opening, sign, before, minus, digits, exponents, after, closing = pc.extract_regex(
            texts, _WRITTEN
        ).flatten()
        signs = pc.binary_join_element_wise(opening, sign, minus, closing, "")
        is_sound = pc.is_in(signs, pa.array(["", "+", "-", "()"]))
        units = pc.utf8_lower(pc.binary_join_element_wise(before, after, ""))
        units = pc.replace_substring_regex(pc.utf8_trim(units, ". "), "([a-z][a-z])s$", r"\1")
        return Numerals(
            pc.if_else(is_sound, digits, None), exponents, units, matches(signs, "[-)]")
        )

    def fit(self, decimal: str) -> Mask:
        """Which are numbers, if this is the decimal mark."""
        return matches(self.digits, _DIGITS[decimal])

    def are_grouped(self, decimal: str) -> bool:
        return bool(matches(self.digits, f"[{_GROUPING[decimal]}]").any())

    def numbers(self, decimal: str, unit: str) -> Numbers:
        """NaN where a text does not fit, or has another unit. 12% is 0.12, as in a spreadsheet."""
        is_fit = pc.and_(pa.array(self.fit(decimal)), pc.is_in(self.units, pa.array(["", unit])))
        plain = pc.replace_substring_regex(self.digits, f"[{_GROUPING[decimal]}' ]", "")
        # Dividing by 100 would round differently from reading 0.12.
        exponents = pc.if_else(pc.equal(self.units, PERCENT), "e-2", self.exponents)
        plain = pc.binary_join_element_wise(pc.replace_substring(plain, ",", "."), exponents, "")
        numbers = pc.if_else(is_fit, plain, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.where(self.is_negative, -numbers, numbers)


def plain(texts: pa.Array) -> Numbers | None:
    """The quick way, if each text is empty or as a program would write a number."""
    try:
        texts[:8].filter(pc.not_equal(texts[:8], "")).cast(pa.float64())  # Failing is slow.
        numbers = pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False)
