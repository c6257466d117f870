"""What training minimises: log loss, or half the squared error of a standardised number.

Either way a row's gradient is its prediction less its label, so the searches treat both alike.
"""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

from cellpipe.evaluation.calibration import Shift, calibrate
from cellpipe.evaluation.losses import row_losses
from cellpipe.evaluation.metrics import Scored
from cellpipe.labels.objective import Loss, Objective
from cellpipe.labels.weights import mean


def _half_squared(margins: Tensor, labels: Tensor, reduction: str) -> Tensor:
    return functional.mse_loss(margins, labels, reduction=reduction) / 2


def _softmax(margins: Tensor, labels: Tensor, reduction: str) -> Tensor:
    return functional.cross_entropy(margins.movedim(-1, 1), labels.long(), reduction=reduction)


_LOSSES: dict[Loss, Callable[..., Tensor]] = {
    "logistic": functional.binary_cross_entropy_with_logits,
    "squared": _half_squared,
    "softmax": _softmax,
}


def loss(margins: Tensor, labels: Tensor, objective: Objective, reduction: str = "mean") -> Tensor:
    return _LOSSES[objective.loss](margins, labels, reduction=reduction)


def calibrated(scored: Scored, objective: Objective) -> tuple[float, Shift, float]:
    """(scale, shift, the mean loss with them)."""
    margins, labels, weights = scored
    scale, shift = calibrate(margins, labels, objective, weights)
    return scale, shift, mean(row_losses(scale * margins + shift, labels, objective), weights)
