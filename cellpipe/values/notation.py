"""How a column is written, and the one place where its cells become what they mean.

Training, batch scoring, monitoring and the server all pass raw cells through `Notation.read`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.values import cells, dates, numerals
from cellpipe.values.cells import Mask, Numbers
from cellpipe.values.numerals import Numerals

Content = Literal["text", "number", "truth", "time", "duration"]

_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_TRUTHS = ["f", "t", "n", "y", "no", "yes"]
_NO_VALUE = [*NO_NUMBER, *_SPREADSHEET_ERRORS]


class UnreadableError(CellpipeError):
    def __init__(self, message: str, row: int = 0, cell: str = "") -> None:
        super().__init__(message)
        self.row, self.cell = row, cell


@dataclass(frozen=True)
class Notation:
    holds: Content = "text"
    is_category: bool = False
    """Whether its numbers, truths or times only name something. Any other cell is then a text."""
    decimal: str = ""
    """The decimal mark, if any cell has shown it."""
    is_grouped: bool = False
    """Whether the other mark has stood between thousands."""
    unit: str = ""
    date_format: str = ""
    is_given: bool = False
    """Whether a setting has named the mark or the format."""

    def read(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        """Texts in one spelling, floats, booleans or timestamps. A second read changes none."""
        array = arrow_types.common(array)
        if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
            return array
        if self.holds == "text" or self.is_category:
            return self._names(name, array, options)
        if is_time(array.type):
            return array if self.holds != "time" else _in_microseconds(array)
        if pa.types.is_floating(array.type) and self.holds == "number":
            return array
        array = cells.plain(name, _in_microseconds(array))
        if pa.types.is_floating(array.type):
            numbers = array.to_numpy(zero_copy_only=False)
            return self._typed(dates.of_numbers(numbers) if self.holds == "time" else numbers)
        texts, index = distinct(name, array, options)
        numbers, unreadable = self.numbers(texts)
        if unreadable.any() and len(rows := np.flatnonzero(unreadable[index])):
            cell = texts[index[rows[0]]].as_py()[:60]
            raise UnreadableError(self._complaint(name, cell), int(rows[0]), cell)
        return self._typed(numbers[index])

    def spellings(self, name: str, array: pa.Array, options: InputSettings) -> dict[str, str]:
        """The texts of a category that are read as others, each with that one."""
        raw, _ = cells.texts(name, array, options)
        if self.holds == "truth":
            raw = pa.concat_arrays([raw, pa.array(["True", "TRUE", "False", "FALSE"])])
        texts, index = cells.texts(name, self.read(name, raw, options), options)
        read = texts.take(index)
        differ = pc.not_equal(raw, read)
        return dict(
            zip(raw.filter(differ).to_pylist(), read.filter(differ).to_pylist(), strict=True)
        )

    def numbers(self, texts: pa.Array) -> tuple[Numbers, Mask]:
        """(numbers, unreadable). A time or a duration is in seconds."""
        is_plain = self.holds == "number" and self.decimal != ","
        if is_plain and (numbers := numerals.plain(texts)) is not None:
            return numbers, np.zeros(len(texts), bool)
        numbers, unreadable = np.full(len(texts), np.nan), ~is_no_value(texts)
        for reader in (self._own, self._usual):
            if unreadable.any():
                numbers[unreadable] = reader(texts.filter(unreadable))
                unreadable &= np.isnan(numbers)
        return numbers, unreadable

    def _own(self, texts: pa.Array) -> Numbers:
        if self.holds == "time":
            return dates.seconds(texts, self.date_format)
        if self.holds == "duration":
            return dates.durations(texts)
        if self.holds == "truth":
            return pc.index_in(pc.ascii_lower(texts), pa.array(_TRUTHS)).to_numpy(False) % 2
        if self.decimal != ",":
            return cells.parse(texts, InputSettings())[0]
        return Numerals.of(texts).numbers(",", self.unit)

    def _usual(self, texts: pa.Array) -> Numbers:
        """What `_own` has left."""
        if self.holds == "number" and self.decimal != ",":
            return Numerals.of(texts).numbers(".", self.unit)
        numbers, _ = cells.parse(texts, InputSettings(decimal="," if self.decimal == "," else "."))
        return dates.of_numbers(numbers) if self.holds == "time" else numbers

    def _typed(self, numbers: Numbers) -> pa.Array:
        if self.holds == "time":
            return dates.as_times(numbers)
        if self.holds == "truth" and np.isin(np.nan_to_num(numbers), [0, 1]).all():
            return pa.array(numbers == 1, mask=np.isnan(numbers))
        return pa.array(numbers)

    def _names(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        if pa.types.is_boolean(array.type):
            array = array.cast(pa.string())
        elif is_time(array.type):
            array = dates.as_text(cells.numbers(name, _in_microseconds(array), options))
        array = cells.plain(name, arrow_types.as_written(_in_microseconds(array)))
        if self.holds == "text" or (
            pa.types.is_floating(array.type) and self.holds in ("number", "duration")
        ):
            return _tidied(array)
        texts, index = distinct(name, array, options)
        numbers, _ = self.numbers(texts)
        is_code = cells.are_codes(texts, numbers) & (self.holds != "time")
        texts = pc.if_else(np.isnan(numbers) | is_code, texts, self._spelt(numbers))
        return pa.DictionaryArray.from_arrays(index.astype(np.int32), texts.fill_null(""))

    def _spelt(self, numbers: Numbers) -> pa.Array:
        if self.holds == "time":
            return dates.as_text(numbers)
        if self.holds == "truth":
            truths = pa.array(numbers == 1).cast(pa.string())
            return pc.if_else(np.isin(numbers, [0, 1]), truths, cells.as_text(numbers))
        return cells.as_text(numbers)

    def _complaint(self, name: str, cell: str) -> str:
        what, setting = "numbers", f", or check columns.{name}.decimal"
        if self.holds == "time":
            what = f"dates ({self.date_format})" if self.date_format else "dates"
            setting = f", or set columns.{name}.date_format"
        elif self.holds == "duration":
            what, setting = "durations, in seconds", ""
        elif unit := Numerals.of(pa.array([cell])).units[0].as_py():
            what = f"numbers in {self.unit!r}" if self.unit else "numbers without a unit"
            what, setting = ("numbers", setting) if unit == self.unit else (what, "")
        return (
            f"Column {name!r} holds {what}, but {cell!r} is not one. Correct it, add it to "
            f"input.missing{setting}."
        )


Notations = Mapping[str, Notation]


def read_all(
    notations: Notations, columns: Mapping[str, pa.Array], options: InputSettings
) -> dict[str, pa.Array]:
    """A column without a notation stays as it is."""
    return {
        name: notations[name].read(name, array, options) if name in notations else array
        for name, array in columns.items()
    }


def distinct(name: str, array: pa.Array, options: InputSettings) -> tuple[pa.Array, np.ndarray]:
    """As `cells.texts`, without the spaces around a text, and with its accents composed."""
    return cells.texts(name, _tidied(cells.plain(name, array)), options)


def _tidied(plain: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(plain.type):
        return plain
    texts = plain.dictionary
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFC"), "\u00a0", " ")
    return pa.DictionaryArray.from_arrays(plain.indices, pc.utf8_trim_whitespace(texts), safe=False)


def loosely(texts: pa.Array) -> pa.Array:
    """Equal for two texts that differ only in case, accents, spaces or leading zeros."""
    bare = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    return pc.replace_substring_regex(bare, r"^0+(\d)|[\s\p{Cf}\x{300}-\x{36f}]", r"\1")


def is_no_value(texts: pa.Array) -> Mask:
    """Among numbers or dates."""
    return pc.is_in(pc.ascii_lower(texts), pa.array(_NO_VALUE)).to_numpy(zero_copy_only=False)


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def _in_microseconds(array: pa.Array) -> pa.Array:
    """So that a moment is the same float, whatever unit it came in."""
    if is_time(array.type):
        if getattr(array.type, "unit", "") == "ns":
            array = pc.floor_temporal(array.cast(pa.timestamp("ns")), unit="microsecond")
        return array.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(array.type) and array.type.unit == "ns":
        return array.cast(pa.duration("us"), safe=False)
    return array
