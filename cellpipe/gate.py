"""Whether a challenger should replace the champion, from their scores on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cellpipe import metrics, significance
from cellpipe.metrics import Vector
from cellpipe.settings import GateSettings, Objective
from cellpipe.significance import Gain

FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    finding: str


def enough_rows(labels: Vector, objective: Objective = "binary") -> Check:
    if objective == "regression":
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
    objective: Objective = "binary",
) -> tuple[list[Check], dict[str, object]]:
    """(checks, figures). The first check is the one that says which model is better."""
    found = significance.gain([challenger], [champion], labels, objective)
    new, old = (_figures(scores, labels, objective) for scores in (challenger, champion))
    if objective == "binary":
        checks = [_auc(found, bar), _logloss(new["logloss"], old["logloss"], bar)]
    else:
        checks = [_rmse(found, old["rmse"], bar)]
    checks.append(_calibration(new["mean_score"], old["mean_score"], labels, bar, objective))
    difference = {"gain": found.gain, "low": found.low, "high": found.high}
    both = {"rows": len(labels), "challenger": new, "champion": old}
    return checks, both | {f"{checks[0].name}_difference": difference}


def _figures(scores: Vector, labels: Vector, objective: Objective) -> dict[str, float]:
    outputs = special.logit(np.clip(scores, 1e-7, 1 - 1e-7)) if objective == "binary" else scores
    found = metrics.of_outputs(outputs, labels, objective)
    return {name: value or 0.0 for name, value in found.items()} | {"mean_score": scores.mean()}


def _auc(found: Gain, bar: GateSettings) -> Check:
    return Check(
        "auc",
        found.gain >= bar.min_gain and found.low >= -bar.auc_risk,
        f"AUC is {found.gain:+.4f} against the champion's (95% interval {found.low:+.4f} to "
        f"{found.high:+.4f}); it must reach {bar.min_gain:+g}, with the interval above "
        f"{-bar.auc_risk:+g}",
    )


def _rmse(found: Gain, old: float, bar: GateSettings) -> Check:
    fall = Gain(*(value / max(old, 1e-300) for value in found))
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


def _calibration(
    new: float, old: float, labels: Vector, bar: GateSettings, objective: Objective
) -> Check:
    mean, spread = labels.mean(), labels.std()
    if objective == "binary":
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
