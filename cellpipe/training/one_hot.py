"""Codes as a sparse matrix."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cellpipe.fields.field import MISSING, Field, first_buckets, spans


def one_hot(fields: Sequence[Field], codes: NDArray[np.int32]) -> sparse.csr_matrix:
    """(rows, every field's buckets). A list's items share its 1 between them."""
    weights = np.ones(codes.shape)
    for field, span in zip(fields, spans(fields), strict=True):
        if field.length:
            present = codes[:, span] != MISSING
            present[:, 0] |= ~present.any(axis=1)
            weights[:, span] = present / present.sum(axis=1, keepdims=True)
    rows, slots = weights.nonzero()
    buckets = codes[rows, slots] + first_buckets(fields)[slots]
    shape = len(codes), sum(field.size for field in fields)
    return sparse.csr_matrix((weights[rows, slots], (rows, buckets)), shape)
