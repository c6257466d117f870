"""The MLPs of an ensemble's members, run as one batched matrix product a layer."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from cellpipe.settings import Settings


class Mlps(nn.Module):
    """(members, rows, inputs) to (members, rows) logits, or to (members, rows, outputs).

    `bf16` is for the hidden layers, in training alone. None means "on a GPU that has it".
    A member's `heads` share its hidden layers, differ by a sign and a shift for each unit of the
    first, and each count as a member in the result.
    """

    def __init__(
        self,
        members: int,
        inputs: int,
        hidden: Sequence[int],
        bf16: bool | None,
        outputs: int = 1,
        heads: int = 1,
    ) -> None:
        super().__init__()
        self.bf16, self.heads = bf16, heads
        self.hidden = nn.Sequential()
        for width in hidden:
            self.hidden.append(_Linear(members, inputs, width)).append(nn.ReLU(inplace=True))
            inputs = width
        self.output = _Linear(members * heads, inputs, outputs)
        if heads > 1:
            self.signs = nn.Parameter(2.0 * torch.randint(2, (members, heads, 1, hidden[0])) - 1)
            self.shifts = nn.Parameter(torch.zeros_like(self.signs))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.scaled(inputs, None)

    def scaled(self, inputs: Tensor, scale: Tensor | None) -> Tensor:
        """Of the inputs times `scale`, which is far cheaper to put on the first layer's weights."""
        suits = inputs.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        is_brief = self.training and (suits if self.bf16 is None else self.bf16)
        with torch.autocast(inputs.device.type, torch.bfloat16) if is_brief else nullcontext():
            for layer in self.hidden:
                inputs, scale = layer(inputs) if scale is None else layer(inputs, scale), None
                if self.heads > 1 and layer is self.hidden[0]:
                    inputs = torch.addcmul(self.shifts, inputs[:, None], self.signs).flatten(1, 2)
        if self.heads > 1:
            inputs = inputs.unflatten(1, (self.heads, -1)).flatten(0, 1)
        outputs = self.output(inputs.float() if is_brief else inputs, scale)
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

    def forward(self, inputs: Tensor, scale: Tensor | None = None) -> Tensor:
        weight = self.weight if scale is None else self.weight * scale[:, None]
        if weight.shape[2] == 1:  # A matrix product with one column takes several times as long.
            return (inputs * weight.mT).sum(dim=2, keepdim=True) + self.bias
        return torch.baddbmm(self.bias, inputs, weight)
