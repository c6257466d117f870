"""A column as a few *segments*: its commonest values, or a number's fifths."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.fields import bins
from cellpipe.fields.field import Field
from cellpipe.fields.rates import Integers
from cellpipe.settings import InputSettings
from cellpipe.values import cells
from cellpipe.values.hashing import Hashes
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

MOST_VALUES, RANGES = 20, 5


def tallied(
    name: str, column: pa.Array, options: InputSettings, clients: Hashes | None = None
) -> tuple[pa.Array, Integers]:
    """(the distinct texts of the cells that are not missing, their rows or else their clients)."""
    values, index = cells.texts(name, column, options)
    texts = values.take(index)
    if clients is not None:
        holdings = pa.table({"text": texts, "client": clients})
        texts = holdings.group_by(["text", "client"], use_threads=False).aggregate([])["text"]
    counts = pc.value_counts(texts)
    counts = counts.filter(pc.not_equal(counts.field("values"), ""))
    return counts.field("values"), counts.field("counts").to_numpy()


def fitted(name: str, values: pa.Array, rows: Integers, options: InputSettings) -> Field:
    """Its codes are the segments. A rare value has none of its own."""
    numbers, unreadable = cells.parse(values, options)
    is_finite, is_common = np.isfinite(numbers), rows >= FEWEST_HOLDERS
    if unreadable.any() or not is_finite.any():
        order = pc.sort_indices(
            pa.table([-rows, values], ["a", "b"]), [(n, "ascending") for n in "ab"]
        )
        shown = order[: min(MOST_VALUES, np.count_nonzero(is_common))]
        return Field(name, "category", values=values.take(shown).to_pylist())
    if len(values) <= MOST_VALUES:
        shown = numbers[is_common & ~np.isnan(numbers)]
        return Field(name, "id", values=np.unique(shown + 0.0).tolist())
    order = np.argsort(numbers[is_finite])
    passed = rows[is_finite][order].cumsum()
    ranks = np.ceil(np.arange(1, RANGES) / RANGES * (passed[-1] - 1))
    edges = numbers[is_finite][order][passed.searchsorted(ranks, side="right")]
    return Field(name, "number", np.unique(edges).tolist())


def names(field: Field, form: cells.Form) -> list[str]:
    return bins.names(field, np.arange(field.size), form)
