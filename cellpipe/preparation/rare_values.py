"""Whether an id says anything. IV and screening cannot tell, as they see its rare values as one."""

import numpy as np

from cellpipe.fields.field import OTHER, Field
from cellpipe.fields.iv import frequency_gain, held_out_gain
from cellpipe.fields.tally import effective

MANY_VALUES = 64
# In log likelihood. Half of a chi-squared of one degree exceeds these once in 10⁷, and once in 20.
_CLEAR, _SLIGHT = 15, 2


def coarsened(fine: Field, min_count: int) -> Field:
    """The field that the profile would have fitted."""
    return shortened(fine, int(np.count_nonzero(effective(fine.tallied[2:]) >= min_count)))


def shortened(field: Field, values: int) -> Field:
    """A category with only so many of its commonest values."""
    counts = field.tallied[: 2 + values].copy()
    counts[OTHER] += field.tallied[2 + values :].sum(axis=0)
    return field.with_counts(counts, values=field.values[:values])


def matter(fine: Field, coarse: Field) -> bool:
    """Whether the rare values' own rates or counts clearly add to the frequent ones'."""
    return (
        fine.kind != "number" and fine.size > coarse.size and _gain(fine) > _gain(coarse) + _CLEAR
    )


def is_noise(field: Field) -> bool:
    """Whether it has many values, of which neither the rate nor the count predicts a new row."""
    is_id = field.kind != "number" and not field.length and field.size > MANY_VALUES
    return is_id and _gain(field) < _SLIGHT


def _gain(field: Field) -> float:
    return max(held_out_gain(field.counts), 0) + max(frequency_gain(field.counts), 0)
