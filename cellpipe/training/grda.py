"""Generalised regularised dual averaging (Eq. 6): gradient descent that ends on exact zeros."""

from typing import Any

import torch
from torch import Tensor, nn


class Grda:
    """value = soft-threshold(start − γ Σ gradients, h), with h = c γ^½ (tγ)^μ after t steps."""

    def __init__(self, start: Tensor, gamma: float, c: float, mu: float) -> None:
        self.value = nn.Parameter(start.detach().clone())
        self.accumulator = start.detach().clone()
        self.gamma, self.c, self.mu = gamma, c, mu
        self.threshold_share = torch.ones_like(start)
        """Below 1 for a value that is to be pruned less hard."""
        self.steps = 0

    @property
    def threshold(self) -> float:
        return self.c * self.gamma**0.5 * (self.steps * self.gamma) ** self.mu

    @torch.no_grad()
    def step(self) -> None:
        """Take in `value.grad`, and clear it."""
        self.steps += 1
        if self.value.grad is not None:
            self.accumulator -= self.gamma * self.value.grad
            self.value.grad = None
        threshold = self.threshold * self.threshold_share
        self.value.copy_(self.accumulator - self.accumulator.clamp(-threshold, threshold))

    @torch.no_grad()
    def restart(self, where: Tensor, value: Tensor) -> None:
        """Set some values afresh. The accumulator must follow, or the next step undoes it."""
        self.value.copy_(torch.where(where, value, self.value))
        lifted = value + value.sign() * self.threshold * self.threshold_share
        self.accumulator = torch.where(where, lifted, self.accumulator)

    def state_dict(self) -> dict[str, Any]:
        return {"value": self.value, "accumulator": self.accumulator, "steps": self.steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.value.data.copy_(state["value"])
        self.accumulator.copy_(state["accumulator"])
        self.steps = state["steps"]


def c_for_penalty(penalty: float, steps: int, gamma: float, mu: float) -> float:
    """The c with which gRDA acts like an L1 `penalty` at the last of `steps` steps.

    A value holds still when γ |gradient| equals the threshold's growth in one step, μ h / t.
    """
    threshold = penalty * gamma * steps / mu
    return threshold / (gamma**0.5 * (steps * gamma) ** mu)
