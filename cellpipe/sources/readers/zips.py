"""Zip files, as archives and most workbooks are, opened within a limit on what they expand to."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source

MAGIC = b"PK\x03\x04", b"PK\x05\x06"
ALWAYS_ALLOWED_BYTES = 2**28
MOST_EXPANSION = 200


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
