"""How much of the gap between two groups' scores each field and pair carries.

A field carries what the gap loses when both groups are given the same values of it. A pair
carries what each of its fields would take away alone, but both together only once.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cellpipe.fields.field import spans
from cellpipe.labels.weights import taken
from cellpipe.models.interface import Model
from cellpipe.preparation.rows import Rows

_MOST_ROWS, _FEWEST_ROWS, _SCORES = 2000, 300, 200_000
_PAIRED_FIELDS, _LEAST_OF_A_PAIR = 5, 0.02


def ranked(
    model: Model, rows: Rows, worse: np.ndarray, better: np.ndarray, adverse_sign: int
) -> tuple[float, list[dict[str, Any]]]:
    """(how much more adverse the `worse` rows' mean log-odds are, the proxies, strongest first)."""
    size = int(np.clip(_SCORES // (2 * len(model.fields)), _FEWEST_ROWS, _MOST_ROWS))
    codes = rows.codes[np.concatenate([_drawn(rows, own, size) for own in (worse, better)])]
    # The two groups take the same values in the same order, so the draw's noise cancels.
    donors = codes[np.tile(np.random.default_rng(0).permutation(2 * size)[:size], 2)]
    slots = dict(zip((field.name for field in model.fields), spans(model.fields), strict=True))

    def gap(levelled: Sequence[str]) -> float:
        changed = codes.copy()
        for name in levelled:
            changed[:, slots[name]] = donors[:, slots[name]]
        of_worse, of_better = model.margins(changed).reshape(2, size).mean(axis=1)
        return float(adverse_sign * (of_worse - of_better))

    whole = gap([])
    carried: dict[tuple[str, ...], float] = {(name,): whole - gap([name]) for name in slots}
    # A pair's part shows in both its fields' too, so only the strongest can have a large one.
    strongest = sorted(slots, key=lambda name: -abs(carried[name,]))[:_PAIRED_FIELDS]
    for left, right in combinations(strongest, 2):
        part = carried[left,] + carried[right,] - (whole - gap([left, right]))
        if abs(part) > _LEAST_OF_A_PAIR * abs(whole):
            carried[left, right] = part
    return whole, [
        {
            "field": " × ".join(names),
            "fields": list(names),
            "gap": part,
            "share": part / whole if whole > 0 else None,
        }
        for names, part in sorted(carried.items(), key=lambda one: -one[1])
    ]


def _drawn(rows: Rows, places: np.ndarray, size: int) -> np.ndarray:
    """So many of those rows, at even steps through their weight."""
    weights = taken(rows.weights, places)
    passed = np.cumsum(np.ones(len(places)) if weights is None else weights)
    return places[np.searchsorted(passed, (np.arange(size) + 0.5) / size * passed[-1])]
