"""JSON Lines, and a JSON array of records, which DuckDB streams."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.sources import decoding
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import records
from cellpipe.sources.readers.reader import Source

_START = re.compile(r'\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\}\s*[,{])')
_ENDING = re.compile(r"\.(json|jsonl|ndjson)(\.(gz|bz2|zst|lz4))?$", re.IGNORECASE)
_QUERY = f"from read_json_objects(?, format = auto, maximum_object_size = {decoding.MAX_ROW_BYTES})"


def recognises(source: Source, start: bytes) -> bool:
    text = start.decode(json.detect_encoding(start), "replace")
    return bool(_START.match(text) or _ENDING.search(source.name))


def batches(source: Source) -> Iterator[pa.Table]:
    import duckdb  # Training imports this package on machines without DuckDB.

    with (
        tempfile.TemporaryDirectory(prefix="cellpipe-") as folder,
        duckdb.connect(config={"threads": 1}) as connection,
    ):
        copy, ends = Path(folder, "records"), ""
        with copy.open("w", encoding="utf-8") as file:
            for _, text in decoding.blocks(Part(source.uri, source.name)):
                file.write(text)
                ends += (bare := text.strip("\ufeff \t\r\n"))[:1] + bare[-1:]
        try:
            if ends.startswith("[") and not ends.endswith("]"):
                raise ValueError("its array does not end, so it may have been cut off")
            connection.execute("set enable_progress_bar = false")
            yield from records.tables(source, _records(connection.execute(_QUERY, [str(copy)])))
        except (duckdb.Error, ValueError, RecursionError) as error:
            said = getattr(error, "msg", str(error))
            reason = said.rpartition(f'{copy}", ')[2].partition("\n")[0].strip(". ")
            # DuckDB counts one too many.
            reason = re.sub(r"(?<=line |alue )\d+", lambda at: str(int(at[0]) - 1), reason)
            raise CellpipeError(
                f"{source.name} cannot be read as JSON records ({reason}). Give an object of at "
                "most 4 MiB for each row, in an array or one on each line, as pandas does with "
                'orient="records", and no comments or code fence.'
            ) from None


def _records(cursor: Any) -> Iterator[dict[str, Any]]:
    count, record = 0, {}
    while rows := cursor.fetchmany(2**8):
        for record in json.loads(f"[{','.join(text for (text,) in rows)}]"):
            if not isinstance(record, dict):
                raise ValueError(f"{record!r:.30} is no object")
            count += 1
            yield record
    if count == 1 and all(map(_is_nested, record.values())):
        raise ValueError("it holds one object, and no records")


def _is_nested(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return isinstance(value, dict) or any(isinstance(item, dict | list) for item in items)
