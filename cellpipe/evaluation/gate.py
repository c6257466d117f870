"""Whether a challenger should replace the champion, from their scores on the same rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellpipe.errors import listing
from cellpipe.evaluation import drift, metrics, significance
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.pair_changes import PairChanges
from cellpipe.evaluation.significance import Gain
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.labels.weights import Weights, effective_rows, mean, spread, taken
from cellpipe.settings import GateSettings

FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    finding: str


@dataclass
class Verdict:
    challenger: str
    champion: str
    checks: list[Check] = field(default_factory=list)
    figures: dict[str, object] = field(default_factory=dict)
    score_psi: float | None = None
    field_psi: dict[str, float] = field(default_factory=dict)
    """Most moved first."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what was unusual in the comparison."""
    pairs: PairChanges | None = None
    """None without a champion."""
    refusals: int = 0
    """In a row against this champion, this one included."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def reason(self) -> str:
        if not self.passed:
            return "; ".join(check.finding for check in self.checks if not check.passed)
        gains = (check.finding for check in self.checks if check.name in metrics.TITLES)
        return next(gains, "there was no champion")

    def outcome(self, is_automatic: bool) -> str:
        if not self.passed:
            text = "is refused:"
        else:
            text = "is the new champion" if is_automatic else "waits for cellpipe promote"
            text += ": it passed the gate;"
        sentences = [f"Version {self.challenger} {text} {self.reason}.", *self.notes]
        sentences += self.pairs.sentences() if self.pairs else []
        if moved := [name for name, psi in self.field_psi.items() if psi > drift.MOVED]:
            sentences.append(f"Drifted since the champion's training: {listing(moved)}.")
        if self.refusals > 1:
            sentences.append(f"That makes {self.refusals} refusals in a row.")
        return " ".join(sentences)


def enough_rows(labels: Vector, objective: Objective = BINARY, weights: Weights = None) -> Check:
    """Weighted rows count as their effective number."""

    def effective(rows: Any) -> int:
        return round(effective_rows(taken(weights, rows), len(labels[rows])))

    if objective.loss != "logistic":
        rows, needed = effective(slice(None)), 2 * FEWEST_OF_A_CLASS
        finding = f"{rows:,} held-out rows are new to both models; {needed} are needed"
        return Check("rows", rows >= needed, finding)
    positives, negatives = effective(labels == 1), effective(labels != 1)
    return Check(
        "rows",
        min(positives, negatives) >= FEWEST_OF_A_CLASS,
        f"{positives + negatives:,} held-out rows, {positives:,} of them positive, are new to both "
        f"models; each class needs {FEWEST_OF_A_CLASS}",
    )


def compare(
    challenger: Vector,
    champion: Vector,
    labels: Vector,
    bar: GateSettings,
    objective: Objective = BINARY,
    weights: Weights = None,
) -> tuple[list[Check], dict[str, object]]:
    """(checks, figures). The first check is the one that says which model is better."""

    def gain_in(figure: str) -> Gain:
        form = objective.unlinked if figure == "logloss" else np.asarray
        ours, theirs = [form(challenger)], [form(champion)]
        return significance.gain(ours, theirs, labels, objective, figure, weights)

    first, second = objective.figures
    new, old = (_figures(scores, labels, objective, weights) for scores in (challenger, champion))
    gain = gain_in(first)
    checks = [_auc(gain, bar) if first == "auc" else _fall(first, gain, old[first], bar)]
    if second == "logloss" and not checks[0].passed and _is_a_tie(gain, bar):
        checks = [_tie_won(gain, fall)] if (fall := gain_in(second)).low > 0 else checks
    if second == "logloss":
        checks.append(_logloss(new[second], old[second], bar))
    levels = list(_calibrations(challenger, champion, labels, bar, objective, weights))
    checks.append(next((check for check in levels if not check.passed), levels[0]))
    difference = {"gain": gain.gain, "low": gain.low, "high": gain.high}
    both = {"rows": len(labels), "challenger": new, "champion": old}
    return checks, both | {f"{first}_difference": difference}


def _figures(
    scores: Vector, labels: Vector, objective: Objective, weights: Weights
) -> dict[str, float]:
    figures = metrics.figures(objective.unlinked(scores), labels, objective, weights)
    figures["mean_score"] = mean(objective.headline(scores), weights)
    return {name: value or 0.0 for name, value in figures.items()}


def _auc(gain: Gain, bar: GateSettings) -> Check:
    return Check(
        "auc",
        gain.gain >= bar.min_gain and gain.low >= -bar.auc_risk,
        f"AUC is {gain.gain:+.4f} against the champion's (95% interval {gain.low:+.4f} to "
        f"{gain.high:+.4f}); it must reach {bar.min_gain:+g}, with the interval above "
        f"{-bar.auc_risk:+g}",
    )


def _is_a_tie(auc: Gain, bar: GateSettings) -> bool:
    """Whether a loss of AUC is unproven, or proven small. A gain that was asked for must come."""
    is_level = auc.high >= 0 or auc.low >= -bar.auc_risk
    return is_level and bar.logloss_wins_ties and bar.min_gain <= 0


def _tie_won(auc: Gain, fall: Gain) -> Check:
    """AUC sees only the order of the scores, so it is blind to a change of the positive rate."""
    return Check(
        "auc",
        True,
        f"AUC ties with the champion's, at {auc.gain:+.4f} (95% interval {auc.low:+.4f} to "
        f"{auc.high:+.4f}), and log loss is {fall.gain:.4f} lower ({fall.low:.4f} to "
        f"{fall.high:.4f})",
    )


def _fall(name: str, gain: Gain, old: float, bar: GateSettings) -> Check:
    """For a figure that is an error."""
    fall = Gain(*(value / max(old, 1e-300) for value in gain))
    risk = {"rmse": bar.rmse_risk, "logloss": bar.logloss_rise}[name]
    return Check(
        name,
        fall.gain >= bar.min_gain and fall.low >= -risk,
        f"{metrics.TITLES[name]} falls by {fall.gain:+.2%} from the champion's {old:.4g} (95% "
        f"interval {fall.low:+.2%} to {fall.high:+.2%}); it must fall by {bar.min_gain:+.2%}, with "
        f"the interval above {-risk:+.2%}",
    )


def _logloss(new: float, old: float, bar: GateSettings) -> Check:
    return Check(
        "logloss",
        new <= old * (1 + bar.logloss_rise),
        f"log loss is {new:.4f} against the champion's {old:.4f}; "
        f"it may be {100 * bar.logloss_rise:g}% higher",
    )


def _calibrations(
    challenger: Vector,
    champion: Vector,
    labels: Vector,
    bar: GateSettings,
    objective: Objective,
    weights: Weights,
) -> Iterator[Check]:
    """One for each margin."""
    for at in objective.contrasts:
        came = labels if at is None else labels == at
        new, old = (
            mean(one if at is None else one[:, at], weights) for one in (challenger, champion)
        )
        level, deviation = mean(came, weights), spread(came * 1.0, weights)
        unit, truth = deviation, f"the labels' mean is {level:.4f}"
        if objective.has_classes:
            kind = f"of the class {objective.names[at]!r}" if at is not None else "positive"
            unit, truth = min(level, 1 - level), f"{level:.4f} of the rows are {kind}"
        rows = effective_rows(weights, len(labels))
        # Sampling noise is no fault of the model, and neither is a miss that the champion shares.
        noise = 3 * max(deviation, (at is not None) * rows**-0.5) / rows**0.5
        allowed = max(bar.calibration * unit, noise, abs(old - level))
        finding = f"the mean score is {new:.4f} where {truth}; it may be {allowed:.4f} off"
        yield Check("calibration", abs(new - level) <= allowed, finding)
