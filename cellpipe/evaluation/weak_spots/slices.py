"""The conditions on one field that a slice may have: a value, a range, or being missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellpipe.fields import bins
from cellpipe.fields.bins import Places
from cellpipe.fields.field import MISSING, Field
from cellpipe.fields.recoding import commonest
from cellpipe.values.cells import Form, Mask, Numbers

_VALUES_A_RANGE = 3


class Condition(NamedTuple):
    place: int
    """Of its field."""
    codes: Mask
    """For each of the field's codes, whether it meets the condition."""

    def name(self, field: Field, form: Form, special: Sequence[float]) -> str:
        if self.codes[MISSING]:
            return "missing"
        of_code = np.where(self.codes, 1, 2)
        of_code[MISSING] = 0
        name = bins.names(field, of_code, form, special)[1]
        is_every_range = field.kind == "number" and name == "any"
        return "not missing" + " or special" * bool(special) if is_every_range else name


class Cuts(NamedTuple):
    """A field in bins, and the sets of those that are tried."""

    place: int
    of_code: Places
    sets: Numbers
    """(conditions, bins), with 1 for a bin that is in."""

    def condition(self, number: int) -> Condition:
        return Condition(self.place, self.sets[number, self.of_code] > 0)


def cuts(place: int, field: Field, ranges: int, special: Sequence[float]) -> Cuts:
    """Each bin alone, and each run of a number's ranges. A category's rarer values are in none."""
    if field.kind != "number":
        of_code = commonest(field, most := 2 + ranges * _VALUES_A_RANGE).astype(np.intp)
        sets = np.eye(min(field.size, most))
        return Cuts(place, of_code, np.delete(sets, 1, 0) if field.size > most else sets)
    apart = list(bins.special_codes(field, special))
    of_code = bins.ranges(field, ranges, apart)
    alone, own = np.eye(of_code.max() + 1), np.unique(of_code[[MISSING, *apart]])
    below = np.cumsum(ordered := np.delete(alone, own, 0), axis=0)
    first, last = np.triu_indices(len(ordered))
    return Cuts(place, of_code, np.vstack([alone[own], below[last] - (below - ordered)[first]]))
