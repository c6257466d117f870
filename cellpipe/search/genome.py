"""Genome search (Eq. 6–9): which fields and pairs are relevant."""

from typing import Any

import torch
from torch import Tensor

from cellpipe.records.genome import OPERATIONS, SUM
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import Genes
from cellpipe.settings import GenomeSettings
from cellpipe.training.batches import Batch
from cellpipe.training.grda import Grda
from cellpipe.training.optimizer import adam
from cellpipe.training.process_group import ALONE, ProcessGroup


class GenomeSearch:
    """Relevance α and β step by gRDA, the network by Adam, all on training batches."""

    def __init__(
        self,
        network: SearchNetwork,
        operation: Tensor,
        alpha: Grda,
        beta: Grda,
        settings: GenomeSettings,
        group: ProcessGroup = ALONE,
    ) -> None:
        self.group = group
        self.network, self.alpha, self.beta, self.settings = network, alpha, beta, settings
        self.genes = Genes(network.left, network.right, operation)
        self.is_favoured = torch.zeros_like(operation, dtype=torch.bool)
        self.optimizer = adam(
            network.embedding.parameters(),
            network.shared_parameters(),
            settings.rate,
            settings.weight_decay,
        )

    def favour(self, pairs: Tensor, threshold_share: float) -> None:
        """These are known to interact: they are pruned less hard, and never become sums."""
        self.is_favoured = pairs
        self.beta.threshold_share[pairs] = threshold_share

    def step(self, batch: Batch) -> Tensor:
        """Lines 12 and 13 of Algorithm 1. Returns the mean loss."""
        self.optimizer.zero_grad()
        loss = self.network.loss(batch, self.alpha.value, self.genes, self.beta.value)
        rows = len(batch.labels) * self.group.size
        (loss * rows if self.settings.reduction == "sum" else loss).backward()
        weights = *self.network.parameters(), self.alpha.value, self.beta.value
        self.group.average(weight.grad for weight in weights)
        self.optimizer.step()
        self.alpha.step()
        self.beta.step()
        return loss.detach()

    def mutate(self) -> Tensor:
        """Eq. 9: each weak pair may take another operation. Returns which pairs did."""
        old, below = self.genes.operation, self.settings.mutate_below
        drawn = torch.rand(len(old), device=old.device) < self.settings.mutate_chance
        mutants = drawn & (self.beta.value.abs() < below)
        other = (old + torch.randint_like(old, 1, len(OPERATIONS))) % len(OPERATIONS)
        mutants &= ~(self.is_favoured & (other == SUM))
        relevance = below * (2.0 * torch.randint_like(old, 2) - 1)
        self.group.adopt([mutants, other, relevance])
        self.genes = Genes(self.genes.left, self.genes.right, torch.where(mutants, other, old))
        self.beta.restart(mutants, relevance)
        return mutants

    def state_dict(self) -> dict[str, Any]:
        """What the network, the optimiser, α and β do not hold."""
        return {"operation": self.genes.operation}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        operation = state["operation"].to(self.genes.left.device)
        self.genes = Genes(self.genes.left, self.genes.right, operation)
