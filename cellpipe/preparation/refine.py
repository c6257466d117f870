"""The fine fields, which the trees read: more buckets for a number, and a category's rare values.

One pass over the training rows fits them all.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from cellpipe.fields import tally
from cellpipe.fields.buckets import fit_edges
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.fields.tally import Tally
from cellpipe.preparation import vocabularies
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.split import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values import cells, hashing, lists

FINER = 4
"""Times the coarse field's buckets."""
ALL_VALUES = 2_000_000
"""The categories share this many values, which bounds memory and the size of the ONNX file."""
_FEW_BUCKETS = 8
_SAMPLE_SALT, _SAMPLE_CELLS = 6, 30_000_000


def refine(
    table: Table, split: SplitPlan, coarse: Sequence[Field], settings: Settings, engine: Engine
) -> list[Field]:
    """A fine field for each coarse one. A category with no counts gets them, unless a list."""
    rows = split.rows("train")
    parts, share = vocabularies.parts_for(rows), min(_SAMPLE_CELLS / len(coarse), 200_000) / rows
    # Tasks get the names and kinds alone, since a vocabulary may be large.
    wanted = {
        at: (
            Field(field.name, field.kind, transform=field.transform),
            parts if _bound(field) > vocabularies.MANY_VALUES else 1,
        )
        for at, field in enumerate(coarse)
        if _can_be_finer(field) and not settings.of_column(field.name).edges
    }
    if not wanted:
        return list(coarse)
    most = _values_each([coarse[at] for at in wanted], settings.profile.max_categories)
    totals = engine.shuffle(
        partial(_tally, wanted, parts, share, split.splitter, settings),
        partial(_total, wanted, parts, most, settings),
        table.chunks,
        "counting rare values",
    )
    by_field = defaultdict(list)
    for key, total in totals.items():
        by_field[key // parts].append(total)
    return [
        _finer(field, by_field[at], most) if at in by_field else field
        for at, field in enumerate(coarse)
    ]


def _can_be_finer(field: Field) -> bool:
    if field.kind == "number":
        return not field.length and field.size > _FEW_BUCKETS
    return not field.length and (not field.counts.size or field.counts[OTHER].any())


def _bound(field: Field) -> float:
    """The most values that the fine field can have."""
    if field.kind == "number":
        return 0
    return int(field.size + field.counts[OTHER].sum()) if field.counts.size else math.inf


def _values_each(fields: Sequence[Field], most: int) -> int:
    """The highest cap on a field's values with which all fit. What one leaves, the others get."""
    left = max(ALL_VALUES, most)
    for done, bound in enumerate(sorted(map(_bound, fields))):
        if min(bound, most) > (even := left // (len(fields) - done)):
            return even
        left -= int(min(bound, most))
    return most


def _tally(
    wanted: dict[int, tuple[Field, int]],
    parts: int,
    share: float,
    splitter: Splitter,
    settings: Settings,
    chunk: Chunk,
) -> Iterator[tuple[int, Tally]]:
    """A number's values in a sample of the rows, and a category's in all of them."""
    marks, options = splitter.marks(chunk), settings.input
    rows = np.flatnonzero(marks.sides == TRAIN)
    if not len(rows):
        return
    sampled = rows[hashing.uniform(marks.hashes[rows], _SAMPLE_SALT) < share]
    columns = chunk.values([field for field, _ in wanted.values()], options)
    for (at, (field, field_parts)), (name, column) in zip(wanted.items(), columns, strict=True):
        if lists.holds(name, column, options):
            continue
        used = sampled if field.kind == "number" else rows
        if field.kind == "category":
            values, index = cells.texts(name, column, options)
            counted = tally.of_texts(values, index[used], marks.counted.take(used))
        else:
            numbers = cells.numbers(name, column, options)
            counted = tally.of_numbers(numbers[used], marks.counted.take(used))
        for part, piece in vocabularies.divided(counted, field_parts):
            yield at * parts + part, piece


def _total(
    wanted: dict[int, tuple[Field, int]],
    parts: int,
    most: int,
    settings: Settings,
    key: int,
    pieces: list[Tally],
) -> vocabularies.Part:
    field, field_parts = wanted[key // parts]
    if field.kind == "number":
        return _in_ranges(field.name, tally.merge(pieces), settings)
    return vocabularies.pruned(pieces, settings.trees.min_count, math.ceil(most / field_parts))


def _in_ranges(name: str, sample: Tally, settings: Settings) -> vocabularies.Part:
    """The lower edges of fine buckets in place of the values, each with its bucket's counts."""
    numbers = sample.values.to_numpy()
    present = ~np.isnan(numbers)
    rows, buckets = (
        tally.weighted(sample.counts[present]).sum(axis=1),
        FINER * settings.profile.buckets,
    )
    edges = fit_edges(numbers[present], rows, buckets, settings.special(name))
    places = np.searchsorted(edges, numbers[present], "right")
    counts = tally.summed(places, sample.counts[present], len(edges) + 1)
    lower_edges = pa.array([-np.inf, *edges])
    return Tally(lower_edges, counts), sample.counts[~present].sum(axis=0, keepdims=True)


def _finer(coarse: Field, totals: list[vocabularies.Part], most: int) -> Field:
    if coarse.kind != "number":
        return _after(coarse, vocabularies.joined(coarse, totals, most))
    ((ranges, missing),) = totals
    lower_edges = ranges.values.to_numpy()
    edges = np.union1d(coarse.edges, lower_edges[1:])
    # The counts only say where the quantiles lie, so the sample's will do.
    counts = np.zeros((len(edges) + 2, *missing.shape[1:]), np.int64)
    counts[MISSING], counts[1 + np.searchsorted(edges, lower_edges, "right")] = (
        missing,
        ranges.counts,
    )
    return coarse.with_counts(counts, edges=edges.tolist())


def _after(coarse: Field, fine: Field) -> Field:
    """The fine field, with the coarse one's values first even where a limit has cut it short."""
    if fine.values[: len(coarse.values)] == coarse.values:
        return fine
    known = set(coarse.values)
    rare = [at for at, value in enumerate(fine.values) if value not in known]
    counts = np.vstack([coarse.tallied, fine.tallied[2:][rare]])
    counts[OTHER] -= counts[coarse.size :].sum(axis=0)
    return coarse.with_counts(counts, values=coarse.values + [fine.values[at] for at in rare])
