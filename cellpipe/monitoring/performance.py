"""How well a model does: measured where there are labels, and estimated from its scores alone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from cellpipe.data.cells import Numbers
from cellpipe.data.objective import BINARY, Loss, Objective
from cellpipe.data.rates import Integers
from cellpipe.monitoring import chance
from cellpipe.monitoring.chance import Z
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.records.reference import Reference

Figures = dict[str, float | None]

LEAST_AUC_FALL, LEAST_RMSE_RISE = 0.03, 0.1
LEAST_MISS = 0.2
"""Of the mean score: as a part of the rarer class's share, or of the label's standard deviation."""
_FEWEST_OF_A_CLASS, _FEWEST_ROWS = 10, 50


class Judge(Protocol):
    """One for each loss. A figure has its 95% interval in NAME_low and NAME_high."""

    names: tuple[str, ...]
    """Of the measured figures. The first says how good the model is."""
    assumption: str
    """What the estimates rest on."""
    levels: int
    """How many bins of the score an estimate needs."""

    def level(self, scores: Numbers) -> Integers: ...

    def outcomes(self, scores: Numbers, labels: Numbers) -> Outcomes: ...

    def curve(self, scores: Numbers, labels: Numbers) -> Numbers:
        """The reference's, from the validation rows."""

    def estimated(self, rows: Numbers) -> Figures:
        """From the rows at each level."""

    def measured(self, outcomes: Outcomes) -> Figures: ...

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool
    ) -> Iterator[Finding]:
        """`figures` has the `rows` too. A segment is no `whole`: it may always have been harder."""

    def written(self, score: float) -> str: ...


def judge_of(objective: Objective, reference: Reference) -> Judge:
    judges: dict[Loss, Callable[[Reference], Judge]] = {
        "logistic": _OfClasses,
        "squared": _OfNumbers,
    }
    return judges[objective.loss](reference)


class _Roc(NamedTuple):
    auc: float
    variance: float
    ks: float
    ks_variance: float

    @staticmethod
    def of(positives: Numbers, negatives: Numbers) -> "_Roc":
        """From each class's rows in order of score. AUC's variance is DeLong's."""
        ones, zeros = positives.sum(), negatives.sum()
        ones_below, zeros_below = positives.cumsum() / ones, negatives.cumsum() / zeros
        beats, beaten = zeros_below - negatives / zeros / 2, 1 - ones_below + positives / ones / 2
        auc = positives @ beats / ones
        variance = positives @ (beats - auc) ** 2 / ones**2
        variance += negatives @ (beaten - auc) ** 2 / zeros**2
        at = (zeros_below - ones_below).argmax()
        true, false = ones_below[at].clip(0, 1), zeros_below[at].clip(0, 1)
        gap_variance = true * (1 - true) / ones + false * (1 - false) / zeros
        return _Roc(*map(float, (auc, variance, false - true, gap_variance)))


class _OfClasses:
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
        self._doubt = _variance(self._trained, "auc")

    def level(self, scores: Numbers) -> Integers:
        logits = BINARY.unlinked(scores).clip(-self._WIDEST, self._WIDEST)
        return np.rint((logits + self._WIDEST) * self._COARSE).astype(np.int64)

    def outcomes(self, scores: Numbers, labels: Numbers) -> Outcomes:
        logits = BINARY.unlinked(scores)
        losses = np.logaddexp(0, logits) - labels * logits
        return Outcomes.of(np.rint(logits * self._FINE).astype(np.int64), labels, [scores, losses])

    def curve(self, scores: Numbers, labels: Numbers) -> Numbers:
        """Calibration has set the logits' scale and shift. This finds what bend is left."""
        logits = BINARY.unlinked(scores)
        ordered, weights = np.sort(logits), BINARY.curvature(np.sort(scores))
        # Half by rows and half by information, which lies with the few high scores.
        positions = (
            np.linspace(0, 1, len(scores)) + weights.cumsum() / max(weights.sum(), 1e-30)
        ) / 2
        knots = np.unique(np.interp(np.linspace(0.02, 0.98, self._KNOTS), positions, ordered))
        ones = np.eye(len(knots))
        basis, shifts = (
            np.array([np.interp(logits, knots, one) for one in ones]),
            np.zeros(len(knots)),
        )
        for _ in range(self._NEWTON_STEPS):
            chances = special.expit(logits + shifts @ basis)
            slope = basis @ (labels - chances) - self._PULL * shifts
            curvature = (basis * BINARY.curvature(chances)) @ basis.T + self._PULL * ones
            shifts += np.linalg.solve(curvature, slope).clip(-1, 1)
        return np.column_stack([knots, shifts]).round(6)

    def estimated(self, rows: Numbers) -> Figures:
        chances = special.expit(self._bent(np.arange(self.levels) / self._COARSE - self._WIDEST))
        roc = _Roc.of(rows * chances, rows * (1 - chances))
        losses = special.entr(chances) + special.entr(1 - chances)
        return _interval("estimated_auc", roc.auc, roc.variance + self._doubt, 0, 1) | {
            "estimated_gini": 2 * roc.auc - 1,
            "estimated_ks": roc.ks,
            "estimated_logloss": float(rows @ losses / rows.sum()),
        }

    def measured(self, outcomes: Outcomes) -> Figures:
        (score, _), loss = outcomes.means()
        rows, positives = outcomes.count, float(outcomes.labels.sum())
        # Jeffreys' interval, which holds for a handful of positives too.
        ends = special.betaincinv(positives + 0.5, rows - positives + 0.5, [0.025, 0.975])
        rates = np.array([positives / rows, *ends])
        figures = _interval("logloss", *loss, 0) | {"labelled_mean_score": score}
        figures |= _triple("mean_label", *rates) | _triple(
            "calibration", *rates / max(score, 1e-30)
        )
        if 0 < positives < rows:
            roc = _Roc.of(outcomes.labels, outcomes.rows - outcomes.labels)
            # A few rows that happen to be in perfect order show no variance.
            variance = max(roc.variance, self._if_calibrated(outcomes).variance)
            figures |= _interval("auc", roc.auc, variance, 0, 1)
            figures |= _interval("gini", 2 * roc.auc - 1, 4 * variance, -1, 1)
            figures |= _interval("ks", roc.ks, roc.ks_variance, 0, 1)
        return figures

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool
    ) -> Iterator[Finding]:
        trained = self._trained
        if outcomes:
            yield self._calibration(outcomes)
        positives = outcomes.labels.sum() if outcomes else 0
        if outcomes and min(positives, outcomes.count - positives) >= _FEWEST_OF_A_CLASS:
            bars = [(self._if_calibrated(outcomes).auc, "that these rows' scores promise")]
            bars += [(trained["auc"], "in training")] if whole and trained.get("auc") else []  # type: ignore[list-item]
            yield from (self._fall("auc", "AUC", figures, *bar) for bar in bars)
        elif (
            whole
            and (bar := trained.get("estimated_auc"))
            and (figures["rows"] or 0) >= _FEWEST_ROWS
        ):
            yield self._fall("estimated_auc", "The estimated AUC", figures, bar, "in training")

    def written(self, score: float) -> str:
        return percent(score)

    def _bent(self, logits: Numbers) -> Numbers:
        knots, shifts = np.transpose(self._held_out.curve if self._held_out else [(0, 0)])
        return logits + np.interp(logits, knots, shifts)

    def _if_calibrated(self, outcomes: Outcomes) -> _Roc:
        """Were the scores right, with as many rows of each class as there are."""
        positives, rows = outcomes.labels.sum(), outcomes.rows
        logits = self._bent(outcomes.steps / self._FINE)
        ones, zeros = (rows * special.expit(sign * logits) for sign in (1, -1))
        return _Roc.of(
            ones * positives / ones.sum(), zeros * (rows.sum() - positives) / zeros.sum()
        )

    def _fall(self, name: str, title: str, figures: Figures, bar: float, whose: str) -> Finding:
        value = figures[name] or 0.0
        p = chance.of_excess(bar - value, _variance(figures, name) + self._doubt * (name == "auc"))
        message = f"{title} is {value:.3f}, against the {bar:.3f} {whose}."
        return Finding(name, (), p, bar - value >= LEAST_AUC_FALL, message)

    def _calibration(self, outcomes: Outcomes) -> Finding:
        (score, _), _ = outcomes.means()
        rate = outcomes.labels.sum() / outcomes.count
        # The scores were calibrated on a sample too.
        fitted_on = self._held_out.rows if self._held_out else outcomes.count
        p = chance.of_histograms(
            fitted_on * np.array([score, 1 - score]), outcomes.count * np.array([rate, 1 - rate])
        )
        message = (
            f"{percent(rate)} of the rows are positive, where the scores say {percent(score)}."
        )
        matters = abs(rate - score) >= LEAST_MISS * min(score, 1 - score)
        return Finding("calibration", (), p, matters, message)


class _OfNumbers:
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

    def outcomes(self, scores: Numbers, labels: Numbers) -> Outcomes:
        errors = (scores - labels).clip(-1e70, 1e70)  # Their fourth powers must be numbers.
        return Outcomes.of(self.level(scores), labels, [scores, errors, errors**2, np.abs(errors)])

    def curve(self, scores: Numbers, labels: Numbers) -> Numbers:
        levels, sizes = self.level(scores), np.abs(scores - labels)
        rows, *sums = (np.bincount(levels, size, self.levels) for size in (None, sizes**2, sizes))
        return (np.array(sums) / rows.clip(min=1)).T

    def estimated(self, rows: Numbers) -> Figures:
        if not self._held_out:
            return {"estimated_rmse": None, "estimated_mae": None}
        squared, absolute = rows @ np.array(self._held_out.curve) / rows.sum()
        return {"estimated_rmse": float(squared**0.5), "estimated_mae": float(absolute)}

    def measured(self, outcomes: Outcomes) -> Figures:
        (score, _), bias, (squared, variance), absolute = outcomes.means()
        figures = _interval("rmse", squared**0.5, variance / max(4 * squared, 1e-300), 0)
        figures |= _interval("mae", *absolute, 0) | _interval("bias", *bias)
        return figures | {"labelled_mean_score": score, "mean_label": score - bias[0]}

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool
    ) -> Iterator[Finding]:
        if not (self._held_out and outcomes and outcomes.count >= _FEWEST_ROWS):
            return
        trained = self._held_out.figures
        rmse, bar, bias = figures["rmse"] or 0.0, trained["rmse"] or 0.0, figures["bias"] or 0.0
        if whole:
            p = chance.of_excess(
                rmse - bar, _variance(figures, "rmse") + _variance(trained, "rmse")
            )
            message = f"RMSE is {rmse:.4g}, against the {bar:.4g} in training."
            yield Finding("rmse", (), p, rmse >= bar * (1 + LEAST_RMSE_RISE), message)
        variance = max(rmse, bar) ** 2 / outcomes.count + _variance(trained, "bias")
        message = f"The scores are {abs(bias):.4g} too {'high' if bias > 0 else 'low'} on average."
        matters = abs(bias) >= LEAST_MISS * self._held_out.label_spread
        yield Finding(
            "calibration", (), 2 * chance.of_excess(abs(bias), variance), matters, message
        )

    def written(self, score: float) -> str:
        return f"{score:.4g}"


def _interval(
    name: str, value: float, variance: float, lowest: float = -np.inf, highest: float = np.inf
) -> Figures:
    reach = Z * variance**0.5
    return _triple(name, value, max(value - reach, lowest), min(value + reach, highest))


def _triple(name: str, value: float, low: float, high: float) -> Figures:
    return {
        name: float(value),
        f"{name}_low": float(min(low, value)),
        f"{name}_high": float(max(high, value)),
    }


def _variance(figures: Figures, name: str) -> float:
    """From the longer side of the interval, since the other may have met a bound."""
    value, low, high = (figures.get(name + end) or 0.0 for end in ("", "_low", "_high"))
    return (max(value - low, high - value) / Z) ** 2
