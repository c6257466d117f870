"""CELL's final network (Eq. 10)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.data.fields import Field
from cellpipe.genome import Genome
from cellpipe.models.embedding import FieldEmbedding
from cellpipe.search.operations import OPERATIONS, Operations
from cellpipe.settings import Settings


class Cell(nn.Module):
    """logit = MLP([α_i e_i, ..., β_ij g(e_i, e_j), ...]) over the survivors, α and β fixed."""

    relevance: Tensor

    def __init__(self, fields: Sequence[Field], genome: Genome, settings: Settings) -> None:
        super().__init__()
        size = settings.embedding_size
        place = {field.name: at for at, field in enumerate(fields)}
        pairs = sorted(genome.interactions, key=lambda pair: OPERATIONS.index(pair.operation))
        self.mains = [place[main.name] for main in genome.fields]
        self.pairs = {
            operation: ([place[p.left] for p in own], [place[p.right] for p in own])
            for operation, name in enumerate(OPERATIONS)
            if (own := [pair for pair in pairs if pair.operation == name])
        }
        relevance = torch.tensor(
            [main.relevance for main in genome.fields] + [pair.relevance for pair in pairs]
        )
        # One constant for all, so that the MLP's inputs start at the same size on any table.
        self.register_buffer("relevance", relevance / relevance.square().mean().sqrt())
        self.embedding: nn.Module = FieldEmbedding(fields, size)
        self.operations = Operations(size)
        self.mlp = mlp(len(relevance) * size, settings.retrain.hidden, settings.retrain.dropout)

    def forward(self, codes: Tensor) -> Tensor:
        """(rows, fields) codes to (rows,) logits."""
        embedded = self.embedding(codes)
        vectors = [embedded[:, self.mains]] if self.mains else []
        for operation, (left, right) in self.pairs.items():
            vectors.append(self.operations(operation, embedded[:, left], embedded[:, right]))
        return self.mlp((torch.cat(vectors, dim=1) * self.relevance[:, None]).flatten(1))[:, 0]


def mlp(inputs: int, hidden: Sequence[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in hidden:
        layers += [nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, 1))
