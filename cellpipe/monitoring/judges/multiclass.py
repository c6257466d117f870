"""The judge of a model of many classes."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
from scipy import special

from cellpipe.fields.rates import Integers
from cellpipe.labels.objective import BINARY
from cellpipe.monitoring import chance
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.monitoring.judges import shared
from cellpipe.monitoring.judges.shared import Figures, Level, Roc, interval, miss, variance_of
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.records.reference import Reference
from cellpipe.values.cells import Numbers


class OfManyClasses:
    names: tuple[str, ...] = ("accuracy", "logloss", "auc")
    assumption = (
        "The estimate takes the probability of a row's likeliest class for the true chance that "
        "it is right. It follows a change in who is scored, and cannot see a change in how the "
        "fields bear on the label."
    )
    _STEPS, _WIDEST = 2**7, 32
    _OF_A_CLASS, levels = 2 * _STEPS * _WIDEST + 1, 201

    def __init__(self, classes: Sequence[str], reference: Reference) -> None:
        self._classes, self._held_out = classes, reference.held_out
        self._trained = reference.held_out.figures if reference.held_out else {}

    def level(self, scores: Numbers) -> Integers:
        return np.rint(scores.max(axis=1) * (self.levels - 1)).astype(np.int64)

    def outcomes(self, scores: Numbers, labels: Numbers, weights: Numbers) -> Outcomes:
        is_it = labels[:, None] == np.arange(len(self._classes))
        logits = BINARY.unlinked(scores).clip(-self._WIDEST, self._WIDEST) + self._WIDEST
        steps = np.rint(logits * self._STEPS) + self._OF_A_CLASS * np.arange(len(self._classes))
        is_right, losses = scores.argmax(axis=1) == labels, -np.log(scores[is_it].clip(min=1e-30))
        terms = [scores.max(axis=1), is_right * 1.0, losses]
        return Outcomes.of(steps.astype(np.int64), is_it * 1.0, terms, weights)

    def curve(self, scores: Numbers, labels: Numbers, rows: Numbers) -> Numbers:
        return np.empty((0, 2))

    def estimated(self, rows: Numbers) -> Figures:
        share = float(rows @ np.linspace(0, 1, self.levels) / rows.sum())
        variance = share * (1 - share) / rows.sum() + variance_of(self._trained, "accuracy")
        return interval("estimated_accuracy", share, variance, 0, 1)

    def measured(self, outcomes: Outcomes) -> Figures:
        (score, _), (right, variance), loss = outcomes.means()
        variance = max(variance, score * (1 - score) / outcomes.count)
        figures = interval("accuracy", right, variance, 0, 1) | interval("logloss", *loss, 0)
        rocs = [
            Roc.of(ones, rows - ones)
            for _, rows, ones in self._by_class(outcomes)
            if ones.any() and (ones < rows).any()
        ]
        if rocs:
            # The classes' errors go together, so the mean of their variances is the safe figure.
            area, variance = np.mean([roc[:2] for roc in rocs], axis=0)
            figures |= interval("auc", area, variance, 0, 1)
        return figures | {"labelled_mean_score": score, "mean_label": right}

    def means(self, outcomes: Outcomes) -> list[Level]:
        count = outcomes.count
        return [
            Level(float(ones.sum()) / count, float(scores @ rows) / count, count)
            for scores, rows, ones in self._by_class(outcomes)
        ]

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool, peers: Sequence[Level]
    ) -> Iterator[Finding]:
        if outcomes:
            misses = (
                miss(own, others, self._held_out, repr(name))
                for own, others, name in zip_longest(self.means(outcomes), peers, self._classes)
            )
            yield from sorted(misses, key=lambda finding: finding.p)
        is_measured = bool(outcomes and outcomes.count >= shared.FEWEST_ROWS)
        name = "accuracy" if is_measured else "estimated_accuracy"
        if (
            whole
            and (figures["rows"] or 0) >= shared.FEWEST_ROWS
            and (bar := self._trained.get(name))
        ):
            value = figures[name] or 0.0
            p = chance.of_excess(
                bar - value, variance_of(figures, name) + variance_of(self._trained, "accuracy")
            )
            title = name.replace("_", " ")
            message = f"The {title} is {percent(value)}, against {percent(bar)} in training."
            yield Finding(name, (), p, bar - value, message)

    def written(self, score: float) -> str:
        return f"{percent(score)} for the likeliest class"

    def _by_class(self, outcomes: Outcomes) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
        """(the class's scores, the rows with each, those of them that are of the class)."""
        owners, steps = np.divmod(outcomes.steps, self._OF_A_CLASS)
        scores = special.expit(steps / self._STEPS - self._WIDEST)
        for at in range(len(self._classes)):
            yield scores[owners == at], outcomes.rows[owners == at], outcomes.labels[owners == at]
