"""How well a model does: measured where there are labels, and estimated from its scores alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from cellpipe.fields.rates import Integers
from cellpipe.labels.objective import Loss, Objective
from cellpipe.monitoring.findings import Finding
from cellpipe.monitoring.judges.binary import OfClasses
from cellpipe.monitoring.judges.multiclass import OfManyClasses
from cellpipe.monitoring.judges.regression import OfNumbers
from cellpipe.monitoring.judges.shared import Figures, Level
from cellpipe.monitoring.outcomes import Outcomes
from cellpipe.records.reference import Reference
from cellpipe.values.cells import Numbers


class Judge(Protocol):
    """One for each loss. A figure has its 95% interval in NAME_low and NAME_high."""

    names: tuple[str, ...]
    """Of the measured figures. The first says how good the model is."""
    assumption: str
    """What the estimates rest on."""
    levels: int
    """How many bins of the score an estimate needs."""

    def level(self, scores: Numbers) -> Integers: ...

    def outcomes(self, scores: Numbers, labels: Numbers, weights: Numbers) -> Outcomes: ...

    def curve(self, scores: Numbers, labels: Numbers, rows: Numbers) -> Numbers:
        """The reference's, from the validation rows and what each counts for."""

    def estimated(self, rows: Numbers) -> Figures:
        """From the rows at each level."""

    def measured(self, outcomes: Outcomes) -> Figures: ...

    def means(self, outcomes: Outcomes) -> list[Level]:
        """One, or one for each of many classes."""

    def findings(
        self, figures: Figures, outcomes: Outcomes | None, whole: bool, peers: Sequence[Level]
    ) -> Iterator[Finding]:
        """`figures` has the `rows` too. A segment is no `whole`: it may always have been harder.

        `peers` are the `means` of the other segments, if they have labels.
        """

    def written(self, score: float) -> str: ...


def judge_of(objective: Objective, reference: Reference) -> Judge:
    judges: dict[Loss, Callable[[Reference], Judge]] = {
        "logistic": OfClasses,
        "squared": OfNumbers,
        "softmax": partial(OfManyClasses, objective.names),
    }
    return judges[objective.loss](reference)
