"""Scores beside their labels, in a form that adds up and does not grow with the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cellpipe.fields.rates import Integers
from cellpipe.values.cells import Numbers


@dataclass(frozen=True)
class Outcomes:
    """Each row counts for its weight in all but `labelled`."""

    steps: Integers
    """The scores that occur, rounded to whole numbers in an order that keeps theirs."""
    rows: Numbers
    labels: Numbers
    """Their sum at each step."""
    sums: Numbers
    """(2, terms): of some terms that each row has, and of their squares."""
    labelled: int
    count: float
    squares: float
    """Of the weights."""
    clients: Numbers = field(default_factory=lambda: np.zeros(0))
    """Their sketch."""

    @staticmethod
    def of(
        steps: Integers, labels: Numbers, terms: Sequence[Numbers], weights: Numbers
    ) -> "Outcomes":
        """With many classes, `steps` and `labels` have a column for each."""
        sums = np.array([[weights @ term, weights @ term**2] for term in terms]).T
        each = weights.repeat(steps.size // len(steps))
        by_step = _by_step(steps.ravel(), each, each * labels.ravel())
        return Outcomes(
            *by_step, sums, len(weights), float(weights.sum()), float(weights @ weights)
        )

    @staticmethod
    def total(parts: Sequence["Outcomes"]) -> "Outcomes":
        every = list(zip(*(vars(part).values() for part in parts), strict=True))
        sums: list[Any] = [sum(own) for own in every[3:]]
        return Outcomes(*_by_step(*map(np.concatenate, every[:3])), *sums)

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes.total([self, other])

    def effective(self, design_effect: float) -> "Outcomes":
        """With weights that add up to the effective rows, as intervals and tests need them."""
        scale = self.count / self.squares / design_effect
        count = self.count * scale
        scaled = replace(self, rows=self.rows * scale, labels=self.labels * scale)
        return replace(scaled, sums=self.sums * scale, count=count, squares=count)

    def means(self) -> list[tuple[float, float]]:
        """Each term's mean, with the variance of that mean."""
        means, squares = self.sums / self.count
        variances = np.maximum(squares - means**2, 0) / max(self.count - 1, 1)
        return list(zip(means.tolist(), variances.tolist(), strict=True))


def _by_step(steps: Integers, rows: Numbers, labels: Numbers) -> tuple[Integers, Numbers, Numbers]:
    distinct, places = np.unique(steps, return_inverse=True)
    totals = np.array([np.bincount(places, amounts) for amounts in (rows, labels)])
    return distinct, totals[0], totals[1]
