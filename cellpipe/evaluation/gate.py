"""Whether a challenger should replace the champion, from their scores on the same rows."""

from dataclasses import dataclass, field

import numpy as np

from cellpipe.data.objective import BINARY, Objective
from cellpipe.errors import listing
from cellpipe.evaluation import drift, metrics, significance
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.pair_changes import PairChanges
from cellpipe.evaluation.significance import Gain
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
        gains = (check.finding for check in self.checks if check.name in _GAINS)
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


def enough_rows(labels: Vector, objective: Objective = BINARY) -> Check:
    if not objective.has_classes:
        finding = f"{len(labels):,} held-out rows are new to both models"
        needed = 2 * FEWEST_OF_A_CLASS
        return Check("rows", len(labels) >= needed, f"{finding}; {needed} are needed")
    positives = int(labels.sum())
    return Check(
        "rows",
        min(positives, len(labels) - positives) >= FEWEST_OF_A_CLASS,
        f"{len(labels):,} held-out rows, {positives:,} of them positive, are new to both models; "
        f"each class needs {FEWEST_OF_A_CLASS}",
    )


def compare(
    challenger: Vector,
    champion: Vector,
    labels: Vector,
    bar: GateSettings,
    objective: Objective = BINARY,
) -> tuple[list[Check], dict[str, object]]:
    """(checks, figures). The first check is the one that says which model is better."""
    gain = significance.gain([challenger], [champion], labels, objective)
    new, old = (_figures(scores, labels, objective) for scores in (challenger, champion))
    first, second = objective.figures
    checks = [_GAINS[first](gain, old[first], bar)]
    if second == "logloss" and not checks[0].passed and _is_a_tie(gain, bar):
        ours, theirs = objective.unlinked(challenger), objective.unlinked(champion)
        fall = significance.gain([ours], [theirs], labels, objective, second)
        checks = [_tie_won(gain, fall)] if fall.low > 0 else checks
    if second in _LIMITS:
        checks.append(_LIMITS[second](new[second], old[second], bar))
    checks.append(_calibration(new["mean_score"], old["mean_score"], labels, bar, objective))
    difference = {"gain": gain.gain, "low": gain.low, "high": gain.high}
    both = {"rows": len(labels), "challenger": new, "champion": old}
    return checks, both | {f"{first}_difference": difference}


def _figures(scores: Vector, labels: Vector, objective: Objective) -> dict[str, float]:
    figures = metrics.figures(objective.unlinked(scores), labels, objective)
    return {name: value or 0.0 for name, value in figures.items()} | {"mean_score": scores.mean()}


def _auc(gain: Gain, old: float, bar: GateSettings) -> Check:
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


def _rmse(gain: Gain, old: float, bar: GateSettings) -> Check:
    fall = Gain(*(value / max(old, 1e-300) for value in gain))
    return Check(
        "rmse",
        fall.gain >= bar.min_gain and fall.low >= -bar.rmse_risk,
        f"RMSE falls by {fall.gain:+.2%} from the champion's {old:.4g} (95% interval "
        f"{fall.low:+.2%} to {fall.high:+.2%}); it must fall by {bar.min_gain:+.2%}, with the "
        f"interval above {-bar.rmse_risk:+.2%}",
    )


def _logloss(new: float, old: float, bar: GateSettings) -> Check:
    return Check(
        "logloss",
        new <= old * (1 + bar.logloss_rise),
        f"log loss is {new:.4f} against the champion's {old:.4f}; "
        f"it may be {100 * bar.logloss_rise:g}% higher",
    )


_GAINS = {"auc": _auc, "rmse": _rmse}
"""The check that says which model is better, by an objective's first figure."""
_LIMITS = {"logloss": _logloss}
"""Its second figure may have a limit of its own."""


def _calibration(
    new: float, old: float, labels: Vector, bar: GateSettings, objective: Objective
) -> Check:
    mean, spread = labels.mean(), labels.std()
    if objective.has_classes:
        unit, truth = min(mean, 1 - mean), f"{mean:.4f} of the rows are positive"
    else:
        unit, truth = spread, f"the labels' mean is {mean:.4f}"
    # Sampling noise is no fault of the model, and neither is a miss that the champion shares.
    allowed = max(bar.calibration * unit, 3 * spread / np.sqrt(len(labels)), abs(old - mean))
    return Check(
        "calibration",
        bool(abs(new - mean) <= allowed),
        f"the mean score is {new:.4f} where {truth}; it may be {allowed:.4f} off",
    )
