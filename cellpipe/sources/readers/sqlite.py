"""A table, a view or a query of a SQLite file."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import table_files
from cellpipe.sources.readers import reader, records
from cellpipe.sources.readers.reader import Source

_TABLES = """select name from sqlite_master
    where type in ('table', 'view') and name not like 'sqlite!_%' escape '!' order by name"""


def recognises(source: Source, start: bytes) -> bool:
    return start.startswith(b"SQLite format 3\0")


def batches(source: Source) -> Iterator[pa.Table]:
    with _rows(source) as (names, cursor):
        names = table_files.checked_names(source.named(source.fragment), names)
        rows = (dict(zip(names, row, strict=True)) for row in cursor)
        yield from records.tables(source, rows, names)


def fingerprint(source: Source) -> str:
    """By the rows, as the file changes with other tables, and its log holds the latest writes."""
    with _rows(source) as (names, cursor):
        hashes = (hashlib.blake2b(repr(row).encode(), digest_size=16).digest() for row in cursor)
        return storage.digest([names, str(sum(map(int.from_bytes, hashes)))])


@contextmanager
def _rows(source: Source) -> Iterator[tuple[list[str], sqlite3.Cursor]]:
    try:
        with (
            reader.local_file(source.uri) as path,
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection,
        ):
            # ATTACH and VACUUM INTO write other files, even from a read-only database.
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            tables = {name: [name] for (name,) in connection.execute(_TABLES)}
            cursor = connection.execute(reader.query(source, tables))
            yield [column[0] for column in cursor.description or []], cursor
    except sqlite3.Error as error:
        raise CellpipeError(
            f"SQLite cannot read {source.named(source.fragment)}: {error}"
        ) from None
