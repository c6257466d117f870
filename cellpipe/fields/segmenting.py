"""A column as a few *segments*: its commonest values, or a number's fifths."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.fields import bins
from cellpipe.fields.field import Field
from cellpipe.fields.rates import Integers
from cellpipe.settings import InputSettings
from cellpipe.values import cells

MOST_VALUES, RANGES = 20, 5


def tallied(name: str, column: pa.Array, options: InputSettings) -> tuple[pa.Array, Integers]:
    """(the distinct texts of the cells that are not missing, their rows)."""
    values, index = cells.texts(name, column, options)
    counts = pc.value_counts(values.take(index))
    counts = counts.filter(pc.not_equal(counts.field("values"), ""))
    return counts.field("values"), counts.field("counts").to_numpy()


def fitted(name: str, values: pa.Array, rows: Integers, options: InputSettings) -> Field:
    """Its codes are the segments."""
    numbers, unreadable = cells.parse(values, options)
    is_finite = np.isfinite(numbers)
    if unreadable.any() or not is_finite.any():
        order = pc.sort_indices(
            pa.table([-rows, values], ["a", "b"]), [(n, "ascending") for n in "ab"]
        )
        return Field(name, "category", values=values.take(order[:MOST_VALUES]).to_pylist())
    if len(values) <= MOST_VALUES:
        return Field(name, "id", values=np.unique(numbers[~np.isnan(numbers)] + 0.0).tolist())
    order = np.argsort(numbers[is_finite])
    passed = rows[is_finite][order].cumsum()
    ranks = np.ceil(np.arange(1, RANGES) / RANGES * (passed[-1] - 1))
    edges = numbers[is_finite][order][passed.searchsorted(ranks, side="right")]
    return Field(name, "number", np.unique(edges).tolist())


def names(field: Field, form: cells.Form) -> list[str]:
    return bins.names(field, np.arange(field.size), form)
