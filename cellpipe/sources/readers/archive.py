"""Zip files, as archives and most workbooks are, opened within a limit on what they expand to."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import parts
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source

ALWAYS_ALLOWED_BYTES = 2**28
MOST_EXPANSION = 200
_PACKED = ".zip", ".gz", ".bz2", ".zst", ".lz4", ".xz", ".7z", ".tar"


def recognises(source: Source, start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def opened(source: Source) -> Iterator[zipfile.ZipFile]:
    """`zipfile` reads no more of a member than its header admits to, and then checks its sum."""
    try:
        with reader.local_file(source.uri) as path, zipfile.ZipFile(path) as archive:
            _check(source, archive.infolist(), path.stat().st_size)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError) as error:
        raise CellpipeError(
            f"{source.name} is a damaged zip file, or larger than its headers say: {error}"
        ) from None


def _check(source: Source, members: list[zipfile.ZipInfo], size: int) -> None:
    expanded = sum(member.file_size for member in members)
    if expanded > max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * size):
        raise CellpipeError(
            f"{source.name} expands to {expanded / 2**20:,.0f} MiB. The limit is "
            f"{ALWAYS_ALLOWED_BYTES // 2**20} MiB or {MOST_EXPANSION} times its size, whichever is "
            "more. If you trust it, unpack it or save it as CSV."
        )
    if any(member.flag_bits & 1 for member in members):
        raise CellpipeError(f"{source.name} is encrypted. Unpack it first.")
    # `zipfile` puts no bound on what one read of bzip2 or LZMA expands to.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise CellpipeError(f"{source.name} is packed otherwise than by Deflate. Unpack it first.")


def members(source: Source, prefix: str) -> Iterator[Source]:
    """Unpacked copies of those that the fragment names."""
    with opened(source) as archive:
        every = sorted({one.filename for one in archive.infolist() if not one.is_dir()})
        paths, fragment = _chosen(source, every)
        for number, path in enumerate(paths):
            if path.lower().endswith(_PACKED):
                raise nested(source.named(path))
            # The copy is numbered, so a member's name is never a path here.
            uri = f"{prefix}-{number:05}"
            storage.copy(archive.open(path), uri)
            yield Source(uri, source.named(path), fragment, source.decimal, f"{source.path}/{path}")


def nested(name: str) -> CellpipeError:
    return CellpipeError(f"{name} is an archive within an archive. Unpack the outer one first.")


def _chosen(source: Source, every: list[str]) -> tuple[list[str], str]:
    """(the members, the fragment for a member that is a workbook or a database)."""
    if any(parts.DELTA_LOG in path.split("/") for path in every):
        raise CellpipeError(f"{source.name} holds a Delta table. Unpack it, and give its folder.")
    if source.fragment in every:
        return [source.fragment], ""
    pattern, _, inner = source.fragment.partition("#")
    if pattern and (matched := parts.tables(every, pattern.rstrip("/"))):
        return matched, inner
    # Archives often hold one folder, whose name nobody remembers.
    if len(below := parts.tables(one for one in every if one.endswith(f"/{pattern}"))) == 1:
        return below, inner
    more = f" If they are parts of one table, give '{source.named('*')}'."
    names = [one for one in every if parts.tables([one])] if pattern else parts.tables(every)
    return [reader.chosen(replace(source, fragment=pattern), "table", names, more)], inner
