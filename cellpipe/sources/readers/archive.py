"""The tables in a zip archive."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import parts
from cellpipe.sources.readers import reader, zips
from cellpipe.sources.readers.reader import Source

_PACKED = ".zip", ".gz", ".bz2", ".zst", ".lz4", ".xz", ".7z", ".tar"


def recognises(source: Source, start: bytes) -> bool:
    return start.startswith(zips.MAGIC)


def members(source: Source, prefix: str) -> Iterator[tuple[str, Source]]:
    """Unpack those that the fragment names. Yields (a member's path, its copy)."""
    with zips.opened(source) as archive:
        every = sorted({one.filename for one in archive.infolist() if not one.is_dir()})
        paths, fragment = _chosen(source, every)
        for number, path in enumerate(paths):
            if path.lower().endswith(_PACKED):
                raise nested(source.named(path))
            # The copy is numbered, so a member's name is never a path here.
            uri = f"{prefix}-{number:05}"
            with archive.open(path) as member, storage.Writer(uri) as copy:
                shutil.copyfileobj(member, copy, 2**20)
            yield path, Source(uri, source.named(path), fragment, source.decimal)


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
    shown = parts.visible(every)
    tables = list(filter(parts.is_named_as_a_table, shown)) or shown
    if not pattern and len(parts.tables(every)) == 1:
        return parts.tables(every), inner
    # Archives often hold one folder, whose name nobody remembers.
    if len(below := [path for path in shown if path.endswith(f"/{pattern}")]) == 1:
        return below, inner
    more = f" If they are parts of one table, give '{source.named('*')}'."
    return [reader.chosen(replace(source, fragment=pattern), "table", tables, more)], inner
