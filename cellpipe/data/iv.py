"""Information Value: how differently positives and negatives spread over a field's buckets."""

import numpy as np

from cellpipe.data.tally import Counts


def information_value(counts: Counts) -> float:
    """Σ (p − n) ln(p / n) over buckets, for their shares p of positives and n of negatives.

    A bucket with one class only gets half a row of each, which keeps the sum finite.
    """
    used = counts[counts.any(axis=1)]
    shares = (used + 0.5 * ~used.all(axis=1, keepdims=True)) / counts.sum(axis=0)
    negatives, positives = shares.T
    return float(((positives - negatives) * np.log(positives / negatives)).sum())


def chance_level(counts: Counts) -> float:
    """The IV that pure noise reaches with as many buckets: (k − 1)(1/positives + 1/negatives)."""
    return float((counts.any(axis=1).sum() - 1) * (1 / counts.sum(axis=0)).sum())
