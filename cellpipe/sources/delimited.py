"""How a text file is laid out. DuckDB looks at the dialect once, and not at every part."""

import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.sources import layout, text_files
from cellpipe.sources.parts import Part
from cellpipe.sources.text_files import MAX_ROW_BYTES

MAX_COLUMNS = 20_000
SNIFFED_LINES = 20
_SEPARATORS = ",;\t|"
_EXCELS_HINT = re.compile(r'"?sep=([ -~\t])"?[,;]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    skip_rows: int
    header: bool
    encoding: str
    units: bool = False
    """A row of units lies below the header."""
    is_untidy: bool = False
    """Cells start with a space, or rows end in a separator that the header lacks."""


class _Sniffed(NamedTuple):
    separator: str
    skip_rows: int
    header: bool


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise CellpipeError(f"{source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def sniff(part: Part, options: InputSettings) -> Dialect:
    encoding = text_files.encoding_of(part, options.encoding)
    lines = text_files.head(part, encoding, (options.skip_rows or 0) + SNIFFED_LINES)
    if not "".join(lines).strip():
        raise CellpipeError(f"{part.source} is empty.")
    named = options.separator
    given = "," if part.is_sheet else named and {"tab": "\t", "space": " "}.get(named, named)
    skip = options.skip_rows
    if hint := _EXCELS_HINT.fullmatch(lines[0]):
        given, lines[0] = hint[1], "\n"
        skip = None if skip is None else max(skip, 1)
    check_width(part.source, 1 + max(lines[-1].count(mark) for mark in given or _SEPARATORS))

    found = _ask_duckdb(lines, given, options.header, skip)
    # A title or a stray separator can hide from DuckDB what the last rows show.
    last = found or _ask_duckdb(lines[-max(min(len(lines) // 2, 5), 1) :], given, False, 0)
    if not (separator := given or (last and last.separator)):
        raise _uneven(part)
    head = [row for row in layout.rows(lines, separator) if row.line >= (skip or 0)]
    first = head[0].line if head else len(lines)
    if skip is None and options.header is not False:
        title = layout.title_lines(head)
        is_stray = _stray_separator([row for row in head if row.line >= title])
        if found and found.header and found.skip_rows > max(title, first) and not is_stray:
            return Dialect(separator, found.skip_rows, True, encoding)
        if title:
            return Dialect(separator, title, True, encoding)
    if _stray_separator(head) and options.header is not False:
        return Dialect(separator, first, True, encoding)
    if first > (skip or 0):
        found = _ask_duckdb(lines[first:], separator, options.header, 0)
    if not found and not given and len({len(row.cells) for row in head}) > 1:
        raise _uneven(part)
    # Without an answer, reading will name the line at fault.
    return Dialect(
        separator, first, found.header if found else options.header is not False, encoding
    )


def examined(part: Part, dialect: Dialect, options: InputSettings) -> tuple[Dialect, list[str]]:
    """(the dialect with what is this file's own, its header's cells or as many empty names)."""
    dialect = replace(dialect, encoding=text_files.encoding_of(part, options.encoding))
    lines, head = first_rows(part, dialect)
    if not head:
        return dialect, []
    names = head[0].cells if dialect.header else [""] * len(head[0].cells)
    stray = _stray_separator(head) if dialect.header else 0
    units = (
        dialect.header and len(head) > 1 and layout.holds_units(head[1], head[2:], options.missing)
    )
    unquoted = re.sub(r'"[^"]*"', '"', "".join(lines))
    is_padded = dialect.separator != " " and f"{dialect.separator} " in unquoted
    dialect = replace(
        dialect,
        skip_rows=dialect.skip_rows + head[0].line,
        units=units,
        is_untidy=is_padded or bool(stray),
    )
    return dialect, names[:-1] if stray < 0 else names


def first_rows(part: Part, dialect: Dialect) -> tuple[list[str], list[layout.Row]]:
    """(lines, rows) from the header on."""
    count = dialect.skip_rows + SNIFFED_LINES
    lines = text_files.head(part, dialect.encoding, count)[dialect.skip_rows :]
    return lines, layout.rows(lines, dialect.separator)


def top_rows(part: Part, dialect: Dialect) -> list[layout.Row]:
    """The first rows, with those that are skipped."""
    lines = text_files.head(part, dialect.encoding, dialect.skip_rows + SNIFFED_LINES)
    return layout.rows(lines, dialect.separator)


def _stray_separator(head: list[layout.Row]) -> int:
    """1 if the rows end in a separator that the header lacks, and -1 if only the header does."""
    if len(head) < 2:
        return 0
    header, *below = (row.cells for row in head)
    if all(len(row) == len(header) + 1 and not row[-1] for row in below if row != header):
        return int(any(row != header for row in below))
    return -(not header[-1] and all(len(row) == len(header) - 1 for row in below))


def _ask_duckdb(
    lines: list[str], separator: str | None, header: bool | None, skip: int | None
) -> _Sniffed | None:
    """None when the rows are uneven, or there are none."""
    import duckdb  # Training imports this package on machines without DuckDB.

    given = {"delim": separator, "header": header, "skip": skip}
    given = {key: value for key, value in given.items() if value is not None}
    query = f"""select Delimiter, SkipRows, HasHeader, len(Columns), Columns[1].name
        from sniff_csv($path, max_line_size = {MAX_ROW_BYTES}, quote = '"', comment = ''
        {"".join(f", {key} = ${key}" for key in given)})"""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        sample = Path(folder, "head.csv")
        # DuckDB would take a line of spaces for a row with one cell.
        text = "".join(line if line.strip(" \n") else "\n" for line in lines)
        sample.write_text(re.sub(r'(?<=[,;\t|]) +"', '"', text), encoding="utf-8")
        try:
            sniffed = connection.execute(query, {"path": str(sample), **given}).fetchone()
        except duckdb.Error:
            return None
    if not sniffed:
        return None
    delimiter, skipped, has_header, width, first = sniffed
    if width == 1 and separator is None and any(mark in first for mark in _SEPARATORS):
        return None
    return _Sniffed(delimiter, skipped, has_header)


def _uneven(part: Part) -> CellpipeError:
    return CellpipeError(
        f"The first rows of {part.source} do not all have the same number of cells. Mend the short "
        "or long row; with input.separator set, this message names it. If a title lies above the "
        "table, set input.skip_rows."
    )
