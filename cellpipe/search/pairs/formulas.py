"""The formulas written out. Slow, and the standard that the other back ends are tested against."""

import torch
from torch import Tensor

from cellpipe.nn.operations import Operations
from cellpipe.records.genome import OPERATIONS
from cellpipe.search.pairs.interface import EPSILON, Genes


def standardise(scores: Tensor) -> Tensor:
    """Zero mean and unit variance for each column of (rows, columns)."""
    variance, mean = torch.var_mean(scores, dim=0, correction=0)
    return (scores - mean) * torch.rsqrt(variance + EPSILON)


def response(
    embedded: Tensor, operations: Operations, readout: Tensor, genes: Genes, weight: Tensor
) -> Tensor:
    total = embedded.new_zeros(len(embedded))
    for operation in range(len(OPERATIONS)):
        has_operation = genes.operation == operation
        if has_operation.any():
            left, right = (
                embedded[:, genes.left[has_operation]],
                embedded[:, genes.right[has_operation]],
            )
            scores = operations(operation, left, right) @ readout[operation]
            total = total + standardise(scores) @ weight[has_operation]
    return total
