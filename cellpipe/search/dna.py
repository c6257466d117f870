"""DNA search (Eq. 2–5): which operation suits each pair."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from cellpipe.records.genome import OPERATIONS, PRODUCT, SUM
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import Genes
from cellpipe.settings import DnaSettings
from cellpipe.training.batches import Batch
from cellpipe.training.optimizer import adam
from cellpipe.training.process_group import ALONE, ProcessGroup

BETAS = (0.5, 0.999)
# Products start at a saddle, so from an even start the other operations often win first.
PRODUCT_START = 2.5
FAVOURED_WEIGHT = 0.05
NEVER = -1000
"""The fitness of an operation that a pair may not have."""


class DnaSearch:
    """Fitness θ steps on validation batches; the network and the weights w on training batches."""

    def __init__(
        self, network: SearchNetwork, settings: DnaSettings, group: ProcessGroup = ALONE
    ) -> None:
        self.network, self.group = network, group
        self.xi = settings.xi
        fields, pairs, choices = len(network.embedding.spans), len(network.left), len(OPERATIONS)
        self.genes = Genes.with_every_operation(network.left, network.right)
        self.fitness = nn.Parameter(network.bias.new_zeros(pairs, choices))
        self.fitness.data[:, PRODUCT] = PRODUCT_START
        self.field_weight = nn.Parameter(network.bias.new_full((fields,), 0.05))
        self.pair_weight = nn.Parameter(network.bias.new_full((pairs,), 0.01))
        others = [*network.shared_parameters(), self.field_weight, self.pair_weight]
        self.weights = [*network.embedding.parameters(), *others]
        self.optimizer = adam(
            network.embedding.parameters(), others, settings.rate, settings.weight_decay, BETAS
        )
        self.fitness_optimizer = torch.optim.Adam([self.fitness], settings.rate, BETAS)

    def favour(self, pairs: Tensor) -> None:
        """These are known to interact: they start ahead, and not as sums, which cannot."""
        self.pair_weight.data[pairs] = FAVOURED_WEIGHT
        self.fitness.data[pairs, SUM] = NEVER

    def step(self, train: Batch, valid: Batch) -> Tensor:
        """Lines 4 and 5 of Algorithm 1. Returns the training loss."""
        self.fitness.grad = self.fitness_gradient(train, valid)
        self.group.average([self.fitness.grad])
        self.fitness_optimizer.step()
        self.optimizer.zero_grad()
        loss = self.loss(train)
        loss.backward(inputs=self.weights)
        self.group.average(weight.grad for weight in self.weights)
        self.optimizer.step()
        return loss.detach()

    def step_fields(self, batch: Batch) -> Tensor:
        """Train the main effects alone. Without a head start, the many pairs would take them."""
        self.optimizer.zero_grad()
        none = self.genes.left[:0]
        weight = self.field_weight
        loss = self.network.loss(batch, weight, Genes(none, none, none), weight.new_empty(0))
        loss.backward()
        self.group.average(weight.grad for weight in self.weights)
        self.optimizer.step()
        return loss.detach()

    def loss(self, batch: Batch) -> Tensor:
        """Log loss of the linkage response (Eq. 2 and 3)."""
        mixed = self.pair_weight[:, None] * self.fitness.softmax(dim=1)
        return self.network.loss(batch, self.field_weight, self.genes, mixed.flatten())

    def fitness_gradient(self, train: Batch, valid: Batch) -> Tensor:
        """Eq. 5: ∇θ L_valid(w − ξ ∇w L_train(w, θ), θ). With ξ = 0 it is the first-order form."""
        if self.xi == 0:
            return self._direct_gradient(valid)
        descent = _gradients(self.loss(train), self.weights)
        with _shifted(self.weights, descent, -self.xi):
            direct, *ascent = _gradients(self.loss(valid), [self.fitness, *self.weights])
        # The mixed second derivative as a central difference, so kernels need one backward only.
        length = torch.stack([part.square().sum() for part in ascent]).sum().sqrt()
        epsilon = torch.finfo(length.dtype).eps ** (1 / 3) / length.clamp(min=1e-12)
        with _shifted(self.weights, ascent, epsilon):
            above = self._direct_gradient(train)
        with _shifted(self.weights, ascent, -epsilon):
            below = self._direct_gradient(train)
        return direct - self.xi * (above - below) / (2 * epsilon)

    def state_dict(self) -> dict[str, Tensor]:
        """What the network and the optimisers do not hold."""
        return {
            "fitness": self.fitness,
            "field_weight": self.field_weight,
            "pair_weight": self.pair_weight,
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.data.copy_(state[name])

    def _direct_gradient(self, batch: Batch) -> Tensor:
        # With the network frozen, a back end skips the costly gradient through the embeddings.
        self.network.requires_grad_(False)
        try:
            return torch.autograd.grad(self.loss(batch), self.fitness, materialize_grads=True)[0]
        finally:
            self.network.requires_grad_(True)


def _gradients(loss: Tensor, weights: Sequence[Tensor]) -> list[Tensor]:
    """A large table's gradient is sparse, and here names each row once."""
    parts = torch.autograd.grad(loss, weights, materialize_grads=True)
    return [part.coalesce() if part.is_sparse else part for part in parts]


@contextmanager
def _shifted(
    weights: Sequence[Tensor], direction: Sequence[Tensor], distance: Tensor | float
) -> Iterator[None]:
    originals = []
    for weight, part in zip(weights, direction, strict=True):
        rows, values = (part.indices()[0], part.values()) if part.is_sparse else (..., part)
        originals.append((weight, rows, weight.data[rows].clone()))
        weight.data[rows] += distance * values
    try:
        yield
    finally:
        for weight, rows, original in originals:
            weight.data[rows] = original
