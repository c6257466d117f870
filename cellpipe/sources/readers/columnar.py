"""Feather and Arrow IPC, ORC, and Parquet that was gzipped whole."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source

_FEATHER, _STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


def recognises(source: Source, start: bytes) -> bool:
    is_packed = start.startswith(b"PAR1") and source.uri.endswith(tuple(storage.COMPRESSIONS))
    # A text file's first name may begin with these letters too.
    is_orc = start.startswith(b"ORC") and b"\0" in start
    return is_packed or is_orc or start.startswith((_FEATHER, _STREAM))


def batches(source: Source) -> Iterator[pa.RecordBatch]:
    from pyarrow import dataset  # It loads pandas, which takes long.

    try:
        with reader.local_file(source.uri) as path, path.open("rb") as file:
            if (start := file.read(len(_STREAM))) == _STREAM:
                stream = pa.ipc.open_stream(pa.OSFile(str(path)))
            else:
                parquet = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
                kind = {b"PAR": parquet, b"ORC": "orc"}.get(start[:3], "ipc")
                stream = dataset.dataset(path, format=kind).scanner(batch_readahead=1).to_reader()
            yield from chain([stream.schema.empty_table()], stream)
    except pa.ArrowException as error:
        raise CellpipeError(
            f"{source.name} cannot be read as Feather, ORC or Parquet ({error}). Save it anew."
        ) from None
