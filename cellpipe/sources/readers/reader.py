"""What a format's reader is, and what the readers share."""

import importlib
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing, suggestion
from cellpipe.sources.parts import Part


@dataclass(frozen=True)
class Source:
    uri: str
    name: str
    """For messages. It differs from `uri` for a member of an archive."""
    fragment: str = ""
    """The sheet, member, table or query, as it follows # in DATA."""
    decimal: str = "."
    """The mark that a number needs to be understood where it is staged as text."""

    def named(self, fragment: str) -> str:
        return f"{self.name}#{fragment}" if fragment else self.name

    def refuse_a_fragment(self) -> None:
        """For a source that has no parts to choose from."""
        if self.fragment:
            raise CellpipeError(f"{self.name} is one table. Leave out #{self.fragment}.")


@dataclass(frozen=True)
class Reader:
    stage: Callable[[Source, str], list[Part]]
    """Writes the source's rows to files whose URIs start with the given one."""
    fingerprint: Callable[[Source], str] | None = None
    """Where the bytes of its files do not say whether the rows have changed."""


def library(module: str, extra: str, source: Source) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise CellpipeError(
            f"Reading {source.name} needs the extra {extra!r}: pip install 'cellpipe[{extra}]'"
        ) from None


def chosen(source: Source, kind: str, names: Collection[str], more: str = "") -> str:
    """The sheet, member or table that the fragment names, or else the only one."""
    if source.fragment:
        alike = [name for name in names if name.casefold() == source.fragment.casefold()]
        if source.fragment in names or len(alike) == 1:
            return source.fragment if source.fragment in names else alike[0]
        raise CellpipeError(
            f"{source.name} has no {kind} {source.fragment!r}. It has "
            f"{listing(names, 25) or 'none'}.{suggestion(source.fragment, names)}"
        )
    if not names:
        raise CellpipeError(f"There is no {kind} with data in {source.name}.")
    first, *others = names
    if others:
        raise CellpipeError(
            f"{source.name} has several {kind}s: {listing(names, 25)}. "
            f"Name one, as in '{source.named(first)}'.{more}"
        )
    return first


@contextmanager
def local_file(uri: str) -> Iterator[Path]:
    """For a library that reads only this machine's files."""
    if not uri.startswith("s3://"):
        yield Path(uri)
        return
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        with storage.open_file(uri) as remote, Path(folder, "copy").open("wb") as copy:
            shutil.copyfileobj(remote, copy, 2**22)
        yield Path(folder, "copy")


def write(uri: str, source: str, schema: pa.Schema, batches: Iterable[Any]) -> list[Part]:
    """As one Parquet file, with a row group for each batch or table."""
    with storage.Writer(uri) as file, pq.ParquetWriter(file, schema, write_statistics=False) as out:
        for batch in batches:
            out.write(batch)
    return [Part(uri, source)]
