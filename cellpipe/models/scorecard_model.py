"""A scorecard as a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto, helper

from cellpipe import storage
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding, commonest
from cellpipe.labels.objective import Objective
from cellpipe.models.interface import CODES
from cellpipe.models.nodes import Nodes
from cellpipe.records.scorecard import FORMAT, METADATA_KEY, Scorecard

_FILE = "scorecard.json"


@dataclass(frozen=True)
class ScorecardModel:
    card: Scorecard
    fields: Sequence[Field]
    """Those of the card's columns, with all their values."""
    objective: Objective

    def margins(self, codes: Codes) -> Vector:
        total = self.card.total(list(self._recoding(codes).T))
        return self.objective.standardised(self.card.unlinked(total))

    def to_onnx(self) -> onnx.ModelProto:
        """A table's cell is its rows' bin times its width, plus its columns' bin."""
        nodes, card, tables = Nodes(), self.card, self.card.tables
        codes = nodes.recoded(CODES, self._recoding)
        cells = nodes.constant(np.cumsum([0, *(len(table.units) for table in tables[:-1])]))
        for side in (0, -1):
            # A field's own table has one side, which counts once.
            strides = [1 if side else np.prod(t.shape[1:]) * (len(t.bins) - 1) for t in tables]
            of_codes = [
                np.multiply(t.bins[side].of_code, s) for t, s in zip(tables, strides, strict=True)
            ]
            recoding = Recoding([table.bins[side].column for table in tables], of_codes)
            cells = nodes.add("Add", cells, nodes.recoded(codes, recoding))
        units = np.concatenate([table.units for table in tables]).astype(np.float64)
        terms = nodes.add("Gather", nodes.constant(units), cells)
        total = nodes.add("ReduceSum", terms, nodes.constant(np.array([1])), keepdims=0)
        start = self.objective.standardised(card.unlinked(card.base))
        scaled = nodes.add(
            "Mul", total, nodes.constant(np.array(card.slope / self.objective.scale))
        )
        margins = nodes.add("Add", scaled, nodes.constant(np.array(start)))
        proto = nodes.model(len(self.fields), nodes.add("Cast", margins, to=TensorProto.FLOAT))
        helper.set_model_props(proto, {METADATA_KEY: card.model_dump_json()})
        return proto

    def save(self, folder: str) -> None:
        storage.write_json(f"{folder}/{_FILE}", self.card.model_dump(exclude={"format"}), FORMAT)

    @cached_property
    def _recoding(self) -> Recoding:
        paired = zip(self.fields, self.card.columns, strict=True)
        tables = [commonest(field, column.field.size) for field, column in paired]
        return Recoding(list(range(len(tables))), tables)


def load(folder: str, known: Sequence[Field], objective: Objective) -> ScorecardModel:
    return of(
        Scorecard.model_validate(storage.read_json(f"{folder}/{_FILE}", FORMAT)), known, objective
    )


def of(card: Scorecard, known: Sequence[Field], objective: Objective) -> ScorecardModel:
    by_name = {field.name: field for field in known}
    return ScorecardModel(card, [by_name[column.name] for column in card.columns], objective)
