"""Pairs in which one field tells the other, as an advert tells its advertiser.

Such a pair has no interaction: the first field alone can say all that the two can. Yet it may seem
to have one, where that field's rare values share levels.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cellpipe.fields.field import OTHER, Codes, Field
from cellpipe.scan.levels import Pair

_COMPARED_ROWS = 5000
# Of the differences that a field would show if the category said nothing about it.
_STRAY_SHARE = 0.02


def other_pairs(fields: Sequence[Field], codes: Codes) -> list[Pair]:
    """Every pair of the plain fields that is not nested."""
    nested = {
        frozenset([at, told])
        for at, field in enumerate(fields)
        if field.kind != "number"
        for told in _told_by(at, codes)
    }
    return [pair for pair in combinations(range(len(fields)), 2) if frozenset(pair) not in nested]


def _told_by(category: int, codes: Codes) -> list[int]:
    """The fields in which two rows with one value of the category nearly always agree."""
    values, random = codes[:, category], np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(values > OTHER))
    rows = rows[np.argsort(values[rows], kind="stable")]
    repeats = random.permutation(np.flatnonzero(np.diff(values[rows]) == 0))[:_COMPARED_ROWS]
    ones, twins = codes[rows[repeats]], codes[rows[repeats + 1]]
    by_chance = (ones != np.roll(twins, 1, axis=0)).sum(axis=0)
    return np.flatnonzero((ones != twins).sum(axis=0) + 1 < _STRAY_SHARE * by_chance).tolist()
