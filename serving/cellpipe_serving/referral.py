"""The mark on a row that a person should decide, since training saw nothing like one of its values.

Such a value is missing, special or a new category, where no training row's was, in a field that
matters. The mark names those fields, and depends on no other row.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.records.reference import Column
from cellpipe.records.scorecard import Scorecard
from cellpipe.values.cells import Mask
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.probes import probes_of

BETWEEN = "; "


def marked_codes(card: Scorecard, column: int) -> Mask:
    """A field matters in a scorecard unless all its bins give the same points."""
    own = (table for table in card.tables if column in [one.column for one in table.bins])
    return card.unseen_codes(column) & any(len(set(table.units)) > 1 for table in own)


class Referral:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._inputs = predictor, predictor.inputs.fields
        reference = predictor.reference
        self._columns = reference.columns if reference else [None] * len(self._inputs)
        self._special = list(map(_unseen_special, self._columns))

    def marks(self, feed: Mapping[str, np.ndarray]) -> np.ndarray:
        """A text for each row, which is empty unless the row is to be referred."""
        marks = np.full(len(next(iter(feed.values()))), "", object)
        for name, rows in zip(self._predictor.fields, self._unseen(feed), strict=True):
            if rows.any():
                marks[rows] = np.where(marks[rows] == "", name, marks[rows] + BETWEEN + name)
        return marks

    def _unseen(self, feed: Mapping[str, np.ndarray]) -> list[Mask]:
        if self._predictor.scorecard:
            codes = self._predictor.scorecard_codes(feed)
            return [marked[own] for marked, own in zip(self._marked_codes, codes, strict=True)]
        feed = self._predictor.by_field(feed)
        found = [self._of_field(at, feed[one.name]) for at, one in enumerate(self._inputs)]
        probes = probes_of(self._predictor)
        return [
            rows & probes.matters(at) if probes and rows.any() else rows
            for at, rows in enumerate(found)
        ]

    @cached_property
    def _marked_codes(self) -> list[Mask]:
        card = self._predictor.scorecard
        assert card
        return [marked_codes(card, at) for at in range(len(card.columns))]

    def _of_field(self, at: int, cells: np.ndarray) -> Mask:
        """Without a reference, a model knows only whether all its values were known ones."""
        one, column = self._inputs[at], self._columns[at]
        cells = cells[:, 0] if one.length else cells
        had_missing = column.counts[MISSING] if column else one.unknown_share
        if not (known := self._predictor.vocabularies.get(one.column)):
            found = np.zeros(len(cells), bool) if had_missing else np.isnan(cells)
            return found | np.isin(cells, self._special[at]) if self._special[at] else found
        had_new = one.length or (column.odd_share if column else one.unknown_share)
        if had_missing and had_new:
            return np.zeros(len(cells), bool)
        codes = self._predictor.codes(known, cells)
        return ((codes == MISSING) & (not had_missing)) | ((codes == OTHER) & (not had_new))


def _unseen_special(column: Column | None) -> list[float]:
    """Only a special value has a bucket to itself without a row in it."""
    if not column or column.kind != "number" or column.length:
        return []
    spans = (
        bins.span(column.field, [at]) for at, rows in enumerate(column.counts) if at and not rows
    )
    return [low for low, high in spans if math.isfinite(low) and bins.bound(high)[0] == low]
