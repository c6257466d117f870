"""The program that writes a workbook's sheet as CSV, within a limit on its memory.

It prints the names of the sheets that may be meant, and writes the sheet if that is clear.
"""

import csv
import json
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cellpipe.sources.readers.values import as_text

CSV = "sheet.csv"
UNCALCULATED = "uncalculated formulas"
MAX_CELLS = 50_000_000
MAX_MEMORY = 2**32
_ROWS_LOOKED_AT = 100
# Beside a table so many times as large, a small one is taken for a legend or for notes.
_DWARFED, _MOST_NOTES = 20, 200
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Range = tuple[tuple[int, int], tuple[int, int]]
# A cell's attributes, and the saved result of its formula.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b[^<]*(?:</[^>]*f>\s*)?(?:<[\w:]*v>([^<]*))?"
)


def export(path: Path, fragment: str, decimal: str) -> list[str]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_path(path)
    worksheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    if fragment:
        names = [one.name for one in worksheets]
        meant = [name for name in names if name.casefold() == fragment.casefold()]
    else:
        visible = [one.name for one in worksheets if one.visible == SheetVisibleEnum.Visible]
        names = meant = _tables(book, visible) if len(visible) > 1 else visible
    if len(meant) == 1:
        if path.suffix == ".xlsx" and _is_uncalculated(path, meant[0]):
            sys.exit(UNCALCULATED)
        with path.with_name(CSV).open("w", encoding="utf-8", newline="") as file:
            sheet = _loaded(book, meant[0])
            merged = _spanned(path, meant[0]) if path.suffix == ".ods" else sheet.merged_cell_ranges
            csv.writer(file).writerows(_texts(sheet, merged or [], decimal) if sheet.height else [])
    return names


def _tables(book: Any, names: list[str]) -> list[str]:
    sizes = {name: _size(_loaded(book, name)) for name in names}
    tables = {name: cells for name, (cells, is_table) in sizes.items() if is_table}
    least = min(max(tables.values(), default=0) / _DWARFED, _MOST_NOTES)
    return [name for name in tables if tables[name] > least] or [n for n in names if sizes[n][0]]


def _loaded(book: Any, name: str) -> Any:
    sheet = book.get_sheet_by_name(name)
    if sheet.height * sheet.width > MAX_CELLS:
        raise MemoryError
    return sheet


def _size(sheet: Any) -> tuple[int, bool]:
    """(its cells, whether two rows have two cells or more)."""
    rows = sheet.to_python(nrows=_ROWS_LOOKED_AT)
    return sheet.height * sheet.width, sum(len(row) - row.count("") > 1 for row in rows) > 1


def _texts(sheet: Any, merged: Iterable[Range], decimal: str) -> Iterator[list[str]]:
    """From the sheet's first row on, so that input.skip_rows and messages count as Excel does."""
    spans, values, margin = defaultdict(list), dict[tuple[int, int], object](), sheet.start[1]
    for (top, left), (bottom, right) in merged:
        for at in range(top, bottom + 1) if margin <= left <= sheet.end[1] else []:
            spans[at].append((top, left - margin, min(right, sheet.end[1]) - margin))
    for at, row in enumerate(sheet.iter_rows()):
        # A title or a group's name is merged across columns too, and stays one cell.
        is_data = at in spans and any(isinstance(cell, float | int) for cell in row)
        for top, left, right in spans.pop(at, []):
            for place in range(left, right + 1) if is_data else [left]:
                row[place] = values.setdefault((top, left), row[left])
        texts = [as_text(value, decimal) for value in row]
        yield texts if any(texts) else []


def _spanned(path: Path, name: str) -> Iterator[Range]:
    """The merged cells of an OpenDocument sheet, which calamine does not give."""
    with zipfile.ZipFile(path) as book:
        xml, top = book.read("content.xml"), 0
    tables = ElementTree.fromstring(xml).iter(f"{_ODF}table") if b"-spanned" in xml else iter([])
    for table in (one for one in tables if one.get(f"{_ODF}name") == name):
        for row in table.iter(f"{_ODF}table-row"):
            left = 0
            for cell in row:
                rows, columns = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if rows * columns > 1:
                    yield (top, left), (top + rows - 1, left + columns - 1)
                left += _count(cell, "columns-repeated")
            top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODF}number-{what}", 1))


def _is_uncalculated(path: Path, name: str) -> bool:
    """calamine would give an empty cell, or the 0 that XlsxWriter saves for every formula."""
    with zipfile.ZipFile(path) as book:
        main = ElementTree.fromstring(book.read("xl/workbook.xml"))
        sheet = next(one for one in main.iterfind(".//{*}sheet") if one.get("name") == name)
        key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        xml = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    cells = _FORMULA.findall(xml) if b"f>" in xml else []
    results = {result for attributes, result in cells if result or b'"str"' not in attributes}
    is_due = main.find(".//{*}calcPr[@fullCalcOnLoad]") is not None
    return b"" in results or (is_due and results == {b"0"})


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
