"""How a model is fitted, and what the later steps ask of it, whatever its kind."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np
import onnx

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.labels.weights import joined
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.rows import Side

OPSET, ML_OPSET = 18, 4
CODES = "codes"


class Model(Protocol):
    @property
    def fields(self) -> Sequence[Field]: ...

    def margins(self, codes: Codes) -> Vector:
        """Before the objective's link."""

    def to_onnx(self) -> onnx.ModelProto:
        """From int64 `CODES` to float margins. `export` adds the buckets and the link."""

    def save(self, folder: str) -> None:
        """Nothing is pickled. The model's own module reads it back."""


M = TypeVar("M", bound=Model)


class Learner(Protocol[M]):
    """All that a member needs to be fitted, but the rows. Those hold the codes of its `fields`."""

    @property
    def fields(self) -> Sequence[Field]: ...

    def fit(self, rows: Side, stop_on: Side) -> M:
        """`stop_on` are other rows, which say when to stop."""

    def refit(self, rows: Side, like: M) -> M:
        """With no rows held out: an earlier fit says how far to go."""


def fit_on(table: EncodedTable, learner: Learner[M], calibrates: bool = True) -> M:
    """One that does not calibrate itself must stop on rows that are weighted as its own."""
    fields = learner.fields
    valid = table.calibrating(fields, stops=True) if calibrates else table.learning("valid", fields)
    return learner.fit(table.learning("train", fields), valid)


def scored(model: Model, side: Side, limit: int | None = None) -> Scored:
    """Margins, beside standardised labels."""
    blocks = [(model.margins(one.codes), one.labels, one.weights) for one in side.in_order(limit)]
    margins, labels, weights = zip(*blocks, strict=True)
    return Scored(np.concatenate(margins), np.concatenate(labels, dtype=float), joined(weights))
