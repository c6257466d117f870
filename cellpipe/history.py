"""What a training stage did, for metrics.json and MLflow."""

from dataclasses import asdict, dataclass, field
from typing import Any

from cellpipe.errors import CellpipeError


@dataclass
class History:
    rows_seen: int = 0
    """Each row of each forward-and-backward pass."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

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
