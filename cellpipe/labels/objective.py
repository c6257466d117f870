"""What is predicted: everything that differs between two classes, many classes and a number.

A model learns the `standardised` label, and gives a *margin*: a logit, or a standardised number.
A *score* is what the user gets: a probability, or a number in the label's units.
With many classes, a row has a margin and a score for each, along the arrays' last axis.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.settings import ObjectiveName
from cellpipe.values.cells import Numbers

Loss = Literal["logistic", "squared", "softmax"]

MOST_CLASSES = 20


class LabelFacts(NamedTuple):
    name: str
    classes: Mapping[str, int]
    """The number of each spelling."""
    sample: Callable[[], tuple[Numbers, Numbers]]
    """It reads training labels and their weights, at the cost of a pass over the rows."""


class Objective:
    """What it does by itself suits two classes, and the others change what differs.

    Higher layers keep what needs torch, ONNX or scipy in tables by `loss` or by figure.
    """

    output: ClassVar[str] = "probability"
    """The name of the score's column."""
    dtype: ClassVar[type[np.floating]] = np.float32
    """The score's."""
    figures: ClassVar[tuple[str, str]] = ("auc", "logloss")
    """The first says which of two models is better."""
    loss: ClassVar[Loss] = "logistic"
    has_classes: ClassVar[bool] = True
    """Whether the label's values are classes, and not amounts."""

    name: ObjectiveName
    names: tuple[str, ...] = ()
    """Of many classes, in order."""
    scale: float = 1.0
    """The size of an ordinary difference between two scores."""

    @property
    def width(self) -> int:
        """A row's margins. One stands in no axis of its own."""
        return len(self.names) or 1

    @property
    def class_count(self) -> int:
        """Of `classes`."""
        return len(self.names) or 2

    @property
    def contrasts(self) -> Sequence[int | None]:
        """What chooses fields and pairs knows one margin, so each class is set against the rest.

        None stands for the label as it is.
        """
        return range(len(self.names)) or [None]

    def fitted(self, labels: LabelFacts) -> Self:
        """For one table."""
        return self

    def classes(self, labels: Numbers) -> NDArray[Any]:
        """What kinds, IV and screening count. A number is high or low."""
        return labels > 0

    def standardised(self, labels: Numbers) -> Numbers:
        return labels

    def restored(self, standardised: Numbers) -> Numbers:
        """Labels in their own units, and margins as the figures take them."""
        return standardised

    def scores(self, margins: Numbers) -> Numbers:
        """The link."""
        return np.exp(-np.logaddexp(0, -margins))

    def unlinked(self, scores: Numbers) -> Numbers:
        """Scores as the figures take them, and as effects add up: logits, or the label's units."""
        scores = scores.clip(1e-30, 1 - 2**-24)  # A float32 probability comes no nearer to 1.
        return np.log(scores / (1 - scores))

    def prior(self, class_rows: Sequence[int]) -> float:
        """The best constant margin."""
        return math.log(class_rows[1] / class_rows[0]) if self.loss == "logistic" else 0.0

    def variance(self, class_rows: Sequence[int]) -> float:
        """Of the standardised label."""
        rate = class_rows[1] / sum(class_rows)
        return rate * (1 - rate)

    def curvature(self, expected: Numbers) -> Numbers:
        """The loss's second derivative in the margin, given each row's expected label."""
        return expected * (1 - expected)

    def score_edges(self) -> list[float]:
        """Where a histogram of the scores is cut. Probabilities need none of their own."""
        return []

    def columns(self, scores: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The scores as a table has them."""
        return {self.output: scores}

    def headline(self, scores: NDArray[Any]) -> NDArray[Any]:
        """One number a row: its score, or the probability of its likeliest class."""
        return scores

    def observed(self, scores: NDArray[Any], labels: Numbers) -> Numbers:
        """What the `headline` predicts: the label, or whether the likeliest class is right."""
        return labels

    def ranked(self, scores: NDArray[Any]) -> NDArray[Any]:
        """One number a row, by which to measure the scores' drift."""
        return scores


@dataclass(frozen=True)
class Binary(Objective):
    name: Literal["binary"] = "binary"


@dataclass(frozen=True)
class Regression(Objective):
    mean: float = 0.0
    scale: float = 1.0
    threshold: float = 0.0
    """Rows above it count as positive."""
    name: Literal["regression"] = "regression"

    output: ClassVar[str] = "prediction"
    dtype: ClassVar[type[np.floating]] = np.float64
    figures: ClassVar[tuple[str, str]] = ("rmse", "mae")
    loss: ClassVar[Loss] = "squared"
    has_classes: ClassVar[bool] = False

    def fitted(self, labels: LabelFacts) -> "Regression":
        sample, weights = labels.sample()
        lower = sample[sample < sample.max(initial=-np.inf)]
        if not len(lower):
            raise CellpipeError(f"The label {labels.name!r} does not vary in the training rows.")
        median = np.median(sample)
        if weights.min() < weights.max():
            median = np.quantile(sample, 0.5, method="inverted_cdf", weights=weights)
        threshold = min(median, lower.max())
        return Regression(float(sample.mean()), float(sample.std()), float(threshold))

    def classes(self, labels: Numbers) -> NDArray[np.bool_]:
        return labels > self.threshold

    def standardised(self, labels: Numbers) -> Numbers:
        return (labels - self.mean) / self.scale

    def restored(self, standardised: Numbers) -> Numbers:
        return self.mean + self.scale * standardised

    def scores(self, margins: Numbers) -> Numbers:
        return self.restored(margins)

    def unlinked(self, scores: Numbers) -> Numbers:
        return scores

    def variance(self, class_rows: Sequence[int]) -> float:
        return 1.0

    def curvature(self, expected: Numbers) -> Numbers:
        return np.ones_like(expected)

    def score_edges(self) -> list[float]:
        return self.restored(np.arange(-6, 7) / 2).tolist()


@dataclass(frozen=True)
class MultiClass(Objective):
    """A label is the number of its class."""

    names: tuple[str, ...] = ()
    name: Literal["multiclass"] = "multiclass"

    figures: ClassVar[tuple[str, str]] = ("logloss", "accuracy")
    loss: ClassVar[Loss] = "softmax"

    def fitted(self, labels: LabelFacts) -> "MultiClass":
        spelt = {number: text.strip() for text, number in sorted(labels.classes.items())[::-1]}
        return MultiClass(tuple(spelt[number] for number in sorted(spelt)))

    def classes(self, labels: Numbers) -> NDArray[Any]:
        return np.nan_to_num(labels)

    def scores(self, margins: Numbers) -> Numbers:
        return np.exp(margins - np.logaddexp.reduce(margins, axis=-1, keepdims=True))

    def unlinked(self, scores: Numbers) -> Numbers:
        return np.log(scores.clip(min=1e-30))

    def variance(self, class_rows: Sequence[int]) -> float:
        return 1 - sum(rows**2 for rows in class_rows) / sum(class_rows) ** 2

    def columns(self, scores: NDArray[Any]) -> dict[str, NDArray[Any]]:
        each = {f"{self.output}_{name}": scores[:, at] for at, name in enumerate(self.names)}
        return each | {Regression.output: np.array(self.names)[scores.argmax(axis=1)]}

    def headline(self, scores: NDArray[Any]) -> NDArray[Any]:
        return scores.max(axis=1)

    def observed(self, scores: NDArray[Any], labels: Numbers) -> Numbers:
        return (scores.argmax(axis=1) == labels).astype(np.float64)

    def ranked(self, scores: NDArray[Any]) -> NDArray[Any]:
        """By the likeliest class, and within it by its probability."""
        return scores.argmax(axis=1) + scores.max(axis=1).astype(np.float64)


AnyObjective = Annotated[Binary | Regression | MultiClass, pydantic.Field(discriminator="name")]
"""For what is stored."""

BINARY, REGRESSION = Binary(), Regression()
OBJECTIVES: dict[ObjectiveName, AnyObjective] = {
    one.name: one for one in (BINARY, REGRESSION, MultiClass())
}
"""Not yet fitted, so they suit labels that are standardised already."""
