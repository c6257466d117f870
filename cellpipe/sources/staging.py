"""Which reader a source has. This is the only place that knows them all."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from types import ModuleType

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
    if whole := _whole(place):
        storage.remove(folder)
        staged = whole.stage(Source(place, place, fragment, decimal), f"{folder}/00000")
    else:
        files = list(_files(place, fragment, decimal))
        if not fragment and not any(reader for _, _, reader in files):
            return place
        storage.remove(folder)
        staged = [
            part
            for number, (path, source, reader) in enumerate(files)
            for part in _staged(path, source, reader, f"{folder}/{number:05}")
        ]
    if not staged:
        raise CellpipeError(f"There is no data in {place}.")
    parts.record(folder, staged)
    return folder


def fingerprint(data: str) -> str:
    """Changes when DATA does: by its bytes, or for a large table by its files' sizes and times."""
    place, fragment = address.parsed(data)
    if whole := _whole(place):
        return whole.fingerprint(Source(place, place, fragment))
    files = [(*file, storage.info(file[1].uri)) for file in _files(place, fragment)]
    is_large = sum(info.size for *_, info in files) > _HASHED_BYTES
    digest = hashlib.sha256(fragment.encode())
    for path, source, reader, info in files:
        if reader is sqlite:
            digest.update(sqlite.fingerprint(source).encode())
            continue
        digest.update(repr((path, info.size, is_large and info.mtime_ns)).encode())
        if not is_large:
            with storage.open_file(source.uri) as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _whole(place: str) -> ModuleType | None:
    """The reader of a source that is not read file by file."""
    if passwords.is_database(place):
        return postgres
    return delta if parts.is_delta(place) else None


def _files(
    place: str, fragment: str, decimal: str = "."
) -> Iterator[tuple[str, Source, ModuleType | None]]:
    """(path, source, reader). Of many files with one ending, only the first is looked into."""
    root, paths = parts.match(place)
    readers: dict[tuple[str, ...], ModuleType | None] = {}
    for path in paths:
        source = Source(f"{root}/{path}", f"{root}/{path}", fragment, decimal)
        ending = tuple(one for one in PurePosixPath(path).suffixes[-2:] if one[1:].isalpha())
        if ending not in readers or readers[ending]:
            if len(paths) > 1 and not storage.info(source.uri).size:
                yield path, replace(source, fragment=""), None
                continue
            readers[ending] = _reader(source)
        yield path, source, readers[ending]


def _reader(source: Source) -> ModuleType | None:
    """None for Parquet and text."""
    try:
        with storage.open_stream(source.uri) as stream:
            start = stream.read(_START_BYTES)
    except OSError:
        return None  # Reading it as Parquet or text will say why, if it fails too.
    return next((reader for reader in _FORMATS if reader.recognises(source, start)), None)


def _staged(path: str, source: Source, reader: ModuleType | None, uri: str) -> list[Part]:
    if reader:
        found = _unpacked(source, uri) if reader is archive else reader.stage(source, uri)
        return [replace(part, path=f"{path}/{part.path}" if part.path else path) for part in found]
    source.refuse_a_fragment()
    return [Part(source.uri, source.name, path)]


def _unpacked(source: Source, uri: str) -> list[Part]:
    staged, workbooks = [], 0
    for path, member in archive.members(source, uri):
        reader = _reader(member)
        # A workbook is a zip file with a limit of its own, and many would multiply the limit.
        workbooks += reader is workbook
        if reader is archive or workbooks > 1:
            raise archive.nested(member.name)
        staged += _staged(path, member, reader, f"{member.uri}-rows")
    return staged
