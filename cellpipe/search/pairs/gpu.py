"""The `triton` back end: the `torch` one, with its two ReLU operations fused.

A program takes one gene and a block of rows. Sizes are padded, by masks, to what `tl.dot` takes.
"""

from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from cellpipe.search.pairs import lean


@triton.jit
def _hidden(
    left: tl.tensor,
    right: tl.tensor,
    matrix: tl.tensor,
    pairs: tl.tensor,
    rows: tl.tensor,
    size: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
    product: tl.constexpr,
) -> tl.tensor:
    """This program's input to the ReLU, then what the backward pass needs of the way there."""
    gene = tl.program_id(0)
    row, k = tl.program_id(1) * block + tl.arange(0, block), tl.arange(0, width)
    inside = (row[:, None] < rows) & (k[None, :] < size)
    at_a = (tl.load(pairs + 2 * gene) * rows + row[:, None]) * size + k[None, :]
    at_b = (tl.load(pairs + 2 * gene + 1) * rows + row[:, None]) * size + k[None, :]
    a, b = tl.load(left + at_a, inside, 0.0), tl.load(right + at_b, inside, 0.0)
    if product:
        square = (k[:, None] < size) & (k[None, :] < size)
        w = tl.load(matrix + k[:, None] * size + k[None, :], square, 0.0)
        # TF32, the default, is too coarse to match the reference to 1e-4.
        hidden = tl.dot(a * b, tl.trans(w), input_precision="ieee")
    else:
        w, hidden = a, a + b
    return hidden, a, b, w, at_a, at_b, inside


@triton.jit
def forward_kernel(
    left: tl.tensor,
    right: tl.tensor,
    matrix: tl.tensor,
    readout: tl.tensor,
    pairs: tl.tensor,
    scores: tl.tensor,
    rows: tl.tensor,
    size: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
    product: tl.constexpr,
) -> None:
    gene = tl.program_id(0).to(tl.int64)
    row, k = tl.program_id(1) * block + tl.arange(0, block), tl.arange(0, width)
    hidden = _hidden(left, right, matrix, pairs, rows, size, width, block, product)[0]
    score = tl.sum(tl.maximum(hidden, 0.0) * tl.load(readout + k, k < size, 0.0)[None, :], 1)
    tl.store(scores + gene * rows + row, score, row < rows)


@triton.jit
def backward_kernel(
    left: tl.tensor,
    right: tl.tensor,
    matrix: tl.tensor,
    readout: tl.tensor,
    pairs: tl.tensor,
    d_scores: tl.tensor,
    d_left: tl.tensor,
    d_right: tl.tensor,
    d_matrix: tl.tensor,
    d_readout: tl.tensor,
    rows: tl.tensor,
    size: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
    product: tl.constexpr,
) -> None:
    """`d_matrix` and `d_readout` have a slot for each gene, so that few atomic sums collide."""
    gene = tl.program_id(0).to(tl.int64)
    row, k = tl.program_id(1) * block + tl.arange(0, block), tl.arange(0, width)
    slope = tl.load(d_scores + gene * rows + row, row < rows, 0.0)
    if tl.sum((slope != 0).to(tl.int32), 0) > 0:  # a gene of weight 0 passes nothing back
        hidden, a, b, w, at_a, at_b, inside = _hidden(
            left, right, matrix, pairs, rows, size, width, block, product
        )
        gated = tl.where(hidden > 0, slope[:, None], 0.0)
        tl.atomic_add(d_readout + gene * width + k, tl.sum(gated * hidden, 0), sem="relaxed")
        d_hidden = gated * tl.load(readout + k, k < size, 0.0)[None, :]
        if product:
            d_w = tl.dot(tl.trans(d_hidden), a * b, input_precision="ieee")
            slot = (gene * width + k[:, None]) * width + k[None, :]
            tl.atomic_add(d_matrix + slot, d_w, sem="relaxed")
            d_product = tl.dot(d_hidden, w, input_precision="ieee")
            d_a, d_b = d_product * b, d_product * a
        else:
            d_a, d_b = d_hidden, d_hidden
        tl.atomic_add(d_left + at_a, d_a, inside, sem="relaxed")
        tl.atomic_add(d_right + at_b, d_b, inside, sem="relaxed")


def constants(size: int, product: bool) -> dict[str, int]:
    width = max(triton.next_power_of_2(size), 16)
    return {"size": size, "width": width, "block": max(1024 // width, 16), "product": product}


class _ReluScores(torch.autograd.Function):
    """`lean.relu_scores`, recomputed in registers for the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, left: Tensor, right: Tensor, matrix: Tensor | None, readout: Tensor, pairs: Tensor
    ) -> Tensor:
        _, rows, size = left.shape
        ctx.constants = constants(size, product=matrix is not None)
        ctx.grid = len(pairs), triton.cdiv(rows, ctx.constants["block"])
        # With no matrix the kernels still take a pointer, which they never read.
        given = left, right, readout if matrix is None else matrix, readout, pairs
        inputs = [tensor.contiguous() for tensor in given]
        scores = left.new_empty(len(pairs), rows)
        forward_kernel[ctx.grid](*inputs, scores, rows, **ctx.constants)
        ctx.save_for_backward(*inputs)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_scores: Tensor) -> tuple[Tensor | None, ...]:
        left, right, *_ = inputs = ctx.saved_tensors
        (genes, rows), size, width = d_scores.shape, left.shape[2], ctx.constants["width"]
        d_left, d_right = torch.zeros_like(left), torch.zeros_like(right)
        d_matrix, d_readout = left.new_zeros(genes, width, width), left.new_zeros(genes, width)
        outputs = d_left, d_right, d_matrix, d_readout
        backward_kernel[ctx.grid](*inputs, d_scores.contiguous(), *outputs, rows, **ctx.constants)
        d_shared = d_matrix.sum(0)[:size, :size] if ctx.constants["product"] else None
        return d_left, d_right, d_shared, d_readout.sum(0)[:size], None


response = partial(lean.response, relu_scores=_ReluScores.apply)
