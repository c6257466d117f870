"""How far the labels agree among the rows that share a value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from cellpipe.values.cells import Mask

Places = NDArray[np.intp]


class Agreement(NamedTuple):
    """0 is chance, and 1 says that a value's rows all have one label."""

    within: float = 0.0
    beside: float = 0.0
    """Between the rows of one value and those of the next ones. It is an amount's trend."""
    evidence: float = 0.0
    """That the first is more than the second, as a log likelihood."""


class Groups:
    """The rows of each value, in the order in which they came. Only the `used` rows count."""

    def __init__(self, values: NDArray[Any], used: Mask | None = None) -> None:
        rows = np.arange(len(values)) if used is None else np.flatnonzero(used)
        self.order = rows[np.argsort(values[rows], kind="stable")]
        ordered = values[self.order]
        self._is_first = np.append(True, ordered[1:] != ordered[:-1])[: len(rows)]
        self.starts = np.flatnonzero(self._is_first)
        self.sizes = np.diff(self.starts, append=len(rows))

    @property
    def pairs(self) -> tuple[Places, Places]:
        """Each row but a value's first, and the row before it."""
        later = np.flatnonzero(~self._is_first)
        return self.order[later], self.order[later - 1]

    def agreement(self, labels: NDArray[Any], usual: Any) -> Agreement:
        """By how often a row whose label is not the `usual` one shares it with another."""
        # A value with one row is no fair neighbour, as how often a value recurs may tell the label.
        recurs = (sizes := self.sizes.repeat(self.sizes)) > 1
        labels, later = labels[self.order[recurs]], np.flatnonzero(~self._is_first[recurs])
        beside = (later + sizes[recurs][later]) % max(len(labels), 1)
        own, before, neighbours = labels[later], labels[later - 1], labels[beside]
        is_unusual = own != usual
        trials = (np.count_nonzero(is_unusual) + np.count_nonzero(before != usual)) / 2
        if not trials:
            return Agreement()
        _, each = np.unique(own[is_unusual], return_counts=True)
        chance = np.square(each / len(own)).sum() / max(is_unusual.mean(), 1e-9)
        within = np.count_nonzero(is_unusual & (own == before)) / trials
        near = (np.count_nonzero(is_unusual & (own == neighbours)) + 1) / (is_unusual.sum() + 2)
        near = min(max(near, chance), 1 - 1e-9)
        divergence = rel_entr([within, 1 - within], [near, 1 - near]).sum()
        own_value, next_values = (
            float((one - chance) / max(1 - chance, 1e-9)) for one in (within, near)
        )
        # Halved, since the neighbours' share is a guess too.
        return Agreement(own_value, next_values, float((within > near) * trials * divergence / 2))


def commonest(labels: NDArray[Any]) -> Any:
    values, rows = np.unique(labels, return_counts=True)
    return values[rows.argmax()]
