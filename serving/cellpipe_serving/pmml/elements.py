"""PMML's elements. Names and values enter them as attributes and text, and never as XML."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cellpipe.errors import CellpipeError

Part = Element | str | int | float

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, /, *children: Element | str, **attributes: object) -> Element:
    made = Element(tag, {name: _checked(str(value)) for name, value in attributes.items()})
    for child in children:
        if isinstance(child, str):
            made.text = _checked(child)
        else:
            made.append(child)
    return made


def as_text(root: Element) -> str:
    ElementTree.indent(root)
    # A parser would read a bare carriage return as a line feed.
    body = ElementTree.tostring(root, "unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def ref(field: str) -> Element:
    return element("FieldRef", field=field)


def apply(function: str, *parts: Part) -> Element:
    return element("Apply", *map(_expression, parts), function=function)


def mapped(field: str, table: Mapping[str, str], **attributes: str) -> Element:
    """Without a `defaultValue`, a text that the table lacks gives a missing value."""
    rows = (element("row", element("input", a), element("output", b)) for a, b in table.items())
    pair = element("FieldColumnPair", field=field, column="input")
    inline = element("InlineTable", *rows)
    return element(
        "MapValues", pair, inline, outputColumn="output", dataType="string", **attributes
    )


def simple(field: str, operator: str, value: object = None) -> Element:
    given = {} if value is None else {"value": value}
    return element("SimplePredicate", field=field, operator=operator, **given)


def joined(operator: str, predicates: list[Element]) -> Element:
    """With "and" or "or"."""
    if len(predicates) < 2:
        return predicates[0] if predicates else element(str(operator == "and"))
    return element("CompoundPredicate", *predicates, booleanOperator=operator)


def as_expression(predicate: Element, kind: str) -> Element:
    """For a field of that data type. Its operators are functions of the same names."""
    if predicate.tag == "CompoundPredicate":
        parts = (as_expression(one, kind) for one in predicate)
        return apply(predicate.attrib["booleanOperator"], *parts)
    own = predicate.attrib
    value = [element("Constant", own["value"], dataType=kind)] if "value" in own else []
    return apply(own["operator"], ref(own["field"]), *value)


def _expression(part: Part) -> Element:
    if isinstance(part, Element):
        return part
    kind = "string" if isinstance(part, str) else "integer" if isinstance(part, int) else "double"
    return element("Constant", str(part), dataType=kind)


def _checked(text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise CellpipeError(
            f"PMML cannot hold {text!r}, since XML has no control characters. Train on a table "
            "without them, or export --to sql."
        )
    return text
