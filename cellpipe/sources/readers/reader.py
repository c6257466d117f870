"""What the readers share."""

import importlib
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing, suggestion

_SELECTS = re.compile(r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*+(select|with|values|table)\b", re.I | re.S)


@dataclass(frozen=True)
class Source:
    uri: str
    name: str
    """For messages. It differs from `uri` for a member of an archive."""
    fragment: str = ""
    """The sheet, member, table or query, as it follows # in DATA."""
    decimal: str = "."
    """The mark that a number needs to be understood where it is staged as text."""
    path: str = ""
    """Below DATA."""

    def named(self, fragment: str) -> str:
        return f"{self.name}#{fragment}" if fragment else self.name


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


def query(source: Source, tables: Mapping[str, Sequence[str]]) -> str:
    """The fragment as a query. `tables` gives the parts of each table's name in SQL."""
    if source.fragment not in tables and _SELECTS.match(source.fragment):
        return source.fragment.rstrip("; \t\r\n")
    if source.fragment not in tables and len(source.fragment.split()) > 2:
        raise CellpipeError(
            f"{source.name} has no table {source.fragment!r}. If that is a query, it must be a "
            "SELECT, as cellpipe only reads."
        )
    more = f" Or give a query, as in '{source.named('SELECT ...')}'."
    names = (name.replace('"', '""') for name in tables[chosen(source, "table", tables, more)])
    return "select * from " + ".".join(f'"{name}"' for name in names)


@contextmanager
def local_file(uri: str) -> Iterator[Path]:
    """For a library that reads only this machine's files, and no gzip."""
    if not uri.startswith("s3://") and not uri.endswith(tuple(storage.COMPRESSIONS)):
        yield Path(uri)
        return
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        storage.copy(storage.open_stream(uri), f"{folder}/copy")
        yield Path(folder, "copy")
