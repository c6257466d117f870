"""Which of thousands of aggregates go on to compete with the columns, judged on a sample.

First come those that forward selection takes, each for what it adds to the ones before it. Then
come the best of the rest by themselves, one from each cluster of near copies.
"""

import math
from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special, stats

from cellpipe.scan.near_copies import NEAR_COPY
from cellpipe.values.cells import Mask, Numbers

Matrix = NDArray[np.float32]

# An aggregate must keep this share of its variance beside those that are chosen.
_NEW = 0.03
# A bend is often another aggregate's slope in disguise, and that one is plainer to read.
_BEND = 0.6
_CLOCK, _NEWTON_STEPS = 0.15, 12


def is_clock(numbers: Numbers, times: Numbers) -> bool:
    """Whether an aggregate tells how late its row is."""
    own, when = _ranked(numbers), _ranked(times)
    return bool(abs(own @ when) > _CLOCK)


def best(
    columns: Sequence[Numbers], is_category: Mask, labels: Sequence[Numbers], most: int
) -> list[int]:
    """Their places. There are `labels` for each contrast: 0 and 1, or a number."""
    found = [_of_contrast(columns, is_category, one, most) for one in labels]
    adding, alone = (chain.from_iterable(zip_longest(*lists)) for lists in zip(*found, strict=True))
    return [at for at in dict.fromkeys([*adding, *alone]) if at is not None][:most]


def _of_contrast(
    columns: Sequence[Numbers], is_category: Mask, labels: Numbers, most: int
) -> tuple[list[int], list[int]]:
    # Each has two shapes of effect: a slope along its ranks, and a bend.
    shapes, free = np.zeros((2 * len(columns), len(labels)), np.float32), np.zeros(2 * len(columns))
    centred = labels - labels.mean()
    for at, column in enumerate(columns):
        if is_category[at]:
            rows = np.bincount(codes := np.nan_to_num(column + 1).astype(np.intp))
            shapes[2 * at] = _unit((np.bincount(codes, centred) / (rows + 5))[codes])
            free[2 * at] = np.count_nonzero(rows) - 2
        else:
            shapes[2 * at : 2 * at + 2] = _slope_and_bend(column, centred)
    worth = np.resize([1, _BEND], len(shapes))
    bar = 2 * math.log(len(shapes))

    def evidence(residuals: Numbers, left: Numbers) -> Numbers:
        """As z², less what a category would fit of noise."""
        agreement = (shapes @ residuals.astype(np.float32)) ** 2 / max(residuals.var(), 1e-12)
        return np.where(left > _NEW, agreement / left.clip(min=_NEW) * worth - 2 * free, 0)

    left = np.square(shapes).sum(axis=1, dtype=np.float64)
    alone = evidence(residuals := labels - labels.mean(), left)
    taken: list[int] = []
    basis = np.empty((0, len(labels)), np.float32)
    while len(taken) < most and (scores := evidence(residuals, left)).max() > bar * (
        1 - 0.4 * bool(taken)
    ):
        taken.append(int(scores.argmax()))
        direction = _unit(shapes[taken[-1]] - (basis @ shapes[taken[-1]]) @ basis)
        basis, left = np.vstack([basis, direction]), left - np.square(shapes @ direction)
        residuals = _residuals(basis, labels)

    distinct, order = list(taken), np.argsort(-alone, kind="stable")
    for at in order[alone[order] > bar].tolist():
        if len(distinct) >= len(taken) + most:
            break
        if np.abs(shapes[distinct] @ shapes[at]).max(initial=0) < NEAR_COPY:
            distinct.append(at)
    return [at // 2 for at in taken], [at // 2 for at in distinct[len(taken) :]]


def _residuals(basis: Matrix, labels: Numbers) -> Numbers:
    """Of a logistic regression, or of a linear one for a number."""
    design = np.vstack([np.ones(len(labels)), basis * math.sqrt(len(labels))])
    if not np.isin(labels, [0, 1]).all():
        return labels - design.T @ (design @ labels) / len(labels)
    weights = np.append(special.logit(labels.mean()), np.zeros(len(basis)))
    for _ in range(_NEWTON_STEPS):
        expected = special.expit(weights @ design)
        curvature = (design * expected * (1 - expected)) @ design.T + np.eye(len(design))
        step = linalg.solve(curvature, design @ (labels - expected) - weights, assume_a="pos")
        # A whole step overshoots where one class is rare.
        weights += step / max(length := np.linalg.norm(step), 1)
        if length < 0.01:
            break
    return labels - special.expit(weights @ design)


def _ranked(column: Numbers) -> Matrix:
    """Normal scores, with the missing values in the middle."""
    has, scores = ~np.isnan(column), np.zeros(len(column))
    scores[has] = special.ndtri(stats.rankdata(column[has]) / (has.sum() + 1))
    return _unit(scores)


def _slope_and_bend(column: Numbers, labels: Numbers) -> list[Matrix]:
    """The rows that miss it stand where their labels put them."""
    ranks, is_missing = _ranked(column), np.isnan(column)
    bend = _unit(np.abs(ranks))
    if 0 < is_missing.sum() < len(column):
        step = _unit(is_missing * 1.0)
        ranks = _unit(ranks * (ranks @ labels) + step * (step @ labels))
        bend = _unit(bend - step * (step @ bend))
    return [ranks, bend]


def _unit(values: NDArray[np.floating]) -> Matrix:
    centred = values - values.mean()
    length = np.linalg.norm(centred)
    return (centred / length if length > 1e-9 else 0 * centred).astype(np.float32)
