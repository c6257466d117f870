"""The latest version of a Delta table."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow import fs

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source
from cellpipe.sources.table_files import BATCH_CELLS


def batches(source: Source) -> Iterator[pa.RecordBatch]:
    from pyarrow import dataset  # It loads pandas, which takes long.

    with _opened(source) as (deltalake, table):
        system, path = storage.locate(source.uri)
        try:
            files = table.to_pyarrow_dataset(
                filesystem=fs.SubTreeFileSystem(path, system),
                parquet_read_options=dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us"),
            )
            rows = max(min(2**16, BATCH_CELLS // len(files.schema)), 1)
            stream = files.scanner(batch_size=rows, fragment_readahead=1).to_reader()
        except deltalake.exceptions.DeltaProtocolError:
            # This knows deletion vectors and column mapping too, but keeps no order of rows.
            stream = pa.RecordBatchReader.from_stream(table.scan())
        yield from chain([stream.schema.empty_table()], stream)


def fingerprint(source: Source) -> str:
    with _opened(source) as (_, table):
        return storage.digest([table.metadata().id, table.version()])


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Any, Any]]:
    """(the library, the table)."""
    deltalake = reader.library("deltalake", "delta", source)
    is_plain = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
    options = {"allow_http": "true"} if is_plain and source.uri.startswith("s3://") else None
    try:
        yield deltalake, deltalake.DeltaTable(source.uri, storage_options=options)
    except (deltalake.exceptions.DeltaError, pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise CellpipeError(f"The Delta table {source.name} cannot be read: {reason}") from None
