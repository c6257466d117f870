"""The bins in which the report shows a field."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cellpipe.fields import bins, vocabularies
from cellpipe.fields.bins import Places
from cellpipe.fields.field import MISSING, OTHER, Codes, Field
from cellpipe.fields.recoding import commonest
from cellpipe.records.scorecard import Bins
from cellpipe.training.one_hot import one_hot
from cellpipe.values.cells import Form

# A value with fewer rows is too uncertain to be shown for its rate.
_FEWEST_ROWS = 30
_MONTHS, _MOST_LISTED, _ERRORS = 12, 4, 3


class ShownBins(NamedTuple):
    field: Field
    of_code: Places
    names: list[str]
    special: Sequence[float] = ()

    @property
    def comparable(self) -> list[int]:
        """The bins in order, without those of missing and special values."""
        apart = self.of_code[[MISSING, *bins.special_codes(self.field, self.special)]]
        return np.setdiff1d(self.of_code, apart).tolist()

    def members(self, codes: Codes) -> sparse.csr_matrix:
        """(rows, bins) from the field's slots. A list's items share its 1 between them."""
        return (
            one_hot([self.field], codes)
            @ sparse.identity(len(self.names), format="csr")[self.of_code]
        )


def of_field(field: Field, most: int, form: Form, special: Sequence[float]) -> ShownBins:
    """Its own buckets, if there are at most `most` or a year's months. Missing values come last."""
    field = vocabularies.readable(field)
    if np.count_nonzero(field.counts[1:].any(axis=1)) <= _MONTHS:
        most = max(most, _MONTHS)
    if field.kind == "number":
        of_code = bins.ranges(field, most, list(bins.special_codes(field, special)))
        of_code = (of_code - 1) % (of_code.max() + 1)
        return ShownBins(field, of_code, bins.names(field, of_code, form, special), special)
    shown = _telling_values(field, most)
    lower, higher = _unlike_the_rest(field, shown)
    members = [codes for codes in (lower, *([code] for code in shown), higher) if codes]
    of_code = np.full(field.size, len(members))
    for at, codes in enumerate(members):
        of_code[codes] = at
    of_code[MISSING] = len(members) + 1
    names = bins.names(field, of_code, form, special)
    for codes, rate in ((lower, "low"), (higher, "high")):
        if len(codes) > _MOST_LISTED:
            names[of_code[codes[0]]] = f"({len(codes):,} values of {rate} rate)"
    return ShownBins(field, of_code, names, special)


def of_scorecard(field: Field, binned: Bins, special: Sequence[float]) -> ShownBins:
    field = vocabularies.readable(field)
    of_code = np.take(binned.of_code, commonest(field, len(binned.of_code)))
    return ShownBins(field, of_code, binned.names, special)


def _telling_values(field: Field, most: int) -> list[int]:
    """Codes, by rising rate: the commonest values, and those whose rate stands out most."""
    counts = field.counts[OTHER + 1 :]
    rows, mean = counts.sum(axis=1), field.counts[:, 1].sum() / field.counts.sum()
    excess = (counts[:, 1] - mean * rows) / (rows + _FEWEST_ROWS)
    standing_out = np.argsort(-np.abs(excess) * (rows >= _FEWEST_ROWS), kind="stable")[:most]
    shown = list(dict.fromkeys([*range(min(most // 2, len(rows))), *standing_out.tolist()]))[:most]
    return [OTHER + 1 + at for at in sorted(shown, key=lambda at: counts[at, 1] / max(rows[at], 1))]


def _unlike_the_rest(field: Field, shown: list[int]) -> tuple[list[int], list[int]]:
    """Of the codes that are not shown, those of a clearly (lower, higher) rate than the others."""
    rest = np.setdiff1d(np.arange(OTHER + 1, field.size), shown)
    rows, positives = field.counts[rest].sum(axis=1), field.counts[rest, 1]
    rate = positives.sum() / max(rows.sum(), 1)
    excess = (positives - rate * rows) * (rows >= _FEWEST_ROWS)
    noise = _ERRORS * np.sqrt(rows * rate * (1 - rate))
    return rest[excess < -noise].tolist(), rest[excess > noise].tolist()
