"""What a training stage did, for metrics.json, the report and MLflow."""

from dataclasses import asdict, dataclass, field
from typing import Any

from cellpipe.errors import CellpipeError


@dataclass
class Frame:
    """The genes at one step of a search, for the report's gene map."""

    step: int
    fields: list[float]
    """Each field's relevance."""
    operations: list[int]
    pairs: list[float]
    """Each pair's relevance, in the order (0, 1), (0, 2), ... as `operations` are."""


@dataclass
class LearningCurve:
    rows_seen: int = 0
    """Each row of each forward-and-backward pass."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)

    def record(self, step: int, **figures: float) -> None:
        for name, value in figures.items():
            if not abs(value) < float("inf"):
                raise CellpipeError(f"Training diverged at step {step}. Lower this stage's rate.")
            self.curves.setdefault(name, []).append((step, value))

    def state_dict(self) -> dict[str, Any]:
        return asdict(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows_seen = state["rows_seen"]
        self.curves = {name: list(map(tuple, curve)) for name, curve in state["curves"].items()}
        self.frames = [Frame(**frame) for frame in state["frames"]]
