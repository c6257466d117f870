"""Scores beside their labels, in a form that adds up and does not grow with the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellpipe.data.cells import Numbers
from cellpipe.data.rates import Integers


@dataclass(frozen=True)
class Outcomes:
    steps: Integers
    """The scores that occur, rounded to whole numbers in an order that keeps theirs."""
    rows: Integers
    labels: Numbers
    """Their sum at each step."""
    sums: Numbers
    """(2, terms): of some terms that each row has, and of their squares."""

    @staticmethod
    def of(steps: Integers, labels: Numbers, terms: Sequence[Numbers]) -> "Outcomes":
        sums = np.array([[term.sum(), term @ term] for term in terms]).T
        return _by_step(steps, np.ones_like(steps), labels, sums)

    def __add__(self, other: "Outcomes") -> "Outcomes":
        steps, rows, labels = (
            np.append(getattr(self, name), getattr(other, name))
            for name in ("steps", "rows", "labels")
        )
        return _by_step(steps, rows, labels, self.sums + other.sums)

    @property
    def count(self) -> int:
        return int(self.rows.sum())

    def means(self) -> list[tuple[float, float]]:
        """Each term's mean, with the variance of that mean."""
        means, squares = self.sums / self.count
        variances = np.maximum(squares - means**2, 0) / max(self.count - 1, 1)
        return list(zip(means.tolist(), variances.tolist(), strict=True))


def _by_step(steps: Integers, rows: Integers, labels: Numbers, sums: Numbers) -> Outcomes:
    distinct, places = np.unique(steps, return_inverse=True)
    return Outcomes(
        distinct,
        np.bincount(places, rows).astype(np.int64),
        np.bincount(places, labels).astype(np.float64),
        sums,
    )
