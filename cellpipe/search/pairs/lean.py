"""The `torch` back end: plain PyTorch that never holds (rows, pairs, size) for all pairs."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from cellpipe.nn.operations import Operations
from cellpipe.records.genome import CONCAT_FF, PRODUCT, PRODUCT_FF, SUM
from cellpipe.search.pairs.formulas import standardise
from cellpipe.search.pairs.interface import Genes
from cellpipe.search.pairs.plan import plan_for

ReluScores = Callable[[Tensor, Tensor, Tensor | None, Tensor, Tensor], Tensor]

# Elements in a chunk of pairs: a CPU wants it in the cache, and a GPU wants few launches.
CPU_CHUNK, GPU_CHUNK = 2**20, 2**23


def relu_scores(
    left: Tensor, right: Tensor, matrix: Tensor | None, readout: Tensor, pairs: Tensor
) -> Tensor:
    """readout · ReLU(matrix (left_i ⊙ right_j)), or without one readout · ReLU(left_i + right_j).

    `left` and `right` are (fields, rows, size), `pairs` (K, 2) and the result (K, rows).
    """

    def scores(chunk: Tensor) -> Tensor:
        a, b = left.index_select(0, chunk[:, 0]), right.index_select(0, chunk[:, 1])
        return (a + b if matrix is None else (a * b) @ matrix.T).relu_() @ readout

    length = max((CPU_CHUNK if left.is_cpu else GPU_CHUNK) // left[0].numel(), 1)
    return torch.cat(
        [
            checkpoint(scores, chunk, use_reentrant=False, preserve_rng_state=False)
            for chunk in pairs.split(length)
        ]
    )


def response(
    embedded: Tensor,
    operations: Operations,
    readout: Tensor,
    genes: Genes,
    weight: Tensor,
    relu_scores: ReluScores = relu_scores,
) -> Tensor:
    rows, fields, _ = embedded.shape
    plan = plan_for(genes, fields)
    by_field = embedded.transpose(0, 1).contiguous()

    def scores(operation: int, pairs: Tensor) -> Tensor:
        """(rows, K)."""
        i, j = pairs.unbind(1)
        if operation == SUM:
            alone = embedded @ readout[SUM]
            return alone.index_select(1, i) + alone.index_select(1, j)
        if operation == PRODUCT:
            gram = (embedded * readout[PRODUCT]) @ embedded.mT
            return gram.flatten(1).index_select(1, i * fields + j)
        if operation == PRODUCT_FF:
            matrix = operations.product_ff.weight
            return relu_scores(by_field, by_field, matrix, readout[PRODUCT_FF], pairs).T
        # W [e_i; e_j] = W_left e_i + W_right e_j, and each term is computed once a field.
        left, right = (by_field @ half.T for half in operations.concat_ff.weight.chunk(2, dim=1))
        return relu_scores(left, right, None, readout[CONCAT_FF], pairs).T

    total = embedded.new_zeros(rows)
    for operation, span in enumerate(plan.spans):
        if span.start < span.stop:
            standard = standardise(scores(operation, plan.pairs[span]))
            total = total + standard @ weight.index_select(0, plan.order[span])
    return total
