"""A scorecard's inputs in PMML, and the fields that are derived from them."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from cellpipe.errors import CellpipeError
from cellpipe.fields.transforms import DatePart, DaysBetween, Transform
from cellpipe.onnx_inputs import Inputs
from cellpipe.records.scorecard import Column
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, Date
from cellpipe.values.notation import UnreadableError
from cellpipe.values.numbers import Number
from cellpipe_serving.pmml.elements import apply, element, mapped, ref

# Python's spaces. An engine's \s may stand for ASCII's alone.
_SPACES = "[\\s\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"


class Value(NamedTuple):
    """What a scorecard's predicates test."""

    field: str
    kind: str
    """Its data type."""
    options: Sequence[Any] = ()
    """What it is for each of a category's `values`."""


class Fields:
    def __init__(self, described: Inputs) -> None:
        self._described = described
        self._taken = {one.column for one in described.inputs}
        self.inputs: dict[str, Element] = {}
        self.derived: list[Element] = []
        self._seconds: dict[str, str] = {}

    def spare(self, name: str) -> str:
        """Inputs, derived fields and outputs all share one set of names."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def value(self, column: Column, transform: Transform | None) -> Value:
        name = column.name
        if transform:
            derived = _unless_missing(self._transformed(transform), *transform.sources)
            return Value(self._let(name, derived), "double")
        if not isinstance(notation := self._described.notations[name], Category):
            return Value(self._number(name), "double", list(map(float, column.values)))
        if notation.of and not isinstance(notation.of, Number):
            raise _refused(
                f"read the dates or durations of {name!r} as categories", "kind=category"
            )
        # Numbers that name something go by their meaning, as engines write them differently.
        if isinstance(notation.of, Number) and not notation.of.is_truth:
            with suppress(UnreadableError):
                numbers = list(map(float, Number().values(column.values)))
                if all(abs(one) < 2**53 for one in numbers):
                    return Value(self._input(name, "double"), "double", numbers)
        return Value(self._category(name, notation, column.values), "string", column.values)

    def _input(self, name: str, kind: str) -> str:
        """An engine refuses a cell that is neither of the data type nor marked as missing."""
        # An engine tries each marker on each cell, so the many usual words are not listed.
        markers = {"", "NaN", *self._described.options.missing}
        missing = [element("Value", value=one, property="missing") for one in sorted(markers)]
        is_text = kind == "string"
        self.inputs[name] = element(
            "DataField",
            *([] if is_text else missing),
            name=name,
            optype="categorical" if is_text else "continuous",
            dataType=kind,
        )
        return name

    def _let(self, name: str, expression: Element, kind: str = "double") -> str:
        name, optype = self.spare(name), "categorical" if kind == "string" else "continuous"
        self.derived.append(
            element("DerivedField", expression, name=name, optype=optype, dataType=kind)
        )
        return name

    def _number(self, name: str) -> str:
        """A date's is its seconds since 1970."""
        notation = self._described.notations[name]
        if isinstance(notation, Category):
            raise _refused(f"read the dates of {name!r} as categories", "kind=category")
        if not isinstance(notation, Date):
            return self._input(name, "double")
        if name not in self._seconds:
            # In two parts, since an engine may count seconds in 32 bits.
            moment = ref(self._input(name, "dateTime"))
            days = apply("*", apply("dateDaysSinceYear", moment, 1970), float(DAY))
            seconds = apply("+", days, apply("dateSecondsSinceMidnight", moment))
            self._seconds[name] = self._let(f"seconds of {name}", _unless_missing(seconds, name))
        return self._seconds[name]

    def _transformed(self, transform: Transform) -> Element:
        if not isinstance(transform, DatePart | DaysBetween):
            raise _refused(f"compute {transform.name!r} as the model does", "that field")
        start, *ends = (ref(self._number(name)) for name in transform.sources)
        if isinstance(transform, DaysBetween):
            return _quotient(apply("-", ends[0], start), DAY)
        if transform.part == "hour":
            return _remainder(_quotient(start, 3600), 24)
        if transform.part == "weekday":
            return apply("+", _remainder(apply("+", _quotient(start, DAY), 3), 7), 1)
        return apply("formatDatetime", ref(transform.source), f"%{transform.part[0]}")

    def _category(self, name: str, notation: Category, values: Sequence[str]) -> str:
        """One of the `values`, another text for any other, or missing, as `Category` reads it."""
        listed, other = set(values), "(other)"
        while other in listed:
            other += "_"
        # No known value has spaces around it, so this one is free to mean a missing value.
        missing = " (missing)"

        def table(spellings: dict[str, str]) -> dict[str, str]:
            return {a: b or missing for a, b in spellings.items() if b in listed or not b}

        exact = {one: one for one in values} | {a.strip(): b for a, b in notation.written.items()}
        exact |= dict.fromkeys(self._described.options.missing, "")
        loose = {
            unicodedata.normalize(form, key): value
            for key, value in (notation.respelt | {"": ""}).items()
            for form in ("NFC", "NFD")
        }
        cell = ref(self._input(name, "string"))
        cell = apply("if", apply("isMissing", cell), "", cell)
        cell = apply("replace", cell, f"^{_SPACES}|{_SPACES}$", "")
        # A whole number that went through a float is the same category.
        text = self._let(f"text of {name}", apply("replace", cell, r"^(-?\d+)\.0$", "$1"), "string")
        letters = apply("replace", apply("lowercase", ref(text)), _SPACES, "")
        key = self._let(f"letters of {name}", letters, "string")
        as_it_is = ref(self._let(f"known {name}", mapped(text, table(exact)), "string"))
        respelt = mapped(key, table(loose), defaultValue=other)
        either = apply("if", apply("isMissing", as_it_is), respelt, as_it_is)
        meant = ref(self._let(f"meaning of {name}", either, "string"))
        return self._let(
            f"value of {name}", apply("if", apply("notEqual", meant, missing), meant), "string"
        )


def _unless_missing(expression: Element, *fields: str) -> Element:
    """Most functions refuse a missing value. An `if` with no other branch gives one."""
    for field in fields:
        expression = apply("if", apply("isNotMissing", ref(field)), expression)
    return expression


def _quotient(value: Element, divisor: int) -> Element:
    return apply("floor", apply("/", value, float(divisor)))


def _remainder(value: Element, divisor: int) -> Element:
    """Never below zero."""
    return apply("-", value, apply("*", _quotient(value, divisor), divisor))


def _refused(what: str, without: str) -> CellpipeError:
    return CellpipeError(f"PMML cannot {what}. Train without {without}, or use model.onnx.")
