"""One ONNX graph from raw values to a score: bucketing, the calibrated model, and the link."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from cellpipe.fields.field import MISSING, OTHER, Field, sources_of, spans
from cellpipe.fields.typical import Cell, typical
from cellpipe.labels.objective import Objective
from cellpipe.models import hashed_codes
from cellpipe.models.derived_graph import MICROSOFT, Derivations
from cellpipe.models.interface import CODES, ML_OPSET, Model
from cellpipe.models.nodes import ML, Nodes, shape
from cellpipe.models.usual_values import Usual
from cellpipe.onnx_inputs import DERIVED, FORMAT, METADATA_KEY, Input, Inputs
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe.values import words
from cellpipe.values.categories import Category
from cellpipe.values.numbers import Number
from cellpipe.values.schema import AnyNotation, Notations, Schema

# Columns name the inputs, so every other name in the graph needs a prefix that none has.
_PREFIX = "cellpipe::"


class Trained(NamedTuple):
    """What training knows of its table."""

    notations: Notations
    columns: list[str]
    headerless: list[str]
    relations: Relations = Relations()


_UNKNOWN = Trained({}, [], [])
_FEW_VALUES = 1000


def to_onnx(
    model: Model,
    objective: Objective,
    settings: Settings,
    usual: Sequence[Usual] = (),
    trained: Trained = _UNKNOWN,
) -> onnx.ModelProto:
    """`usual` has the values by which to explain each field, in place of all its typical ones."""
    fields, output = model.fields, objective.output
    proto = compose.add_prefix(model.to_onnx(), _PREFIX)
    graph, model_nodes = proto.graph, list(proto.graph.node)
    described, inputs = _described(fields, usual, objective)
    known = {field.name: tuple(field.values) for field in fields if field.kind == "category"}
    notations = trained.notations | {
        one.column: _notation(one, trained.notations.get(one.column), known, settings)
        for one in inputs
    }
    ends = _Ends(Schema(notations, settings.input))
    derivations = Derivations(
        DERIVED, {one.column: one.name for one in inputs}, settings.input.missing, ends.category
    )
    for field, one in zip(fields, described, strict=True):
        if field.transform:
            values = derivations.of(field.transform, field)
            derivations.nodes.append(helper.make_node("Identity", [values], [one.name]))
    ends.nodes += derivations.nodes
    codes = ends.codes(fields, [given.name for given in described])
    ends.nodes += [helper.make_node("Identity", [codes], [_PREFIX + CODES]), *model_nodes]
    score = ends.score(graph.output[0].name, objective)

    for part in (graph.node, graph.input, graph.output, graph.value_info, graph.metadata_props):
        del part[:]
    for node in model_nodes:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that trained.
    graph.node.extend([*ends.nodes, helper.make_node("Identity", [score], [output])])
    types = {"string": TensorProto.STRING, "double": TensorProto.DOUBLE}
    for one in inputs:
        sizes: list[str | int] = ["N", one.length] if one.length else ["N"]
        graph.input.append(helper.make_tensor_value_info(one.name, types[one.type], sizes))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(objective.dtype))
    graph.output.append(helper.make_tensor_value_info(output, kind, shape(objective.width)))
    if all(opset.domain != ML for opset in proto.opset_import):
        proto.opset_import.append(helper.make_opsetid(ML, ML_OPSET))
    if any(node.domain == MICROSOFT for node in ends.nodes):
        proto.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    metadata = Inputs(
        format=FORMAT.number,
        inputs=inputs,
        label=settings.label,
        options=settings.input,
        columns=trained.columns,
        headerless=trained.headerless,
        relations=trained.relations.only([one.column for one in inputs]),
        objective=objective.name,
        classes=list(objective.names),
        adverse_sign=settings.adverse_sign,
        score_edges=objective.score_edges(),
        notations={
            name: _published(name, one, fields, settings.spec.is_scorecard)
            for name, one in notations.items()
        },
        with_derived=described if derivations.nodes else [],
    )
    proto.metadata_props.add(key=METADATA_KEY, value=metadata.model_dump_json())
    onnx.checker.check_model(proto)
    return proto


def _described(
    fields: Sequence[Field], usual: Sequence[Usual], objective: Objective
) -> tuple[list[Input], list[Input]]:
    """(each field, each of the graph's inputs)."""
    columns, output = sources_of(fields), objective.output
    spare = next(name for n in range(1, 99) if (name := output + "_" * n) not in columns)
    names = {column: spare if column == output else column for column in columns}
    described = [
        Input(
            column=field.name,
            name=f"{DERIVED}/{at}" if field.transform else names[field.name],
            type="string" if field.kind == "category" else "double",
            unknown_share=field.unknown_share,
            length=field.length,
            typical=[(_hidden(field, cell), share) for cell, share in its.cells],
            typical_offset=objective.scale * its.offset,
            typical_error=objective.scale * its.error,
            transform=field.transform,
            known=field.hidden.values if field.kind == "id" or field.transform else [],
            salt=field.hidden.salt,
        )
        for at, (field, its) in enumerate(
            zip(fields, usual or [Usual(typical(f)) for f in fields], strict=True)
        )
    ]
    inputs = {
        column: Input(column=column, name=names[column], type=one.transform.reads, unknown_share=0)
        for one in described
        if one.transform
        for column in one.transform.sources
    }
    inputs |= {one.column: one for one in described if not one.transform}
    return described, [inputs[column] for column in columns]


def _hidden(field: Field, cell: Cell) -> Cell:
    if not field.hidden.salt:
        return cell
    paired = zip(cell, field.of_values(cell), strict=True)
    return [field.hidden.values[code - 2] if code > OTHER else value for value, code in paired]


def _published(
    name: str, notation: AnyNotation, fields: Sequence[Field], has_sql: bool
) -> AnyNotation:
    if not isinstance(notation, Category):
        return notation
    field = next((one for one in fields if one.name == name and one.kind == "category"), None)
    if not field:
        return Category(notation.of)
    # A pseudonym in place of a text would have none of its words.
    is_source = name in sources_of(
        f for f in fields if f.transform and f.transform.reads == "string"
    )
    # Only SQL needs the spellings again, beside those in the graph.
    notation = notation if has_sql else replace(notation, written={})
    return notation.hidden(field.hidden.values, field.hidden.salt, respells_rare=not is_source)


def _notation(
    given: Input,
    found: AnyNotation | None,
    known: Mapping[str, tuple[str, ...]],
    settings: Settings,
) -> AnyNotation:
    """A list's items have none in training."""
    if given.type == "double":
        return found or Number(settings.input.decimal, is_given=True, takes_dates=True)
    category = found if isinstance(found, Category) else Category()
    return replace(category, known=known.get(given.column, category.known))


def _spellings(notation: AnyNotation | None) -> Iterator[tuple[str, str]]:
    """ONNX cannot change a text, so it lists training's spellings, and the usual ones of a few."""
    if isinstance(notation, Category):
        yield from notation.written.items()
        few = [*notation.known, *notation.respelt] if len(notation.known) <= _FEW_VALUES else []
        for text in (form for one in few for form in (one.lower(), one.title(), one.upper())):
            yield text, notation.reading(text).value


class _Ends(Nodes):
    """The nodes around the model: `Field.encode` before it, and the link after it."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(f"{_PREFIX}end")
        self._schema = schema

    def codes(self, fields: Sequence[Field], inputs: Sequence[str]) -> str:
        """The name of the (N, slots) codes."""
        columns = [
            raw if field.length else self.add("Unsqueeze", raw, self.constant(np.array([-1])))
            for field, raw in zip(fields, inputs, strict=True)
        ]
        numbers = [at for at, field in enumerate(fields) if field.kind == "number"]
        others = [at for at, f in enumerate(fields) if f.kind != "number" and not f.hidden.salt]
        parts = [self.category(fields[at], columns[at]) for at in others]
        for kind in ("category", "id"):
            if hidden := [at for at, f in enumerate(fields) if f.kind == kind and f.hidden.salt]:
                cells = self.add("Concat", *(columns[at] for at in hidden), axis=1)
                parts.append(self._hashed([fields[at] for at in hidden], cells))
                others += hidden
        if numbers:
            cells = self.add("Concat", *(columns[at] for at in numbers), axis=1)
            parts.append(self._buckets([fields[at] for at in numbers], cells))
        every = spans(fields)
        slots = np.concatenate([np.r_[every[at]] for at in others + numbers])
        return self.columns(self.add("Concat", *parts, axis=1), np.argsort(slots))

    def category(self, field: Field, column: str) -> str:
        if field.kind == "category":
            codes = self._text_codes(field)
            return self._look_up(column, list(codes.values()), keys_strings=list(codes))
        keys = numpy_helper.from_array(np.array([np.nan, *field.values]))
        present = self._look_up(column, [MISSING, *range(2, field.size)], keys_tensor=keys)
        return self._unless_missing(column, present)

    def _hashed(self, fields: Sequence[Field], cells: str) -> str:
        """Of one kind. A pseudonym has its value's code, so that reasons can try that value."""
        are_ids, codes = fields[0].kind == "id", list[dict[Any, int]]()
        for field in fields:
            known = [*enumerate(field.values, 2), *enumerate(field.hidden.values, 2)]
            if are_ids:
                known += [(code, -0.0) for code, value in known if not value]
                codes.append({struct.pack("<d", value): code for code, value in known})
            else:
                codes.append({value: code for code, value in known} | self._text_codes(field))
        present = hashed_codes.add(self, cells, [field.hidden for field in fields], codes)
        return self._unless_missing(cells, present) if are_ids else present

    def _text_codes(self, field: Field) -> dict[str, int]:
        missing = ["", *self._schema.options.missing]
        if field.transform:
            spelt = words.spellings([*field.values, *missing])
            known = dict(zip(field.values, range(2, field.size), strict=True))
            return {text: known.get(word, MISSING) for text, word in spelt.items()}
        codes, others = field.text_codes(missing), _spellings(self._schema.columns.get(field.name))
        return {text: codes[value] for text, value in others if value in codes} | codes

    def _unless_missing(self, numbers: str, codes: str) -> str:
        is_missing = self.add("IsNaN", numbers)
        return self.add("Where", is_missing, self.constant(np.array(MISSING)), codes)

    def _buckets(self, fields: Sequence[Field], cells: str) -> str:
        """One binary search for all the numbers, since a row's time goes with the count of nodes.

        It ends at the last lower edge that a cell has reached. NaN reaches none, and gets code 0.
        """
        steps = (max(field.size for field in fields) - 1).bit_length()
        lower_edges = np.full((len(fields), 2**steps), np.nan)
        for row, field in zip(lower_edges, fields, strict=True):
            row[1 : field.size] = [-np.inf, *field.edges]
        table = self.constant(lower_edges.ravel())
        firsts = np.arange(len(fields)).repeat([field.slots for field in fields]) * 2**steps
        start = place = self.constant(firsts)
        for step in reversed(range(steps)):
            further = self.add("Add", place, self.constant(np.array(2**step)))
            is_reached = self.add("GreaterOrEqual", cells, self.add("Gather", table, further))
            place = self.add("Where", is_reached, further, place)
        if not any(field.as_missing for field in fields):
            return self.add("Sub", place, start)
        codes = [field.of_numbers(row) for field, row in zip(fields, lower_edges, strict=True)]
        return self.add("Gather", self.constant(np.concatenate(codes, dtype=np.int64)), place)

    def score(self, margin: str, objective: Objective) -> str:
        links = {"logistic": self._sigmoid, "squared": self._rescaled, "softmax": self._softmax}
        return links[objective.loss](margin, objective)

    def _sigmoid(self, margin: str, objective: Objective) -> str:
        return self.add("Sigmoid", margin)

    def _softmax(self, margin: str, objective: Objective) -> str:
        return self.add("Softmax", margin, axis=1)

    def _rescaled(self, margin: str, objective: Objective) -> str:
        precise = self.add("Cast", margin, to=TensorProto.DOUBLE)
        scaled = self.add("Mul", precise, self.constant(np.array(objective.scale)))
        return self.add("Add", scaled, self.constant(objective.restored(np.zeros(1))))

    def _look_up(self, column: str, codes: list[int], **keys: object) -> str:
        return self.add(
            "LabelEncoder",
            column,
            domain=ML,
            values_int64s=codes,
            default_int64=OTHER,
            **keys,
        )
