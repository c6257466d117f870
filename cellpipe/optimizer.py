"""The optimiser that every stage uses for a network's weights."""

from collections.abc import Iterable

import torch
from torch import nn


def adam(
    embedding: Iterable[nn.Parameter],
    others: Iterable[nn.Parameter],
    rate: float,
    embedding_decay: float,
    betas: tuple[float, float] = (0.9, 0.999),
) -> torch.optim.Optimizer:
    """Adam with coupled L2 on the embeddings, which keeps rare buckets near zero."""
    groups = [
        {"params": list(embedding), "weight_decay": embedding_decay},
        {"params": list(others)},
    ]
    return torch.optim.Adam(groups, lr=rate, betas=betas, fused=True)
