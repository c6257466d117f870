"""Product-based neural networks (Qu et al., 2016 and 2018)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.layers import InnerProducts, in_blocks, pairs
from cellpipe.networks.blocks.mlp import Mlp
from cellpipe.settings import Settings


class Ipnn(BaseNetwork):
    """MLP([e_1; ...; e_m; ⟨e_i, e_j⟩ for i < j])."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding, self.products = Embedding(fields, settings), self.layer()
        self.mlp = Mlp(self.width + len(pairs(self.count)[0]), settings)

    def layer(self) -> nn.Module:
        return InnerProducts(self.count)

    def terms(self, codes: Tensor) -> Tensor:
        vectors = self.embedding(codes)
        return self.mlp(vectors, self.products(vectors))


class Opnn(Ipnn):
    """The same with e_iᵀ K_ij e_j, the kernel form of the outer product."""

    def layer(self) -> nn.Module:
        return _KernelProducts(self.count, self.size)


class _KernelProducts(nn.Module):
    def __init__(self, fields: int, size: int) -> None:
        super().__init__()
        self.left, self.right = (nn.Buffer(side, persistent=False) for side in pairs(fields))
        self.kernels = nn.Parameter(torch.randn(len(self.left), size, size) / math.sqrt(size))

    def forward(self, vectors: Tensor) -> Tensor:
        return in_blocks(self.products, vectors)

    def products(self, vectors: Tensor) -> Tensor:
        # Rows last, so that picking the pairs copies whole blocks.
        by_field = vectors.permute(1, 2, 0).contiguous()
        left, right = (by_field.index_select(0, side) for side in (self.left, self.right))
        return (left * (self.kernels @ right)).sum(dim=1).T
