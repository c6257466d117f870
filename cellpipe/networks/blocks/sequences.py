"""Lists, read in their order by a masked bidirectional GRU."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from cellpipe.fields.field import MISSING, Field
from cellpipe.networks.blocks.layers import QUANTILE_FEATURES, quantiles
from cellpipe.nn.embedding import FieldEmbedding, Pooled

STATE = 16


class Reader(nn.Module):
    """The codes of some lists to (rows, 2 × STATE). The lists are the channels of one sequence.

    A number enters as three waves along its quantile, and a category as its embedding.
    """

    def __init__(self, fields: Sequence[Field], size: int) -> None:
        super().__init__()
        self.lengths = [field.length for field in fields]
        self.tables = nn.ModuleList(
            quantiles([f], _waves) if f.kind == "number" else FieldEmbedding([f], size)
            for f in fields
        )
        inputs = sum(QUANTILE_FEATURES if field.kind == "number" else size for field in fields)
        self.gru = nn.GRU(inputs, STATE, batch_first=True, bidirectional=True)
        # Units start by remembering from one step to the whole list (Tallec and Ollivier, 2018).
        # With the usual start, the last state knows only the last few items.
        for name in ("bias_hh_l0", "bias_hh_l0_reverse"):
            bias = self.gru.get_parameter(name)
            bias.data[STATE : 2 * STATE] = torch.linspace(1, max(self.lengths), STATE).log()

    def forward(self, codes: Tensor) -> Tensor:
        longest, tables = max(self.lengths), cast(list[Pooled], self.tables)
        lists = codes.split(self.lengths, dim=1)
        steps = torch.cat(
            [
                functional.pad(table.items(item_codes), (0, 0, 0, longest - item_codes.shape[1]))
                for table, item_codes in zip(tables, lists, strict=True)
            ],
            dim=2,
        )
        places = torch.cat([torch.arange(n, device=codes.device) for n in self.lengths])
        lengths = ((codes != MISSING) * places).amax(dim=1) + 1
        if torch.onnx.is_in_onnx_export():
            states = self._as_onnx(steps, lengths)
        else:
            _, states = self.gru(pack_padded_sequence(steps, lengths.cpu(), True, False))
        return states.transpose(0, 1).flatten(1)

    def _as_onnx(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """ONNX's own GRU takes the lengths, where a packed sequence cannot be exported."""

        def both(name: str) -> Tensor:
            stacked = torch.stack(
                [getattr(self.gru, f"{name}_l0{way}") for way in ("", "_reverse")]
            )
            reset, update, new = stacked.chunk(3, dim=1)
            return torch.cat([update, reset, new], dim=1)

        rows, biases = steps.shape[0], torch.cat([both("bias_ih"), both("bias_hh")], dim=1)
        return torch.onnx.ops.symbolic_multi_out(
            "GRU",
            [steps.transpose(0, 1), both("weight_ih"), both("weight_hh"), biases, lengths.int()],
            {"direction": "bidirectional", "hidden_size": STATE, "linear_before_reset": 1},
            dtypes=[steps.dtype] * 2,
            shapes=[[steps.shape[1], 2, rows, STATE], [2, rows, STATE]],
        )[1]


def _waves(q: np.ndarray) -> list[np.ndarray]:
    """The second tells how far a reading is from the middle, whichever way."""
    return [2**0.5 * np.cos(k * np.pi * q) for k in (1, 2, 3)]
