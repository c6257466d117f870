"""A small file that would fill the memory or the disk is refused."""

import gzip
import os
import struct
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from cellpipe.errors import CellpipeError
from containers import read, workbook, zipped

TABLE = "a,y\n1,0\n2,1\n"
STRINGS = "xl/sharedStrings.xml"
CAPPED = """
import resource, sys
from cellpipe.sources import staging
from cellpipe.errors import CellpipeError
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, used + 2**28))
try:
    staging.stage(sys.argv[1], ".", sys.argv[2])
except CellpipeError as error:
    print(error)
"""


def swollen(path, name, others=()):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for other in others:
            archive.writestr(*other)
        with archive.open(name, "w") as member:
            for _ in range(300):
                member.write(b" " * 2**20)
    return path


def lying(path):
    """Its last member claims to be 100 bytes."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    struct.pack_into("<I", content, content.rindex(b"PK\x03\x04") + 22, 100)
    path.write_bytes(content)
    return path


def members_of_a_workbook(path):
    with zipfile.ZipFile(workbook(path, A=[["a", "y"], ["word", 1]])) as book:
        return {name: book.read(name) for name in book.namelist() if name != STRINGS}


def huge_strings(path):
    return swollen(path, STRINGS, members_of_a_workbook(path).items())


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(path)
    return path


def one_string_everywhere(path):
    row = '<row><c t="s"><v>0</v></c></row>'
    changed = {
        STRINGS: f"<sst><si><t>{'x' * 2**20}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{row * 9000}</sheetData></worksheet>",
    }
    return zipped(path, members_of_a_workbook(path) | changed)


BOMBS = {
    "a huge member": (lambda at: swollen(at, "t.csv"), "The limit is 256 MiB"),
    "a member that lies": (lambda at: lying(swollen(at, "t.csv")), "larger than its headers say"),
    "huge shared strings": (huge_strings, "The limit is 256 MiB"),
    "shared strings that lie": (lambda at: lying(huge_strings(at)), "larger than its header says"),
    "a cell in the far corner": (far_cell, "limit for a workbook"),
    "one long string in every cell": (one_string_everywhere, "limit for a workbook"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to a cap on memory")
@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_under_a_cap_on_memory(name, tmp_path):
    make, message = BOMBS[name]
    words = [sys.executable, "-c", CAPPED, make(tmp_path / "data"), tmp_path / "staged"]
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    done = subprocess.run(words, capture_output=True, text=True, timeout=30, env=environment)
    assert message in done.stdout, done.stderr
    assert not [path for path in tmp_path.glob("staged/**/*") if path.is_file()]


@pytest.mark.parametrize("name", ["inner.zip", "inner.csv", "inner.csv.gz"])
def test_an_archive_within_an_archive_is_refused(name, tmp_path):
    inner = zipped(tmp_path / "inner", {"t.csv": TABLE}).read_bytes()
    content = gzip.compress(TABLE.encode()) if name.endswith(".gz") else inner
    with pytest.raises(CellpipeError, match=f"#{name} is an archive within an archive"):
        read(zipped(tmp_path / "outer.zip", {name: content}), tmp_path)


def test_a_method_without_a_bound_is_refused(tmp_path):
    with pytest.raises(CellpipeError, match="Deflate"):
        read(zipped(tmp_path / "a.zip", {"t.csv": TABLE}, zipfile.ZIP_BZIP2), tmp_path)


def test_a_members_name_is_no_path(tmp_path):
    (folder := tmp_path / "deep/er").mkdir(parents=True)
    for name in ("../../out.csv", f"{tmp_path}/out.csv"):
        archive = zipped(tmp_path / "a.zip", {name: TABLE})
        assert read(f"{archive}#{name}", folder)["y"] == ["0", "1"]
    outside = [p for p in tmp_path.rglob("*") if p.is_file() and folder / "staged" not in p.parents]
    assert outside == [archive]
