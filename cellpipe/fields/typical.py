"""Raw values that stand for a field's buckets. They come from its counts, and are no real rows."""

import math

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import MISSING, Field

Value = str | float | None
Cell = list[Value]
MOST = 8


def typical(field: Field) -> list[tuple[Cell, float]]:
    """(cell, share) at even steps through the training rows. A plain cell has one value.

    Categories are stepped through in order of their positive rate, so that a few can stand for
    thousands. A list's cell holds its items at all the steps.
    """
    rows, positives = field.weighted.sum(axis=1), field.weighted[:, 1]
    order = np.arange(field.size)
    if field.kind != "number":
        rate = positives.sum() / rows.sum()
        order = np.argsort((positives + 10 * rate) / (rows + 10), kind="stable")
    steps = min(field.length or MOST, MOST)
    codes = order[
        np.cumsum(rows[order]).searchsorted((np.arange(steps) + 0.5) / steps * rows.sum())
    ]
    if field.length:
        return [([value(field, code) for code in codes], 1.0)]
    distinct, counts = np.unique(codes, return_counts=True)
    return [([value(field, code)], n / steps) for code, n in zip(distinct, counts, strict=True)]


def value(field: Field, code: int) -> Value:
    """A value that has this code."""
    if code == MISSING:
        return None
    if field.kind == "number":
        # A bucket holds its lower edge.
        lowest = math.nextafter(field.edges[0], -np.inf) if field.edges else 0.0
        return field.edges[code - 2] if code > 1 else float(max(lowest, np.finfo(float).min))
    if code > 1:
        return field.values[code - 2]
    return "\x00other" if field.kind == "category" else 0.5 + 2**-20


def as_input(field: Field, codes: NDArray[np.integer]) -> np.ndarray:
    """Values that have these codes, as the ONNX graph takes them."""
    distinct, places = np.unique(codes, return_inverse=True)
    values = [value(field, code) for code in distinct.tolist()]
    if field.kind == "category":
        return np.array([one or "" for one in values], object)[places]
    return np.array(values, np.float64)[places]
