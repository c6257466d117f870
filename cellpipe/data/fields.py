"""A fitted field, and the one rule that turns its raw values into bucket codes."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "id", "category"]

MISSING = 0
OTHER = 1


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    kind: Kind
    edges: list[float] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """Training rows in each bucket, (size, 2): negatives, positives."""

    @property
    def size(self) -> int:
        return 2 + (len(self.edges) if self.kind == "number" else len(self.values))
