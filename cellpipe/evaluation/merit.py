"""What any model must show to be the champion, the first one too."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from cellpipe.errors import listing
from cellpipe.evaluation import significance
from cellpipe.evaluation.gate import CHANCE, Check, rows_text
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.significance import ClientHashes, Gain
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.labels.weights import Weights
from cellpipe.preparation.funnel import Entry

# In standard errors. Validation rows steered the model, which gains it about one by chance.
_ON_BOTH_SIDES, _ON_ONE_SIDE, _ON_THE_LAST = 3.0, 4.0, 1.0
_FEWEST_OF_A_CLASS = 5
_CUTS = 0.1, 0.5, 0.9


class Judged(NamedTuple):
    scores: Vector
    labels: Vector
    weights: Weights = None
    clients: ClientHashes = None

    @staticmethod
    def joined(parts: Sequence["Judged"]) -> "Judged":
        by_part = zip(*parts, strict=True)
        return Judged._make(None if own[0] is None else np.concatenate(own) for own in by_part)

    def take(self, rows: Any) -> "Judged":
        return Judged._make(None if part is None else part[rows] for part in self)

    def auc(self, fewest: int) -> Gain | None:
        """None, unless both classes count for so many rows."""
        classes = (self.labels == 0, self.labels == 1)
        if min(significance.counted(rows, self.weights, self.clients) for rows in classes) < fewest:
            return None
        return significance.level(self.scores, self.labels, BINARY, self.weights, self.clients)


def beats_chance(sides: Sequence[Judged], objective: Objective) -> Check:
    """`sides` are the validation rows, and then any test rows."""
    every, found = Judged.joined(sides), []
    rows = rows_text(len(every.labels), every.clients, "held-out rows")
    for about, asked in _questions(every, objective):
        if auc := asked.auc(_FEWEST_OF_A_CLASS):
            last = asked.take(slice(-len(sides[-1].labels), None)).auc(_FEWEST_OF_A_CLASS)
            found.append((about, auc, last or auc))
    if not found:
        return Check(CHANCE, False, f"{rows} are too few to tell it from chance. Bring more rows")
    # The best of several questions has had several tries.
    bar = _ON_BOTH_SIDES if len(sides) > 1 else _ON_ONE_SIDE
    needed = -special.ndtri(special.ndtr(-bar) / len(found))

    def margin(auc: Gain, last: Gain) -> float:
        return min(_errors_above(auc) - needed, _errors_above(last) - _ON_THE_LAST)

    about, auc, last = max(found, key=lambda one: margin(*one[1:]))
    finding = f"AUC{about} is {auc.gain:.4f} ± {auc.high - auc.gain:.4f} on {rows}"
    if margin(auc, last) >= 0:
        return Check(CHANCE, True, f"it beats chance, as {finding}")
    if _errors_above(auc) >= needed:
        finding = f"AUC{about} is {last.gain:.4f} ± {last.high - last.gain:.4f} on the test rows"
    return Check(
        CHANCE,
        False,
        f"it is not shown to be better than chance. {finding}, where guessing has 0.5. Check the "
        "label, or bring more rows or more telling columns",
    )


def _errors_above(auc: Gain) -> float:
    return (auc.gain - 0.5) / max(auc.error, 1e-9)


def _questions(rows: Judged, objective: Objective) -> Iterator[tuple[str, Judged]]:
    """The label as questions of yes or no. Order alone counts, so a moved level hides no skill."""
    if objective.names:
        for at, name in enumerate(objective.names):
            asked = rows._replace(scores=rows.scores[:, at], labels=(rows.labels == at) * 1.0)
            yield f" for the class {name!r}", asked
    elif objective.has_classes:
        yield "", rows
    else:
        lower = rows.labels[rows.labels < rows.labels.max()].max(initial=-np.inf)
        for cut in np.unique(np.quantile(rows.labels, _CUTS, method="lower").clip(max=lower)):
            # Labels were stored standardised, so a zero comes back a little off.
            shown = cut if abs(cut) > 1e-6 * objective.scale else 0
            yield f" for labels above {shown:.4g}", rows._replace(labels=(rows.labels > cut) * 1.0)


def has_no_leak(inputs: Sequence[Entry], kept: Collection[str]) -> Check:
    """`kept` are the columns and fields that the user has vouched for."""
    leaking = dict.fromkeys(
        one.leaks for one in inputs if one.leaks and one.leaks not in kept and one.field not in kept
    )
    if not leaking:
        return Check("leak", True, "no column outside --keep gives the label away")
    return Check(
        "leak",
        False,
        f"it reads {listing(leaking)}, which gives the label away. Use cellpipe run with --drop "
        "for that, or with --keep if it is known when you score",
    )
