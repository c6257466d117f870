"""Fit every field in two passes over the training rows, whatever the table's width."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.data import cells, hashing, kinds, tally
from cellpipe.data.buckets import default_min_count, fit_vocabulary
from cellpipe.data.engine import Engine
from cellpipe.data.fields import Field
from cellpipe.data.split import TRAIN, Split, Splitter
from cellpipe.data.table import Chunk, Table
from cellpipe.data.tally import Counts, Tally
from cellpipe.errors import CellpipeError
from cellpipe.settings import Settings

_SAMPLE_SALT = 3
_SAMPLE_CELLS = 30_000_000


class Fitted(NamedTuple):
    field: Field
    """Without counts when the sample showed it to be a unique id."""
    fingerprint: int = 0
    """Equal for two fields whose training cells are equal."""


def fit_fields(
    table: Table, split: Split, settings: Settings, engine: Engine
) -> tuple[list[Fitted], list[str]]:
    """The fields in the table's order, and warnings."""
    names, rows = table.fields, split.rows("train")
    sample_rows = settings.profile.sample_rows or min(
        max(_SAMPLE_CELLS // len(names), 10_000), 200_000
    )
    drafts = engine.shuffle(
        partial(_sample, names, split.splitter, sample_rows / rows, settings),
        partial(_draft, names, table.rows, settings),
        table.chunks,
        "sampling",
    )
    if errors := [draft.error for _, draft in sorted(drafts.items()) if draft.error]:
        more = [f"... and {len(errors) - 10} more columns."] if len(errors) > 10 else []
        raise CellpipeError("\n".join([f"Column {error}" for error in errors[:10]] + more))

    counted = {
        at: draft.field
        for at, draft in sorted(drafts.items())
        if not draft.is_unique or names[at] in settings.keep
    }
    min_count = settings.profile.min_count or default_min_count(rows)
    fitted = engine.shuffle(
        partial(_count, counted, split.splitter, settings),
        partial(_finish, counted, min_count, settings.profile.max_categories),
        table.chunks,
        "counting",
    )
    return (
        [fitted.get(at, Fitted(drafts[at].field)) for at in range(len(names))],
        [drafts[at].warning for at in range(len(names)) if drafts[at].warning],
    )


def _sample(
    names: list[str], splitter: Splitter, share: float, settings: Settings, chunk: Chunk
) -> Iterator[tuple[int, Tally]]:
    marks = splitter.marks(chunk)
    chosen = (marks.sides == TRAIN) & (hashing.uniform(marks.hashes, _SAMPLE_SALT) < share)
    if not chosen.any():
        return
    rows, labels = pa.array(np.flatnonzero(chosen)), marks.labels[chosen]
    for at, (name, column) in enumerate(chunk.read(names)):
        sample = cells.plain(column.take(rows))
        if pa.types.is_floating(sample.type):
            yield at, tally.of_numbers(cells.numbers(name, sample, settings.input), labels)
        else:
            yield at, tally.of_texts(*cells.texts(name, sample, settings.input), labels)


def _draft(
    names: list[str], all_rows: int, settings: Settings, at: int, pieces: list[Tally]
) -> kinds.Draft:
    return kinds.draft(names[at], tally.merge(pieces), all_rows, settings)


def _count(
    fields: dict[int, Field], splitter: Splitter, settings: Settings, chunk: Chunk
) -> Iterator[tuple[int, tuple[Tally | Counts, int]]]:
    marks = splitter.marks(chunk)
    rows = np.flatnonzero(marks.sides == TRAIN)
    if not len(rows):
        return
    labels, weights = marks.labels[rows], marks.hashes[rows] | np.uint64(1)
    columns = chunk.read([field.name for field in fields.values()])
    for (at, field), (name, column) in zip(fields.items(), columns, strict=True):
        counts: Tally | Counts
        if field.kind == "category":
            values, index = cells.texts(name, column, settings.input)
            counts = tally.of_texts(values, index[rows], labels)
            hashes = hashing.of_texts(values)[index[rows]]
        else:
            numbers = cells.numbers(name, column, settings.input)[rows]
            if field.kind == "id":
                counts = tally.of_numbers(numbers, labels)
            else:
                counts = tally.of_ranges(numbers, labels, field.edges)
            # Small whole numbers differ in their high bits alone, which a product would push out.
            hashes = hashing.of_numbers(numbers)
            hashes ^= hashes >> np.uint64(32)
        yield at, (counts, int(hashes @ weights))


def _finish(
    fields: dict[int, Field],
    min_count: int,
    most: int,
    at: int,
    pieces: list[tuple[Tally | Counts, int]],
) -> Fitted:
    counts, fingerprints = zip(*pieces, strict=True)
    if fields[at].kind == "number":
        field = replace(fields[at], counts=np.sum(counts, axis=0))
    else:
        field = fit_vocabulary(fields[at], tally.merge(counts), min_count, most)
    return Fitted(field, sum(fingerprints) % 2**64)
