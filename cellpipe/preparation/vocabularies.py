"""A column's vocabulary in parts, so that no task ever holds all of ten million ids.

A value's part comes from its hash, and the number of parts from the number of rows. So the result
does not depend on the engine, or on how the rows lie in files.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from cellpipe.fields import tally
from cellpipe.fields.buckets import fit_vocabulary
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.fields.tally import Counts, Tally
from cellpipe.values import hashing

PART_ROWS = 2**20
MANY_VALUES = 10_000
"""A column with fewer in its sample stays whole."""

Part = tuple[Tally, Counts]
"""(the values that are kept, the counts of the missing cells and of the other values)."""


def parts_for(rows: int) -> int:
    return math.ceil(rows / PART_ROWS)


def divided(values: Tally, parts: int) -> Iterator[tuple[int, Tally]]:
    if parts == 1:
        yield 0, values
        return
    cells = values.values
    hashes = hashing.of_texts(cells) if values.is_text else hashing.of_numbers(cells.to_numpy())
    for part, places in hashing.grouped(hashes, parts):
        yield part, Tally(cells.take(places), values.counts[places])


def pruned(pieces: Sequence[Tally], min_count: int, most: int) -> Part:
    merged = tally.merge(pieces)
    field = fit_vocabulary(Field("", "category"), merged, min_count, most)
    kept = Tally(pa.array(field.values, merged.values.type), field.tallied[2:])
    return kept, field.tallied[[MISSING, OTHER]]


def joined(field: Field, parts: Sequence[Part], most: int) -> Field:
    kept, others = zip(*parts, strict=True)
    field = fit_vocabulary(field, tally.merge(kept), 1, most)
    return field.with_counts(np.vstack([field.tallied[:2] + sum(others), field.tallied[2:]]))
