"""A field's buckets, merged into a few bands with names that a person can read."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.values import cells

_TINY = np.finfo(np.float64).tiny


class Bands(NamedTuple):
    of_code: NDArray[np.intp]
    names: list[str]


def bands(field: Field, most: int) -> Bands:
    """At most `most` ranges of a number or commonest categories; then the rest, and missing."""
    if field.kind == "number":
        rows, middle = field.counts[1:].sum(axis=1), field.quantiles
        few = np.count_nonzero(rows) <= most
        steps = np.cumsum(rows > 0).clip(min=1) if few else (middle * most).clip(max=most - 1) // 1
        _, firsts, present = np.unique(steps, return_index=True, return_inverse=True)
        names = _ranges([field.edges[first - 1] for first in firsts[1:]])
    else:
        values = field.values[:most]
        if field.kind == "id":
            values = cells.as_text(np.array(values, float)).to_pylist()
        names = [*values, "(other)"]
        present = np.arange(OTHER, field.size) - 2
        present[(present < 0) | (present >= len(values))] = len(values)
    return Bands(np.insert(present, MISSING, len(names)), [*names, "(missing)"])


def _ranges(edges: list[float]) -> list[str]:
    """With as few digits as keep the edges apart."""
    if not edges:
        return ["any"]
    for digits in range(4, 18):
        written = [_written(edge, digits) for edge in edges]
        if len(set(written)) == len(written):
            break
    lows = ["", *(f"{'>' if is_above else '≥'} {text}" for text, is_above in written)]
    highs = [*(f"{'≤' if is_above else '<'} {text}" for text, is_above in written), ""]
    return [
        low[2:]
        if (low[:1], high[:1], low[2:]) == ("≥", "≤", high[2:])
        else f"{low}, {high}".strip(", ")
        for low, high in zip(lows, highs, strict=True)
    ]


def _written(edge: float, digits: int) -> tuple[str, bool]:
    """(text, whether the edge lies just above that value, to give it a bucket of its own)."""
    if edge == _TINY:
        return "0", True
    text = f"{edge:.{max(digits - 5, 0)}f}" if 1e4 <= abs(edge) < 1e12 else f"{edge:.{digits}g}"
    return text, math.nextafter(edge, -math.inf) == float(text)
