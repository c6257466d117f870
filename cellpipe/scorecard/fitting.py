"""All of a scorecard's tables at once, by Newton's method.

Each table is shrunk towards zero and towards a smooth curve, by as much as makes the rows likeliest
(MacKay's evidence rule). So a field that says nothing ends flat, and nothing needs tuning.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import linalg, optimize, sparse

from cellpipe.fields.field import Codes
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, as_rows, mean
from cellpipe.progress import track
from cellpipe.scorecard import monotone
from cellpipe.scorecard.tables import Table
from cellpipe.values.cells import Numbers

_ROUNDS, _CUTS = 10, 12
_FIRST_PRECISION, _LEAST_PRECISION, _MOST_PRECISION = 20.0, 0.1, 1e6
_LONGEST_STEP = 4


def fit(
    tables: Sequence[Table],
    codes: Codes,
    labels: Numbers,
    objective: Objective,
    directions: Mapping[int, int],
    row_weights: Weights = None,
    crowding: float = 1,
) -> tuple[list[Numbers], Numbers]:
    """(each table's values, each row's information). The constant is left to the caller."""
    rows = as_rows(row_weights, len(labels)) / crowding
    cells = [table.cells(codes) for table in tables]
    bases = [table.basis(table.sums(codes, rows)) for table in tables]
    basis = sparse.block_diag([*bases, np.ones((1, 1))], "csr")
    starts = np.cumsum([0, *map(len, bases)])
    design = _one_hot(np.column_stack([*cells, np.zeros_like(cells[0])]) + starts, basis.shape[0])
    owner = np.repeat(np.arange(len(bases) + 1), [*(one.shape[1] for one in bases), 1])
    precisions = np.append(np.full(len(bases), _FIRST_PRECISION), 1e-3)
    weights = np.zeros(len(owner))
    positives = int(np.count_nonzero(labels > 0))
    weights[-1] = objective.prior([len(labels) - positives + 1, positives + 1])

    def values(weights: Numbers) -> list[Numbers]:
        flat = basis @ weights
        spans = zip(tables, pairwise(starts), strict=True)
        return [flat[start:end].reshape(table.shape) for table, (start, end) in spans]

    def broken(weights: Numbers) -> Numbers:
        steps = monotone.broken_steps(tables, values(weights), directions)
        return steps @ basis[:-1]

    for number in track(range(_ROUNDS), "fitting the scorecard", _ROUNDS):
        margins = design @ (basis @ weights)
        slope, information = _derivatives(margins, labels, rows, objective)
        curvature = design.T @ design.multiply(information[:, None]).tocsr()
        curvature = basis.T @ (basis.T @ curvature.toarray()).T
        target = basis.T @ (design.T @ (slope + information * margins))
        if number:
            precisions[:-1] = _likeliest(precisions, owner, curvature, target)[:-1]
        factor = linalg.cholesky(curvature + np.diag(precisions[owner]), lower=True)
        best = _best(factor, target, broken)
        longest = np.abs(design @ (basis @ best) - margins).max()
        weights += (best - weights) * min(_LONGEST_STEP / max(longest, 1e-9), 1)
    return values(weights), information


def _best(factor: Numbers, target: Numbers, broken: Callable[[Numbers], Numbers]) -> Numbers:
    """The weights that Newton's method leads to, held back by every constraint that they break.

    `factor` is the curvature's Cholesky factor. The constraints act through the dual problem.
    """
    pulled = linalg.solve_triangular(factor, target, lower=True)
    best, walls = linalg.solve_triangular(factor.T, pulled), np.zeros((len(target), 0))
    for _ in range(_CUTS):
        if not len(rows := broken(best)):
            break
        walls = np.hstack([walls, linalg.solve_triangular(factor, rows.T, lower=True)])
        push, _ = optimize.nnls(walls, -pulled, maxiter=100 * walls.shape[1])
        best = linalg.solve_triangular(factor.T, pulled + walls @ push)
    return best


def _one_hot(cells: np.ndarray, width: int) -> sparse.csr_array:
    starts = np.arange(0, cells.size + 1, cells.shape[1])
    return sparse.csr_array((np.ones(cells.size), cells.ravel(), starts), (len(cells), width))


def _derivatives(
    margins: Numbers, labels: Numbers, rows: Numbers, objective: Objective
) -> tuple[Numbers, Numbers]:
    """Each row's slope and information, of the log likelihood."""
    expected = objective.standardised(objective.scores(margins))
    residuals, curvature = labels - expected, objective.curvature(expected)
    dispersion = 1 if objective.has_classes else max(mean(np.square(residuals), rows), 1e-6)
    return rows * residuals / dispersion, rows * curvature / dispersion


def _likeliest(
    precisions: Numbers, owner: np.ndarray, curvature: Numbers, target: Numbers
) -> Numbers:
    """One step of MacKay's rule: the weights that the rows settle, over their squared size."""
    covariance = linalg.inv(curvature + np.diag(precisions[owner]), assume_a="pos")
    settled = np.bincount(owner, 1 - precisions[owner] * covariance.diagonal(), len(precisions))
    size = np.bincount(owner, np.square(covariance @ target), len(precisions))
    return (settled / np.maximum(size, 1e-12)).clip(_LEAST_PRECISION, _MOST_PRECISION)
