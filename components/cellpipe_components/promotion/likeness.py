"""Whether a challenger is a model of the champion's label and table at all."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cellpipe.errors import CellpipeError, listing
from cellpipe.evaluation import merit
from cellpipe.evaluation.merit import Judged
from cellpipe.fields import iv
from cellpipe.labels.objective import Objective
from cellpipe.preparation.table import Table
from cellpipe.settings import Settings
from cellpipe_components.registry.models import RegisteredModel

_NEXT_TO_NO_CHANCE, _OTHER_VALUES_PSI = 1e-4, 1.0
_OWN_NAME = "give this model a --name of its own"


def check_label(champion: RegisteredModel, table: Table, settings: Settings) -> None:
    summary, its = champion.baseline.summary, champion.predictor.inputs
    is_turned = any(table.classes.get(text) == 0 for text in summary.positive)
    if (its.label, its.objective) != (settings.label, settings.objective) or is_turned:
        meaning = f"being {summary.positive[0]!r}" if summary.positive else "as a number"
        meaning = "as many classes" if its.classes else meaning
        raise CellpipeError(
            f"the champion predicts another label ({its.label!r} {meaning}); {_OWN_NAME}"
        )


def check_columns(new: RegisteredModel, old: RegisteredModel, table: Table) -> None:
    """A table that has only gained columns, or only lost some, is still the same one."""
    its = old.predictor.inputs
    # Early models do not list their table's columns.
    then = _folded([*its.columns, *old.predictor.columns, *old.baseline.summary.identity.columns])
    then, now = then - _folded([its.label]), _folded(table.columns) - _folded([its.label])
    if min(_foreign(old, then, now), _foreign(new, now, then)) >= 0.5:
        lacking = [name for name in old.predictor.columns if name.casefold() not in now]
        raise CellpipeError(
            f"the champion is a model of another table, which has "
            f"{listing(lacking or sorted(then - now))}; {_OWN_NAME}"
        )


def _folded(names: Collection[str]) -> set[str]:
    return {name.casefold() for name in names}


def _foreign(model: RegisteredModel, own: set[str], other: set[str]) -> float:
    """How much of a model's table the other one lacks.

    Unrelated tables share ids, dates and the like, so the columns that tell most count for more.
    """
    fields = model.baseline.fields
    telling = np.array([max(np.subtract(*iv.of_field(field)), 1e-9) for field in fields])
    is_lacking = [field.sources[0].casefold() not in other for field in fields]
    by_count = len(own - other) / len(own)
    return max(by_count, (by_count + float(np.average(is_lacking, weights=telling))) / 2)


def check_values(champion: Judged, field_psi: Mapping[str, float], objective: Objective) -> None:
    """Columns of the same names may hold other things. Drift seldom changes most of them."""
    strange = [name for name, psi in field_psi.items() if psi > _OTHER_VALUES_PSI]
    if 2 * len(strange) > len(field_psi) and not merit.beats_chance([champion], objective).passed:
        raise CellpipeError(
            f"the champion is a model of another table, as it only guesses here and had quite "
            f"other values in {listing(strange)}; {_OWN_NAME}"
        )


def by_the_new_classes(scores: np.ndarray, old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """Classes come and go. The champion gives next to no chance to one that it does not know."""
    if old == new:
        return scores
    known = {name.casefold(): scores[:, at] for at, name in enumerate(old)}
    if not known.keys() & set(map(str.casefold, new)):
        raise CellpipeError(f"the champion predicts other classes ({listing(old)}); {_OWN_NAME}")
    unknown = np.full(len(scores), _NEXT_TO_NO_CHANCE)
    aligned = np.column_stack([known.get(name.casefold(), unknown) for name in new])
    return aligned / aligned.sum(axis=1, keepdims=True)
