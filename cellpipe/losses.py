"""What training minimises: log loss, or half the squared error of a standardised number.

Either way a row's gradient is its prediction less its label, so the searches treat both alike.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cellpipe import metrics
from cellpipe.data.fields import Field
from cellpipe.metrics import Vector
from cellpipe.settings import Objective


def loss(outputs: Tensor, labels: Tensor, objective: Objective, reduction: str = "mean") -> Tensor:
    if objective == "regression":
        return functional.mse_loss(outputs, labels, reduction=reduction) / 2
    return functional.binary_cross_entropy_with_logits(outputs, labels, reduction=reduction)


def calibrate(outputs: Vector, labels: Vector, objective: Objective) -> tuple[float, float]:
    """The (scale, shift) of the outputs with the lowest loss. The scale stays positive."""
    if objective == "binary":
        return metrics.calibrate(outputs, labels)
    # A little pull towards 1 settles outputs that hardly vary.
    pull = 1e-2 / len(labels)
    slope = (np.mean((outputs - outputs.mean()) * labels) + pull) / (outputs.var() + pull)
    scale = float(np.clip(slope, 0.05, 20))
    return scale, float(labels.mean() - scale * outputs.mean())


def calibrated(outputs: Vector, labels: Vector, objective: Objective) -> tuple[float, float, float]:
    """(scale, shift, the mean loss with them)."""
    scale, shift = calibrate(outputs, labels, objective)
    scaled = torch.tensor(scale * outputs + shift)
    return scale, shift, loss(scaled, torch.tensor(labels).double(), objective).item()


def prior(field: Field, objective: Objective) -> float:
    """The best constant output. Any field knows the training rows' classes."""
    negatives, positives = field.class_rows
    return math.log(positives / negatives) if objective == "binary" else 0.0


def label_variance(field: Field, objective: Objective) -> float:
    rate = field.class_rows[1] / sum(field.class_rows)
    return rate * (1 - rate) if objective == "binary" else 1.0
