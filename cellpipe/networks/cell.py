"""CELL's final network (Eq. 10), as a small ensemble."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import FieldDropout
from cellpipe.networks.blocks.mlp import Mlps
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.nn.operations import Operations
from cellpipe.records.genome import OPERATIONS, Genome
from cellpipe.settings import Settings
from cellpipe.training.loop import HASTY
from cellpipe.training.trainer import Network

MEMBERS = 4
# The trees of a blend average out the noise that more members would.
MEMBERS_IN_A_BLEND = 2
# The root mean square of the relevances, so that the MLP's inputs start at one size on any table.
RELEVANCE_SCALE = 3.0
FURTHER_SIZE, HEADS = 3, 4


class Cell(Network):
    """logit = MLP([α_i e_i, ..., β_ij g(e_i, e_j), ...]) over the survivors, α and β fixed.

    Each member has its own embeddings and MLP. `fields` are `genome.inputs`, in that order. In a
    blend, further numbers follow. Those have short vectors, and as they make the first layer
    costly, several heads share it in place of more members.
    """

    relevance: Tensor
    left: Tensor
    right: Tensor

    def __init__(self, fields: Sequence[Field], genome: Genome, settings: Settings) -> None:
        super().__init__()
        options, size = settings.retrain, settings.retrain.embedding_size
        self.mains, own = len(genome.fields), len(genome.inputs)
        fields, further = fields[:own], fields[own:]
        usual = 1 if further else MEMBERS_IN_A_BLEND if settings.spec.has_trees else MEMBERS
        self.members = options.members or max(round(usual * settings.effort), 1)
        self.slots = sum(field.slots for field in fields)
        self.outputs = len(fields[0].class_rows) if settings.objective == "multiclass" else 1

        pairs = sorted(genome.interactions, key=lambda pair: OPERATIONS.index(pair.operation))
        counts = [sum(pair.operation == name for pair in pairs) for name in OPERATIONS]
        self.bounds = [0, *accumulate(counts)]
        place = {field.name: at for at, field in enumerate(fields)}
        for side in ("left", "right"):
            places = [place[getattr(pair, side)] for pair in pairs]
            self.register_buffer(side, torch.tensor(places, dtype=torch.int64), persistent=False)
        relevance = [main.relevance for main in genome.fields] + [p.relevance for p in pairs]
        scale = torch.tensor(relevance) ** options.relevance_power
        self.register_buffer("relevance", RELEVANCE_SCALE * scale / scale.square().mean().sqrt())

        # Some tables want sharp steps along a number and some want smooth curves.
        smoothness = torch.linspace(1, 2, self.members).repeat_interleave(size)
        self.embedding: nn.Module = FieldEmbedding(fields, self.members * size, smoothness)
        self.dropout = FieldDropout(fields, settings)
        self.operations = Operations(size)
        self.further: nn.Module | None = None
        if further:
            self.further = FieldEmbedding(further, FURTHER_SIZE, torch.full((FURTHER_SIZE,), 2.0))
        heads = HEADS if further and options.hidden and settings.effort >= HASTY else 1
        inputs = len(relevance) * size + len(further) * FURTHER_SIZE
        self.mlps = Mlps(self.members, inputs, options.hidden, options.bf16, self.outputs, heads)

    def forward(self, codes: Tensor) -> Tensor:
        """(rows, slots) codes to (rows,) logits; in training, each member's: (members, rows)."""
        embedded = self.embedding(codes[:, : self.slots] if self.further else codes)
        embedded = self.dropout(embedded.unflatten(2, (self.members, -1)).permute(2, 0, 1, 3))
        # The backward pass of each slice or look-up fills a tensor of this size, so they are few.
        mains = embedded if self.mains == embedded.shape[2] else embedded[:, :, : self.mains]
        vectors = [mains] if self.mains else []
        if pairs := len(self.left):
            paired = embedded.index_select(2, torch.cat([self.left, self.right]))
            for operation, (start, end) in enumerate(pairwise(self.bounds)):
                if start < end:
                    left, right = (paired[:, :, at + start : at + end] for at in (0, pairs))
                    vectors.append(self.operations(operation, left, right))
        scale = self.relevance[:, None].expand(-1, embedded.shape[3]).flatten()
        inputs = torch.cat(vectors, dim=2).flatten(2)
        if self.further:
            shared = self.further(codes[:, self.slots :]).expand(self.members, -1, -1, -1)
            inputs = torch.cat([inputs, self.dropout(shared).flatten(2)], dim=2)
            scale = nn.functional.pad(
                scale, (0, inputs.shape[2] - len(scale)), value=RELEVANCE_SCALE
            )
        logits = self.mlps.scaled(inputs, scale)
        return logits if self.training else logits.mean(dim=0)
