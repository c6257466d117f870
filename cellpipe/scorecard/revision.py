"""An edited card as a new version: what it must obey, and how it is laid on a run's fields."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.fields.recoding import coarsening
from cellpipe.records.scorecard import Scorecard
from cellpipe.scorecard import unseen


def keep_unseen_worst(edited: Scorecard, earlier: Scorecard, adverse_sign: int) -> list[str]:
    """An unseen value whose points were left alone follows its field's worst, in place.

    Returns a note for each that has moved.
    """
    notes, sign = [], edited.harm(adverse_sign)
    for at, column in enumerate(edited.columns):
        own, old = edited.tables[at], earlier.tables[at]
        before = dict(zip(old.bins[0].names, old.units, strict=True))
        worst = unseen.worst(edited, at, adverse_sign)
        for place in np.flatnonzero(edited.unseen_bins(own.bins[0])):
            name, units = own.bins[0].names[place], own.units[place]
            if units == before.get(name) and sign * units < sign * worst:
                own.units[place] = worst
                notes.append(
                    f"Training never saw {name} in {column.name!r}, so it takes the field's "
                    f"worst points, which are now {edited.points([worst]).item():g}."
                )
    return notes


def check_monotone(card: Scorecard, directions: Mapping[str, int]) -> None:
    """Whatever the other field of each pair holds."""
    for at, column in enumerate(card.columns):
        if not (sign := directions.get(column.name, 0) * int(np.sign(card.slope))):
            continue
        own = card.tables[at].bins[0]
        ordered = np.flatnonzero(card.ordinary_bins(own)[own.of_code])
        for low, high in pairwise(ordered):
            rises = [
                sign
                * np.diff(table.grid.take(np.take(binned.of_code, [low, high]), side), axis=side)
                for table in card.tables
                for side, binned in enumerate(table.bins)
                if binned.column == at
            ]
            if sum(one.min() for one in rises) < 0:
                first, second = (own.names[own.of_code[code]] for code in (low, high))
                raise CellpipeError(
                    f"{column.name!r} is monotone, but its points, with any pair's, step the "
                    f"wrong way from {first!r} to {second!r}. Mend them, or set monotone anew."
                )


def edges(card: Scorecard) -> dict[str, list[float]]:
    """Those at which each number changes bins in some table."""
    found: dict[str, set[float]] = {}
    for binned in (one for table in card.tables for one in table.bins):
        if (column := card.columns[binned.column]).kind == "number":
            cuts = np.array(column.edges)[np.diff(binned.of_code[1:]) != 0]
            found.setdefault(column.name, set()).update(cuts.tolist())
    return {name: sorted(cuts) for name, cuts in found.items() if cuts}


def laid_on(card: Scorecard, fields: Sequence[Field]) -> Scorecard:
    """The same points, by the codes of these fields. Their numbers have the card's `edges`."""
    card = card.model_copy(deep=True)
    for at, (column, field) in enumerate(zip(card.columns, fields, strict=True)):
        if field.kind != column.kind:
            raise CellpipeError(
                f"{field.name!r} is no {column.kind} in this table, as it is in the card. "
                "Give the table that the card was trained on."
            )
        if field.kind == "number":
            old_codes = coarsening(field, column.field)
        else:
            old_codes = np.r_[MISSING, OTHER, column.field.of_values(field.values)]
        for binned in (one for table in card.tables for one in table.bins if one.column == at):
            listed = np.flatnonzero(np.not_equal(binned.of_code, binned.of_code[OTHER]))
            if field.kind != "number" and len(lost := np.setdiff1d(listed, old_codes)):
                raise CellpipeError(
                    f"The card has points for {listing(bins.texts(column.field, lost.tolist()))} "
                    f"in {field.name!r}, which too few of this table's training rows hold. Give "
                    "the table that the card was trained on, or merge them into (other)."
                )
            binned.of_code = np.take(binned.of_code, old_codes).tolist()
        described = column.model_dump() | {"edges": field.edges, "values": field.values}
        card.columns[at] = column.model_validate(described)
    return card
