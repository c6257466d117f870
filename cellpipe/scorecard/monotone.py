"""Keeping a sum of tables from ever stepping the wrong way along a field.

From one bucket to the next, the field's own table must make up for the worst step that each of its
pairs takes, whatever the other field's value is. `directions` has 1 or -1 by a field's place, and
the tables begin with those of the fields, in that order.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from cellpipe.scorecard.tables import Table
from cellpipe.values.cells import Numbers

_TOLERANCE = 1e-3

_Step = list[tuple[int, tuple[int, ...], tuple[int, ...]]]
"""(table, the cell stepped from, the cell stepped to): the field's own, and then its pairs'."""


def broken_steps(
    tables: Sequence[Table], values: Sequence[Numbers], directions: Mapping[int, int]
) -> Numbers:
    """(steps, all the tables' cells): each row times the values should not be negative, and is."""
    starts, rows = np.cumsum([0, *(one.size for one in values)]), []
    for place, sign in directions.items():
        for step in _worst_steps(tables, values, place, sign):
            if _rise(step, values, sign) < -_TOLERANCE:
                rows.append(np.zeros(starts[-1]))
                for at, *cells in step:
                    ends = np.ravel_multi_index(np.transpose(cells), values[at].shape)
                    rows[-1][starts[at] + ends] = -sign, sign
    return np.reshape(rows, (-1, starts[-1]))


def mend(
    tables: Sequence[Table], units: Sequence[np.ndarray], directions: Mapping[int, int]
) -> None:
    """Move the fields' own units, in place, by whatever merging and rounding have broken."""
    for place, sign in directions.items():
        ordered = tables[place].axes[0].ordered
        for number, step in enumerate(_worst_steps(tables, units, place, sign), 1):
            units[place][ordered[number:]] -= sign * min(_rise(step, units, sign), 0)


def _rise(step: _Step, values: Sequence[np.ndarray], sign: int) -> float:
    return sign * sum(values[at][end] - values[at][start] for at, start, end in step)


def _worst_steps(
    tables: Sequence[Table], values: Sequence[np.ndarray], place: int, sign: int
) -> Iterator[_Step]:
    own = tables[place].axes[0]
    paired = [
        (at, side, axis)
        for at, table in enumerate(tables)
        for side, axis in enumerate(table.axes)
        if len(table.axes) == 2 and axis.place == place
    ]
    for low, high in pairwise(own.ordered.tolist()):
        in_pairs: _Step = []
        for at, side, axis in paired:
            start, end = (axis.of_code[np.argmax(own.of_code == one)] for one in (low, high))
            if start != end:
                rises = sign * (values[at].take(end, side) - values[at].take(start, side))
                other, order = int(rises.argmin()), 1 - 2 * side
                in_pairs.append((at, (start, other)[::order], (end, other)[::order]))
        # The field's own table is to run the right way even where its pairs would excuse it.
        yield [(place, (low,), (high,)), *(in_pairs if _rise(in_pairs, values, sign) < 0 else [])]
