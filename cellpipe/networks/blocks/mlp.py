"""The MLPs of an ensemble's members, run as one batched matrix product a layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cellpipe.settings import Settings


class Mlps(nn.Module):
    """(members, rows, inputs) to (members, rows) logits, or to (members, rows, outputs).

    `bf16` is for the hidden layers, in training alone. None means "on a GPU that has it".
    """

    def __init__(
        self, members: int, inputs: int, hidden: Sequence[int], bf16: bool | None, outputs: int = 1
    ) -> None:
        super().__init__()
        self.bf16 = bf16
        self.hidden = nn.Sequential()
        for width in hidden:
            self.hidden.append(_Linear(members, inputs, width)).append(nn.ReLU(inplace=True))
            inputs = width
        self.output = _Linear(members, inputs, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        suits = inputs.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        if self.training and (suits if self.bf16 is None else self.bf16):
            with torch.autocast(inputs.device.type, torch.bfloat16):
                features = self.hidden(inputs).float()
        else:
            features = self.hidden(inputs)
        outputs = self.output(features)
        return outputs[..., 0] if outputs.shape[-1] == 1 else outputs


class Mlp(Mlps):
    """One MLP over its inputs laid end to end. Its hidden layers default to the settings'."""

    def __init__(
        self, inputs: int, settings: Settings, outputs: int = 1, hidden: Sequence[int] = ()
    ) -> None:
        options = settings.retrain
        super().__init__(1, inputs, hidden or options.hidden, options.bf16, outputs)

    def forward(self, *parts: Tensor) -> Tensor:
        flat = [part.flatten(1) for part in parts]
        return super().forward((torch.cat(flat, dim=1) if len(flat) > 1 else flat[0])[None])[0]


class _Linear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)
