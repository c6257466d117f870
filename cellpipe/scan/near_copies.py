"""Fields that move together so closely that either can stand in for the other in a pair."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cellpipe.scan.levels import Sample

NEAR_COPY = 0.9
ROWS = 20_000


def matrix(sample: Sample) -> NDArray[np.bool_]:
    """(fields, fields): whether the positions of their levels correlate above `NEAR_COPY`."""
    scores = np.stack(
        [
            levels.position.astype(np.float32).take(cells[:ROWS])
            for levels, cells in zip(sample.levels, sample.cells, strict=True)
        ]
    )
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-3)
    return np.abs(scores @ scores.T) > NEAR_COPY


def distinct(is_near: NDArray[np.bool_], order: Sequence[int]) -> list[int]:
    """The fields that are near no field that was kept earlier in that order."""
    kept: list[int] = []
    for at in order:
        if not is_near[at, kept].any():
            kept.append(at)
    return kept
