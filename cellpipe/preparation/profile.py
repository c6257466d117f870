"""Fit every field, coarse and fine, in two passes over the training rows.

The fine field is counted. Its buckets, gathered into fewer, are the coarse one's.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.fields import bins, kinds, tally, vocabularies
from cellpipe.fields.buckets import fit_edges
from cellpipe.fields.field import Field
from cellpipe.fields.recoding import coarsening
from cellpipe.fields.tally import Counts, Labels, Tally
from cellpipe.fields.transforms import Transform
from cellpipe.fields.vocabularies import Limit
from cellpipe.preparation.engine import Engine, Strip, by_columns, strips
from cellpipe.preparation.splitting.sides import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Table
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import cells, hashing, lists

FINER = 4
"""A fine number has so many times the buckets."""
ALL_VALUES = 2_000_000
"""The categories share this many values, which bounds memory and the size of the ONNX file."""
_FEW_BUCKETS = 8
_SAMPLE_SALT, _SAMPLE_CELLS = 3, 30_000_000


class Fitted(NamedTuple):
    field: Field
    """The coarse one."""
    fine: Field
    fingerprint: int
    """Equal for two fields whose training cells are equal."""
    is_unique: bool
    """Whether the sample showed it to be a unique id."""


class _Draft(NamedTuple):
    coarse: kinds.Draft
    fine: Field
    values: float = 0
    """At most about so many may be found in all the rows of a plain category."""
    is_large: bool = False


class _Owned(NamedTuple):
    """Rows of whole numbers, where clients recur."""

    hashes: hashing.Hashes
    clients: hashing.Hashes
    classes: NDArray[np.int8]
    numbers: cells.Numbers

    def once_each(self) -> "_Owned":
        """One row for each value of each client."""
        order = np.lexsort((self.classes, self.hashes, self.numbers, self.clients))
        is_another = (np.diff(self.clients[order]) != 0) | (np.diff(self.numbers[order]) != 0)
        return _Owned._make(one[order[np.append(True, is_another)]] for one in self)


class _Sample(NamedTuple):
    tally: Tally
    longest: int | None
    """Of a list column's lists."""
    owned: _Owned | None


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
    rows = split.rows("train")
    sample_rows = settings.profile.sample_rows or min(
        max(_SAMPLE_CELLS // max(len(table.fields), 1), 10_000), 200_000
    )
    share = min(sample_rows / rows, 1)
    tasks = strips(table.chunks, len(wanted))
    by_place = by_columns(
        engine,
        partial(_sample, wanted, split.splitter, share, settings),
        partial(_draft, wanted, table.rows, share, settings),
        tasks,
        "sampling",
    )
    drafts = [by_place[at] for at in range(len(wanted))]
    if errors := [draft.coarse.error for draft in drafts if draft.coarse.error]:
        more = [f"... and {len(errors) - 10} more columns."] if len(errors) > 10 else []
        raise CellpipeError("\n".join([f"Column {error}" for error in errors[:10]] + more))

    parts, limits = vocabularies.parts_for(rows), _limits(drafts, split, settings)
    totals = by_columns(
        engine,
        partial(_count, drafts, parts, split.splitter, settings),
        partial(_total, drafts, parts, limits),
        tasks,
        "counting",
    )
    by_field = defaultdict(list)
    for key, total in totals.items():
        by_field[key // parts].append(total)
    return (
        [_finish(one, by_field[at], limits, split, settings) for at, one in enumerate(drafts)],
        [draft.coarse.warning for draft in drafts if draft.coarse.warning],
    )


def default_min_count(rows: int) -> int:
    """The paper's 20 suits millions of rows; on 30,000 it throws most categories away."""
    return min(max(round(math.sqrt(rows) / 80), 2), 20)


def _limits(drafts: list[_Draft], split: SplitPlan, settings: Settings) -> tuple[Limit, Limit]:
    """(on a coarse vocabulary, on a fine one). What one category leaves, the others get."""
    most = settings.profile.max_categories
    coarse = Limit(settings.profile.min_count or default_min_count(split.effective_rows), most)
    left = max(ALL_VALUES, most)
    for done, values in enumerate(sorted(min(draft.values, most) for draft in drafts)):
        if values > (even := left // (len(drafts) - done)):
            return coarse, Limit(settings.trees.min_count, even)
        left -= int(values)
    return coarse, Limit(settings.trees.min_count, most)


def _sample(
    fields: list[Field], splitter: Splitter, share: float, settings: Settings, strip: Strip
) -> Iterator[tuple[int, _Sample]]:
    chunk, span = strip
    marks = splitter.marks(chunk)
    is_sampled = (marks.sides == TRAIN) & (hashing.uniform(marks.hashes, _SAMPLE_SALT) < share)
    if not is_sampled.any():
        return
    rows, labels = pa.array(np.flatnonzero(is_sampled)), marks.counted.take(is_sampled)
    found = splitter.clients
    ids = found.columns if found and found.is_id else []
    columns = chunk.values(fields[span.start : span.stop], settings.input)
    for at, (name, column) in enumerate(columns, span.start):
        sample, cell_labels, longest, owned = column.take(rows), labels, None, None
        if lists.holds(name, sample, settings.input):
            items = lists.items(name, sample, settings.input)
            sample, cell_labels, longest = (
                items.values,
                labels.take(items.rows),
                int(items.lengths.max()),
            )
        sample = cells.plain(name, sample)
        if pa.types.is_floating(sample.type):
            tallied = tally.of_numbers(
                numbers := cells.numbers(name, sample, settings.input), cell_labels
            )
            is_whole = longest is None and not (numbers > np.floor(numbers)).any()
            if marks.clients is not None and is_whole and name not in ids:
                parts = marks.hashes[is_sampled], marks.clients[is_sampled], labels.classes, numbers
                owned = _Owned._make(one[~np.isnan(numbers)] for one in parts)
        else:
            tallied = tally.of_texts(*cells.texts(name, sample, settings.input), cell_labels)
        yield at, _Sample(tallied, longest, owned)


def _draft(
    fields: list[Field],
    all_rows: int,
    share: float,
    settings: Settings,
    at: int,
    pieces: list[_Sample],
) -> _Draft:
    name, merged = fields[at].name, tally.merge([piece.tally for piece in pieces])
    lengths = [piece.longest for piece in pieces if piece.longest is not None]
    if transform := fields[at].transform:
        draft = kinds.draft_derived(transform, merged, max(lengths, default=0), settings)
    elif lengths:
        draft = kinds.draft_list(name, merged, max(lengths), settings)
    else:
        draft = kinds.draft(name, merged, all_rows, settings, _by_client(pieces, merged, settings))
    is_number = draft.field.kind == "number" and not draft.field.length
    if name in settings.monotone and not is_number and not draft.error:
        error = f"{name!r} does not hold single numbers, so --monotone cannot order it."
        draft = draft._replace(error=error)
    if draft.is_unique and name in settings.forced:
        draft = draft._replace(is_unique=False)
    if draft.is_unique and is_number:  # Its values may recur after all, outside the sample.
        draft = draft._replace(field=Field(name, "id"))
    field, is_large = draft.field, len(merged.values) > vocabularies.MANY_VALUES
    if draft.error or field.length:
        return _Draft(draft, field, 0, is_large)
    if field.kind == "number":
        return _Draft(draft, _finer(field, merged, settings))
    # New values are about as common as those that the sample has once (Good and Turing).
    once = int(np.count_nonzero(tally.rows(merged.counts).sum(axis=1) == 1))
    values = len(merged.values) + once * (1 / share - 1)
    return _Draft(draft, field, values, values > vocabularies.MANY_VALUES)


def _by_client(pieces: list[_Sample], merged: Tally, settings: Settings) -> Tally | None:
    owned = [piece.owned for piece in pieces if piece.owned]
    if not owned or len(merged.values) <= settings.profile.buckets:
        return None
    rows = _Owned._make(map(np.concatenate, zip(*owned, strict=True))).once_each()
    return tally.of_numbers(rows.numbers, Labels(rows.classes, merged.counts.shape[-1]))


def _finer(coarse: Field, sample: Tally, settings: Settings) -> Field:
    if coarse.size <= _FEW_BUCKETS or settings.of_column(coarse.name).edges:
        return coarse
    numbers = cells.numbers(coarse.name, sample.values, settings.input) + 0.0
    present = ~np.isnan(numbers)
    values, counts = tally.merge([Tally(pa.array(numbers[present]), sample.counts[present])])
    rows, buckets = tally.weighted(counts).sum(axis=1), FINER * settings.profile.buckets
    edges = fit_edges(values.to_numpy(), rows, buckets, settings.special(coarse.name))
    return replace(coarse, edges=np.union1d(coarse.edges, edges).tolist())


def _count(
    drafts: list[_Draft], parts: int, splitter: Splitter, settings: Settings, strip: Strip
) -> Iterator[tuple[int, tuple[Tally | Counts, int]]]:
    """Each field has `parts` keys. Only a large vocabulary uses more than the first."""
    chunk, span = strip
    marks = splitter.marks(chunk)
    rows = np.flatnonzero(marks.sides == TRAIN)
    if not len(rows):
        return
    labels, factors = marks.counted.take(rows), marks.hashes[rows] | np.uint64(1)
    options, fields = settings.input, [draft.fine for draft in drafts]
    columns = chunk.values(fields[span.start : span.stop], options)
    for at, (name, column) in enumerate(columns, span.start):
        field = fields[at]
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
        if drafts[at].is_large and isinstance(counts, Tally):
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
    drafts: list[_Draft],
    parts: int,
    limits: tuple[Limit, Limit],
    key: int,
    pieces: list[tuple[Any, int]],
) -> tuple[Any, int]:
    """(a number's counts or a part of a vocabulary, its share of the fingerprint)."""
    (counts, fingerprints), draft = zip(*pieces, strict=True), drafts[key // parts]
    if draft.fine.kind == "number":
        return np.sum(counts, axis=0), sum(fingerprints)
    coarse, fine = limits
    most = 0 if draft.fine.length else math.ceil(fine.most / (parts if draft.is_large else 1))
    return vocabularies.pruned(counts, [coarse, Limit(fine.rows, most)]), sum(fingerprints)


def _finish(
    draft: _Draft,
    totals: list[tuple[Any, int]],
    limits: tuple[Limit, Limit],
    split: SplitPlan,
    settings: Settings,
) -> Fitted:
    (counts, fingerprints), fine = zip(*totals, strict=True), draft.fine
    if fine.length:
        fine = replace(fine, list_rows=split.counts["train"])
    if weighing := split.splitter.weighing:
        fine = replace(fine, light_row=weighing.light_row)
    if fine.kind == "number":
        fine, special = fine.with_counts(counts[0]), settings.special(fine.name)
        seen = bins.special_codes(fine, special).values()
        fine = replace(fine, as_missing=tuple(value for value in special if value not in seen))
        coarse = draft.coarse.field
        gathered = tally.summed(coarsening(fine, coarse), fine.tallied, coarse.size)
        coarse = fine.with_counts(gathered, edges=coarse.edges)
    else:
        fine = vocabularies.joined(fine, counts, limits)
        coarse = vocabularies.frequent(fine, limits[0].rows)
    return Fitted(coarse, fine, sum(fingerprints) % 2**64, draft.coarse.is_unique)
