"""How a run spends a time limit: the effort that suits it, and each step's part of what is left."""

import math
from collections.abc import Sequence

from cellpipe.settings import Settings
from cellpipe_components.work import order

# A default run's seconds on two cores, roughly: a start, and then so many for each cell.
_START, _A_CELL, _WIDEST = 60, 9e-6, 36
_LEAST, _MOST = 0.1, 4
# Exporting, measuring and registering cannot be cut. They take about so long, and a share more.
_TO_FINISH, _OF_PREPARING = 16, 0.7


def effort(settings: Settings, rows: int, width: int) -> float:
    """It does not go by the clock, so that a limit which cuts no step gives the same model."""
    if not settings.time_limit or settings.effort != 1:
        return settings.effort
    times = (settings.seconds - _TO_FINISH) / (_START + _A_CELL * rows * min(width, _WIDEST))
    # More effort buys more members and longer training, and their times multiply.
    return round(min(max(math.sqrt(times) if times > 1 else times, _LEAST), _MOST), 2)


def seconds(step: str, steps: Sequence[str], left: float, preparing: float) -> float:
    """What a step leaves over goes to the later ones."""
    weights = [order.named(name).time for name in steps[steps.index(step) :]]
    return (left - _TO_FINISH - _OF_PREPARING * preparing) * weights[0] / sum(weights)
