"""The judge of a regression."""

from collections.abc import Iterator, Sequence

import numpy as np

from cellpipe.fields.rates import Integers
from cellpipe.monitoring import chance
from cellpipe.monitoring.findings import Finding
from cellpipe.monitoring.judges import shared
from cellpipe.monitoring.judges.shared import Figures, Level, interval, variance_of
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.records.reference import Reference
from cellpipe.values.cells import Numbers


class OfNumbers:
    names: tuple[str, ...] = ("rmse", "mae", "bias")
    assumption = (
        "The estimates take a row's error to be that of the validation rows with a like score. "
        "They follow a change in who is scored, and cannot see a change in how the fields bear on "
        "the label."
    )

    def __init__(self, reference: Reference) -> None:
        self._held_out = reference.held_out
        self._edges = reference.scores.edges if reference.scores else []
        self.levels = len(self._edges) + 1

    def level(self, scores: Numbers) -> Integers:
        return np.searchsorted(self._edges, scores)

    def outcomes(self, scores: Numbers, labels: Numbers, weights: Numbers) -> Outcomes:
        errors = (scores - labels).clip(-1e70, 1e70)  # Their fourth powers must be numbers.
        return Outcomes.of(
            self.level(scores), labels, [scores, errors, errors**2, np.abs(errors)], weights
        )

    def curve(self, scores: Numbers, labels: Numbers, rows: Numbers) -> Numbers:
        levels, sizes = self.level(scores), np.abs(scores - labels)
        sums = np.array([np.bincount(levels, rows * sizes**n, self.levels) for n in (0, 2, 1)])
        return (sums[1:] / sums[0].clip(min=1e-300)).T

    def estimated(self, rows: Numbers) -> Figures:
        if not self._held_out:
            return {"estimated_rmse": None, "estimated_mae": None}
        squared, absolute = rows @ np.array(self._held_out.curve) / rows.sum()
        return {"estimated_rmse": float(squared**0.5), "estimated_mae": float(absolute)}

    def measured(self, outcomes: Outcomes) -> Figures:
        (score, _), bias, (squared, variance), absolute = outcomes.means()
        figures = interval("rmse", squared**0.5, variance / max(4 * squared, 1e-300), 0)
        figures |= interval("mae", *absolute, 0) | interval("bias", *bias)
        return figures | {"labelled_mean_score": score, "mean_label": score - bias[0]}

    def means(self, outcomes: Outcomes) -> list[Level]:
        (score, _), (bias, _), *_ = outcomes.means()
        return [Level(score - bias, score, outcomes.count)]

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool, peers: Sequence[Level]
    ) -> Iterator[Finding]:
        if not (self._held_out and outcomes and outcomes.count >= shared.FEWEST_ROWS):
            return
        trained = self._held_out.figures
        rmse, bar, bias = figures["rmse"] or 0.0, trained["rmse"] or 0.0, figures["bias"] or 0.0
        if whole:
            p = chance.of_excess(
                rmse - bar, variance_of(figures, "rmse") + variance_of(trained, "rmse")
            )
            message = f"RMSE is {rmse:.4g}, against the {bar:.4g} in training."
            yield Finding("rmse", (), p, rmse / max(bar, 1e-300) - 1, message)
        variance = max(rmse, bar) ** 2 / outcomes.count + variance_of(trained, "bias")
        message = f"The scores are {abs(bias):.4g} too {'high' if bias > 0 else 'low'} on average."
        p, part_shared = 2 * chance.of_excess(abs(bias), variance), 0.0
        if peers and bias:
            part_shared, fitted_on = -peers[0].excess / bias, self._held_out.rows
            part, rows = shared.with_peers(part_shared, peers[0].rows, fitted_on)
            variance -= variance_of(trained, "bias") * (1 - fitted_on / rows)
            p = min(p, 2 * chance.of_excess(abs(bias) * (1 - part), variance))
        size = abs(bias) / max(self._held_out.label_spread, 1e-300)
        yield Finding("calibration", (), p, size, message, bool(peers) and part_shared < 0.5)

    def written(self, score: float) -> str:
        return f"{score:.4g}"
