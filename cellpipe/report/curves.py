"""Plots of how well the model does, and of how it got there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy import ndimage, special
from sklearn.metrics import average_precision_score, roc_curve

from cellpipe.evaluation import drift, metrics
from cellpipe.evaluation.metrics import Scored
from cellpipe.labels.objective import Loss, Objective
from cellpipe.labels.weights import as_rows, mean, taken
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.report.drawing import BLUE, GREY, ORANGE, RED, framed, room, short

_POINTS, _GROUPS, _DRIFTING, _NAMED_CLASSES = 200, 10, 15, 8
_GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}


class Plot(NamedTuple):
    name: str
    axes: Axes
    caption: str


def of_quality(scored: Scored, objective: Objective) -> Iterator[Plot]:
    plots: dict[Loss, Callable[[Scored], Iterator[Plot]]] = {
        "logistic": _of_classes,
        "squared": _of_numbers,
        "softmax": partial(_of_many_classes, objective.names),
    }
    return plots[objective.loss](scored)


def _of_many_classes(names: Sequence[str], scored: Scored) -> Iterator[Plot]:
    margins, labels, weights = scored
    if labels.min() == labels.max():
        return
    axes = _square("ROC of each class", "Share of the others chosen", "Share of the class chosen")
    for place, at in enumerate(np.unique(labels).astype(int)):
        false, true, _ = np.transpose(metrics.roc(scored.against_rest(at)))
        # A label that begins with an underscore would be left out of the legend.
        name = f" {short(names[at], 14)}" if place < _NAMED_CLASSES else None
        axes.plot(false, true, color=f"C{place}" if name else GREY, linewidth=1.2, label=name)
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.legend(loc="lower right")
    yield Plot("roc", axes, "Each class against the rest. The dotted line is guessing.")
    likeliest = special.softmax(margins, axis=1).max(axis=1)
    is_right = (margins.argmax(axis=1) == labels) * 1.0
    yield _calibration(Scored(likeliest, is_right, weights), "Share where that class is right")


def _of_classes(scored: Scored) -> Iterator[Plot]:
    logits, labels, weights = scored
    if labels.min() == labels.max():
        return
    false, true, _ = roc_curve(labels, logits, sample_weight=weights, drop_intermediate=False)
    gap, rate = (true - false).max(), mean(labels, weights)
    picked = np.unique(
        [*np.linspace(0, len(true) - 1, _POINTS).astype(int), (true - false).argmax()]
    )
    false, true = false[picked], true[picked]
    flagged = true * rate + false * (1 - rate)

    axes = _square("ROC", "Share of negatives chosen", "Share of positives chosen")
    axes.plot(false, true, BLUE)
    axes.plot([0, 1], [0, 1], **_GUIDE)
    yield Plot(
        "roc", axes, "Rows are chosen from the highest score down. The dotted line is guessing."
    )

    average = average_precision_score(labels, logits, sample_weight=weights)
    title = f"Precision and recall (average {average:.3f})"
    axes = _square(title, "Share of positives chosen", "Positive share of the chosen")
    axes.plot(true[1:], (true * rate)[1:] / flagged[1:], BLUE)
    axes.axhline(rate, **_GUIDE)
    axes.set_ylim(0, 1.02)
    yield Plot(
        "precision-recall", axes, "What finding more of the positives costs in false alarms."
    )

    yield _calibration(scored._replace(outputs=special.expit(logits)), "Share that are positive")

    axes = _square("Lift", "Share of rows chosen", "Times the overall positive rate")
    axes.plot(flagged[1:], true[1:] / flagged[1:], BLUE)
    axes.axhline(1, **_GUIDE)
    yield Plot("lift", axes, "How much richer in positives the top-scored rows are than all rows.")

    axes = _square(f"KS ({gap:.3f})", "Share of rows chosen", "Share of the class chosen")
    axes.plot(flagged, true, BLUE, label="positives")
    axes.plot(flagged, false, ORANGE, linestyle="--", label="negatives")
    widest = (true - false).argmax()
    axes.plot([flagged[widest]] * 2, [false[widest], true[widest]], **_GUIDE)
    axes.legend(loc="lower right")
    yield Plot("ks", axes, "The Kolmogorov–Smirnov figure is the widest gap between the classes.")


def _of_numbers(scored: Scored) -> Iterator[Plot]:
    yield _calibration(scored, "Mean label")
    axes = _square("Errors", "Prediction less label", "Rows")
    errors = scored.outputs - scored.labels
    axes.hist(
        errors.clip(*np.quantile(errors, [0.005, 0.995])),
        40,
        weights=as_rows(scored.weights, len(errors)),
        color=BLUE,
        histtype="stepfilled",
    )
    yield Plot("errors", axes, "The outer bars also hold the furthest 0.5% on each side.")


def of_training(curves: Mapping[str, LearningCurve]) -> Iterator[Plot]:
    dna, genome, final = (
        curves.get(s, LearningCurve()).curves for s in ("dna", "genome", "retrain")
    )
    if dna:
        axes = _square("DNA search", "Step", "Training loss")
        steps, losses = np.transpose(dna["loss"])
        axes.plot(steps, losses, ".", color=ORANGE, markersize=3)
        axes.plot(steps, ndimage.uniform_filter1d(losses, 11), BLUE)
        yield Plot("learning-dna", axes, "Single batches, and their running mean.")
    if "pairs" in genome:
        axes = _square("Genome search", "Step", "Still relevant")
        axes.plot(*np.transpose(genome["pairs"]), BLUE, label="pairs")
        axes.plot(*np.transpose(genome["fields"]), ORANGE, linestyle="--", label="fields")
        axes.set_ylim(bottom=0)
        axes.legend()
        yield Plot("learning-genome", axes, "Mutations revive pairs for a while, and then stop.")
    for name, points in final.items():
        if name.startswith("valid"):
            axes = _square("Final training", "Step", "Validation loss")
            axes.plot(*np.transpose(points), ".-", color=BLUE)
            yield Plot("learning-retrain", axes, "The weights at the lowest point were kept.")


def of_drift(score_psi: float, field_psi: Mapping[str, float]) -> Axes:
    names = ["(the score)", *map(short, field_psi)][:_DRIFTING]
    values = [score_psi, *field_psi.values()][:_DRIFTING]
    axes = framed(2, 0.2 * len(names), (room(names), 0.5, 0.2, 0.1))
    axes.barh(range(len(names)), values, color=[RED if v > drift.MOVED else BLUE for v in values])
    axes.axvline(drift.MOVED, **_GUIDE)
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="Population stability index")
    return axes


def _calibration(scored: Scored, truth: str) -> Plot:
    scores, labels, weights = scored
    groups = np.array_split(np.argsort(scores), min(_GROUPS, len(scores)))
    said, observed = (
        [mean(values[group], taken(weights, group)) for group in groups]
        for values in (scores, labels)
    )
    axes = _square("Calibration", "Mean score", truth)
    ends = [min(*said, *observed), max(*said, *observed)]
    axes.plot(ends, ends, **_GUIDE)
    axes.plot(said, observed, "o-", color=BLUE, markersize=4)
    return Plot(
        "calibration",
        axes,
        "Ten groups of rows, by score. On the dotted line, a score means what it says.",
    )


def _square(title: str, across: str, up: str) -> Axes:
    axes = framed(2.5, 2.1, (0.8, 0.5, 0.2, 0.3))
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.locator_params(nbins=5)
    return axes
