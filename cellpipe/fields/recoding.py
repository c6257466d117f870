"""From some fields' codes to other codes, by a look-up table for each.

A column has two fields. The network reads the *coarse* one. The *fine* one, for the trees,
has the coarse one's edges and more, or its values and then the rare ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import MISSING, OTHER, Codes, Field, spans

Table = NDArray[np.integer]
"""A new code for each of a field's."""


@dataclass(frozen=True, eq=False)
class Recoding:
    slots: list[int]
    """Which slot each table reads."""
    tables: list[Table]

    @staticmethod
    def between(fine: Sequence[Field], coarse: Sequence[Field]) -> "Recoding":
        """To the codes of `coarse`, whose columns are among those of `fine`."""
        by_name = {one.name: (one, span) for one, span in zip(fine, spans(fine), strict=True)}
        slots: list[int] = []
        tables: list[Table] = []
        for field in coarse:
            source, span = by_name[field.name]
            slots += range(span.start, span.stop)
            tables += [coarsening(source, field)] * field.slots
        return Recoding(slots, tables)

    @cached_property
    def joined(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """(the tables end to end, where each begins)."""
        starts = np.cumsum([0, *map(len, self.tables)])[:-1]
        return np.concatenate([[], *self.tables]).astype(np.int32), starts

    def __call__(self, codes: Codes) -> Codes:
        table, starts = self.joined
        return table[codes[:, self.slots] + starts]


def commonest(field: Field, size: int) -> Table:
    """The first `size` codes stay, and the rarer values become "other"."""
    codes = np.arange(field.size)
    return np.where(codes < size, codes, OTHER)


def banded(field: Field, most: int) -> Table:
    """A number in at most `most` equally full ranges, and a category as it is."""
    if field.kind != "number" or field.size <= most + 1:
        return np.arange(field.size)
    return np.append(MISSING, 1 + (field.quantiles * most).astype(int).clip(max=most - 1))


def coarsening(fine: Field, coarse: Field) -> Table:
    """The coarse code of each fine one. A coarse category has some of the fine one's values."""
    if fine.kind != "number":
        is_start = coarse.values == fine.values[: len(coarse.values)]
        if is_start:
            return commonest(fine, coarse.size)
        table = np.full(fine.size, OTHER)
        table[[MISSING, *fine.of_values(coarse.values)]] = [MISSING, *range(2, coarse.size)]
        return table
    lower_edges = [-np.inf, *fine.edges]
    return np.append(MISSING, 1 + np.searchsorted(coarse.edges, lower_edges, side="right"))
