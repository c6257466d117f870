"""FinalMLP (Mao et al., 2023), with gates that are learnt and not fed by chosen fields."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.blocks.mlp import Mlps
from cellpipe.settings import Settings

HEADS, HEAD_SIZE = 4, 32


class FinalMlp(BaseNetwork):
    """w_1ᵀo_1 + w_2ᵀo_2 + Σ_h o_1hᵀ W_h o_2h, where o_s = MLP_s([e_1; ...; e_m] ⊙ 2σ(gate_s))."""

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.embedding = Embedding(fields, settings)
        self.gates = nn.Parameter(torch.zeros(2, self.width))
        options, outputs = settings.retrain, HEADS * HEAD_SIZE
        self.streams = Mlps(2, self.width, options.hidden[:-1], options.bf16, outputs)
        self.readout = nn.Parameter(torch.randn(2, outputs, 1) / math.sqrt(outputs))
        self.fusion = nn.Parameter(torch.randn(HEADS, HEAD_SIZE, HEAD_SIZE) / math.sqrt(outputs))

    def terms(self, codes: Tensor) -> Tensor:
        gated = self.embedding(codes).flatten(1) * 2 * self.gates.sigmoid()[:, None]
        streams = self.streams(gated).relu()  # (2, rows, outputs)
        first, second = streams.unflatten(2, (HEADS, -1)).transpose(1, 2)
        bilinear = ((first @ self.fusion) * second).sum(dim=(0, 2))
        return (streams @ self.readout).sum(dim=(0, 2)) + bilinear
