"""A category's values: which of them get a code, and whether the rare ones say anything.

They are counted in parts, so that no task ever holds all of ten million ids. A value's part comes
from its hash, so the result does not depend on the engine, or on how the rows lie in files.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.fields import tally
from cellpipe.fields.field import OTHER, Field
from cellpipe.fields.iv import frequency_gain, held_out_gain
from cellpipe.fields.recoding import banded
from cellpipe.fields.tally import Counts, Tally, effective
from cellpipe.values import hashing

PART_ROWS = 2**20
MANY_VALUES = 10_000
"""A column with fewer stays whole."""
_ID_VALUES, _ORDER_SALT = 64, 21
# In log likelihood. Half of a chi-squared of one degree exceeds these once in 10⁷, and once in 20.
_CLEAR, _SLIGHT = 15, 2
_FAINT = 2.5

Part = tuple[Tally, Counts]
"""(the values that are kept, the counts of the missing cells and of the other values)."""


class Limit(NamedTuple):
    """It admits the `most` frequent of the values that have at least so many `rows`."""

    rows: int
    most: int


def parts_for(rows: int) -> int:
    return math.ceil(rows / PART_ROWS)


def divided(values: Tally, parts: int) -> Iterator[tuple[int, Tally]]:
    if parts == 1:
        yield 0, values
        return
    for part, places in hashing.grouped(_hashes(values.values), parts):
        yield part, Tally(values.values.take(places), values.counts[places])


def _hashes(values: pa.Array) -> hashing.Hashes:
    is_text = pa.types.is_string(values.type)
    return hashing.of_texts(values) if is_text else hashing.of_numbers(values.to_numpy())


def pruned(pieces: Sequence[Tally], limits: Sequence[Limit]) -> Part:
    """The values that one of the limits admits, commonest first."""
    values, counts = merged = tally.merge(pieces)
    absent = pc.equal(values, "") if merged.is_text else pc.is_nan(values)
    missing = absent.to_numpy(zero_copy_only=False)
    rows = np.where(missing, 0, effective(counts))
    admitted = max(min(one.most, np.count_nonzero(rows >= one.rows)) for one in limits)
    kept = np.argsort(-rows, kind="stable")[:admitted]
    other = counts[~missing].sum(axis=0) - counts[kept].sum(axis=0)
    return Tally(values.take(kept), counts[kept]), np.stack([counts[missing].sum(axis=0), other])


def joined(field: Field, parts: Sequence[Part], limits: Sequence[Limit]) -> Field:
    pieces, others = zip(*parts, strict=True)
    (values, counts), more = pruned(pieces, limits)
    listed = values.to_numpy(zero_copy_only=False).tolist()
    return field.with_counts(np.vstack([sum(others, more), counts]), values=listed)


def frequent(field: Field, rows: int) -> Field:
    """A category without its values of fewer rows."""
    return shortened(field, int(np.count_nonzero(effective(field.tallied[2:]) >= rows)))


def shortened(field: Field, values: int) -> Field:
    """A category with only so many of its commonest values."""
    counts = field.tallied[: 2 + values].copy()
    counts[OTHER] += field.tallied[2 + values :].sum(axis=0)
    of_few = [at for at in field.of_few if at < values]
    return field.with_counts(counts, values=field.values[:values], of_few=of_few)


def readable(field: Field) -> Field:
    """With its rare values among the "other" ones, for whatever shows values by their names."""
    if not field.is_rare.any():
        return field
    kept = np.flatnonzero(~field.is_rare)
    counts = field.tallied[np.r_[:2, 2 + kept]]
    counts[OTHER] += field.tallied[2:][field.is_rare].sum(axis=0)
    return field.with_counts(counts, values=[field.values[at] for at in kept], of_few=[], salt="")


def shuffled(field: Field) -> Field:
    """With its rare values of equal counts in the order of a hash.

    In their own order, a hidden id's code would tell roughly what the id is.
    """
    if not len(rare := np.flatnonzero(field.is_rare)):
        return field
    values = pa.array(field.values)
    hashes = hashing.mix(_hashes(values.take(rare)), _ORDER_SALT)
    order = np.arange(len(values))
    order[rare] = rare[np.lexsort([hashes, -effective(field.tallied[2:])[rare]])]
    return field.with_counts(
        field.tallied[np.r_[:2, 2 + order]],
        values=values.take(order).to_numpy(zero_copy_only=False).tolist(),
        of_few=np.flatnonzero(np.isin(order, field.of_few)).tolist(),
    )


def rare_values_matter(fine: Field, coarse: Field) -> bool:
    """Whether their own rates or counts clearly add something. IV sees them all as one value."""
    return (
        fine.kind != "number" and fine.size > coarse.size and _gain(fine) > _gain(coarse) + _CLEAR
    )


def is_noise(field: Field) -> bool:
    """Whether it has many values, of which neither the rate nor the count predicts a new row."""
    is_id = field.kind != "number" and not field.length and field.size > _ID_VALUES
    return is_id and _gain(field) < _SLIGHT


def is_silent(field: Field) -> bool:
    """Whether it says nothing of the label alone: by its buckets, or a number by a few ranges."""
    if field.kind != "number":
        return _gain(field) < _FAINT
    counts = field.drawn().counts
    groups = (banded(field, ranges) for ranges in (2, 4, 12, 48))
    grouped = (np.column_stack([np.bincount(by, one) for one in counts.T]) for by in groups)
    return all(held_out_gain(one[:, one.any(axis=0)].astype(int)) < _FAINT for one in grouped)


def _gain(field: Field) -> float:
    counts = field.drawn().counts
    return max(held_out_gain(counts), 0) + max(frequency_gain(counts), 0)
