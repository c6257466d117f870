"""The twins in ONNX of `fields/transforms.py`: from source columns to a derived field's values."""

from collections.abc import Callable, Mapping, Sequence
from functools import singledispatchmethod

import numpy as np
from onnx import TensorProto

from cellpipe.fields.field import Field, Kind
from cellpipe.fields.transforms import (
    LAST_SECOND,
    AgainstGroup,
    Arithmetic,
    DatePart,
    DaysBetween,
    HasWord,
    Sign,
    Words,
)
from cellpipe.models.nodes import ML, Nodes
from cellpipe.values import words
from cellpipe.values.dates import DAY

MICROSOFT = "com.microsoft"
"""The domain of onnxruntime's own operators. ONNX has no hash, and splits only at a fixed text."""


class Derivations(Nodes):
    def __init__(
        self,
        prefix: str,
        inputs: Mapping[str, str],
        missing: Sequence[str],
        coded: Callable[[Field, str], str] | None = None,
    ) -> None:
        """`inputs` has the graph's name for each column. `coded` gives a category's codes."""
        super().__init__(prefix)
        self._inputs, self._missing, self._coded = inputs, list(missing), coded
        self._split: dict[tuple[str, int], str] = {}

    @singledispatchmethod
    def of(self, transform: object, field: Field) -> str:
        """(N,) doubles, or (N, length) words as they are written."""
        raise NotImplementedError

    @of.register
    def _(self, transform: DatePart, field: Field) -> str:
        seconds = self._inputs[transform.source]
        is_date = self.add("Less", self.add("Abs", seconds), self._number(LAST_SECOND))
        seconds = self.add("Floor", self.add("Where", is_date, seconds, self._number(np.nan)))
        if transform.part == "hour":
            return self._remainder(self._quotient(seconds, 3600), 24)
        days = self._quotient(seconds, DAY)
        if transform.part == "weekday":
            return self._plus(self._remainder(self._plus(days, 3), 7), 1)
        return self._civil(days)[transform.part == "month"]

    @of.register
    def _(self, transform: DaysBetween, field: Field) -> str:
        start, end = (self._inputs[name] for name in transform.sources)
        return self._quotient(self.add("Sub", end, start), DAY)

    @of.register
    def _(self, transform: Words, field: Field) -> str:
        split = self._words(transform.source, field.length)
        return self.add("Slice", split, *map(self._integers, (0, field.length, 1)))

    @of.register
    def _(self, transform: HasWord, field: Field) -> str:
        found = self._is_among(
            self._words(transform.source, 1), [*words.spellings([transform.word])]
        )
        has_it = self.add("ReduceMax", found, self._integers(1), keepdims=0)
        return self.add("Cast", has_it, to=TensorProto.DOUBLE)

    @of.register
    def _(self, transform: Arithmetic, field: Field) -> str:
        left, right = (self._inputs[name] for name in transform.sources)
        return self._calculated(left, transform.sign, right)

    @of.register
    def _(self, transform: AgainstGroup, field: Field) -> str:
        assert self._coded
        kind: Kind = "category" if transform.has_texts else "id"
        group = Field(transform.group, kind, values=list(transform.values))
        codes = self._coded(group, self._inputs[group.name])
        means = self.add("Gather", self.constant(np.append([np.nan] * 2, transform.means)), codes)
        return self._calculated(self._inputs[transform.source], transform.sign, means)

    def _calculated(self, left: str, sign: Sign, right: str) -> str:
        result = self.add("Div" if sign == "/" else "Sub", left, right)
        is_odd = self.add("Or", self.add("IsInf", result), self.add("IsInf", right))
        return self.add("Where", is_odd, self._number(np.nan), result)

    def _civil(self, days: str) -> tuple[str, str]:
        """(the day of the month, the month), by Hinnant's count of years that begin in March."""
        of_era = self._remainder(self._plus(days, 719_468), 146_097)
        leaps = self.add("Sub", self._quotient(of_era, 1460), self._quotient(of_era, 36_524))
        leaps = self.add("Add", leaps, self._quotient(of_era, 146_096))
        years = self._quotient(self.add("Sub", of_era, leaps), 365)
        passed = self.add(
            "Sub", self._quotient(self._times(years, 1461), 4), self._quotient(years, 100)
        )
        of_year = self.add("Sub", of_era, passed)
        months = self._quotient(self._plus(self._times(of_year, 5), 2), 153)
        before = self._quotient(self._plus(self._times(months, 153), 2), 5)
        day = self._plus(self.add("Sub", of_year, before), 1)
        return day, self._plus(self._remainder(self._plus(months, 2), 12), 1)

    def _words(self, column: str, fewest: int) -> str:
        """(N, at least `fewest`), padded with "". A last row of so many words gives that width."""
        if (column, fewest) not in self._split:
            texts = self._inputs[column]
            if self._missing:
                is_missing = self.add(
                    "Cast", self._is_among(texts, self._missing), to=TensorProto.BOOL
                )
                texts = self.add("Where", is_missing, self._text(""), texts)
            split = self.add(
                "Tokenizer",
                self.add("Concat", texts, self._text("a " * fewest), axis=0),
                domain=MICROSOFT,
                tokenexp=words.WORD,
                mark=0,
                mincharnum=1,
                pad_value="",
            )
            self._split[column, fewest] = self.add("Slice", split, *map(self._integers, (0, -1, 0)))
        return self._split[column, fewest]

    def _is_among(self, texts: str, known: Sequence[str]) -> str:
        ones = [1] * len(known)
        return self.add(
            "LabelEncoder",
            texts,
            domain=ML,
            keys_strings=known,
            values_int64s=ones,
            default_int64=0,
        )

    def _quotient(self, value: str, divisor: int) -> str:
        return self.add("Floor", self.add("Div", value, self._number(divisor)))

    def _remainder(self, value: str, divisor: int) -> str:
        return self.add("Sub", value, self._times(self._quotient(value, divisor), divisor))

    def _plus(self, value: str, term: int) -> str:
        return self.add("Add", value, self._number(term))

    def _times(self, value: str, factor: int) -> str:
        return self.add("Mul", value, self._number(factor))

    def _number(self, number: float) -> str:
        return self.constant(np.array(number, np.float64))

    def _integers(self, number: int) -> str:
        return self.constant(np.array([number], np.int64))

    def _text(self, text: str) -> str:
        return self.constant(np.array([text], object))
