"""A value that training never saw takes its field's worst points, so that no gap can help."""

from collections.abc import Sequence

import numpy as np

from cellpipe.fields.field import MISSING, Field
from cellpipe.records.scorecard import SPECIAL, Scorecard


def set_apart(card: Scorecard, fields: Sequence[Field]) -> None:
    """Give each unseen special value a bin, in place, where it would share a missing value's.

    Where no value was missing either, the two are alike.
    """
    for table in card.tables:
        for side, binned in enumerate(table.bins):
            field = fields[binned.column]
            for value in field.as_missing if field.counts[MISSING].any() else ():
                last = len(binned.names) - 1
                for cells in (table.units, table.rows, table.totals):
                    cells[:] = (
                        np.insert(np.reshape(cells, table.shape), last, 0, side).ravel().tolist()
                    )
                binned.of_code = [one + (one == last) for one in binned.of_code]
                binned.of_code[1 + int(np.searchsorted(field.edges, value, "right"))] = last
                binned.names.insert(last, f"{value:.15g}{SPECIAL}")


def worst(card: Scorecard, column: int, adverse_sign: int) -> int:
    """The units of the field's worst bin, with the worst that each of its pairs can add there."""
    sign, own = card.harm(adverse_sign), card.tables[column]
    harm = sign * np.take(own.units, own.bins[0].of_code)
    for table in card.tables[len(card.columns) :]:
        for side, binned in enumerate(table.bins):
            if binned.column == column:
                harm += (sign * table.grid).max(axis=1 - side)[binned.of_code]
    return sign * int(harm[~card.unseen_codes(column)].max())


def penalise(card: Scorecard, adverse_sign: int) -> None:
    """In place. A pair gives an unseen value nothing, so the field's own line holds it all."""
    for column, table in enumerate(card.tables[: len(card.columns)]):
        for place in np.flatnonzero(card.unseen_bins(table.bins[0])):
            table.units[place] = worst(card, column, adverse_sign)
