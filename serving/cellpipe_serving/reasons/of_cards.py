"""A scorecard's effects, which are in its tables."""

from collections.abc import Sequence

import numpy as np

from cellpipe.fields.field import Codes
from cellpipe.records.scorecard import Scorecard, Table
from cellpipe.values.cells import Mask, Numbers


def base(card: Scorecard) -> float:
    """The unlinked score of a row that is average in every table."""
    return float(card.intercept + card.slope * (card.base + sum(map(_mean, card.tables))))


def shares(
    card: Scorecard, codes: Sequence[Codes], adverse_sign: int
) -> tuple[Numbers, Numbers, Mask]:
    """(effects, units, whether the value is its field's best), each (rows, columns).

    A pair's fields share it evenly, but a best value leaves all of an adverse one to the other.
    """
    sign = card.harm(adverse_sign)
    is_best = np.array([_best(card, at, sign)[own] for at, own in enumerate(codes)])
    units, means = np.zeros((2, *is_best.shape))
    for table in card.tables:
        own, mean = table.units_of(codes), _mean(table)
        first, last = table.bins[0].column, table.bins[-1].column
        is_one_sided = (is_best[first] != is_best[last]) & (sign * (own - mean) > 0)
        share = np.where(is_one_sided, is_best[last], 0.5)
        for column, part in ((first, share), (last, 1 - share)):
            units[column] += part * own
            means[column] += part * mean
    return card.slope * (units - means).T, units.T, is_best.T


def _best(card: Scorecard, column: int, sign: int) -> Mask:
    """The codes that no ordinary value beats in the field's own table, unless that is flat."""
    table = card.tables[column]
    harm, binned = sign * table.grid, table.bins[0]
    if not (is_ordinary := card.ordinary_bins(binned)).any():
        return np.zeros(len(binned.of_code), bool)
    worst = harm[is_ordinary | (np.array(table.rows) > 0)].max()
    is_best = (harm <= harm[is_ordinary].min()) & (harm < worst)
    return is_best[binned.of_code] & ~card.unseen_codes(column)


def _mean(table: Table) -> float:
    """Over the training rows. It is about 0, unless the points have been edited."""
    return float(np.average(table.units, weights=table.rows))
