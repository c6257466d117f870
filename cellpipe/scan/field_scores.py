"""Fixed embeddings for wide tables, worked out from a field's bucket counts.

Learnt embeddings for 600 fields would fit the noise long before they found the signal.
"""

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import MISSING, Field

Matrix = NDArray[np.float64]

FEW_SHAPES = 3
_FREQUENT = 0.01


def effect(field: Field) -> Matrix:
    """(buckets, 2): the field's effect on a row of each label, standardised.

    It is a ridge estimate with the row itself left out, or a noise id would seem to know the
    label of every row that it was counted on.
    """
    counts = field.counts.astype(np.float64)
    rows = counts.sum(axis=1)
    rate = counts[:, 1].sum() / rows.sum()
    residual = np.array([-rate, 1 - rate])
    totals = counts @ residual

    def left_out(ridge: float) -> Matrix:
        if field.kind == "number":
            basis = _waves(field, 8) / np.maximum(np.arange(9) % 8, 1)
            inverse = np.linalg.inv(basis.T * rows @ basis + ridge * np.eye(basis.shape[1]))
            hat = basis @ inverse @ basis.T
            fitted, leverage = hat @ totals, hat.diagonal()
        else:
            leverage = 1 / (rows + ridge)
            fitted = leverage * totals
        return (fitted[:, None] - leverage[:, None] * residual) / (1 - leverage[:, None])

    candidates = (left_out(events / min(rate, 1 - rate)) for events in (2, 20, 200))
    best = min(candidates, key=lambda scores: (counts * (scores - residual) ** 2).sum())
    best = best - np.average(best, weights=counts)
    return best / max(np.sqrt(np.average(best**2, weights=counts)), 1e-12)


def shapes(field: Field, most: int) -> Matrix:
    """(buckets, most): the broadest ways in which the field varies, centred and orthonormal.

    A number has a few. A category has no order to go by, so each frequent value is one more.
    Columns that are left over hold zeros.
    """
    rows = field.counts.sum(axis=1)
    share = rows / rows.sum()
    if field.kind == "number":
        waves = _waves(field, FEW_SHAPES + 1)
        candidates = [waves[:, 1], waves[:, -1], *waves[:, 2:-1].T]
        count = FEW_SHAPES
    else:
        excess = field.counts[:, 1] / np.maximum(rows, 1) - field.counts[:, 1].sum() / rows.sum()
        count = min(max(int((share >= _FREQUENT).sum()), FEW_SHAPES), most)
        commonest = np.argsort(-rows, kind="stable")[:count]
        candidates = [excess * (share >= _FREQUENT), *(np.arange(field.size) == commonest[:, None])]
    orthonormal = [np.ones(field.size)]
    for candidate in candidates:
        shape = candidate - sum(known * (share @ (known * candidate)) for known in orthonormal)
        if (length := np.sqrt(share @ shape**2)) > 1e-6:
            orthonormal.append(shape / length)
    return np.stack([*orthonormal[1 : count + 1], *np.zeros((most, field.size))][:most], axis=1)


def _waves(field: Field, count: int) -> Matrix:
    """(buckets, count + 1): cosines along the quantiles, from a constant up; then "is missing"."""
    waves = np.zeros((field.size, count + 1))
    waves[1:, :count] = np.cos(np.pi * np.outer(field.quantiles, np.arange(count)))
    waves[MISSING, [0, count]] = 1
    return waves
