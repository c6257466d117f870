"""A table of results as a file, in the format that its name promises."""

from collections.abc import Iterable
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.spreadsheets import FORMULA, NUMBER


def write(tables: Iterable[pa.Table], schema: pa.Schema, out: str) -> int:
    """Parquet when `out` ends in .parquet, and otherwise CSV. Returns the rows written."""
    is_parquet, tables = out.lower().endswith((".parquet", ".pq")), iter(tables)
    first, rows = next(tables, schema.empty_table()), 0
    with storage.Writer(out, "gzip" if out.endswith(".csv.gz") else None) as file:
        if is_parquet:
            schema = first.schema
            writer = pq.ParquetWriter(file, schema)
        else:
            header = csv.WriteOptions(quoting_header="needed" if len(schema) > 1 else "none")
            names = _as_text(pa.array(schema.names)).to_pylist()
            written = schema.empty_table().rename_columns(names).schema
            writer = csv.CSVWriter(file, written, write_options=header)
        with writer:
            for table in (_cast(table, schema) for table in chain([first], tables)):
                if not is_parquet:
                    table = pa.table(list(map(_as_text, table.columns)), names)
                writer.write_table(table)
                rows += len(table)
    return rows


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        return table.cast(schema)
    except pa.ArrowException as error:
        raise CellpipeError(
            f"The keys cannot be written: {error}. Each needs one plain type in all the files."
        ) from None


def _as_text(column: pa.Array) -> pa.Array:
    """Guarded, so that a spreadsheet shows text and does not run it."""
    if not pa.types.is_string(column.type):
        return column
    is_formula, is_number = (pc.match_substring_regex(column, form) for form in (FORMULA, NUMBER))
    guarded = pc.binary_join_element_wise("'", column, "")
    return pc.if_else(pc.and_not(is_formula, is_number), guarded, column)
