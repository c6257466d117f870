"""The judge of a model of two classes."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from cellpipe.fields.rates import Integers
from cellpipe.labels.objective import BINARY
from cellpipe.monitoring import chance
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.monitoring.judges import shared
from cellpipe.monitoring.judges.shared import (
    Figures,
    Level,
    Roc,
    interval,
    miss,
    triple,
    variance_of,
)
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.records.reference import Reference
from cellpipe.values.cells import Numbers


class OfClasses:
    names: tuple[str, ...] = ("auc", "gini", "ks", "logloss", "calibration")
    assumption = (
        "The estimates take a row's chance of being positive to be that of the validation rows "
        "with a like score. They follow a change in who is scored, and cannot see a change in how "
        "the fields bear on the label."
    )
    # Steps to a logit: fine for measuring, where few rows should tie, and coarse for estimating.
    _FINE, _COARSE, _WIDEST = 2**12, 2**4, 16
    _KNOTS, _PULL, _NEWTON_STEPS = 6, 5, 8
    levels = 2 * _COARSE * _WIDEST + 1

    def __init__(self, reference: Reference) -> None:
        self._held_out = reference.held_out
        self._trained = reference.held_out.figures if reference.held_out else {}
        # What the scores promise is only as sure as the AUC of the rows that calibrated them.
        self._doubt = variance_of(self._trained, "auc")

    def level(self, scores: Numbers) -> Integers:
        logits = BINARY.unlinked(scores).clip(-self._WIDEST, self._WIDEST)
        return np.rint((logits + self._WIDEST) * self._COARSE).astype(np.int64)

    def outcomes(self, scores: Numbers, labels: Numbers, weights: Numbers) -> Outcomes:
        logits = BINARY.unlinked(scores)
        losses = np.logaddexp(0, logits) - labels * logits
        return Outcomes.of(
            np.rint(logits * self._FINE).astype(np.int64), labels, [scores, losses], weights
        )

    def curve(self, scores: Numbers, labels: Numbers, rows: Numbers) -> Numbers:
        """Calibration has set the logits' scale and shift. This finds what bend is left."""
        logits = BINARY.unlinked(scores)
        ordered, weights = np.sort(logits), BINARY.curvature(np.sort(scores))
        # Half by rows and half by information, which lies with the few high scores.
        positions = (
            np.linspace(0, 1, len(scores)) + weights.cumsum() / max(weights.sum(), 1e-30)
        ) / 2
        knots = np.unique(np.interp(np.linspace(0.02, 0.98, self._KNOTS), positions, ordered))
        ones = np.eye(len(knots))
        basis = np.array([np.interp(logits, knots, one) for one in ones])
        shifts = np.zeros(len(knots))
        for _ in range(self._NEWTON_STEPS):
            chances = special.expit(logits + shifts @ basis)
            slope = basis @ (rows * (labels - chances)) - self._PULL * shifts
            curvature = (basis * rows * BINARY.curvature(chances)) @ basis.T + self._PULL * ones
            shifts += np.linalg.solve(curvature, slope).clip(-1, 1)
        return np.column_stack([knots, shifts]).round(6)

    def estimated(self, rows: Numbers) -> Figures:
        chances = special.expit(self._bent(np.arange(self.levels) / self._COARSE - self._WIDEST))
        roc = Roc.of(rows * chances, rows * (1 - chances))
        losses = special.entr(chances) + special.entr(1 - chances)
        return interval("estimated_auc", roc.auc, roc.variance + self._doubt, 0, 1) | {
            "estimated_gini": 2 * roc.auc - 1,
            "estimated_ks": roc.ks,
            "estimated_logloss": float(rows @ losses / rows.sum()),
        }

    def measured(self, outcomes: Outcomes) -> Figures:
        (score, _), loss = outcomes.means()
        rows, positives = outcomes.count, float(outcomes.labels.sum())
        # Jeffreys' interval, which holds for a handful of positives too.
        ends = special.betaincinv(positives + 0.5, max(rows - positives, 0) + 0.5, [0.025, 0.975])
        rates = np.array([positives / rows, *ends])
        figures = interval("logloss", *loss, 0) | {"labelled_mean_score": score}
        figures |= triple("mean_label", *rates) | triple("calibration", *rates / max(score, 1e-30))
        if outcomes.labels.any() and (outcomes.labels < outcomes.rows).any():
            roc = Roc.of(outcomes.labels, outcomes.rows - outcomes.labels)
            # A few rows that happen to be in perfect order show no variance.
            variance = max(roc.variance, self._if_calibrated(outcomes).variance)
            figures |= interval("auc", roc.auc, variance, 0, 1)
            figures |= interval("gini", 2 * roc.auc - 1, 4 * variance, -1, 1)
            figures |= interval("ks", roc.ks, roc.ks_variance, 0, 1)
        return figures

    def means(self, outcomes: Outcomes) -> list[Level]:
        (score, _), _ = outcomes.means()
        return [Level(float(outcomes.labels.sum()) / outcomes.count, score, outcomes.count)]

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool, peers: Sequence[Level]
    ) -> Iterator[Finding]:
        trained = self._trained
        if outcomes:
            (own,) = self.means(outcomes)
            yield miss(own, peers[0] if peers else None, self._held_out, "positive")
        positives = outcomes.labels.sum() if outcomes else 0
        if outcomes and min(positives, outcomes.count - positives) >= shared.FEWEST_OF_A_CLASS:
            bars = [(self._if_calibrated(outcomes).auc, "that these rows' scores promise")]
            bars += [(trained["auc"], "in training")] if whole and trained.get("auc") else []  # type: ignore[list-item]
            yield from (self._fall("auc", "AUC", figures, *bar) for bar in bars)
        elif (
            whole
            and (bar := trained.get("estimated_auc"))
            and (figures["rows"] or 0) >= shared.FEWEST_ROWS
        ):
            yield self._fall("estimated_auc", "The estimated AUC", figures, bar, "in training")

    def written(self, score: float) -> str:
        return percent(score)

    def _bent(self, logits: Numbers) -> Numbers:
        knots, shifts = np.transpose(self._held_out.curve if self._held_out else [(0, 0)])
        return logits + np.interp(logits, knots, shifts)

    def _if_calibrated(self, outcomes: Outcomes) -> Roc:
        """Were the scores right, with as many rows of each class as there are."""
        positives, rows = outcomes.labels.sum(), outcomes.rows
        logits = self._bent(outcomes.steps / self._FINE)
        ones, zeros = (rows * special.expit(sign * logits) for sign in (1, -1))
        return Roc.of(ones * positives / ones.sum(), zeros * (rows.sum() - positives) / zeros.sum())

    def _fall(self, name: str, title: str, figures: Figures, bar: float, whose: str) -> Finding:
        value = figures[name] or 0.0
        p = chance.of_excess(
            bar - value, variance_of(figures, name) + self._doubt * (name == "auc")
        )
        message = f"{title} is {value:.3f}, against the {bar:.3f} {whose}."
        return Finding(name, (), p, bar - value, message)
