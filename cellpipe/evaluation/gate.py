"""Whether a challenger should replace the champion, from their scores on the same rows."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cellpipe.errors import listing
from cellpipe.evaluation import metrics, significance
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.pair_changes import PairChanges
from cellpipe.evaluation.significance import ClientHashes, Gain
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.labels.weights import Weights, effective_rows, mean, spread
from cellpipe.settings import GateSettings

FEWEST_OF_A_CLASS = 10
CHANCE = "chance"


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
    drifted: list[str] = field(default_factory=list)
    """The fields that have moved, and further than chance would move them."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what was unusual in the comparison."""
    pairs: PairChanges | None = None
    """None without a champion."""
    refusals: int = 0
    """In a row against this champion, this one included."""
    name: str = "NAME"
    """The registered model's."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def reason(self) -> str:
        if not self.passed:
            return "; ".join(check.finding for check in self.checks if not check.passed)
        findings = {check.name: check.finding for check in self.checks}
        return next((findings[n] for n in (*metrics.TITLES, CHANCE) if n in findings), "")

    def outcome(self, is_automatic: bool) -> str:
        if not self.passed:
            text = "is refused:"
        else:
            text = "is the new champion" if is_automatic else "waits for cellpipe promote"
            text += ": it passed the gate;"
        sentences = [f"Version {self.challenger} {text} {self.reason}.", *self.notes]
        sentences += self.pairs.sentences() if self.pairs else []
        if self.drifted:
            sentences.append(f"Drifted since the champion's training: {listing(self.drifted)}.")
        if self.refusals > 1:
            sentences.append(f"That makes {self.refusals} refusals in a row.")
        if not self.passed:
            promote = f"cellpipe promote {shlex.quote(self.name)} --version {self.challenger}"
            sentences.append(f"To use it anyway: {promote} --force")
        return " ".join(sentences)


def rows_text(rows: int, clients: ClientHashes, kind: str = "rows") -> str:
    of_clients = "" if clients is None else f" of {len(np.unique(clients)):,} clients"
    return f"{rows:,} {kind}{of_clients}"


def enough_rows(
    labels: Vector,
    objective: Objective = BINARY,
    weights: Weights = None,
    clients: ClientHashes = None,
) -> Check:
    if objective.loss == "logistic":
        fewest = min(significance.counted(labels == one, weights, clients) for one in (0, 1))
        needed, counts = FEWEST_OF_A_CLASS, "the rarer class counts"
    else:
        fewest = significance.counted(np.ones(len(labels), bool), weights, clients)
        needed, counts = 2 * FEWEST_OF_A_CLASS, "they count"
    finding = f"{rows_text(len(labels), clients, 'test rows')} are new to both models"
    if fewest < needed:
        finding += (
            f", which is too few: {counts} for {fewest}, and {needed} are needed. Bring rows "
            f"{'' if clients is None else 'and clients '}that the champion has not learnt from, "
            "as later data or with --test"
        )
    return Check("rows", fewest >= needed, finding)


def compare(
    challenger: Vector,
    champion: Vector,
    labels: Vector,
    bar: GateSettings,
    objective: Objective = BINARY,
    weights: Weights = None,
    clients: ClientHashes = None,
    is_discredited: bool = False,
) -> tuple[list[Check], dict[str, object]]:
    """(checks, figures). The first check is the one that says which model is better.

    A champion that `is_discredited` stays only if it is shown to be the better one.
    """

    def gain_in(figure: str) -> Gain:
        form = objective.unlinked if figure == "logloss" else np.asarray
        ours, theirs = [form(challenger)], [form(champion)]
        return significance.gain(ours, theirs, labels, objective, figure, weights, clients)

    first, second = objective.figures
    new, old = (_figures(scores, labels, objective, weights) for scores in (challenger, champion))
    gain = gain_in(first)
    fall = gain_in(second) if second == "logloss" else None
    passed, ruling = _ruling(first, gain, old[first], fall, bar, is_discredited)
    finding = (
        f"{metrics.TITLES[first]} is {_shown(new[first])} against the champion's "
        f"{_shown(old[first])}, on {rows_text(len(labels), clients)}. {ruling}"
    )
    checks = [Check(first, passed, finding)]
    if fall:
        doubt = fall.high - fall.gain if is_discredited else 0.0
        checks.append(_logloss(new[second], old[second], doubt, bar))
    levels = list(_calibrations(challenger, champion, labels, bar, objective, weights, clients))
    checks.append(next((check for check in levels if not check.passed), levels[0]))
    difference = {"gain": gain.gain, "low": gain.low, "high": gain.high}
    both = {"rows": len(labels), "challenger": new, "champion": old}
    both |= {} if clients is None else {"clients": len(np.unique(clients))}
    return checks, both | {f"{first}_difference": difference}


def _shown(figure: float) -> str:
    """An RMSE may be of any size."""
    return f"{figure:.4f}" if 0.01 <= figure < 1000 else f"{figure:.5g}"


def _figures(
    scores: Vector, labels: Vector, objective: Objective, weights: Weights
) -> dict[str, float]:
    figures = metrics.figures(objective.unlinked(scores), labels, objective, weights)
    figures["mean_score"] = mean(objective.headline(scores), weights)
    return {name: value or 0.0 for name, value in figures.items()}


def _ruling(
    name: str, gain: Gain, old: float, fall: Gain | None, bar: GateSettings, is_discredited: bool
) -> tuple[bool, str]:
    """(whether the challenger is good enough, why). `fall` is that of two classes' log loss."""
    risk = {"auc": bar.auc_risk, "rmse": bar.rmse_risk, "logloss": bar.logloss_rise}[name]
    form = ".4f" if name == "auc" else ".2%"
    if name != "auc":
        gain = Gain(*(value / max(old, 1e-300) for value in gain))
    told = (
        f"The gain is {gain.gain:+{form}} (95% interval {gain.low:+{form}} to {gain.high:+{form}})"
    )
    loss = f"a loss of {risk:{form}}"
    if bar.min_gain > 0 and gain.gain < bar.min_gain:
        return False, f"{told}, and gate.min_gain asks for {bar.min_gain:+{form}}"
    if gain.low > 0:
        return True, told
    if gain.low >= -risk:
        return True, f"{told}. That rules out {loss}, and a tie goes to the newer model"
    if is_discredited and gain.high >= -risk:
        return True, f"{told}, so the champion is not shown to be better by {risk:{form}}"
    if gain.high < 0:
        return False, f"{told}, so it is worse"
    # AUC sees only the order of the scores, so it is blind to a change of the positive rate.
    if fall and fall.low > 0 and bar.logloss_wins_ties and bar.min_gain <= 0:
        lower = f"{fall.gain:.4f} lower ({fall.low:.4f} to {fall.high:.4f})"
        return True, f"{told}. AUC ties, and log loss is {lower}"
    return False, f"{told}. The rows are too few to show a gain, or to rule out {loss}"


def _logloss(new: float, old: float, doubt: float, bar: GateSettings) -> Check:
    return Check(
        "logloss",
        new - doubt <= old * (1 + bar.logloss_rise),
        f"log loss is {new:.4f} against the champion's {old:.4f}, and may be "
        f"{100 * bar.logloss_rise:g}% higher",
    )


def _calibrations(
    challenger: Vector,
    champion: Vector,
    labels: Vector,
    bar: GateSettings,
    objective: Objective,
    weights: Weights,
    clients: ClientHashes,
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
        repeats = significance.repetition(came * 1.0, weights, clients)
        rows = effective_rows(weights, len(labels)) / repeats
        # Sampling noise is no fault of the model, and neither is a miss that the champion shares.
        noise = 3 * max(deviation, (at is not None) * rows**-0.5) / rows**0.5
        allowed = max(bar.calibration * unit, noise, abs(old - level))
        finding = f"the mean score is {new:.4f} where {truth}, and may be {allowed:.4f} off"
        yield Check("calibration", abs(new - level) <= allowed, finding)
