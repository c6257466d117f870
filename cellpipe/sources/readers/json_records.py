"""JSON Lines, and a JSON array of records."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import delimited, text_files
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import untyped
from cellpipe.sources.readers.reader import Reader, Source
from cellpipe.sources.text_files import MAX_ROW_BYTES

_START = re.compile(r'\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\}\s*[,{])')
_ENDING = re.compile(r"\.(json|jsonl|ndjson)(\.(gz|bz2|zst|lz4))?$", re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def recognises(source: Source, start: bytes) -> bool:
    text = start.decode(text_files.marked_encoding(start) or "utf-8", "replace").lstrip("\ufeff")
    return bool(_START.match(text) or _ENDING.search(source.name))


def _stage(source: Source, uri: str) -> list[Part]:
    source.refuse_a_fragment()
    try:
        with storage.open_stream(source.uri) as stream:
            encoding = text_files.marked_encoding(stream.read(4)) or "utf-8"
        with storage.open_stream(source.uri) as stream:
            records = _records(source.name, io.TextIOWrapper(stream, encoding))
            return untyped.write(uri, source.name, _batches(source.name, records), source.decimal)
    except CellpipeError:
        raise
    except UnicodeError:
        raise CellpipeError(f"{source.name} is not UTF-8, as JSON must be. Convert it.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise CellpipeError(f"{source.name} cannot be read as JSON: {error}") from None


def _records(name: str, file: io.TextIOWrapper) -> Iterator[dict[str, Any]]:
    """One at a time, so that a long array is never held whole."""
    decode = json.JSONDecoder(strict=False).raw_decode
    text, at, lines, in_array = "", 0, 1, False
    while True:
        if len(text) - at < MAX_ROW_BYTES and (more := file.read(2 * MAX_ROW_BYTES)):
            text, at, lines = text[at:] + more, 0, lines + text.count("\n", 0, at)
        if (gap := _BETWEEN.match(text, at)) and gap.end() > at:
            at = gap.end()
        elif at == len(text):
            break
        elif text[at] == "[]"[in_array]:
            at, in_array = at + 1, not in_array
        else:
            try:
                if text[at] != "{":
                    raise json.JSONDecodeError("Expecting a record in braces", text, at)
                record, at = decode(text, at)
            except json.JSONDecodeError as error:
                reason = f"line {lines + error.lineno - 1}: {error.msg}"
                if len(text) - at >= MAX_ROW_BYTES and len(text) - error.pos < 2**16:
                    reason = "a record is above the limit of 4 MiB"
                raise CellpipeError(
                    f"{name} cannot be read as JSON records ({reason}). Give an object for each "
                    "row, in an array or one on each line, and no comments or code fence."
                ) from None
            yield record
    if in_array:
        raise CellpipeError(f"{name} ends within its JSON array, so it may have been cut off.")


def _batches(name: str, records: Iterator[dict[str, Any]]) -> Iterator[untyped.Columns]:
    batch: list[dict[str, Any]] = []
    keys: dict[str, Any] = {}
    count = 0
    for record in records:
        count += 1
        batch.append(record)
        keys |= record
        delimited.check_width(name, len(keys))
        if len(batch) * len(keys) >= untyped.BATCH_CELLS:
            yield {key: [one.get(key) for one in batch] for key in keys}
            batch = []
    if count == 1 and all(map(_is_nested, keys.values())):
        raise CellpipeError(
            f"{name} holds one JSON object, and no records. Give an object for each row, in an "
            'array or one on each line, as pandas does with orient="records".'
        )
    yield {key: [one.get(key) for one in batch] for key in keys}


def _is_nested(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return isinstance(value, dict) or any(isinstance(item, dict | list) for item in items)


READER = Reader(_stage)
