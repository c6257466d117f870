"""Feather and Arrow IPC, ORC, and Parquet that was gzipped whole."""

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source

_FEATHER, _STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


def recognises(source: Source, start: bytes) -> bool:
    is_packed = start.startswith(b"PAR1") and source.uri.endswith(tuple(storage.COMPRESSIONS))
    # A text file's first name may begin with these letters too.
    is_orc = start.startswith(b"ORC") and b"\0" in start
    return is_packed or is_orc or start.startswith((_FEATHER, _STREAM))


def stage(source: Source, uri: str) -> list[Part]:
    from pyarrow import dataset  # It loads pandas, which takes long.

    source.refuse_a_fragment()
    try:
        with reader.local_file(source.uri) as path, pa.OSFile(str(path)) as file:
            start = file.read(len(_FEATHER))
            file.seek(0)
            if start.startswith(b"PAR1"):
                storage.copy(file, uri)
                return [Part(uri, source.name)]
            if start.startswith(_STREAM):
                batches = pa.ipc.open_stream(file)
            else:
                kind = "orc" if start.startswith(b"ORC") else "ipc"
                batches = dataset.dataset(path, format=kind).scanner(batch_readahead=1).to_reader()
            return reader.write(uri, source.name, batches.schema, batches)
    except pa.ArrowException as error:
        raise CellpipeError(
            f"{source.name} cannot be read as Feather or ORC ({error}). Save it as Parquet."
        ) from None
