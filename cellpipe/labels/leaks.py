"""Fields that give the label away, as those do that are recorded after the outcome."""

import numpy as np

from cellpipe.fields import iv, tally
from cellpipe.fields.field import Field, against_rest
from cellpipe.settings import ObjectiveName
from cellpipe.values.cells import Numbers

SUSPECT_IV = 1.5
"""A corrected IV that brings a warning, and no more."""

# A regression's rows count as high or low, which an honest number may well tell apart.
_NEARLY_EVERY_ROW = {"binary": 0.96, "multiclass": 0.96, "regression": 0.98}
# A class is settled by buckets that hold so much of it, and so little of the rest.
_OF_THE_CLASS, _OF_THE_REST = 0.8, 0.01
_FEWEST_OF_A_CLASS = 10


def is_suspect(field: Field, objective: ObjectiveName) -> bool:
    """Whether a run warns of it."""
    value, noise = iv.of_field(field)
    return value - noise >= SUSPECT_IV or gives_label_away(field, objective)


def gives_label_away(field: Field, objective: ObjectiveName) -> bool:
    """Whether it alone ranks nearly every training row rightly, or settles most of a class."""
    if not field.length and _is_far_from_it(field):
        return False
    areas, is_settled = [], False
    for place in range(field.counts.shape[1]):
        mass, rows = _of_list(field, place) if field.length else _of_plain(field, place)
        if rows.sum(axis=0).min() >= _FEWEST_OF_A_CLASS:
            area, settled = _separation(mass, rows)
            areas.append(area)
            is_settled |= settled >= _OF_THE_CLASS
    return is_settled or (bool(areas) and float(np.mean(areas)) >= _NEARLY_EVERY_ROW[objective])


def _is_far_from_it(field: Field) -> bool:
    """A class that shares over half its buckets' weight with the rest has an AUC below 0.875."""
    own = field.weighted.astype(np.float64)
    rest = own.sum(axis=1, keepdims=True) - own
    shares = [one / one.sum(axis=0).clip(min=1) for one in (own, rest)]
    return bool(np.minimum(*shares).sum(axis=0).min() > 0.5)


def _of_plain(field: Field, place: int) -> tuple[Numbers, Numbers]:
    """(weight, effective rows), each as (buckets, the rest and the class)."""
    tallied = field.tallied[field.counts.any(axis=1)]
    parts = [np.delete(tallied, place, axis=-1), tallied[..., [place]]]
    mass = against_rest(tally.weighted(tallied), place)
    rows = np.column_stack([tally.effective(part) for part in parts])
    return mass.astype(np.float64), rows.astype(np.float64)


def _of_list(field: Field, place: int) -> tuple[Numbers, Numbers]:
    """The same for two buckets: the rows with the most telling item, and those without."""
    every = against_rest(np.array([field.class_rows]), place)[0]
    with_it = np.minimum(against_rest(field.counts, place), every)
    best = with_it[np.abs(np.diff(with_it / every.clip(min=1))).argmax()]
    rows = np.array([best, every - best], np.float64)
    return rows, rows


def _separation(mass: Numbers, rows: Numbers) -> tuple[float, float]:
    """(AUC, the share of the class that is settled).

    Each row is scored by the other rows of its bucket, or rare values would always seem to tell.
    """
    shares = mass / mass.sum(axis=0)
    others = shares * (1 - 1 / rows.clip(min=1))
    prior = 0.5 / rows.sum()
    scores = [
        (shares[:, 1] + prior) / (others[:, 0] + prior),
        (others[:, 1] + prior) / (shares[:, 0] + prior),
    ]
    distinct, places = np.unique(-np.concatenate(scores), return_inverse=True)
    rest, own = (
        np.bincount(part, share, len(distinct))
        for part, share in zip(np.split(places, 2), shares.T, strict=True)
    )
    # Within a bucket, leaving a row out ranks every pair wrongly, where it is a tie.
    area = rest @ (own.cumsum() - own / 2) + shares[:, 0] @ shares[:, 1] / 2
    return float(area), float(own[rest.cumsum() <= _OF_THE_REST].sum())
