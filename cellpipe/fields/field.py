"""A fitted field, and the one rule that turns its raw values into bucket codes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.fields import tally, transforms
from cellpipe.fields.transforms import Columns, Transform
from cellpipe.settings import InputSettings
from cellpipe.values import cells, lists, pseudonyms
from cellpipe.versions import Format

Kind = Literal["number", "id", "category"]
Codes = NDArray[np.int32]
"""(rows, the slots of some fields)."""

FORMAT = Format("fields")

MISSING = 0
OTHER = 1
_FEW_EDGES, _MANY_ROWS = 64, 2000


@dataclass(frozen=True, eq=False)
class Field:
    """Code 0 is a missing value.

    A number's code is 1 + the count of `edges` at or below it. A category's is 2 + its place in
    `values`, or 1 ("other") when it is not there. An id is a category that arrives as a number.
    A list has one code for each of its `length` slots, and is padded with code 0.
    """

    name: str
    kind: Kind
    edges: list[float] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """Training rows in each bucket, (size, classes), negatives first. For a list, its items."""
    length: int = 0
    """The most items of a list that are read; 0 for a plain field."""
    list_rows: list[int] = field(default_factory=list)
    """A list's `class_rows`, which its counts do not tell."""
    planes: NDArray[np.int64] | None = None
    """In a weighted table, all that `tally` counts. `counts` are then its rows."""
    light_row: float = 1.0
    """The units of weight of a light row."""
    transform: Transform | None = None
    """What derives its values. Without one, they are those of the column of its name."""
    as_missing: tuple[float, ...] = ()
    """The special values that no training row had. They get a missing value's code."""
    of_few: list[int] = field(default_factory=list)
    """The places of the values that are rare although their counts are high."""
    salt: str = ""
    """With one, the field is `hidden`: its rare values are pseudonyms."""

    @cached_property
    def is_rare(self) -> cells.Mask:
        """For each of the values, whether so few rows or clients hold it that it may name one."""
        is_rare = self.counts[2 : 2 + len(self.values)].sum(axis=1) < pseudonyms.FEWEST_HOLDERS
        is_rare[self.of_few] = True
        return is_rare

    @cached_property
    def hidden(self) -> "Field":
        """As it may be published. It gives every value the same code as before."""
        if self.salt or not self.is_rare.any():
            return self
        # From what a column's coarse and fine fields have in common, so that they agree.
        salt = storage.digest([self.name, self.counts.sum(axis=0).tolist()])[:16]
        paired = zip(self.values, self.is_rare.tolist(), strict=True)
        values = [pseudonyms.of(value, salt) if is_rare else value for value, is_rare in paired]
        return replace(self, values=values, salt=salt)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.transform.sources if self.transform else (self.name,)

    def values_in(self, columns: Columns, options: InputSettings) -> pa.Array:
        return self.transform.apply(columns, options) if self.transform else columns[self.name]

    def codes_in(self, columns: Columns, options: InputSettings) -> NDArray[np.int32]:
        return self.encode(self.values_in(columns, options), options)

    @property
    def tallied(self) -> NDArray[np.int64]:
        return self.counts if self.planes is None else self.planes

    def with_counts(self, tallied: NDArray[np.int64], **changes: Any) -> "Field":
        planes = tallied if tallied.ndim > 2 else None
        return replace(self, counts=tally.rows(tallied), planes=planes, **changes)

    @property
    def weighted(self) -> NDArray[Any]:
        """`counts` as the weights have them, scaled to add up to the effective rows."""
        if self.planes is None:
            return self.counts
        units = tally.weighted(self.planes)
        return units * (tally.effective(self.planes.sum(axis=0)[None]) / max(units.sum(), 1))

    def drawn(self, contrast: int | None = None) -> "Field":
        """As counted on the rows drawn by weight, and with any one class against the rest."""
        counts = self.counts if self.planes is None else self.planes[:, tally.DRAWN]
        counts, list_rows = (
            against_rest(one, contrast) for one in (counts, np.array([self.list_rows], int))
        )
        return replace(self, counts=counts, planes=None, list_rows=list_rows[0].tolist())

    @property
    def slots(self) -> int:
        return self.length or 1

    @property
    def class_rows(self) -> list[int]:
        """The training rows of each class."""
        return self.list_rows or self.counts.sum(axis=0).tolist()

    @property
    def size(self) -> int:
        return 2 + (len(self.edges) if self.kind == "number" else len(self.values))

    @property
    def quantiles(self) -> NDArray[np.float64]:
        """For each bucket but the missing one, the share of training rows below its middle."""
        rows = self.weighted[1:].sum(axis=1)
        return (np.cumsum(rows) - rows / 2) / max(rows.sum(), 1)

    @property
    def unknown_share(self) -> float:
        """The share of new rows to expect as missing or "other", if they are like training's.

        New values are about as common as the values that training saw once (Good and Turing).
        """
        rows, once = self.weighted.sum(axis=1), self.counts[2:].sum(axis=1) == 1
        unknown = 0 if self.kind == "number" else rows[OTHER] + rows[2:][once].sum()
        return float((rows[MISSING] + unknown) / rows.sum())

    def encode(self, array: pa.Array, options: InputSettings) -> NDArray[np.int32]:
        """(rows,) codes, or (rows, length) for a list."""
        if self.kind != "category":
            return self.of_numbers(self.numbers(array, options))
        flat = lists.flat(self.name, array, options, self.length)
        values, index = cells.texts(self.name, flat, options)
        return self._by_row(self.of_values(values.to_numpy(zero_copy_only=False).tolist())[index])

    def numbers(self, array: pa.Array, options: InputSettings) -> cells.Numbers:
        """Of a number or an id, in the shape of the codes."""
        flat = lists.flat(self.name, array, options, self.length)
        return self._by_row(cells.numbers(self.name, flat, options))

    def text_codes(self, missing: Sequence[str] = ()) -> dict[str, int]:
        """Each spelling that a category knows. `missing` are the markers of a missing value."""
        codes = {value: code for code, value in enumerate(self.values, 2)}
        # A whole number that went through a float is the same category.
        codes |= {f"{v}.0": code for v, code in codes.items() if re.fullmatch("-?[0-9]+", v)}
        return codes | dict.fromkeys(missing, MISSING)

    def is_counted(self, codes: NDArray[np.int32]) -> cells.Mask:
        """Of each code, whether it is no padding of a list, and so among the `counts`."""
        return (codes != MISSING) | (np.arange(self.slots) == 0)

    def of_numbers(self, numbers: cells.Numbers) -> NDArray[np.int32]:
        """The codes of a number, or of an id."""
        if self.kind == "id":
            values, index = np.unique(numbers, return_inverse=True)
            codes = self.of_values(values.tolist())[index]
        else:
            codes = 1 + _edges_passed(numbers, self.edges)
        is_missing = np.isnan(numbers)
        for special in self.as_missing:
            is_missing |= numbers == special
        return np.where(is_missing, MISSING, codes).astype(np.int32)

    def of_values(self, values: Sequence[Any]) -> NDArray[np.int32]:
        """The codes of a category's texts, or of an id's numbers."""
        known = self._by_value
        if self.salt:
            values = [one if one in known else pseudonyms.of(one, self.salt) for one in values]
        return np.fromiter(map(known.get, values, repeat(OTHER)), np.int32, len(values))

    def _by_row(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.reshape(-1, self.length) if self.length else flat

    @cached_property
    def _by_value(self) -> dict[Any, int]:
        """Arrow's own look-up would hash all the values again for each chunk."""
        return {value: code for code, value in enumerate(self.values, 2)} | {"": MISSING}


def against_rest(counts: NDArray[Any], contrast: int | None) -> NDArray[Any]:
    """(values, classes) to (values, 2). None leaves them as they are."""
    if contrast is None or not counts.size:
        return counts
    return np.column_stack([counts.sum(axis=1) - counts[:, contrast], counts[:, contrast]])


def _edges_passed(numbers: cells.Numbers, edges: list[float]) -> NDArray[Any]:
    """How many are at or below each number. Comparing with a few is quicker than a search."""
    if len(edges) > _FEW_EDGES or numbers.size < _MANY_ROWS:
        return np.searchsorted(edges, numbers, side="right")
    passed = np.zeros(numbers.shape, np.uint8)
    for edge in edges:
        passed += (numbers >= edge).view(np.uint8)
    return passed


def sources_of(fields: Iterable[Field]) -> list[str]:
    return list(dict.fromkeys(name for field in fields for name in field.sources))


def spans(fields: Sequence[Field]) -> list[slice]:
    """The columns that each field has in a row of codes."""
    return [slice(*ends) for ends in pairwise([0, *accumulate(field.slots for field in fields)])]


def first_buckets(fields: Sequence[Field]) -> NDArray[np.int64]:
    """For each slot, where its field's buckets begin when all the fields' are laid end to end."""
    starts = np.cumsum([0, *(field.size for field in fields[:-1])])
    return starts.repeat([field.slots for field in fields])


def write_fields(uri: str, fields: Sequence[Field], hides: bool = True) -> None:
    """Only a file that stays in the work folder may list the rare values themselves."""
    fields = [f.hidden if hides else f for f in fields]

    def values(kind: Kind, item: pa.DataType) -> pa.Array:
        return pa.array([f.values if f.kind == kind else [] for f in fields], pa.large_list(item))

    columns = {
        "name": [f.name for f in fields],
        "kind": [f.kind for f in fields],
        "edges": pa.array([f.edges for f in fields], pa.list_(pa.float64())),
        "ids": values("id", pa.float64()),
        "categories": values("category", pa.large_string()),
        "counts": [f.counts.ravel() for f in fields],
        "length": [f.length for f in fields],
        "list_rows": pa.array([f.list_rows for f in fields], pa.list_(pa.int64())),
    }
    if any(f.planes is not None for f in fields):
        columns["planes"] = pa.array([f.tallied.ravel() for f in fields], pa.large_list(pa.int64()))
        columns["light_row"] = [f.light_row for f in fields]
    if any(f.transform for f in fields):
        columns["transform"] = [transforms.AS_JSON.dump_json(f.transform).decode() for f in fields]
    if any(f.as_missing for f in fields):
        columns["as_missing"] = pa.array([f.as_missing for f in fields], pa.list_(pa.float64()))
    if any(f.of_few for f in fields):
        columns["of_few"] = pa.array([f.of_few for f in fields], pa.large_list(pa.int64()))
    if any(f.salt for f in fields):
        columns["salt"] = [f.salt for f in fields]
    storage.write_table(uri, pa.table(columns), FORMAT)


def read_fields(uri: str) -> list[Field]:
    """A column that no field needs is left out of the file."""
    table = storage.read_table(uri, format=FORMAT)
    columns = [map(_in_python, column) for column in table.columns]
    return [
        _of_row(dict(zip(table.column_names, row, strict=True)))
        for row in zip(*columns, strict=True)
    ]


def _in_python(cell: pa.Scalar) -> Any:
    """Through numpy, which is many times as quick for a long list."""
    is_list = isinstance(cell, pa.ListScalar)
    return cell.values.to_numpy(zero_copy_only=False).tolist() if is_list else cell.as_py()


def _of_row(row: dict[str, Any]) -> Field:
    values = row["ids"] or row["categories"]
    size = 2 + len(row["edges"] or values)
    counts = np.array(row["counts"]).reshape(-1, len(row["counts"]) // size or 2)
    planes = np.reshape(row["planes"], (size, -1, counts.shape[1])) if "planes" in row else None
    return Field(
        row["name"],
        row["kind"],
        row["edges"],
        values,
        counts,
        row.get("length", 0),
        row.get("list_rows", []),
        planes,
        row.get("light_row", 1.0),
        transforms.AS_JSON.validate_json(row.get("transform", "null")),
        tuple(row.get("as_missing", ())),
        row.get("of_few", []),
        row.get("salt", ""),
    )
