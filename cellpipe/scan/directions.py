"""Whether the rows go against the direction that --monotone gives a field."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from cellpipe.errors import CellpipeError
from cellpipe.fields.bins import special_codes
from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import Sample
from cellpipe.settings import Settings
from cellpipe.values.cells import Numbers

ROWS, FIELDS = 100_000, 36
"""Enough to judge by: of the training rows, and of the other fields, best first."""
# In log likelihood. Over 32 buckets, noise gains the first about once in a million times.
_CLEAR, _SLIGHT = 18, 3


def check(fields: Sequence[Field], codes: Codes, labels: Numbers, settings: Settings) -> None:
    """Refuse a direction under which a field that clearly matters would count for nothing.

    The rows may bear a direction out either alone or once the other plain `fields` are known.
    """
    sample, objective = Sample.fitted(fields, codes, labels), OBJECTIVES[settings.objective]
    for at, field in enumerate(fields):
        if not (sign := settings.signs.get(field.name)):
            continue
        views = [sample.labels]
        if len(fields) > 1:
            levels = sample.levels[:at] + sample.levels[at + 1 :]
            others = Sample(levels, np.delete(sample.cells, at, axis=0), sample.labels)
            views.append(Additive(others, objective).residuals)
        apart = [MISSING, *special_codes(field, settings.special(field.name))]
        ordered = ~np.isin(codes[:, at], apart)
        along, against = (
            max(_gain(codes[ordered, at], way * one[ordered]) for one in views)
            for way in (sign, -sign)
        )
        if against > _CLEAR and along < _SLIGHT:
            given, other = ("down", "up")[::-sign]
            raise CellpipeError(
                f"--monotone {field.name}={given} would make {field.name!r} count for nothing, as "
                f"the rows go the other way: {settings.label!r} goes {other} as it rises. The "
                "direction is that of the predicted label, and not of a scorecard's points. Set "
                f"{field.name}={other}, or leave it out."
            )


def _gain(buckets: Codes, values: Numbers) -> float:
    """Of the best rising curve over a flat one."""
    if not len(values) or not values.std():
        return 0.0
    values = (values - values.mean()) / values.std()
    rows, sums, squares = (np.bincount(buckets, values**power) for power in range(3))
    rows, sums, squares = (one[rows > 0] for one in (rows, sums, squares))
    steps = isotonic_regression(sums / rows, weights=rows).blocks[:-1]
    rows, sums, squares = (np.add.reduceat(one, steps) for one in (rows, sums, squares))
    # A few wild labels must not pass for many rows' evidence.
    return float(np.sum(sums**2 / np.maximum(rows, squares))) / 2
