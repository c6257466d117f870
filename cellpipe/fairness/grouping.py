"""From a raw table's protected columns to their groups, and from those to rows' weights."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import segmenting
from cellpipe.fields.field import Field
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting.sides import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.records.protected import Grouping, Groups
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import cells, hashing
from cellpipe.values.categories import Category
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

_ROWS, _SALT = 500_000, 16

Reweighing = Mapping[str, Mapping[str, float]]
"""As the setting `fairness.reweigh`."""


def fit(table: Table, split: SplitPlan, settings: Settings, engine: Engine) -> list[Grouping]:
    """From a sample of the training rows."""
    if not (names := list(dict.fromkeys(settings.protected))):
        return []
    sample = partial(_sample, names, split.splitter, _ROWS / split.rows("train"), settings.input)
    texts, forms, whose = zip(*engine.map(sample, table.chunks, "groups"), strict=True)
    clients = None if whose[0] is None else np.concatenate(whose)
    found = []
    for name in names:
        column, notation = (
            pa.concat_arrays([t[name] for t in texts]),
            table.schema.columns.get(name),
        )
        field = _field(name, column, clients, settings)
        if isinstance(notation, Category):  # Training's own knows the rare values too.
            notation = Category(notation.of, tuple(field.values) * (field.kind == "category"))
        found.append(
            Grouping(
                column=name,
                kind=field.kind,
                edges=field.edges,
                values=field.values,
                names=segmenting.names(field, cells.common_form(one[name] for one in forms)),
                notation=notation,
            )
        )
    factors(found, settings.fairness.reweigh)  # A misspelt group is told before any training.
    return found


def of_chunk(groupings: Sequence[Grouping], options: InputSettings, chunk: Chunk) -> Groups:
    """(protected columns, rows)."""
    read = _cells([one.column for one in groupings], chunk)
    return np.stack([one.of(read[one.column], options, chunk.first_row + 1) for one in groupings])


def factors(groupings: Sequence[Grouping], reweighing: Reweighing) -> list[Numbers]:
    """For each column, (groups, classes): what a row's weight is multiplied by in learning.

    They are the costs of the Lagrangian of equal approval rates (Agarwal et al., 2018).
    """
    tables = []
    for one in groupings if any(reweighing.values()) else ():
        given = reweighing.get(one.column, {})
        if unknown := [name for name in given if name not in one.names]:
            raise CellpipeError(
                f"fairness.reweigh names {listing(unknown)}, but the groups of {one.column!r} are "
                f"{listing(one.names, len(one.names))}."
            )
        tables.append(1 + np.outer([given.get(name, 0.0) for name in one.names], [-1.0, 1.0]))
    return tables


def _cells(names: Sequence[str], chunk: Chunk) -> dict[str, pa.Array]:
    """A column that the chunk's file lacks is missing in all its rows."""
    present = chunk.columns()
    read = dict(chunk.read([name for name in names if name in present]))
    return dict.fromkeys(names, pa.nulls(chunk.rows, pa.string())) | read


def _sample(
    names: Sequence[str], splitter: Splitter, share: float, options: InputSettings, chunk: Chunk
) -> tuple[dict[str, pa.Array], dict[str, cells.Form], Hashes | None]:
    """(each column's texts, how each is written, the rows' clients)."""
    marks, texts, forms = splitter.marks(chunk), {}, {}
    rows = (marks.sides == TRAIN) & (hashing.uniform(marks.hashes, _SALT) < share)
    for name, column in _cells(names, chunk).items():
        values, index = cells.texts(name, column, options)
        texts[name], forms[name] = values.take(index[rows]), cells.form(name, column, options)
    return texts, forms, marks.take(rows).clients


def _field(name: str, texts: pa.Array, clients: Hashes | None, settings: Settings) -> Field:
    given = settings.of_column(name)
    if given.edges:
        return Field(name, "number", sorted({*given.edges}))
    values, holders = segmenting.tallied(name, texts, settings.input, clients)
    if given.kind == "category":  # Numbers that are codes have no ranges.
        kept = np.argsort(-holders, kind="stable")[: segmenting.MOST_VALUES]
        kept = kept[holders[kept] >= FEWEST_HOLDERS]
        values, holders = values.take(kept), holders[kept]
    return segmenting.fitted(name, values, holders, settings.input)
