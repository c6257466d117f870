"""Cells that name something, in one spelling for each thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.sources import arrow_types
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.values import cells, dates, notation, pseudonyms
from cellpipe.values.dates import Date, Duration
from cellpipe.values.notation import Cell, Notation, Reading, UnreadableError
from cellpipe.values.numbers import TRUTHS, Number
from cellpipe.values.pseudonyms import loosely

_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Category(Notation):
    """Free text is one that knows no values.

    >>> Category(known=("Lyon", "01067")).values(["LYON", " lyon", 1067, "NULL", "Oslo", 7.0])
    ['Lyon', 'Lyon', '01067', '', 'Oslo', '7']
    """

    of: Annotated[Number | Date | Duration, Field(discriminator="kind")] | None = None
    """If numbers or dates do the naming. They then count by what they mean."""
    known: tuple[str, ...] = ()
    written: dict[str, str] = field(default_factory=dict)
    """For ONNX and SQL: training's other spellings of known values, each with its value."""
    salt: str = ""
    """With one, the rare ones among the `known` values are pseudonyms."""
    respells_rare: bool = False
    """Whether a rare value in another spelling is read as its pseudonym, which the graph knows."""
    lesser: dict[str, str] = field(default_factory=dict)
    """The pseudonym that a stem means, where that is not its own stem."""
    kind: Literal["category"] = "category"
    nothing: ClassVar[str] = ""

    def reading(self, cell: Cell, missing: Collection[str] = ()) -> Reading:
        number = None if isinstance(cell, str) else cell
        if self.knows(cell := as_text(cell)):
            return Reading(cell)
        text = cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ")
        if (text := text.strip()).endswith(".0") and text[:-2].removeprefix("-").isdecimal():
            text = text[:-2]
        if not text or text in missing:
            return Reading("")
        meant = self._meant(text, number)
        if not self.known or (meant.value != cell and self.knows(meant.value)):
            return meant
        if (value := self.respelt.get(loosely(meant.value))) is None and self.respells_rare:
            value = self._rare_by_stem.get(pseudonyms.stem(meant.value, self.salt))
        return meant if value is None else meant._replace(value=value)

    def knows(self, text: str) -> bool:
        return text in self.exact or bool(
            self.salt and pseudonyms.of(text, self.salt) in self.exact
        )

    def hidden(self, published: Sequence[str], salt: str, respells_rare: bool = True) -> Self:
        """As it may be published, given what stands there for each of the `known` values."""
        rare = {a: b for a, b in zip(self.known, published, strict=True) if a != b}
        if not rare:
            return self
        lesser = {
            pseudonyms.stem(key, salt): rare[value]
            for key, value in self.respelt.items()
            if value in rare and key != loosely(value) and respells_rare
        }
        return replace(
            self,
            known=tuple(published),
            written={text: value for text, value in self.written.items() if value not in rare},
            salt=salt,
            respells_rare=respells_rare and not _case_counts(self.known),
            lesser=lesser,
        )

    def values(self, given: Sequence[Cell], missing: Collection[str] = ()) -> Sequence[Any]:
        return given if self.exact.issuperset(given) else super().values(given, missing)

    def apply(self, name: str, array: pa.Array, options: InputSettings) -> pa.Array:
        array = notation.in_microseconds(array)
        if pa.types.is_boolean(array.type):
            array = array.cast(pa.string())
        elif notation.is_time(array.type):
            array = dates.as_text(cells.numbers(name, array, options))
        array = cells.plain(name, arrow_types.as_written(array))
        is_floats = pa.types.is_floating(array.type)
        if not self.known and is_floats and not _is_respelt(self.of):
            return array
        if not self.known and not self.of:
            return tidied(array)
        texts, index = cells.texts(name, array, options)
        used = np.flatnonzero(np.bincount(index, minlength=len(texts)))
        given = texts.take(used).to_pylist()
        given = [float(one) if one else one for one in given] if is_floats else given
        values = self.of_distinct(given, used, index, options.missing)
        places = np.searchsorted(used, np.arange(len(texts))).astype(np.int32)
        return pa.DictionaryArray.from_arrays(places[index], pa.array(values, pa.string()))

    def overruled(self, given: ColumnSettings) -> Self:
        return replace(self, of=self.of.overruled(given)) if self.of else self

    @cached_property
    def exact(self) -> frozenset[str]:
        return frozenset(self.known)

    @cached_property
    def readable(self) -> Sequence[str]:
        """The known values that are no pseudonyms."""
        return [*filterfalse(pseudonyms.is_one, self.known)] if self.salt else self.known

    @cached_property
    def respelt(self) -> dict[str, str]:
        """The readable value that a text means, by its `loosely`. Where two might be, none is."""
        if not self.known:
            return {}
        own = list(map(loosely, self.readable))
        counts, lesser = Counter(own), dict[str, str]()
        for key, value in self._lesser_spellings():
            lesser[key] = value if lesser.get(key, value) == value else key
        sure = {key: one for key, one in zip(own, self.readable, strict=True) if counts[key] < 2}
        sure = {} if _case_counts(self.readable) else sure
        others = dict.fromkeys(NO_NUMBER, "") | {k: v for k, v in lesser.items() if v != k}
        every = {key: value for key, value in others.items() if key not in counts} | sure
        if not self.salt:
            return every
        stems = self._rare_by_stem
        return {k: v for k, v in every.items() if pseudonyms.stem(k, self.salt) not in stems}

    @cached_property
    def _rare_by_stem(self) -> dict[str, str | None]:
        """Where two might be meant, none is."""
        found = dict[str, str | None](self.lesser)
        for one in filter(pseudonyms.is_one, self.known):
            stem = pseudonyms.stem_in(one)
            found[stem] = None if stem in found else one
        return found

    def _lesser_spellings(self) -> Iterator[tuple[str, str]]:
        """What a spreadsheet, a database or a keyboard makes of the known values."""
        known = self.readable
        padded = [one for one in known if "0" in (one[:1], one[-1:]) and _PADDED.fullmatch(one)]
        bare = [_PADDED.sub(r"\1\2", one).removesuffix(".") for one in padded]
        if not any(a != b and b in self.exact for a, b in zip(padded, bare, strict=True)):
            yield from zip(bare, padded, strict=True)
        for value in (one for one in known if not one.isascii()):
            letters = unicodedata.normalize("NFD", value.upper())
            yield loosely(value.upper()), value
            if (plain := re.sub("[\u0300-\u036f]", "", letters)).isascii():
                yield loosely(plain), value
        truths = TRUTHS | {"0": 0, "1": 1}
        answers = {truths[one.lower()]: one for one in known[:9] if one.lower() in truths}
        if len(answers) == 2 and sum(one.lower() in truths for one in known) == 2:
            yield from ((word, answers[truth]) for word, truth in truths.items())

    def _meant(self, text: str, number: Cell) -> Reading:
        is_plain = text.isdecimal() and (text[0] != "0" or len(text) > _EXACT_DIGITS)
        if not self.of or (is_plain and not _is_respelt(self.of)):
            return Reading(text)
        with suppress(UnreadableError):
            if (meant := self.of.reading(text if number is None else number)).value == meant.value:
                return meant._replace(value=self._spelt(meant.value))
        return Reading(text)

    def _spelt(self, number: float) -> str:
        if isinstance(self.of, Date):
            return str(dates.as_text(np.array([number]))[0].as_py() or "")
        is_truth = isinstance(self.of, Number) and self.of.is_truth and number in (0, 1)
        return as_text(bool(number) if is_truth else number)


_PADDED = re.compile(r"^0*(\d+)(?:(\.\d*?)0*)?$")


def _case_counts(values: Sequence[str]) -> bool:
    """Two values that differ only in their case, as ids may, show that it does."""
    return len(set(map(str.lower, values))) < len(values)


def tidied(plain: pa.Array) -> pa.Array:
    """A short cut for a category that knows nothing: no spaces around, and accents composed."""
    if not pa.types.is_dictionary(plain.type):
        return plain
    texts = plain.dictionary
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFC"), "\xa0", " ")
    return pa.DictionaryArray.from_arrays(plain.indices, pc.utf8_trim_whitespace(texts), safe=False)


def _is_respelt(of: Notation | None) -> bool:
    """Whether a number is then written as something else."""
    return isinstance(of, Date) or (isinstance(of, Number) and of.is_truth)


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < 2**63
        return str(int(cell) if is_whole else cells.as_text(np.array([cell]))[0].as_py())
    if cell is not None and cell.bit_length() > 1024:  # Thousands of digits are slow to write.
        return "inf" if cell > 0 else "-inf"
    return "" if cell is None else str(cell).lower()
