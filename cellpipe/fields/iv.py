"""Information Value: how differently positives and negatives spread over a field's buckets.

It needs full buckets. A field of rare values is judged by the two gains at the end.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields import tally
from cellpipe.fields.field import Field, against_rest
from cellpipe.fields.tally import Counts


def of_field(field: Field) -> tuple[float, float]:
    """(its IV, the IV that noise reaches with as many buckets: (k − 1)(1/positives + 1/negatives)).

    With many classes, each is the mean over a class against the rest.
    """
    class_rows, used = _class_rows(field), np.count_nonzero(field.counts.any(axis=1))
    noise = [
        (1 / against_rest(class_rows[None], one)).sum() * (used - 1) for one in _contrasts(field)
    ]
    return float(np.mean(by_class(field))), float(np.mean(noise))


def by_class(field: Field) -> list[float]:
    """Two classes have one IV."""
    counts, half = tally.weighted(field.tallied), field.light_row / 2
    return [information_value(against_rest(counts, one), half) for one in _contrasts(field)]


def _contrasts(field: Field) -> Sequence[int | None]:
    return [None] if field.counts.shape[1] == 2 else range(field.counts.shape[1])


def _class_rows(field: Field) -> Counts:
    """Each class's effective rows."""
    total = field.tallied.sum(axis=0)
    return total if field.planes is None else tally.effective(total.T[:, :, None])


def information_value(counts: NDArray[Any], half: float = 0.5) -> float:
    """Σ (p − n) ln(p / n) over buckets, for their shares p of positives and n of negatives.

    A bucket with one class only gets half a row of each, which keeps the sum finite.
    """
    used = counts[counts.any(axis=1)]
    shares = (used + half * ~used.all(axis=1, keepdims=True)) / counts.sum(axis=0)
    negatives, positives = shares.T
    return float(((positives - negatives) * np.log(positives / negatives)).sum())


def held_out_gain(counts: Counts) -> float:
    """Log likelihood gained by predicting each row from the other rows of its bucket."""
    share = counts.sum(axis=0) / counts.sum()
    rows = counts.sum(axis=1, keepdims=True)

    def gain(prior: float) -> float:
        predicted = (np.maximum(counts - 1, 0) + prior * share) / (np.maximum(rows - 1, 0) + prior)
        return float((counts * np.log(predicted / share)).sum())

    return max(gain(rare_rows / share.min()) for rare_rows in (0.5, 2, 8, 32))


def frequency_gain(counts: Counts) -> float:
    """Log likelihood gained by predicting each row from how many rows its value has."""
    rows = counts.sum(axis=1)
    octaves = np.log2(np.maximum(rows, 1)).astype(int)
    grouped = np.stack([np.bincount(octaves, column) for column in counts.T], axis=1)
    return held_out_gain(grouped.astype(np.int64))
