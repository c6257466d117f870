"""Each row's loss, from its margins and its standardised label."""

from collections.abc import Callable

import numpy as np
from scipy import special

from cellpipe.labels.objective import Loss, Objective
from cellpipe.values.cells import Numbers


def logistic(margins: Numbers, labels: Numbers) -> Numbers:
    return np.logaddexp(0, margins) - labels * margins


def softmax(margins: Numbers, labels: Numbers) -> Numbers:
    return special.logsumexp(margins, axis=1) - margins[np.arange(len(labels)), labels.astype(int)]


def of_logits(logits: Numbers, labels: Numbers) -> Numbers:
    """The log loss, of two classes or of many."""
    return (logistic if logits.ndim == 1 else softmax)(logits, labels)


_BY_LOSS: dict[Loss, Callable[[Numbers, Numbers], Numbers]] = {
    "logistic": logistic,
    "squared": lambda margins, labels: np.square(margins - labels) / 2,
    "softmax": softmax,
}


def row_losses(margins: Numbers, labels: Numbers, objective: Objective) -> Numbers:
    return _BY_LOSS[objective.loss](margins, labels)


def slopes(margins: Numbers, labels: Numbers, objective: Objective) -> Numbers:
    """Of the losses, in the margins: what is expected, less what came."""
    targets = np.eye(margins.shape[1])[labels.astype(int)] if margins.ndim > 1 else labels
    return objective.standardised(objective.scores(margins)) - targets
