"""The processes that train one model together, through torch.distributed.

Each has a copy of the weights and rows of its own. They average their gradients, and the first,
the leader, takes every decision. DistributedDataParallel would serve neither DNA search, which
calls `autograd.grad`, nor sparse gradients on a GPU.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")

# The networks normalise over a process's rows, which fewer than these cannot carry.
FEWEST_ROWS = 64


@dataclass(frozen=True)
class ProcessGroup:
    """With a `size` above 1, every process must make the same calls in the same order."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def rows_each(self, batch: int) -> int:
        return max(batch // self.size, min(batch, FEWEST_ROWS))

    def average(self, gradients: Iterable[Tensor | None]) -> None:
        """In place."""
        if self.size == 1:
            return
        present = [gradient for gradient in gradients if gradient is not None]
        dense = [gradient for gradient in present if not gradient.is_sparse]
        flat = torch.cat([gradient.flatten() for gradient in dense]) / self.size
        distributed.all_reduce(flat)
        for gradient, mean in zip(dense, flat.split([g.numel() for g in dense]), strict=True):
            gradient.copy_(mean.view_as(gradient))
        for gradient in (gradient for gradient in present if gradient.is_sparse):
            lengths = self.gathered(gradient._nnz())
            rows = _joined(gradient._indices()[0], lengths)[None]
            slopes = _joined(gradient._values() / self.size, lengths)
            gradient.copy_(
                torch.sparse_coo_tensor(rows, slopes, gradient.shape, check_invariants=False)
            )

    def adopt(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite each with the leader's."""
        if self.size == 1:
            return
        for tensor in tensors:
            leaders = tensor.detach().contiguous()
            distributed.broadcast(leaders, 0)
            tensor.detach().copy_(leaders)

    def agreed(self, opinion: bool) -> bool:
        """The leader's. It travels between the hosts, so no process waits for its GPU."""
        if self.size == 1:
            return opinion
        self.adopt([flag := torch.tensor([int(opinion)])])
        return bool(flag)

    def gathered(self, value: T) -> list[T]:
        """Each process's, in order of rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values


ALONE = ProcessGroup()


def _joined(tensor: Tensor, lengths: list[int]) -> Tensor:
    """The processes' tensors end to end. They travel padded, as NCCL needs one shape."""
    padded = tensor.new_zeros(max(lengths), *tensor.shape[1:])
    padded[: len(tensor)] = tensor
    parts = [torch.empty_like(padded) for _ in lengths]
    distributed.all_gather(parts, padded)
    return torch.cat([part[:length] for part, length in zip(parts, lengths, strict=True)])
