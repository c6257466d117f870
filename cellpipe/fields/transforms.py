"""Fields that are derived from columns. `models/derived_graph.py` has each one's twin in ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, TypeAdapter

from cellpipe.settings import InputSettings
from cellpipe.values import cells, words
from cellpipe.values.cells import Form
from cellpipe.values.dates import DAY

Columns = Mapping[str, pa.Array]
Part = Literal["hour", "weekday", "day", "month"]
Sign = Literal["/", "-"]

CYCLES: dict[Part, int] = {"hour": DAY, "weekday": 7 * DAY, "day": 30 * DAY, "month": 365 * DAY}
LAST_SECOND = 1e12
"""A time that is further from 1970 has no parts."""


@dataclass(frozen=True)
class _OfOneColumn:
    source: str
    is_list: ClassVar[bool] = False
    reads: ClassVar[Literal["string", "double"]] = "double"
    """The type of its sources in ONNX."""

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)


@dataclass(frozen=True)
class DatePart(_OfOneColumn):
    """In UTC. Monday is weekday 1."""

    part: Part
    kind: Literal["date part"] = "date part"

    @property
    def name(self) -> str:
        return f"{'day of the month' if self.part == 'day' else self.part} of {self.source}"

    @property
    def form(self) -> Form:
        return self.part if self.part in ("weekday", "month") else "whole"

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        seconds = cells.numbers(self.source, columns[self.source], options)
        is_date = np.abs(seconds) < LAST_SECOND
        whole = np.floor(np.where(is_date, seconds, 0)).astype(np.int64)
        days = whole.astype("M8[s]").astype("M8[D]")
        if self.part == "hour":
            parts = whole // 3600 % 24
        elif self.part == "weekday":
            parts = (days.astype(np.int64) + 3) % 7 + 1
        elif self.part == "day":
            parts = (days - days.astype("M8[M]")).astype(np.int64) + 1
        else:
            parts = days.astype("M8[M]").astype(np.int64) % 12 + 1
        return pa.array(np.where(is_date, parts, np.nan))


@dataclass(frozen=True)
class DaysBetween(_OfOneColumn):
    """Whole days, rounded down."""

    end: str
    kind: Literal["days"] = "days"
    form: ClassVar[Form] = "whole"

    @property
    def sources(self) -> tuple[str, ...]:
        return self.source, self.end

    @property
    def name(self) -> str:
        return f"days from {self.source} to {self.end}"

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        start, end = (cells.numbers(name, columns[name], options) for name in self.sources)
        with np.errstate(invalid="ignore"):
            return pa.array(np.floor((end - start) / DAY))


@dataclass(frozen=True)
class Words(_OfOneColumn):
    """The first `most`, as a list."""

    most: int
    kind: Literal["words"] = "words"
    form: ClassVar[Form] = ""
    is_list: ClassVar[bool] = True
    reads = "string"

    @property
    def name(self) -> str:
        return f"words of {self.source}"

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        texts, index = cells.texts(self.source, columns[self.source], options)
        return pc.list_slice(words.split(texts), 0, self.most).take(index)


@dataclass(frozen=True)
class HasWord(_OfOneColumn):
    """1 or 0. Trees and scorecards read no lists, so a telling word is a field of its own."""

    word: str
    kind: Literal["word"] = "word"
    form: ClassVar[Form] = "truth"
    reads = "string"

    @property
    def name(self) -> str:
        return f"word '{self.word}' in {self.source}"

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        texts, index = cells.texts(self.source, columns[self.source], options)
        # No word holds a sign that means something in a pattern.
        likely = np.flatnonzero(cells.matches(texts, "|".join(words.spellings([self.word]))))
        has_it = np.zeros(len(texts))
        if len(likely):
            split = words.split(texts.take(likely))
            rows = pc.list_parent_indices(split).filter(pc.equal(split.flatten(), self.word))
            has_it[likely[rows.to_numpy()]] = 1
        return pa.array(has_it[index])


@dataclass(frozen=True)
class Arithmetic(_OfOneColumn):
    sign: Sign
    other: str
    kind: Literal["arithmetic"] = "arithmetic"
    form: ClassVar[Form] = ""

    @property
    def sources(self) -> tuple[str, ...]:
        return self.source, self.other

    @property
    def name(self) -> str:
        return f"{self.source} {self.sign} {self.other}"

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        left, right = (cells.numbers(name, columns[name], options) for name in self.sources)
        return pa.array(calculated(left, self.sign, right))


@dataclass(frozen=True)
class AgainstGroup(_OfOneColumn):
    """A number against its mean for the row's value of `group`, which is a field of the model."""

    sign: Sign
    group: str
    values: tuple[str | float, ...]
    """The group's texts or ids that have a mean."""
    means: tuple[float, ...]
    kind: Literal["against group"] = "against group"
    form: ClassVar[Form] = ""

    @property
    def sources(self) -> tuple[str, ...]:
        return self.source, self.group

    @property
    def name(self) -> str:
        return f"{self.source} {self.sign} its mean by {self.group}"

    @property
    def has_texts(self) -> bool:
        return isinstance(self.values[0], str)

    def apply(self, columns: Columns, options: InputSettings) -> pa.Array:
        group: pa.Array
        if self.has_texts:
            group, index = cells.texts(self.group, columns[self.group], options)
        else:
            ids = cells.numbers(self.group, columns[self.group], options)
            group, index = pa.array(ids + 0.0), np.arange(len(ids))
        places = pc.index_in(group, pa.array(self.values, group.type)).fill_null(-1).to_numpy()
        numbers = cells.numbers(self.source, columns[self.source], options)
        return pa.array(
            calculated(numbers, self.sign, np.append(self.means, np.nan)[places[index]])
        )


def calculated(left: cells.Numbers, sign: Sign, right: cells.Numbers) -> cells.Numbers:
    """A result that is not finite, such as a division by zero, is missing."""
    with np.errstate(all="ignore"):
        result = left / right if sign == "/" else left - right
    return np.where(np.isfinite(result) & np.isfinite(right), result, np.nan)


Transform = Annotated[
    DatePart | DaysBetween | Words | HasWord | Arithmetic | AgainstGroup,
    Field(discriminator="kind"),
]
AS_JSON: TypeAdapter[Transform | None] = TypeAdapter(Transform | None)
