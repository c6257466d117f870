"""Fit every field in two passes over the training rows, whatever the table's width."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.fields import kinds, tally
from cellpipe.fields.buckets import default_min_count
from cellpipe.fields.field import Field
from cellpipe.fields.tally import Counts, Labels, Tally
from cellpipe.fields.transforms import Transform
from cellpipe.preparation import vocabularies
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.split import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import cells, hashing, lists

_SAMPLE_SALT = 3
_SAMPLE_CELLS = 30_000_000


class Fitted(NamedTuple):
    field: Field
    """Without counts when the sample showed it to be a unique id."""
    fingerprint: int = 0
    """Equal for two fields whose training cells are equal."""


class _Sample(NamedTuple):
    tally: Tally
    longest: int | None
    """Of a list column's lists."""


def fit_fields(
    table: Table,
    split: SplitPlan,
    settings: Settings,
    engine: Engine,
    transforms: Sequence[Transform] = (),
) -> tuple[list[Fitted], list[str]]:
    """The table's fields in its order and then the derived ones, and warnings."""
    wanted = [Field(name, "number") for name in table.fields]
    wanted += [Field(one.name, "number", transform=one) for one in transforms]
    names, rows = [field.name for field in wanted], split.rows("train")
    sample_rows = settings.profile.sample_rows or min(
        max(_SAMPLE_CELLS // max(len(table.fields), 1), 10_000), 200_000
    )
    drafts = engine.shuffle(
        partial(_sample, wanted, split.splitter, sample_rows / rows, settings),
        partial(_draft, wanted, table.rows, settings),
        table.chunks,
        "sampling",
    )
    if errors := [draft.error for _, draft in sorted(drafts.items()) if draft.error]:
        more = [f"... and {len(errors) - 10} more columns."] if len(errors) > 10 else []
        raise CellpipeError("\n".join([f"Column {error}" for error in errors[:10]] + more))

    counted = {
        at: draft.field
        for at, draft in sorted(drafts.items())
        if not draft.is_unique or names[at] in settings.forced
    }
    min_count = settings.profile.min_count or default_min_count(split.effective_rows)
    parts = vocabularies.parts_for(rows)
    large = {at for at in counted if drafts[at].sampled_values > vocabularies.MANY_VALUES}
    totals = engine.shuffle(
        partial(_count, counted, large, parts, split.splitter, settings),
        partial(_total, min_count, settings),
        table.chunks,
        "counting",
    )
    by_field = defaultdict(list)
    for key, total in totals.items():
        by_field[key // parts].append(total)
    fitted = {
        at: _finish(counted[at], field_totals, split, settings)
        for at, field_totals in by_field.items()
    }
    return (
        [fitted.get(at, Fitted(drafts[at].field)) for at in range(len(names))],
        [drafts[at].warning for at in range(len(names)) if drafts[at].warning],
    )


def _sample(
    fields: list[Field], splitter: Splitter, share: float, settings: Settings, chunk: Chunk
) -> Iterator[tuple[int, _Sample]]:
    marks = splitter.marks(chunk)
    is_sampled = (marks.sides == TRAIN) & (hashing.uniform(marks.hashes, _SAMPLE_SALT) < share)
    if not is_sampled.any():
        return
    rows, labels = pa.array(np.flatnonzero(is_sampled)), marks.counted.take(is_sampled)
    for at, (name, column) in enumerate(chunk.values(fields, settings.input)):
        sample, cell_labels, longest = column.take(rows), labels, None
        if lists.holds(name, sample, settings.input):
            items = lists.items(name, sample, settings.input)
            sample, cell_labels, longest = (
                items.values,
                labels.take(items.rows),
                int(items.lengths.max()),
            )
        sample = cells.plain(name, sample)
        if pa.types.is_floating(sample.type):
            tallied = tally.of_numbers(cells.numbers(name, sample, settings.input), cell_labels)
        else:
            tallied = tally.of_texts(*cells.texts(name, sample, settings.input), cell_labels)
        yield at, _Sample(tallied, longest)


def _draft(
    fields: list[Field], all_rows: int, settings: Settings, at: int, pieces: list[_Sample]
) -> kinds.Draft:
    name, merged = fields[at].name, tally.merge([piece.tally for piece in pieces])
    lengths = [piece.longest for piece in pieces if piece.longest is not None]
    if transform := fields[at].transform:
        draft = kinds.draft_derived(transform, merged, max(lengths, default=0), settings)
    elif lengths:
        draft = kinds.draft_list(name, merged, max(lengths), settings)
    else:
        draft = kinds.draft(name, merged, all_rows, settings)
    is_number = draft.field.kind == "number" and not draft.field.length
    if name in settings.monotone and not is_number and not draft.error:
        error = f"{name!r} does not hold single numbers, so --monotone cannot order it."
        return draft._replace(error=error)
    return draft._replace(sampled_values=len(merged.values))


def _count(
    fields: dict[int, Field],
    large: set[int],
    parts: int,
    splitter: Splitter,
    settings: Settings,
    chunk: Chunk,
) -> Iterator[tuple[int, tuple[Tally | Counts, int]]]:
    """Each field has `parts` keys. Only a large vocabulary uses more than the first."""
    marks = splitter.marks(chunk)
    rows = np.flatnonzero(marks.sides == TRAIN)
    if not len(rows):
        return
    labels, factors = marks.counted.take(rows), marks.hashes[rows] | np.uint64(1)
    options, columns = settings.input, chunk.values([*fields.values()], settings.input)
    for (at, field), (name, column) in zip(fields.items(), columns, strict=True):
        if field.length:
            train_cells = column.take(rows)
            items = lists.items(name, train_cells, options)
            used = np.flatnonzero(items.counted(field.length))
            padded = items.padded(field.length)
            counts, _ = _counts(field, padded, used, labels.take(used // field.length), options)
            hashes = hashing.of_cells(name, train_cells, options, 0)
        else:
            counts, hashes = _counts(field, column, rows, labels, options)
        fingerprint = int(hashes @ factors)
        if at in large and isinstance(counts, Tally):
            for part, values in vocabularies.divided(counts, parts):
                yield at * parts + part, (values, fingerprint)
                fingerprint = 0
        else:
            yield at * parts, (counts, fingerprint)


def _counts(
    field: Field,
    column: pa.Array,
    used: NDArray[np.intp],
    labels: Labels,
    options: InputSettings,
) -> tuple[Tally | Counts, hashing.Hashes]:
    """The labels by value or by bucket, and a hash of each of the `used` cells."""
    if field.kind == "category":
        values, index = cells.texts(field.name, column, options)
        return tally.of_texts(values, index[used], labels), hashing.of_texts(values)[index[used]]
    numbers = cells.numbers(field.name, column, options)[used]
    # Small whole numbers differ in their high bits alone, which a product would push out.
    hashes = hashing.of_numbers(numbers)
    hashes ^= hashes >> np.uint64(32)
    if field.kind == "id":
        return tally.of_numbers(numbers, labels), hashes
    return tally.of_ranges(numbers, labels, field.edges), hashes


def _total(
    min_count: int, settings: Settings, key: int, pieces: list[tuple[Any, int]]
) -> tuple[Any, int]:
    """(a number's counts or a part of a vocabulary, its share of the fingerprint)."""
    counts, fingerprints = zip(*pieces, strict=True)
    if isinstance(counts[0], Tally):
        most = settings.profile.max_categories
        return vocabularies.pruned(counts, min_count, most), sum(fingerprints)
    return np.sum(counts, axis=0), sum(fingerprints)


def _finish(
    field: Field, totals: list[tuple[Any, int]], split: SplitPlan, settings: Settings
) -> Fitted:
    counts, fingerprints = zip(*totals, strict=True)
    if field.kind == "number":
        field = field.with_counts(counts[0])
    else:
        field = vocabularies.joined(field, counts, settings.profile.max_categories)
    if field.length:
        field = replace(field, list_rows=split.counts["train"])
    if weighing := split.splitter.weighing:
        field = replace(field, light_row=weighing.light_row)
    return Fitted(field, sum(fingerprints) % 2**64)
