"""How the model's score moves with a field, beside what the rows themselves say."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from cellpipe.evaluation.metrics import Vector, log_odds
from cellpipe.fields.field import Codes
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.labels.weights import Weights, as_rows
from cellpipe.report.shown_bins import ShownBins

MOST_BINS = 14
# The model scores this many rows for all the fields together, within these limits for one bin.
_SCORED_ROWS, _FEWEST_TRIED, _MOST_TRIED = 30_000, 32, 500
# Two bins run opposite ways when the margin moves this far, and the label this many errors back.
_MOVED, _ERRORS = 0.15, 3


@dataclass(frozen=True)
class Trial:
    """Some held-out rows, to be scored with one field's value changed."""

    margins: Callable[[Codes], Vector]
    codes: Codes
    objective: Objective

    @staticmethod
    def of(
        margins: Callable[[Codes], Vector],
        codes: Codes,
        objective: Objective,
        bins: int,
        weights: Weights = None,
    ) -> "Trial":
        """Rows at even steps through the scores, so that a few stand well for all."""
        count = min(max(_SCORED_ROWS // bins, _FEWEST_TRIED), _MOST_TRIED, len(codes))
        order = np.argsort(objective.ranked(objective.scores(margins(codes))), kind="stable")
        passed = as_rows(weights, len(codes))[order].cumsum()
        steps = passed.searchsorted((np.arange(count) + 0.5) / count * passed[-1], side="right")
        return Trial(margins, codes[order[steps]], objective)

    def of_class(self, place: int) -> "Trial":
        """With that one of many as the positive class."""
        return Trial(lambda codes: log_odds(self.margins(codes), place), self.codes, BINARY)

    def mean_scores(self, slot: int, values: list[Codes]) -> Vector:
        """With the slot's codes drawn from each of the `values` in turn."""
        random, changed = np.random.default_rng(0), np.tile(self.codes, (len(values), 1))
        changed[:, slot] = np.concatenate([random.choice(one, len(self.codes)) for one in values])
        return self.objective.scores(self.margins(changed)).reshape(len(values), -1).mean(axis=1)


def of_field(
    shown: ShownBins,
    coarse: Codes,
    fine: Codes,
    labels: Vector,
    slot: int,
    trial: Trial,
    weights: Weights = None,
    with_empty: bool = False,
) -> dict[str, Any]:
    """From the field's codes in training rows. A list has no score, as it has no one value.

    A scorecard is shown `with_empty` bins, since those have points too.
    """
    members = shown.members(coarse)
    every, each = members.T @ np.ones(len(labels)), as_rows(weights, len(labels))
    rows, sums, squares = (members.T @ (each * labels**power) for power in range(3))
    used = np.flatnonzero(every).tolist()
    means = sums / np.maximum(rows, 1e-9)
    # One more row of the usual spread, so that a few alike cannot claim certainty.
    errors = np.sqrt(np.maximum(squares - sums * means, 0) + labels.var()) / np.maximum(rows, 1e-9)
    scores: dict[int, float] = {}
    if not shown.field.length:
        in_bin = shown.of_code[coarse[:, 0]]
        values = [fine[in_bin == at, 0] for at in used]
        scores = dict(zip(used, trial.mean_scores(slot, values).tolist(), strict=True))
    lines = [
        {
            "bin": at,
            "name": shown.names[at],
            "rows": round(every[at]),
            "mean": means[at] if every[at] else None,
            "score": scores.get(at),
        }
        for at in (range(len(shown.names)) if with_empty else used)
    ]
    objective = trial.objective
    margins = {
        at: objective.standardised(objective.unlinked(np.array(s))) for at, s in scores.items()
    }

    def against(ends: tuple[int, int]) -> float:
        """How many errors the label moves the other way."""
        low, high = ends
        moved = float(margins[high] - margins[low])
        back = -np.sign(moved) * (means[high] - means[low]) / np.hypot(errors[low], errors[high])
        return float(back) * (abs(moved) >= _MOVED)

    worst = max(
        combinations([at for at in shown.comparable if at in scores], 2), key=against, default=None
    )
    opposite = [
        line for line in lines if worst and line["bin"] in worst and against(worst) > _ERRORS
    ]
    return {"lines": lines, "opposite": opposite}
