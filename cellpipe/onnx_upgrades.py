"""What an earlier model.onnx says about its inputs, as today's would say it.

Each upgrade gets that description, with the file's bytes as `model` and its reference.
"""

from dataclasses import replace
from typing import Any

from cellpipe.values.categories import Category
from cellpipe.values.dates import ORDERS, Date, Duration
from cellpipe.values.numbers import Number
from cellpipe.values.schema import AnyNotation

Described = dict[str, Any]
_DERIVED = "cellpipe::derived"


def with_notations(described: Described) -> Described:
    """Format 1 has none: its cells were plain numbers, ISO dates, or texts as they stood."""
    return described | {"notations": {}}


def with_a_schema(described: Described) -> Described:
    """Format 2 has one class of notation, and a category's values only in the graph."""
    stored = described["notations"] | (described["reference"] or {}).get("notations", {})
    decimal, missing = (described["options"][key] for key in ("decimal", "missing"))
    notations = {name: _notation(one, decimal) for name, one in stored.items()}
    looked_up = _looked_up(described["model"])
    for one in [*described["inputs"], *described.get("with_derived", [])]:
        name, keys = one["column"], looked_up.get(one["name"], [])
        if one["type"] == "double" or one.get("transform"):
            one["known"] = [key for key in keys if key == key and key not in ("", *missing)]
        if one.get("transform"):
            continue
        if one["type"] == "double":
            notations.setdefault(name, Number(decimal, is_given=decimal == ",", takes_dates=True))
            continue
        found = notations.get(name)
        category = found if isinstance(found, Category) else Category(found)
        # The graph lists other spellings too. With no notation, each was a value of its own.
        values = (category.reading(key, missing).value if found else key for key in keys)
        known = tuple(dict.fromkeys(one for one in values if one not in ("", *missing)))
        written = described.get("spellings", {}).get(name, {})
        notations[name] = replace(category, known=known, written=written)
    return described | {"notations": notations}


def _notation(stored: Described, decimal: str) -> AnyNotation:
    holds, written = stored["holds"], stored["date_format"]
    if holds == "time":
        order, pattern = (written, "") if written in ORDERS else ("", written)
        return Date(order, order or Date().dotted_order, pattern)
    if holds == "duration":
        return Duration()
    marks = stored["decimal"] or decimal, stored["is_grouped"], stored["is_given"]
    return (
        Category() if holds == "text" else Number(*marks, stored["unit"], is_truth=holds == "truth")
    )


def _looked_up(model: bytes) -> dict[str, list[Any]]:
    """The keys by which the graph codes each field that is an id or a category."""
    import onnx  # Scoring today's models needs none.

    graph = onnx.load_model_from_string(model).graph
    # A plain input goes through one node before it is looked up, and a list's through none.
    nodes = [node for node in graph.node if node.input and not node.output[0].startswith(_DERIVED)]
    inputs = {one.name for one in graph.input}
    inputs |= {node.input[0] for node in nodes if node.input[0].startswith(_DERIVED)}
    source = {node.output[0]: node.input[0] for node in nodes} | {name: name for name in inputs}
    by_input: dict[str, list[Any]] = {}
    for node in nodes:
        if node.op_type == "LabelEncoder" and source.get(node.input[0]) in inputs:
            keys = {attribute.name: attribute for attribute in node.attribute}
            by_input[source[node.input[0]]] = (
                onnx.numpy_helper.to_array(keys["keys_tensor"].t).tolist()
                if "keys_tensor" in keys
                else list(map(bytes.decode, keys["keys_strings"].strings))
            )
    return by_input
