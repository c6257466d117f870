"""What the databases' readers share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cellpipe.errors import CellpipeError, listing
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source

_SELECTS = re.compile(r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*+(select|with|values|table)\b", re.I | re.S)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def query(source: Source, tables: Mapping[str, str]) -> str:
    """The fragment as a query. `tables` gives each table's name in SQL."""
    if source.fragment not in tables and _SELECTS.match(source.fragment):
        return source.fragment.rstrip("; \t\r\n")
    if source.fragment not in tables and len(source.fragment.split()) > 2:
        raise CellpipeError(
            f"{source.name} has no table {source.fragment!r}. If that is a query, it must be a "
            "SELECT, as cellpipe only reads."
        )
    more = f" Or give a query, as in '{source.named('SELECT ...')}'."
    return f"select * from {tables[reader.chosen(source, 'table', tables, more)]}"


def column_names(source: Source, description: Sequence[Sequence[Any]] | None) -> list[str]:
    name, columns = source.named(source.fragment), [column[0] for column in description or []]
    if not columns:
        raise CellpipeError(f"{name} gives no columns.")
    if twice := [column for column, count in Counter(columns).items() if count > 1]:
        raise CellpipeError(
            f"{name} has more than one column named {listing(twice)}. Rename them with AS."
        )
    return columns
