"""What the readers share."""

import importlib
import tempfile
from collections.abc import Collection, Iterable, Iterator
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
    """For a library that reads only this machine's files, and no gzip."""
    if not uri.startswith("s3://") and not uri.endswith(tuple(storage.COMPRESSIONS)):
        yield Path(uri)
        return
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        storage.copy(storage.open_stream(uri), f"{folder}/copy")
        yield Path(folder, "copy")


def write(uri: str, source: str, schema: pa.Schema, batches: Iterable[Any]) -> list[Part]:
    """As one Parquet file, with a row group for each batch or table."""
    schema = pa.schema([one.with_type(_without_views(one.type)) for one in schema])
    with storage.Writer(uri) as file, pq.ParquetWriter(file, schema, write_statistics=False) as out:
        for batch in batches:
            out.write(batch.cast(schema))
    return [Part(uri, source)]


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Few of Arrow's functions take them."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type))
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)
