"""A sheet of a workbook, staged as CSV, so that its layout is judged as a text file's is."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.parts import Part
from cellpipe.sources.readers import archive, reader, sheets
from cellpipe.sources.readers.reader import Source

_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_MAIN_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "META-INF/manifest.xml": "ods"}


def recognises(source: Source, start: bytes) -> bool:
    is_zip = archive.recognises(source, start)
    return start.startswith(_OLD_OFFICE) or (is_zip and bool(_kind(source)))


def _kind(source: Source, is_checked: bool = False) -> str:
    with archive.opened(source) as book:
        # calamine would read on past the size that a header gives.
        if is_checked and (damaged := book.testzip()):
            raise CellpipeError(
                f"{source.name} is damaged, or {damaged} is larger than its header says."
            )
        return next(filter(None, map(_MAIN_PARTS.get, book.namelist())), "")


def stage(source: Source, uri: str) -> Part:
    reader.library("python_calamine", "excel", source)
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        storage.copy(storage.open_stream(source.uri), copy := f"{folder}/book")
        with storage.open_file(copy) as file:
            is_old = file.read(len(_OLD_OFFICE)) == _OLD_OFFICE
        # calamine goes by the ending, and the user's file may have any.
        kind = "xls" if is_old else _kind(Source(copy, source.name), is_checked=True)
        names = _exported(source, Path(copy).rename(f"{copy}.{kind}"))
        name = reader.chosen(source, "sheet", names)
        storage.copy(storage.open_file(f"{folder}/{sheets.CSV}"), uri)
    return Part(uri, source.named(name), source.path, is_sheet=True)


def _exported(source: Source, book: Path) -> list[str]:
    """calamine ends its process when memory runs out, so it gets a process of its own."""
    asked = json.dumps([str(book), source.fragment, source.decimal])
    done = subprocess.run(
        [sys.executable, "-P", "-m", sheets.__name__, asked],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if not done.returncode:
        return json.loads(done.stdout)
    if done.returncode < 0 or re.search("MemoryError|limit exceeded", done.stderr):
        raise CellpipeError(
            f"{source.name} is above the limit for a workbook: {sheets.MAX_CELLS:,} cells between "
            f"a sheet's corners, and {sheets.MAX_MEMORY // 2**30} GiB of memory. Delete any stray "
            "cell far from the table, or save the sheet as CSV."
        )
    reason = done.stderr.strip().rpartition("\n")[2]
    if reason == sheets.UNCALCULATED:
        raise CellpipeError(
            f"{source.name} has formulas with no saved results, as a program writes them. Open it "
            "in a spreadsheet and save it, or have the program write values."
        )
    raise CellpipeError(
        f"{source.name} cannot be read as a workbook ({reason}). Save it anew as xlsx or CSV, "
        "with no password."
    )
