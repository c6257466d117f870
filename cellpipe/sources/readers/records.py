"""Records whose cells have each a type of their own, as in JSON and SQLite.

A column gets one type for all its rows, so the records wait on disk until the last has been seen.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from cellpipe.sources import table_files
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.sources.readers.reader import Source
from cellpipe.sources.readers.values import as_text

BATCH_CELLS = 2**20
# Preparation reports such a column as unsupported, as it does a record in Parquet.
_RECORD = pa.struct({"json": pa.string()})


def tables(
    source: Source, records: Iterator[dict[str, Any]], names: Iterable[str] = ()
) -> Iterator[pa.Table]:
    held: dict[str, set[str]] = {name: set() for name in names}
    with tempfile.TemporaryFile(prefix="cellpipe-") as spool:
        count = 0
        while batch := list(islice(records, BATCH_CELLS // (len(held) or 4096) + 1)):
            held = {name: set() for one in [held, *batch] for name in one} | held
            table_files.check_width(source.name, len(held))
            for name, kinds in held.items():
                kinds |= _kinds([record.get(name) for record in batch])
            pickle.dump(batch, spool)
            count += 1
        spool.seek(0)
        schema = pa.schema({name: _type(kinds) for name, kinds in held.items()})
        yield schema.empty_table()
        for batch in (pickle.load(spool) for _ in range(count)):
            yield pa.table([_array(batch, one, source.decimal) for one in schema], schema=schema)


def _kinds(cells: list[Any]) -> set[str]:
    """The names of their types. A list's items count as cells, and a list among them as a dict."""
    kinds = {kind.__name__ for kind in set(map(type, cells))} - {"NoneType"}
    if "list" in kinds:
        items = _kinds([item for cell in cells for item in _listed(cell)])
        return {"dict"} if "list" in items else items | {"list"}
    largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
    if largest >= 2**63:
        return {*kinds, "str"}
    return {*kinds, "long"} if largest > EXACT_INTEGERS else kinds


def _type(kinds: set[str]) -> pa.DataType:
    if "dict" in kinds:
        return _RECORD
    if "list" in kinds:
        return pa.list_(_type(kinds - {"list"}))
    if kinds in ({"float"}, {"float", "int"}):
        return pa.float64()
    return pa.int64() if kinds - {"long"} == {"int"} else pa.string()


def _array(batch: list[dict[str, Any]], column: pa.Field, decimal: str) -> pa.Array:
    name, kind = column.name, column.type
    cells = [record.get(name) for record in batch]
    if kind == _RECORD:
        cells = [{"json": as_text(cell)} for cell in cells]
    elif kind == pa.string():
        cells = [as_text(cell, decimal) for cell in cells]
    elif kind == pa.list_(pa.string()):
        cells = [[as_text(item, decimal) for item in _listed(cell)] for cell in cells]
    return pa.array(map(_listed, cells) if pa.types.is_list(kind) else cells, kind)


def _listed(cell: Any) -> list[Any]:
    return cell if type(cell) is list else [] if cell is None or cell != cell else [cell]
