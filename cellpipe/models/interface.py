"""What the steps after training ask of a fitted model, whatever its kind."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import onnx

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.preparation.encoded import Side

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


def scored(model: Model, side: Side, limit: int | None = None) -> Scored:
    """Margins, beside standardised labels."""
    blocks = [(model.margins(codes), *others) for codes, *others in side.in_order(limit)]
    return Scored(*(np.concatenate(part, dtype=np.float64) for part in zip(*blocks, strict=True)))
