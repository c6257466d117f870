"""The slices of held-out rows in which a model is miscalibrated or ranks badly, in sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cellpipe.evaluation.metrics import Scored
from cellpipe.evaluation.weak_spots import slices
from cellpipe.evaluation.weak_spots.search import FEWEST_COUNTED, MOST_SPOTS, Search, Spot
from cellpipe.fields import vocabularies
from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY, REGRESSION, Objective
from cellpipe.labels.weights import mean
from cellpipe.preparation.rows import Rows, Side
from cellpipe.values.cells import Form

_CHANCE = 0.05
_ROWS, _FIELDS = 50_000, 120
_RANGES_ALONE, _RANGES_PAIRED = 32, 8
_SIDES = {"valid": "validation", "test": "test"}


def find(
    scored: Mapping[str, Scored],
    read: Callable[[str, Sequence[Field]], Side],
    fields: Sequence[Field],
    objective: Objective,
    special: Callable[[str], Sequence[float]],
    forms: Callable[[Sequence[Field]], Mapping[str, Form]],
) -> list[dict[str, Any]]:
    """Strongest first. `scored` has each held-out side's outputs, and `read` gives its rows."""
    fields = [vocabularies.readable(one) for one in fields if not one.length][:_FIELDS]
    if not fields:
        return []
    fine, coarse = (
        [slices.cuts(at, one, ranges, special(one.name)) for at, one in enumerate(fields)]
        for ranges in (_RANGES_ALONE, _RANGES_PAIRED)
    )
    held_out = {side: read(side, fields).first(_ROWS) for side in scored}
    plain = BINARY if objective.has_classes else REGRESSION

    def among(sides: Sequence[str], chance: float) -> Iterator[tuple[Spot, Scored, str, str]]:
        """Each with the outputs that it was found by, their class, and a name for their rows."""
        rows = Rows.joined(held_out[side] for side in sides)
        outputs = np.concatenate([scored[side].outputs[:_ROWS] for side in sides])
        labels = np.concatenate([scored[side].labels[:_ROWS] for side in sides])
        whole, where = (
            Scored(outputs, labels, rows.weights),
            " and ".join(map(_SIDES.__getitem__, sides)),
        )
        for at in objective.contrasts:
            own = whole if at is None else whole.against_rest(at)
            if rows.size >= 2 * FEWEST_COUNTED and own.labels.min() < own.labels.max():
                margins, targets = map(objective.standardised, own[:2])
                standard = Scored(margins, targets, own.weights)
                search = Search(standard, plain, rows.codes, rows.clients, fine, coarse)
                for spot in search.spots(chance / objective.width):
                    yield spot, own, "" if at is None else objective.names[at], where

    # Both sides together show more, but would blur a weakness that is new in the test rows.
    pools = [list(scored)[at:] for at in range(len(scored))]
    found = max(
        (
            sorted(among(one, _CHANCE / len(pools)), key=lambda one: -one[0].strength)
            for one in pools
        ),
        key=lambda some: some[0][0].strength if some else -1,
    )
    described: list[dict[str, Any]] = []
    named = np.zeros(len(found[0][0].rows) if found else 0, bool)
    for spot, own, of_class, where in found:
        # What one of many classes gains in a slice, another loses there.
        if len(described) == MOST_SPOTS or (of_class and named[spot.rows].mean() > 0.5):
            continue
        named |= spot.rows
        used = [fields[one.place] for one in spot.conditions]
        written = forms(used)
        values = {
            field.name: one.name(field, written[field.name], special(field.name))
            for field, one in zip(used, spot.conditions, strict=True)
        }
        described.append(_described(spot, own, plain, values, of_class, where))
    return described


def _described(
    spot: Spot, scored: Scored, plain: Objective, values: dict[str, str], of_class: str, where: str
) -> dict[str, Any]:
    outputs, labels, weights = scored.take(spot.rows)
    score, label = mean(plain.scores(outputs), weights), mean(labels, weights)
    share = mean(spot.rows, scored.weights)
    figures: dict[str, Any] = {"rows": len(labels), "share": share, "evidence": spot.evidence}
    figures |= {
        "mean_score": score,
        "mean_label": label,
        **({"class": of_class} if of_class else {}),
    }
    of_class = of_class and f" for the class {of_class}"
    if spot.ranking:
        name, title = ("auc", "AUC") if plain.has_classes else ("correlation",) * 2
        seen, promised = ((one + 1) / 2 if plain.has_classes else one for one in spot.ranking)
        figures |= {name: seen, f"expected_{name}": promised}
        finding = (
            f"ranks badly{of_class}: its {title} is {seen:.2f}, against an expected {promised:.2f}"
        )
    else:
        ours, theirs = (
            f"{one:.1%}" if plain.has_classes else f"{one:.4g}" for one in (score, label)
        )
        finding = (
            f"scores too {'low' if score < label else 'high'}{of_class}: {ours} on average, "
            f"against an observed {theirs}"
        )
    conditions = " and ".join(f"{name} is {value}" for name, value in values.items())
    return {
        "fields": list(values),
        "values": list(values.values()),
        "kind": "ranking" if spot.ranking else "calibration",
        "message": f"Where {conditions}, the model {finding}. "
        f"That is {len(labels):,} of the {where} rows ({share:.1%}).",
        **figures,
    }
