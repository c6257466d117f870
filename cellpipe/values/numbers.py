"""Numbers as people write them: with grouping marks, a decimal comma, a currency or a unit."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import cells, dates, notation, pseudonyms, units
from cellpipe.values.cells import Numbers
from cellpipe.values.notation import LONGEST_VALUE, Cell, Habits, Notation, Reading, UnreadableError

OTHER_MARK = {".": ",", ",": "."}
TRUTHS = {"false": 0, "no": 0, "n": 0, "f": 0, "true": 1, "yes": 1, "y": 1, "t": 1}

_WORDS = {"true": 1.0, "false": 0.0} | {
    f"{sign}{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "infinity")
}
# Only a currency may come first, since "SKU 1234" and "A12" are names.
_WRITTEN = re.compile(
    rf"(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>{units.CURRENCY})? ?(?P<minus>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?:(?P<exponent>[eE][-+]?[0-9]{1,3})|"
    rf"(?:(?<=[.,])[-–])? ?(?P<after>%|(?:[^\W\d_]|{units.SIGN}|[°/.])+(?: [^\W\d_]+)?[23]?)?)"
    r"(?P<close>[)-]?)"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+))(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+))(,\d*)?"),
}
_RUN = r"[0-9](?:[0-9.,' ]*[0-9])?"
_TYPESET = str.maketrans("\u2212\u2019", "-'")
_BARE = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class Numeral(NamedTuple):
    """A text taken apart."""

    digits: str
    marks: str
    """The decimal marks with which the digits are a number."""
    exponent: str
    unit: str
    is_negative: bool

    @staticmethod
    def of(text: str) -> "Numeral | None":
        """Full-width digits and no-break spaces count as the usual ones."""
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text).translate(_TYPESET)
        if len(text) > LONGEST_VALUE or not (match := _WRITTEN.fullmatch(text)):
            return None
        opening, sign, before, minus, digits, exponent, after, closing = match.groups("")
        marks = "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(digits))
        if not marks or (signs := opening + sign + minus + closing) not in ("", "+", "-", "()"):
            return None
        unit = units.named(before + after) if before or after else ""
        return Numeral(digits, marks, exponent, unit, signs in ("-", "()"))

    @property
    def doubtful_mark(self) -> str:
        """The mark of 1,234 or 1.234, which may stand before decimals or between thousands."""
        return self.digits[-4:-3].strip("0123456789 '") if len(self.marks) == 2 else ""


@dataclass(frozen=True)
class Number(Notation):
    """
    >>> Number(unit="g").values(["850 g", "1.25 kg", "(1,234.5)", "12,5", "N/A"])
    [850.0, 1250.0, -1234.5, 12.5, nan]
    """

    decimal: str = "."
    is_grouped: bool = False
    """Whether the other mark has stood between thousands."""
    is_given: bool = False
    """Whether a setting has named the mark."""
    unit: str = ""
    places: int = 3
    """Of training's decimals: 0, 2, or 3 for more."""
    largest: float = 1e300
    """Rounded up, since it would be one person's."""
    dresses: tuple[str, ...] = ()
    """For SQL: what training had around the digits, as in ($1)."""
    is_truth: bool = False
    takes_dates: bool = False
    """For a column of which nothing is known but that it is no category."""
    kind: Literal["number"] = "number"

    def of_text(self, text: str) -> Reading:
        if not (numeral := Numeral.of(text)):
            return self._of_word(text)
        shows: Habits = ()
        assumes: Habits = ()
        mark = numeral.marks[0]
        if len(numeral.marks) == 1:
            shows = (("decimal mark", mark),)
        elif seen := numeral.doubtful_mark:
            is_in_range = int(numeral.digits.replace(seen, "")) <= 10 * self.largest
            if not (mark := self.decimal_mark(seen, is_in_range)):
                raise UnreadableError(
                    "has a mark that may stand before decimals or between thousands. Name the "
                    "decimal mark, as in --set 'columns.{name}.decimal=,' or with a point."
                )
            assumes = (("decimal mark", mark),)
        number = Decimal(numeral.digits.translate(_BARE[mark]) + numeral.exponent)
        if numeral.unit:
            number *= self._factor(numeral.unit)
        if numeral.unit and not self.unit:
            unit = (("unit", numeral.unit),)
            shows, assumes = shows + unit, assumes + unit
        return Reading(-float(number) if numeral.is_negative else float(number), shows, assumes)

    def decimal_mark(self, seen: str, is_in_range: bool) -> str:
        """Of a cell such as 1,234, by the mark `seen` in it. Nothing, if training cannot tell.

        `is_in_range` says whether training had numbers anywhere near its reading as thousands.
        """
        if self.is_given or self.is_grouped:
            return self.decimal
        if seen == self.decimal:
            return seen if self.places or not is_in_range else ""
        if is_in_range != (self.places > 2):
            return self.decimal if is_in_range else seen
        return ""

    def having_seen(self, values: Numbers) -> Self:
        finite = values[np.isfinite(values)]
        sizes = np.abs(finite).clip(max=1e15)
        places = next((n for n in (0, 2) if (sizes.round(n) == sizes).all()), 3)
        largest = pseudonyms.rounded_up(top := float(sizes.max(initial=0)), top)
        return replace(self, places=places, largest=largest)

    def overruled(self, given: ColumnSettings) -> Self:
        return replace(self, decimal=given.decimal, is_given=True) if given.decimal else self

    def values(self, given: Sequence[Cell], missing: Collection[str] = ()) -> Sequence[Any]:
        return given if set(map(type, given)) == {float} else super().values(given, missing)

    def apply(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        if pa.types.is_floating(array.type) and not self.is_truth:
            return array
        if notation.is_time(array.type) and not self.takes_dates:
            array = array.cast(pa.string())
        return super().apply(name, array, options)

    def at_once(self, texts: pa.Array) -> Numbers | None:
        digits, signs = self._undressed(texts) if self.dresses else (texts, 1.0)
        if self.decimal == ",":
            digits = pc.replace_substring(pc.replace_substring(digits, ".", "?"), ",", ".")
        if (numbers := notation.cast(digits, pa.float64())) is None:
            return None
        for seen in ".," if self.dresses else self.decimal:
            is_sure = (
                self.decimal == self.decimal_mark(seen, True) == self.decimal_mark(seen, False)
            )
            if not is_sure and cells.matches(texts, rf"\{seen}\d{{3}}($|\D)").any():
                return None
        return signs * numbers.to_numpy(zero_copy_only=False)

    def typed(self, numbers: Numbers) -> pa.Array:
        if self.is_truth and np.isin(np.nan_to_num(numbers), [0, 1]).all():
            return pa.array(numbers == 1, mask=np.isnan(numbers))
        return pa.array(numbers)

    def _undressed(self, texts: pa.Array) -> tuple[pa.Array, Numbers]:
        """(each text's digits without groups, its sign), unless it has a factor or other marks."""
        worn = pc.replace_substring_regex(texts, _RUN, "1").dictionary_encode()
        signs = pc.take(
            pa.array(self.values(worn.dictionary.to_pylist()), pa.float64()), worn.indices
        )
        digits = pc.extract_regex(texts, f"(?P<digits>{_RUN})").flatten()[0].fill_null("?")
        fits = pc.match_substring_regex(digits, f"^{_DIGITS[self.decimal].pattern}$")
        bare = pc.replace_substring_regex(digits, f"[{OTHER_MARK[self.decimal]}' ]", "")
        is_plain = pc.and_(fits, pc.equal(pc.abs(signs), 1))
        return pc.if_else(is_plain, bare, "?"), signs.to_numpy(zero_copy_only=False)

    def _of_word(self, text: str) -> Reading:
        word = text.lower()
        if word in _WORDS or (self.is_truth and word in TRUTHS):
            return Reading(float(_WORDS.get(word, TRUTHS.get(word, 0))))
        if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?", word):  # It is very long.
            return Reading(float(word))
        if self.takes_dates:
            with suppress(UnreadableError):
                return dates.Date().of_text(text)
        raise UnreadableError("is not a number. Correct it, or add it to input.missing.")

    def _factor(self, unit: str) -> Decimal:
        """12% is 0.12, as in a spreadsheet. Training's numbers without a unit may have had any."""
        if unit == units.PERCENT and self.unit in ("", unit):
            return Decimal("0.01")
        if factor := units.factor(unit, self.unit or unit * (unit not in units.MULTIPLES)):
            return factor
        what = f"in {self.unit!r}" if self.unit else "without a unit"
        raise UnreadableError(f"is not a number {what}, as the others are. Convert it.")


def dress(text: str) -> str:
    """A number's text with 1 for its digits."""
    return re.sub(
        r"((?<![A-Za-z])[.,])?[0-9](?:[0-9.,'\u2019\s]*[0-9])?", "1", text, count=1
    ).lower()
