"""The program that writes a workbook's sheet as CSV, within a limit on its memory.

It prints the names of the sheets that may be meant, and writes the sheet if that is clear.
"""

import csv
import json
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from cellpipe.sources.readers.values import as_text

CSV = "sheet.csv"
MAX_CELLS = 50_000_000
MAX_MEMORY = 2**32
_ROWS_LOOKED_AT = 100
# Beside a table so many times as large, a small one is taken for a legend or for notes.
_DWARFED, _MOST_NOTES = 20, 200


def export(path: Path, fragment: str, decimal: str) -> list[str]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_path(path)
    worksheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    if fragment:
        names = [one.name for one in worksheets]
        meant = [name for name in names if name.casefold() == fragment.casefold()]
        if len(meant) == 1:
            _write(_loaded(book, meant[0]), path.with_name(CSV), decimal)
        return names
    visible = [one.name for one in worksheets if one.visible == SheetVisibleEnum.Visible]
    sizes = {name: _size(_loaded(book, name)) for name in visible} if len(visible) > 1 else {}
    largest = max((cells for cells, is_table in sizes.values() if is_table), default=0)
    tables = [
        name
        for name, (cells, is_table) in sizes.items()
        if is_table and cells > min(largest / _DWARFED, _MOST_NOTES)
    ]
    meant = tables or [name for name in visible if name not in sizes or sizes[name][0]]
    if len(meant) == 1:
        _write(_loaded(book, meant[0]), path.with_name(CSV), decimal)
    return meant


def _loaded(book: Any, name: str) -> Any:
    sheet = book.get_sheet_by_name(name)
    if sheet.height * sheet.width > MAX_CELLS:
        raise MemoryError
    return sheet


def _size(sheet: Any) -> tuple[int, bool]:
    """(its cells, whether two rows have two cells or more)."""
    if not sheet.height:
        return 0, False
    rows = islice(_rows(sheet), _ROWS_LOOKED_AT)
    return sheet.height * sheet.width, sum(len(row) - row.count("") > 1 for row in rows) > 1


def _rows(sheet: Any) -> Any:
    """From its first cell on."""
    return islice(sheet.iter_rows(), sheet.start[0], None)


def _write(sheet: Any, path: Path, decimal: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if not sheet.height:
            return
        # Lines keep the numbers of the rows, for input.skip_rows and for messages.
        file.write("\n" * sheet.start[0])
        writer = csv.writer(file)
        for row in _rows(sheet):
            texts = [as_text(value, decimal) for value in row]
            writer.writerow(texts if any(texts) else [])


def _limit_memory() -> None:
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY or soft > MAX_MEMORY:
        with suppress(ValueError):  # macOS may refuse.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    _limit_memory()
    book_path, *asked = json.loads(sys.argv[1])
    print(json.dumps(export(Path(book_path), *asked)))
