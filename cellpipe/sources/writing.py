"""A table of results as a file, in the format that its name promises."""

import importlib.util
import posixpath
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv
from pydantic_core import to_json

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import arrow_types
from cellpipe.sources.spreadsheets import FORMULA, NUMBER

SHEET_ROWS = 2**20
_FORMATS = "csv", "tsv", "parquet", "jsonl", "json", "xlsx", "feather", "orc"
_ALIASES = {"pq": "parquet", "ndjson": "jsonl", "arrow": "feather", "ipc": "feather", "tab": "tsv"}
# These endings promise nothing, as in scores.txt, scores.v2 and scores.2024-03-01.
_PLAIN = re.compile(r"txt|dat|out|tmp|v?(\d\d.*|\d?)")


def check(out: str) -> str:
    """The format that the name promises. One that cannot be written is refused."""
    name = PurePosixPath(out.lower())
    ending = (name.with_suffix("") if name.suffix in storage.COMPRESSIONS else name).suffix[1:]
    kind = "csv" if _PLAIN.fullmatch(ending) else _ALIASES.get(ending, ending)
    if kind not in _FORMATS:
        raise CellpipeError(
            f"Cannot write {out} as {ending}. End its name in .{', .'.join(_FORMATS)}, "
            "and add .gz to compress it."
        )
    if kind == "xlsx" and not importlib.util.find_spec("xlsxwriter"):
        raise CellpipeError(f"Writing {out} needs the extra 'excel': pip install 'cellpipe[excel]'")
    return kind


def write(tables: Iterable[pa.Table], schema: pa.Schema, out: str) -> int:
    """Returns the rows written. Text has the `schema`, and the others the first table's types."""
    kind, tables, rows = check(out), iter(tables), 0
    first = next(tables, schema.empty_table())
    plain = (lambda table: table) if kind == "parquet" else _plain
    schema = schema if kind in ("csv", "tsv") else plain(first).schema

    def alike() -> Iterator[pa.Table]:
        nonlocal rows
        for table in chain([first], tables):
            rows += len(table)
            yield plain(table).cast(schema)

    compression = storage.COMPRESSIONS.get(PurePosixPath(out.lower()).suffix)
    storage.sweep(posixpath.dirname(storage.absolute(out)))
    try:
        with storage.new_file(out, compression) as file:
            if kind == "xlsx":
                _workbook(file, schema, alike())
            elif kind.startswith("json"):
                _json(file, alike(), is_array=kind == "json")
            else:
                _by_arrow(file, schema, alike(), kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise CellpipeError(
            f"The keys cannot be written: {error}. Each needs one plain type in all the files."
        ) from None
    return rows


def _plain(table: pa.Table) -> pa.Table:
    columns = (arrow_types.common(column.combine_chunks()) for column in table.columns)
    return pa.table(list(columns), table.schema.names)


def _by_arrow(
    file: pa.NativeFile, schema: pa.Schema, tables: Iterator[pa.Table], kind: str
) -> None:
    if kind == "orc":
        from pyarrow import orc

        writer = orc.ORCWriter(file, compression="zstd")
    elif kind in ("parquet", "feather"):
        writer = (pq.ParquetWriter if kind == "parquet" else pa.ipc.new_file)(file, schema)
    else:
        names = _guarded(pa.array(schema.names)).to_pylist()
        tables = (pa.table(list(map(_guarded, table.columns)), names) for table in tables)
        options = csv.WriteOptions(
            delimiter="\t" if kind == "tsv" else ",",
            quoting_header="needed" if len(schema) > 1 else "none",
        )
        written = schema.empty_table().rename_columns(names).schema
        writer = csv.CSVWriter(file, written, write_options=options)
    with writer:
        for table in tables:
            writer.write(table)


def _json(file: pa.NativeFile, tables: Iterator[pa.Table], is_array: bool) -> None:
    records = (record for table in tables for record in table.to_pylist())
    file.write(b"[\n" * is_array)
    for number, record in enumerate(records):
        file.write(b"," * (is_array and number > 0) + to_json(record, inf_nan_mode="null") + b"\n")
    file.write(b"]\n" * is_array)


def _workbook(file: pa.NativeFile, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    import xlsxwriter

    options = dict.fromkeys(["constant_memory", "remove_timezone", "nan_inf_to_errors"], True)
    rows = (record.values() for table in tables for record in table.to_pylist())
    with xlsxwriter.Workbook(
        file, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}
    ) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(chain([schema.names], rows)):
            if number == SHEET_ROWS:
                raise CellpipeError(
                    f"A sheet holds at most {SHEET_ROWS - 1:,} rows. Write .csv or .parquet."
                )
            for place, cell in enumerate(row):
                # A spreadsheet keeps 15 digits, which a long id exceeds.
                is_long = isinstance(cell, int | Decimal) and not -(10**15) < cell < 10**15
                if is_long or isinstance(cell, str | list | dict):
                    sheet.write_string(number, place, str(cell))
                else:
                    sheet.write(number, place, cell)


def _guarded(column: pa.Array) -> pa.Array:
    """So that a spreadsheet shows text and does not run it."""
    if not pa.types.is_string(column.type):
        return column
    is_formula, is_number = (pc.match_substring_regex(column, form) for form in (FORMULA, NUMBER))
    guarded = pc.binary_join_element_wise("'", column, "")
    return pc.if_else(pc.and_not(is_formula, is_number), guarded, column)
