"""How a group's inputs, pairs and scores differ from earlier rows'. No labels are needed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cellpipe.evaluation import drift
from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.monitoring import chance
from cellpipe.monitoring.census import Layout
from cellpipe.monitoring.findings import Finding, percent
from cellpipe.records.reference import Column
from cellpipe.values.cells import Numbers

# The rise of a share that was above the first of these counts for less, by up to the second.
_RARE, _MOST_DISCOUNT = 0.01, 10
TRAINING = "in training"


class Shifts:
    """`figures` are for monitor.json. A field's `findings` come with the plainest cause first."""

    def __init__(
        self, layout: Layout, observed: Numbers, mean_score: float, expected: Numbers, earlier: str
    ) -> None:
        """`earlier` says in words where the `expected` counts are from."""
        self._layout, self._observed, self._mean_score = layout, observed, mean_score
        self._expected, self._earlier = expected, earlier
        self.findings: list[Finding] = []
        self.figures: dict[str, Any] = {
            "score_psi": self._score(),
            "fields": [self._field(at) for at in range(len(layout.buckets))],
            "pairs": list(self._pairs()),
        }

    def _both(self, span: slice) -> tuple[Numbers, Numbers]:
        return self._expected[span], self._observed[span]

    def _score(self) -> float | None:
        scores, written = self._layout.reference.scores, self._layout.judge.written
        detail = f"Their mean is {written(self._mean_score)}"
        if scores and scores.mean is not None and self._earlier == TRAINING:
            detail += f", against {written(scores.mean)}"
        return self._drift(
            "score", (), "The scores", f"{detail}.", *self._both(self._layout.scores)
        )

    def _field(self, at: int) -> dict[str, Any]:
        column, span = self._layout.reference.columns[at], self._layout.buckets[at]
        expected, observed = self._both(span)
        figures: dict[str, Any] = {"field": column.name, "new": None, "out_of_range": None}
        odd = self._layout.odd[at]
        if column.kind != "number":
            what = "has a value that the model does not know"
            figures["new"] = self._rise("new", column, what, *self._both(odd))
        elif column.usual:
            what = f"is outside its usual range ({column.usual_text})"
            figures["out_of_range"] = self._rise("out_of_range", column, what, *self._both(odd))
        missing = (np.array([one[1:].sum(), one[MISSING]]) for one in (expected, observed))
        figures["missing"] = self._rise("missing", column, "is missing", *missing)
        detail = _most_changed(column, expected, observed)
        if column.kind == "number":
            deciles = drift.deciles(column.field)
            expected, observed = (
                np.bincount(deciles, one).astype(np.float64) for one in (expected, observed)
            )
        subject = f"The values of {column.name!r}"
        figures["psi"] = self._drift("drift", (column.name,), subject, detail, expected, observed)
        return figures

    def _rise(
        self, kind: str, column: Column, what: str, expected: Numbers, observed: Numbers
    ) -> float:
        """The share of the second of two bins."""
        now = float(observed[1] / observed.sum())
        if expected.any():
            then = expected[1] / expected.sum()
            message = (
                f"{column.name!r} {what} in {percent(now)} of the rows, against {percent(then)} "
                f"{self._earlier}."
            )
            size = (now - then) / min(max(then / _RARE, 1), _MOST_DISCOUNT)
            p = chance.of_histograms(expected, observed)
            self.findings.append(Finding(kind, (column.name,), p, size, message))
        return now

    def _drift(
        self,
        kind: str,
        fields: tuple[str, ...],
        subject: str,
        detail: str,
        expected: Numbers,
        observed: Numbers,
    ) -> float | None:
        if not expected.any():
            return None
        psi, p = drift.psi(expected, observed), chance.of_histograms(expected, observed)
        message = f"{subject} differ from those {self._earlier} (PSI {psi:.2f}). {detail}".strip()
        self.findings.append(Finding(kind, fields, p, psi, message))
        return psi

    def _pairs(self) -> Iterator[dict[str, Any]]:
        layout = self._layout
        for pair, span, shape in zip(
            layout.reference.pairs, layout.pairs, layout.shapes, strict=True
        ):
            expected, observed = (counts.reshape(shape) for counts in self._both(span))
            if not expected.any():
                continue
            left, right = names = layout.reference.names([pair.left, pair.right])
            psi, p = chance.of_pair(expected, observed)
            message = (
                f"{left!r} and {right!r} no longer go together as they did {self._earlier} "
                f"(PSI {psi:.2f}, beyond what each does alone)."
            )
            self.findings.append(Finding("pair", names, p, psi, message))
            yield {"left": left, "right": right, "psi": psi}


def _most_changed(column: Column, expected: Numbers, observed: Numbers) -> str:
    """A sentence on the value whose share has changed most, if it has a bucket of its own."""
    then, now = (counts / max(counts.sum(), 1) for counts in (expected, observed))
    code = int(np.abs(now - then).argmax())
    if column.kind == "number" or code <= OTHER:
        return ""
    value = bins.texts(column.field, [code])[0][:60]
    return f"{value!r} is in {percent(now[code])} of the rows, against {percent(then[code])}."
