"""Which reader a source has. This is the only place that knows them all."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath
from types import ModuleType

import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import address, parts
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import (
    archive,
    columnar,
    delta,
    json_file,
    passwords,
    postgres,
    sqlite,
    statistical,
    workbook,
)
from cellpipe.sources.readers.reader import Source

# A workbook is a zip file too, so it comes before the archive.
_FORMATS = workbook, archive, sqlite, columnar, statistical, json_file
_HASHED_BYTES = 2**32
_START_BYTES = 2**12


def stage(data: str, decimal: str, folder: str) -> str:
    """Where DATA's files are found: in its own place, or in `folder` once it is staged there."""
    place, fragment = address.parsed(data)
    sources = list(_sources(place, fragment, decimal))
    if not fragment and not any(reader for _, reader in sources):
        return place
    storage.remove(folder)
    staged: list[Part] = []
    for number, (source, reader) in enumerate(sources):
        staged += _staged(source, reader, f"{folder}/{number:05}")
    if not staged:
        raise CellpipeError(f"There is no data in {place}.")
    parts.record(folder, staged)
    return folder


def fingerprint(data: str) -> str:
    """Changes when DATA does: by its bytes, or for a large table by its files' sizes and times."""
    place, fragment = address.parsed(data)
    sources = list(_sources(place, fragment))
    if sources and (whole := sources[0][1]) and whole in (postgres, delta):
        return whole.fingerprint(sources[0][0])
    infos = [storage.info(source.uri) for source, _ in sources]
    is_large = sum(info.size for info in infos) > _HASHED_BYTES
    digest = hashlib.sha256(fragment.encode())
    for (source, reader), info in zip(sources, infos, strict=True):
        if reader is sqlite:
            digest.update(sqlite.fingerprint(source).encode())
            continue
        digest.update(repr((source.path, info.size, is_large and info.mtime_ns)).encode())
        if not is_large:
            with storage.open_file(source.uri) as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _sources(
    place: str, fragment: str, decimal: str = "."
) -> Iterator[tuple[Source, ModuleType | None]]:
    """Each with its reader. Of many files with one ending, only the first is looked into."""
    if (is_database := passwords.is_database(place)) or parts.is_delta(place):
        yield Source(place, place, fragment, decimal), postgres if is_database else delta
        return
    root, paths = parts.match(place)
    readers: dict[tuple[str, ...], ModuleType | None] = {}
    for path in paths:
        source = Source(f"{root}/{path}", f"{root}/{path}", fragment, decimal, path)
        ending = tuple(one for one in PurePosixPath(path).suffixes[-2:] if one[1:].isalpha())
        if ending not in readers or readers[ending]:
            if len(paths) > 1 and not storage.info(source.uri).size:
                yield replace(source, fragment=""), None
                continue
            readers[ending] = _reader(source)
        yield source, readers[ending]


def _reader(source: Source) -> ModuleType | None:
    """None for Parquet and text."""
    try:
        with storage.open_stream(source.uri) as stream:
            start = stream.read(_START_BYTES)
    except OSError:
        return None  # Reading it as Parquet or text will say why, if it fails too.
    return next((reader for reader in _FORMATS if reader.recognises(source, start)), None)


def _staged(source: Source, reader: ModuleType | None, uri: str) -> Iterator[Part]:
    if reader is archive:
        workbooks = 0
        for member in archive.members(source, uri):
            inner = _reader(member)
            # A workbook is a zip file with a limit of its own, and many would multiply the limit.
            workbooks += inner is workbook
            if inner is archive or workbooks > 1:
                raise archive.nested(member.name)
            yield from _staged(member, inner, f"{member.uri}-rows")
    elif reader is workbook:
        yield workbook.stage(source, uri)
    elif source.fragment and reader not in (sqlite, postgres):
        raise CellpipeError(f"{source.name} is one table. Leave out #{source.fragment}.")
    elif reader:
        # A file has one schema, and a column's type may show only in a later batch.
        alike = groupby(reader.batches(source), lambda batch: batch.schema)
        for number, (schema, batches) in enumerate(alike):
            _write(f"{uri}-{number:05}", schema, batches)
            yield Part(f"{uri}-{number:05}", source.named(source.fragment), source.path)
    else:
        yield Part(source.uri, source.name, source.path)


def _write(uri: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    schema = pa.schema([one.with_type(_without_views(one.type)) for one in schema])
    with (
        storage.new_file(uri) as file,
        pq.ParquetWriter(file, schema, write_statistics=False) as out,
    ):
        for batch in filter(len, batches):
            out.write(batch.cast(schema))


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Few of Arrow's functions take them."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type))
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)
