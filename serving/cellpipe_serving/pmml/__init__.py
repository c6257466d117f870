"""A scorecard in PMML 4.4: a Characteristic for each table, and an Attribute for each bin."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from xml.etree.ElementTree import Element

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.records.scorecard import Column, Scorecard, Table
from cellpipe.versions import version
from cellpipe_serving.pmml import elements
from cellpipe_serving.pmml.elements import Part, apply, element, joined, ref, simple
from cellpipe_serving.pmml.reading import Fields, Value
from cellpipe_serving.predictor import POINTS, REFER, Predictor
from cellpipe_serving.referral import BETWEEN, marked_codes


def document(predictor: Predictor) -> str:
    card, described = predictor.scorecard, predictor.inputs
    if not card:
        raise CellpipeError(
            "Only a scorecard can be written as PMML. Train with --model scorecard."
        )
    fields = Fields(described)
    results = [fields.spare(name) for name in (described.output, POINTS, REFER)]
    paired = zip(card.columns, described.fields, strict=True)
    values = [fields.value(column, one.transform) for column, one in paired]
    target, total = fields.spare("score"), fields.spare("total")
    mined = [element("MiningField", name=name) for name in fields.inputs]
    model = element(
        "Scorecard",
        element("MiningSchema", *mined, element("MiningField", name=target, usageType="target")),
        element("Output", *_outputs(card, values, total, results, predictor.has_points)),
        *[element("LocalTransformations", *fields.derived)] * bool(fields.derived),
        element("Characteristics", *(_characteristic(card, one, values) for one in card.tables)),
        modelName=described.label,
        functionName="regression",
        initialScore=card.points([card.base]).item(),
        useReasonCodes="false",
    )
    header = element("Header", element("Application", name="cellpipe", version=version()))
    dictionary = element(
        "DataDictionary",
        *fields.inputs.values(),
        element("DataField", name=target, optype="continuous", dataType="double"),
    )
    root = element(
        "PMML", header, dictionary, model, xmlns="http://www.dmg.org/PMML-4_4", version="4.4"
    )
    return elements.as_text(root)


def _characteristic(card: Scorecard, table: Table, values: Sequence[Value]) -> Element:
    """The first attribute whose predicate holds gives the points."""
    sides = (_predicates(card.columns[b.column], b.of_code, values[b.column]) for b in table.bins)
    points, attributes = card.points(table.grid), []
    for cell in product(*(side.items() for side in sides)):
        places, predicates = zip(*cell, strict=True)
        predicate = joined("and", [one for one in predicates if one.tag != "True"])
        attributes.append(element("Attribute", predicate, partialScore=points[places].item()))
    return element("Characteristic", *attributes, name=" × ".join(card.names(table)))


def _predicates(column: Column, of_code: Sequence[int], value: Value) -> dict[int, Element]:
    """For each bin. A category's "other" one comes last, and takes whatever is left."""
    tests: dict[int, list[Element]] = {one: [] for one in sorted(set(of_code))}
    tests[of_code[MISSING]].append(simple(value.field, "isMissing"))
    if column.kind == "number":
        for one, codes in groupby(range(1, len(of_code)), of_code.__getitem__):
            tests[one].append(_within(value.field, *bins.span(column.field, list(codes))))
    else:
        for one, option in zip(of_code[OTHER + 1 :], value.options, strict=True):
            tests[one].append(simple(value.field, "equal", option))
        del tests[of_code[OTHER]]
        tests[of_code[OTHER]] = [element("True")]
    return {one: joined("or", own) for one, own in tests.items()}


def _within(field: str, low: float, high: float) -> Element:
    (first, is_above), (last, is_included) = bins.bound(low), bins.bound(high)
    if first == last and is_included and not is_above:
        return simple(field, "equal", first)
    ends = [
        (first, "greaterThan" if is_above else "greaterOrEqual"),
        (last, "lessOrEqual" if is_included else "lessThan"),
    ]
    tests = [simple(field, operator, end) for end, operator in ends if math.isfinite(end)]
    return joined("and", tests or [simple(field, "isNotMissing")])


def _outputs(
    card: Scorecard, values: Sequence[Value], total: str, names: Sequence[str], has_points: bool
) -> Iterator[Element]:
    def output(name: str, expression: Element, kind: str = "double") -> Element:
        optype = "categorical" if kind == "string" else "continuous"
        return element(
            "OutputField",
            expression,
            name=name,
            optype=optype,
            dataType=kind,
            feature="transformedValue",
        )

    yield element(
        "OutputField",
        name=total,
        optype="continuous",
        dataType="double",
        feature="predictedValue",
        isFinalResult="false",
    )
    # Tenths do not add up exactly, which could put a row on the wrong side of a cut-off.
    units = apply("rint", apply("*", ref(total), 10.0**card.decimals))
    score = apply("+", card.intercept, apply("*", card.slope, units))
    if has_points:
        odds = apply("exp", apply("*", -1.0, score))
        yield output(names[0], apply("/", 1.0, apply("+", 1.0, odds)))
        yield output(names[1], apply("/", units, 10.0**card.decimals))
    else:
        yield output(names[0], score)
    marks = [
        _mark(card, at, value) for at, value in enumerate(values) if marked_codes(card, at).any()
    ]
    yield output(
        names[2], apply("replace", apply("concat", "", "", *marks), f"^{BETWEEN}", ""), "string"
    )


def _mark(card: Scorecard, at: int, value: Value) -> Element:
    """The field's name, if training saw nothing like the row's value."""
    column, marked = card.columns[at], marked_codes(card, at).astype(np.intp).tolist()
    texts = "", BETWEEN + column.name
    # Missing values get a bin apart, and come first, since a comparison with one has no result.
    predicates = _predicates(column, [-1, *marked[1:]], value)
    (_, is_missing), *tried, (last, _) = predicates.items()
    result: Part = texts[last]
    for one, predicate in tried:
        result = apply("if", elements.as_expression(predicate, value.kind), texts[one], result)
    return apply("if", elements.as_expression(is_missing, value.kind), texts[marked[0]], result)
