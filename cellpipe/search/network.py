"""The shallow network that both searches train."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.nn.operations import Operations
from cellpipe.records.genome import OPERATIONS
from cellpipe.search.pairs import Genes, PairResponse
from cellpipe.search.pairs.formulas import standardise
from cellpipe.training import losses
from cellpipe.training.batches import Batch


class SearchNetwork(nn.Module):
    """logit = bias + Σ_i α_i score(e_i) + Σ_k β_k score(g_k(e_i, e_j)).

    The weights α and β belong to the search that calls it. A score is a shared linear read-out,
    standardised over the batch.
    """

    left: Tensor
    right: Tensor

    def __init__(
        self,
        fields: Sequence[Field],
        size: int,
        response: PairResponse,
        objective: Objective = BINARY,
    ) -> None:
        super().__init__()
        self.response, self.objective = response, objective
        self.embedding = FieldEmbedding(fields, size)
        self.operations = Operations(size)
        self.field_readout = nn.Parameter(torch.randn(size) / math.sqrt(size))
        self.pair_readout = nn.Parameter(torch.randn(len(OPERATIONS), size) / math.sqrt(size))
        self.bias = nn.Parameter(torch.tensor(objective.prior(fields[0].class_rows)))
        left, right = torch.triu_indices(len(fields), len(fields), offset=1)
        self.register_buffer("left", left, persistent=False)
        self.register_buffer("right", right, persistent=False)

    def shared_parameters(self) -> list[nn.Parameter]:
        """Everything but the embeddings."""
        return [*self.operations.parameters(), self.field_readout, self.pair_readout, self.bias]

    def forward(self, codes: Tensor, alpha: Tensor, genes: Genes, beta: Tensor) -> Tensor:
        embedded = self.embedding(codes)
        fields = standardise(embedded @ self.field_readout) @ alpha
        pairs = self.response(embedded, self.operations, self.pair_readout, genes, beta)
        return self.bias + fields + pairs

    def loss(self, batch: Batch, alpha: Tensor, genes: Genes, beta: Tensor) -> Tensor:
        """The mean loss (Eq. 1)."""
        logits = self(batch.codes, alpha, genes, beta)
        return losses.loss(logits, batch.labels, self.objective)
