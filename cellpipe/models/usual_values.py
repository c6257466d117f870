"""For each field, the fewest typical values that give about the mean score over all of them.

Explaining a row costs one more score for each value, and most fields need only one.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field, spans
from cellpipe.fields.typical import Cell, typical
from cellpipe.models.interface import Model
from cellpipe.settings import InputSettings

ROWS = 128
# Of the standard deviation of the margins.
_TOLERANCE = 0.05


class Usual(NamedTuple):
    cells: list[tuple[Cell, float]]
    """Each with its share."""
    offset: float = 0.0
    """What the mean margin over all the typical values is above that over these."""
    error: float = 0.0
    """How far that is off for a row, as a root mean square."""


def of_fields(model: Model, coarse: Sequence[Field], codes: Codes) -> list[Usual]:
    """The `coarse` fields give the typical values, and `codes` are some held-out rows'."""
    tolerance, usual = _TOLERANCE * model.margins(codes).std(), []
    for field, shown, span in zip(model.fields, coarse, spans(model.fields), strict=True):
        cells = typical(shown)
        if len(cells) == 1:
            usual.append(Usual(cells))
            continue
        kind = pa.string() if field.kind == "category" else pa.float64()
        column = pa.array([value for (value,), _ in cells], kind)
        changed = np.tile(codes, (len(cells), 1))
        changed[:, span.start] = field.encode(column, InputSettings()).repeat(len(codes))
        usual.append(_fewest(cells, model.margins(changed).reshape(len(cells), -1), tolerance))
    return usual


def _fewest(cells: list[tuple[Cell, float]], margins: Vector, tolerance: float) -> Usual:
    """`margins` is (cells, rows)."""
    mean = np.array([share for _, share in cells]) @ margins

    def through(places: tuple[int, ...]) -> Usual:
        first, *others = margins[list(places)]
        design = np.column_stack([np.ones(len(mean)), *(other - first for other in others)])
        shares = np.linalg.lstsq(design, mean - first)[0][1:].clip(0, 1)
        shares = np.append(max(1 - shares.sum(), 0), shares)
        shares /= shares.sum()
        miss = mean - shares @ margins[list(places)]
        kept = [(cells[at][0], float(share)) for at, share in zip(places, shares, strict=True)]
        return Usual(kept, float(miss.mean()), float(miss.std()))

    for count in range(1, len(cells)):
        best = min(map(through, combinations(range(len(cells)), count)), key=lambda one: one.error)
        if best.error <= tolerance:
            return best
    return Usual(cells)
