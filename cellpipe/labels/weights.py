"""Rows' weights. A table whose weights are all alike has none, and None then stands for them.

A weight is held as a whole number of *units*, so that no sum depends on the order of the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.cells import Mask, Numbers

Weights = Numbers | None
Units = NDArray[np.int64]

_BITS = 22
# A row of this many times the weight at which the weight lies is always drawn.
_ALWAYS_DRAWN = 2


@dataclass(frozen=True)
class Weighing:
    """How one table's weights are used. Each list has an entry for each class."""

    unit: float
    """The weight of one unit. It is a power of two, so whole weights stay exact."""
    lightest: float
    """The least weight."""
    of_class: list[list[float]]
    """For each side, what the weights are multiplied by, to reach a base rate."""
    means: list[float]
    """In units, of the training rows. So are the `caps`."""
    caps: list[float]

    @property
    def light_row(self) -> float:
        """In units. It is the lightest, unless that is a freak."""
        return max(self.lightest / self.unit, min(self.means) / 10)

    def units(self, weights: Numbers, sides: NDArray[Any], classes: NDArray[Any]) -> Units:
        scaled = weights * np.array(self.of_class)[sides, classes] / self.unit
        return np.rint(np.nan_to_num(scaled)).astype(np.int64).clip(min=1)

    def is_drawn(self, units: Units, classes: NDArray[Any], draws: Numbers) -> Mask:
        """A sample by weight within each class. Its rows count alike, so tests are fair."""
        return draws * np.take(self.caps, classes) < units


def unit_for(largest: float) -> float:
    return 2.0 ** (math.ceil(math.log2(largest)) - _BITS)


def cap(total: float, squares: float, largest: float) -> float:
    """From the sum of some weights and of their squares."""
    return min(largest, _ALWAYS_DRAWN * squares / total) if total else 1.0


def read(
    name: str, column: pa.Array, options: InputSettings, used: Mask, first_row: int
) -> Numbers:
    """`first_row` is how many rows of the table come before these."""
    plain = cells.plain(name, column)
    if pa.types.is_floating(plain.type):
        weights = cells.numbers(name, plain, options)
    else:
        values, index = cells.texts(name, plain, options)
        weights = cells.parse(values, options)[0][index]
    if len(wrong := np.flatnonzero(used & ~((weights >= 0) & (weights < 1e150)))):
        cell = column[wrong[0]].as_py()
        raise CellpipeError(
            f"The weight {name!r} is {'missing' if cell in (None, '') else repr(cell)[:60]} in row "
            f"{first_row + wrong[0] + 1:,}. A weight must be a finite number, and not negative."
        )
    return np.where(used, weights, 0)


def effective_rows(weights: Weights, rows: int) -> float:
    """As many rows of equal weight would give as sure a mean (Kish)."""
    return rows if weights is None else float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


def as_rows(weights: Weights, rows: int) -> Numbers:
    """Scaled to add up to the effective rows, so that they can stand where rows are counted."""
    return np.ones(rows) if weights is None else weights * weights.sum() / (weights @ weights)


def mean(values: NDArray[Any], weights: Weights) -> float:
    return float(np.average(values, weights=weights))


def spread(values: NDArray[Any], weights: Weights) -> float:
    return math.sqrt(mean(np.square(values - mean(values, weights)), weights))


def taken(weights: Weights, rows: Any) -> Weights:
    return None if weights is None else weights[rows]


def joined(parts: Sequence[Weights]) -> Weights:
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if given else None
