"""The same table gives the same result from each format, or a message with the cause."""

import gzip
import json
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from deltalake import DeltaTable, write_deltalake

from cellpipe.errors import CellpipeError
from cellpipe.settings import InputSettings
from cellpipe.sources import table_files
from cellpipe.sources.readers import records, statistical
from containers import (
    accounts,
    as_json,
    database,
    fingerprint,
    found,
    read,
    rows_of,
    workbook,
    zipped,
)
from helpers import command, fields_of, prepare, prepared, saved, statuses

FRAME = accounts()
TEXT, ROWS, LINES = FRAME.to_csv(index=False), rows_of(FRAME), as_json(FRAME, lines=True)
COUNTED = FRAME.astype({"owner": int})
NOTES = [["Exported from the CRM"], ["By", "Ada"], ["On", date(2024, 3, 1)]]
TITLED = [[], [None, "Accounts"], [], *([None, *row] for row in [*ROWS[:9], [], *ROWS[9:]])]
HALVES = {"a.csv": FRAME[:250].to_csv(index=False), "b.jsonl": as_json(FRAME[250:], lines=True)}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return prepared(prepare(folder, saved(FRAME, folder / "t.csv")))


def file(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def delta(path, **options):
    """It has removed rows, whose files are still there."""
    write_deltalake(path, FRAME.assign(y=1 - FRAME.y), **options)
    write_deltalake(path, FRAME, mode="overwrite")
    return path


def gzipped(path):
    return file(path.with_suffix(".gz"), gzip.compress(path.read_bytes()))


def stata_parts(path):
    file(path / "README", "Notes")
    for name, rows in (("a.dta", COUNTED[:250]), ("b.dta", COUNTED[250:])):
        pyreadstat.write_dta(rows, path / name)
    return path


def json_parts(path):
    for name, rows in (("a.jsonl", FRAME[:250]), ("b.jsonl", FRAME[250:])):
        file(path / name, as_json(rows, lines=True))
    return file(path / "schema.json", '{"age": "int"}').parent


def zipped_parts(path):
    parts = {f"parts/{at}.csv": FRAME[at : at + 300].to_csv(index=False) for at in (0, 300)}
    return zipped(path, parts | {"other.csv": "a,b\n1,2\n"})


def open_document(path, rows=""):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(map(cell.format, line.split(","))) for line in TEXT.splitlines())
    rows = rows or "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table {spaces} table:name="A">{rows}</table:table>',
    }
    return zipped(path, members)


QUERY = "SELECT * FROM a WHERE city NOT LIKE 'http://me@x/../#%' AND age * 2 / 2 > 0; "
SAME = {
    "a workbook with notes": lambda at: workbook(at, Notes=NOTES, Accounts=ROWS),
    "a sheet by name": lambda at: f"{workbook(at, Old=ROWS[:200], New=ROWS)}#new",
    "a sheet with a title and margins": lambda at: workbook(at, Accounts=TITLED),
    "a gzipped workbook": lambda at: gzipped(workbook(at, A=ROWS)),
    "Feather": lambda at: FRAME.to_feather(at) or at,
    "gzipped Feather from polars": lambda at: (
        polars.from_pandas(FRAME).write_ipc(at) or gzipped(at)
    ),
    "an Arrow stream": lambda at: polars.from_pandas(FRAME).write_ipc_stream(at) or at,
    "zipped ORC": lambda at: zipped(at, {"t.orc": FRAME.to_orc(), "README": "Notes"}),
    "a folder of Stata files": stata_parts,
    "SAS transport": lambda at: pyreadstat.write_xport(COUNTED, at) or at,
    "SPSS": lambda at: pyreadstat.write_sav(COUNTED, at) or at,
    "UTF-16 JSON": lambda at: file(at, LINES.encode("utf-16")),
    "OpenDocument": open_document,
    "JSON Lines": lambda at: file(at, LINES),
    "gzipped JSON Lines": lambda at: file(at.with_suffix(".gz"), gzip.compress(LINES.encode())),
    "a JSON array": lambda at: file(at, as_json(FRAME, indent=2)),
    "a folder of JSON Lines": json_parts,
    "a zip from a Mac": lambda at: zipped(
        at, {"d/t.csv": TEXT, "__MACOSX/d/._t.csv": "\0", "d/README.txt": "Notes"}
    ),
    "a member by name": lambda at: f"{zipped(at, {'d/t.csv': TEXT, 'd/u.csv': 'a,b'})}#t.csv",
    "a zipped folder of parts": lambda at: f"{zipped_parts(at)}#parts/",
    "zipped Parquet": lambda at: zipped(at, {"t.parquet": FRAME.to_parquet()}),
    "a zipped workbook's sheet": lambda at: "{}#b.xlsx#B".format(
        zipped(at, {"b.xlsx": workbook(at, A=ROWS[:200], B=ROWS).read_bytes()})
    ),
    "SQLite's only table": lambda at: database(at, a=FRAME),
    "SQLite by URI": lambda at: f"sqlite:///{database(at, a=FRAME, b=FRAME[:9])}#a",
    "a query with odd characters": lambda at: f"{database(at, a=FRAME)}#{QUERY}",
    "Delta": delta,
    "partitioned Delta": lambda at: delta(at, partition_by=["city"]),
    "Delta with deletion vectors": lambda at: delta(
        at, configuration={"delta.enableDeletionVectors": "true"}
    ),
    "a name with #": lambda at: file(at.with_name("a#1.csv"), TEXT),
    "a name with #, and a table": lambda at: f"{database(at.with_name('a#1'), a=FRAME)}#a",
    "a glob with #": lambda at: file(at.with_name("a#1") / "t.csv", TEXT).with_name("*.csv"),
}

REFUSED = {
    "two sheets": (lambda at: workbook(at, A=ROWS[:50], B=ROWS[:50]), "'A', 'B'.*'.*/data#A'"),
    "a misspelt sheet": (lambda at: f"{workbook(at, Sales=NOTES)}#Sale", "Did you mean 'Sales'"),
    "a sheet without the label": (lambda at: workbook(at, A=NOTES), "/data#A has no column 'y'"),
    "no workbook": (lambda at: zipped(at, {"xl/workbook.xml": "<"}), "read as a workbook"),
    "two members": (lambda at: zipped(at, dict.fromkeys(["a.csv", "b.csv"], TEXT)), r"data#\*"),
    "a member's short row": (lambda at: zipped(at, {"a.csv": TEXT + "1,2"}), "data#a.csv cannot"),
    "half a zip": (lambda at: file(at, zipped(at, HALVES).read_bytes()[:900]), "damaged zip"),
    "half a Feather file": (lambda at: file(at, b"ARROW1\0\0abc"), "as Feather"),
    "half a Stata file": (lambda at: file(at, "<stata_dta><header>"), "Save it anew"),
    "two tables": (lambda at: database(at, a=FRAME, b=FRAME), "'a', 'b'.*#SELECT"),
    "a faulty query": (lambda at: f"{database(at, a=FRAME)}#select z from a", "no such column: z"),
    "no rows": (lambda at: f"{database(at, a=FRAME[:0])}#a", "no rows in .*/data#a"),
    "a name twice": (lambda at: f"{database(at, a=FRAME)}#select y, y from a", "named 'y'"),
    "a part of a Delta table": (lambda at: f"{delta(at)}#a", "is one table"),
    "broken JSON": (lambda at: file(at, LINES + '{"a": }'), "line 601"),
    "half a JSON array": (lambda at: file(at, '[{"y": 1},'), "cut off"),
    "JSON by columns": (lambda at: file(at, FRAME[["age", "y"]].to_json()), "no records"),
    "a part of a CSV file": (lambda at: f"{file(at, TEXT)}#a", "is one table"),
    "a glob in Delta": (lambda at: delta(at) / "*.parquet", "is a Delta table"),
    "a partition of Delta": (
        lambda at: delta(at, partition_by=["city"]) / "city=Oslo",
        "is a Delta table",
    ),
    "a folder above Delta": (lambda at: delta(at / "one").parent, "one is a Delta table"),
    "another database": (lambda at: "mysql://me:secret@host/bank#a", "^mysql:// is not supported"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_source_gives_the_result_of_the_csv_file(name, clean, tmp_path):
    assert prepared(prepare(tmp_path, SAME[name](tmp_path / "data"))) == clean


@pytest.mark.parametrize("name", REFUSED)
def test_a_source_is_refused_with_the_cause(name, tmp_path):
    make, message = REFUSED[name]
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, make(tmp_path / "data"))


def test_a_delta_table_is_never_read_as_plain_parquet(tmp_path):
    with pytest.raises(CellpipeError, match="is a Delta table"):
        table_files.find(str(delta(tmp_path / "t")), InputSettings())


def test_a_sheets_cells_become_clean_text(tmp_path):
    cells = [7.0, 0.1, True, date(2024, 3, 1), datetime(2024, 3, 1, 9, 30), time(9, 30)]
    cells += [timedelta(days=3, hours=1), " 007 "]
    book = workbook(tmp_path / "b.xlsx", A=[list("abcdefgh"), cells])
    texts = "7|0.1|true|2024-03-01|2024-03-01 09:30:00|09:30:00|3 days 01:00:00|007"
    assert [cell for (cell,) in read(book, tmp_path).values()] == texts.split("|")
    german = "input.decimal=,", "input.separator=;", "input.encoding=cp1252"
    assert read(book, tmp_path, *german)["b"] == ["0,1"]


def test_merged_cells_fill_their_rows_but_a_merged_title_is_one_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        [],
        ["Loans"],
        ["city", "home", "n"],
        ["Oslo", "a", 1],
        [None, "b", 2],
        ["x", None, 3],
    ]:
        book.active.append([None, *row])
    for cells in ("B2:D2", "B4:B5", "B6:C6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "b.xlsx")
    cells = read(tmp_path / "b.xlsx", tmp_path)
    assert cells == {"city": ["Oslo", "Oslo", "x"], "home": ["a", "b", "x"], "n": ["1", "2", "3"]}


def test_merged_cells_in_opendocument(tmp_path):
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    a, b, c = (cell.format("", text) for text in "abc")
    merged = cell.format('table:number-rows-spanned="2"', "Oslo")
    lines = [a + b, a + merged, f"{c}<table:covered-table-cell/>"]
    rows = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    cells = read(open_document(tmp_path / "b.ods", rows), tmp_path)
    assert cells == {"a": ["a", "c"], "b": ["Oslo", "Oslo"]}


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_results_are_refused_in_the_sheet_that_is_read(engine, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "b.xlsx", engine=engine) as sheets:
        for name, cells in {"Sums": [1, "=A2*2"], "Plain": [1, 2]}.items():
            pd.DataFrame({"a": cells}).to_excel(sheets, sheet_name=name, index=False)
    assert read(f"{book}#Plain", tmp_path) == {"a": ["1", "2"]}
    with pytest.raises(CellpipeError, match="formulas with no saved results"):
        read(f"{book}#Sums", tmp_path)


def test_formulas_give_their_saved_results(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        (sheet := book.add_worksheet()).write(0, 0, "a")
        sheet.write_formula(1, 0, "=1-1", value=0)
        sheet.write_formula(2, 0, "=1+1", value=2)
    assert read(tmp_path / "b.xlsx", tmp_path) == {"a": ["0", "2"]}


def test_statas_labels_dates_and_missing_values(tmp_path, monkeypatch):
    monkeypatch.setattr(statistical, "CHUNK_CELLS", 6)
    days = [None, date(1950, 3, 1), date(9999, 12, 1)]
    dates = dict.fromkeys(["day", "month"], days)
    frame = pd.DataFrame({"job": [1, 7, None], "pay": ["a", 0.5, None], **dates})
    frame["month"] = [None, -118, 96479]
    pyreadstat.write_dta(
        frame,
        tmp_path / "t.dta",
        variable_value_labels={"job": {1: "clerk"}, "pay": {"a": "refused"}},
        missing_user_values={"pay": ["a"]},
        variable_format={"day": "%tdDD/NN/CCYY", "month": "%tm"},
    )
    assert read(tmp_path / "t.dta", tmp_path) == {
        "job": ["clerk", "7", ""],
        "pay": [None, 0.5, None],
        "day": days,
        "month": days,
    }


def test_a_sas_date_may_have_any_format(tmp_path):
    formats = {"a": "DDMMYYP10.", "b": "MONYY7.", "c": "DATETIME22.3", "d": "DOLLAR8."}
    frame = pd.DataFrame(dict.fromkeys(formats, (31.0, None)))
    pyreadstat.write_xport(frame, tmp_path / "t.xpt", variable_format=formats)
    first, second = zip(*read(tmp_path / "t.xpt", tmp_path).values(), strict=True)
    assert first == (date(1960, 2, 1), date(1960, 2, 1), datetime(1960, 1, 1, 0, 0, 31), 31)
    assert second == (None,) * 4


def test_a_far_date_in_sparks_timestamps_stays_far(tmp_path):
    rows = pa.table({"ends": [datetime(9999, 12, 31, tzinfo=UTC)]})
    write_deltalake(tmp_path / "t", rows)
    (part,) = (tmp_path / "t").glob("*.parquet")
    pq.write_table(rows, part, use_deprecated_int96_timestamps=True, store_schema=False)
    for data in (tmp_path / "t", file(tmp_path / "t.parquet", part.read_bytes())):
        assert read(data, tmp_path)["ends"][0].year == 9999


def test_raw_bytes_are_text_and_a_key_of_them_is_no_field(tmp_path):
    keys = [b"\xff" + row.to_bytes(15) for row in range(len(FRAME))]
    frame = FRAME.assign(key=keys, city=FRAME.city.str.encode("utf-8"))
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"))
    assert statuses(work)["key"] == "unique id"
    assert "Köln" in fields_of(work)["city"].values


def test_a_json_column_has_one_type_that_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_CELLS", 1)
    rows = [
        {"id": 2**53 + 1, "huge": 2**64 + 1, "mixed": 1.5, "tags": [], "rate": 1},
        {"id": 2, "huge": 0.5, "mixed": "n/a", "tags": ["a", 7], "late": "x", "rate": 0.5},
        {"mixed": float("nan"), "tags": None, "late": float("nan")},
    ]
    assert read(file(tmp_path / "t", "\n".join(map(json.dumps, rows))), tmp_path) == {
        "id": [2**53 + 1, 2, None],
        "huge": [str(2**64 + 1), "0.5", ""],
        "mixed": ["1.5", "n/a", ""],
        "tags": [[], ["a", "7"], []],
        "rate": [1.0, 0.5, None],
        "late": ["", "x", ""],
    }


def test_json_lists_are_fields_and_objects_are_not(tmp_path):
    frame = FRAME.assign(tags=[["a", "b"][: 1 + y] for y in FRAME.y], more=[{"a": 1}] * len(FRAME))
    fates = statuses(prepare(tmp_path, file(tmp_path / "t.jsonl", as_json(frame, lines=True))))
    assert (fates["tags"], fates["more"]) == ("kept", "unsupported type")


def test_a_json_record_has_a_limit(tmp_path):
    with pytest.raises(CellpipeError, match="at most 4 MiB"):
        read(file(tmp_path / "t.json", json.dumps({"a": "x" * 2**24})), tmp_path)


def test_sqlite_columns_may_mix_types_and_start_late(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_CELLS", 3)
    query = "select null a, 1 b, x'ff' c union all select 2, 'x', null union all select 2.5, 0.5, 1"
    cells = read(f"{database(tmp_path / 'b.db', t=FRAME[:1])}#{query}", tmp_path)
    assert cells == {"a": [None, 2.0, 2.5], "b": ["1", "x", "0.5"], "c": ["ff", "", "1"]}


@pytest.mark.parametrize(
    "query",
    ["delete from t", "with a as (select 1) delete from t", "select 1; delete from t"],
)
def test_a_sqlite_query_changes_nothing(query, tmp_path):
    before = (data := database(tmp_path / "b.db", t=FRAME)).read_bytes()
    with pytest.raises(CellpipeError, match=r"only reads|readonly|one statement"):
        read(f"{data}#{query}", tmp_path)
    assert data.read_bytes() == before


def test_a_sqlite_fingerprint_follows_the_rows_and_not_their_order(tmp_path):
    data = database(tmp_path / "b.db", t=FRAME, turned=FRAME[::-1])
    first = fingerprint(f"{data}#t")
    with closing(sqlite3.connect(data, isolation_level=None)) as connection:
        connection.executescript(
            "pragma journal_mode = wal; drop table t; alter table turned rename to t"
        )
        assert fingerprint(f"{data}#t") == first
        connection.execute("update t set age = age + 1 where rowid = 5")
        assert fingerprint(f"{data}#t") != first


def test_a_fingerprint_tells_members_and_delta_versions_apart(tmp_path):
    archive, table = zipped(tmp_path / "a.zip", HALVES), delta(tmp_path / "t")
    assert fingerprint(f"{archive}#a.csv") != fingerprint(f"{archive}#b.jsonl")
    before = fingerprint(table)
    assert fingerprint(table) == before
    DeltaTable(table).delete("age > 70")
    assert fingerprint(table) != before
    assert max(read(table, tmp_path)["age"]) == 70


def test_a_staged_file_knows_where_it_came_from(tmp_path):
    (member,) = found(f"{zipped(tmp_path / 'a.zip', HALVES)}#a.csv", tmp_path)
    assert member.comes_from(str(tmp_path / "a.zip"))
    assert not member.comes_from(str(tmp_path / "a"))


def test_folders_in_a_zip_are_partitions(tmp_path):
    rows = pd.DataFrame({"a": [1]}).to_parquet()
    archive = zipped(tmp_path / "a.zip", {f"day={day}/p.parquet": rows for day in (1, 2)})
    assert read(f"{archive}#*", tmp_path) == {"a": [1, 1], "day": ["1", "2"]}


@pytest.mark.parametrize(
    ("module", "extra", "make"),
    [
        ("python_calamine", "excel", lambda at: workbook(at, A=NOTES)),
        ("pyreadstat", "stats", lambda at: file(at, "<stata_dta>")),
        ("deltalake", "delta", lambda at: write_deltalake(at, pa.table({"a": [1]})) or at),
        ("adbc_driver_postgresql.dbapi", "postgres", lambda at: f"postgresql:///a?host={at}#a"),
    ],
)
def test_a_missing_library_is_named_by_its_extra(module, extra, make, tmp_path, monkeypatch):
    data = make(tmp_path / "data")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CellpipeError, match=rf"pip install 'cellpipe\[{extra}\]'"):
        read(data, tmp_path)


def test_a_sheets_numbers_keep_their_scale_beside_text_with_decimal_commas(tmp_path):
    rows = [["a", "b", "y"], *([(1001 + 10 * n) / 1000, f"{n},5", n % 2] for n in range(200))]
    fields = fields_of(prepare(tmp_path, workbook(tmp_path / "t.xlsx", A=rows)))
    assert (max(fields["a"].edges) < 3, max(fields["b"].edges) < 200) == (True, True)


def test_a_profile_does_not_overwrite_the_workbook_that_it_reads(tmp_path):
    book = workbook(tmp_path / "t.xlsx", A=ROWS)
    assert "would overwrite" in command("profile", f"{book}#A", "--label", "y", "--out", book).text
