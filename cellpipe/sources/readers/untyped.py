"""Columns whose cells have each a type of their own, as in JSON and SQLite.

A column gets one type for all its rows, so its cells wait on disk until the last has been seen.
"""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa

from cellpipe.sources import delimited
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.values import as_text

BATCH_CELLS = 2**20
Columns = Mapping[str, Sequence[Any]]
# Preparation reports such a column as unsupported, as it does a record in Parquet.
_RECORD = pa.struct({"json": pa.string()})


@dataclass
class _Seen:
    """What a column has held. A list's items count as its cells."""

    types: set[type] = field(default_factory=set)
    largest: int = 0
    has_lists: bool = False

    def add(self, values: Sequence[Any]) -> None:
        types = set(map(type, values))
        if list in types:
            self.has_lists, values = True, list(chain.from_iterable(map(_listed, values)))
            types = set(map(type, values))
        self.types |= types - {type(None)}
        if int in types:
            self.largest = max(self.largest, *(abs(one) for one in values if type(one) is int))

    @property
    def kind(self) -> pa.DataType:
        if self.types & {list, dict}:
            return _RECORD
        kind = pa.string()
        if self.types == {int} and self.largest < 2**63:
            kind = pa.int64()
        elif {float} <= self.types <= {int, float} and self.largest <= EXACT_INTEGERS:
            kind = pa.float64()
        return pa.list_(kind) if self.has_lists else kind


def write(uri: str, source: str, batches: Iterable[Columns], decimal: str) -> list[Part]:
    """A column that a batch lacks is missing there."""
    seen: dict[str, _Seen] = defaultdict(_Seen)
    with tempfile.TemporaryFile(prefix="cellpipe-") as spool:
        count = 0
        for batch in batches:
            for name, values in batch.items():
                seen[name].add(values)
            delimited.check_width(source, len(seen))
            pickle.dump(batch, spool)
            count += 1
        schema = pa.schema({name: one.kind for name, one in seen.items()})

        def typed() -> Iterator[pa.Table]:
            spool.seek(0)
            for columns in (pickle.load(spool) for _ in range(count)):
                absent = [None] * max(map(len, columns.values()), default=0)
                arrays = [
                    _array(columns.get(one.name, absent), one.type, decimal) for one in schema
                ]
                yield pa.table(arrays, schema=schema)

        return reader.write(uri, source, schema, typed())


def _array(values: Sequence[Any], kind: pa.DataType, decimal: str) -> pa.Array:
    if kind == _RECORD:
        values = [{"json": as_text(value)} for value in values]
    elif kind == pa.string():
        values = [as_text(value, decimal) for value in values]
    elif kind == pa.list_(pa.string()):
        values = [[as_text(item, decimal) for item in _listed(value)] for value in values]
    elif pa.types.is_list(kind):
        values = list(map(_listed, values))
    return pa.array(values, kind)


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None or value != value else [value]
