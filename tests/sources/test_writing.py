"""A result is written in the format that its name promises."""

from datetime import date

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from cellpipe.errors import CellpipeError
from cellpipe.sources import writing

SCORES = pa.table({"id": ["a,b", "Köln"], "probability": [0.25, 0.5]})
READERS = {
    "s.csv": pd.read_csv,
    "s.2024-03-01": pd.read_csv,
    "s.TSV.gz": lambda path: pd.read_csv(path, sep="\t"),
    "s.parquet": pd.read_parquet,
    "s.jsonl.gz": lambda path: pd.read_json(path, lines=True),
    "s.json": pd.read_json,
    "s.xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "s.feather": pd.read_feather,
    "s.orc": pd.read_orc,
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("tables", [0, 2])
def test_another_program_reads_the_format_of_the_name(name, tables, tmp_path):
    assert writing.write([SCORES] * tables, SCORES.schema, str(tmp_path / name)) == 2 * tables
    assert READERS[name](tmp_path / name).to_dict("records") == SCORES.to_pylist() * tables


def test_a_sheet_keeps_text_as_text_and_long_ids_whole(tmp_path):
    cells = ["=1+1", "{=1+1}", "007", 2**53 + 1, b"\xff\x00", None, 1.5, date(2024, 3, 1)]
    table = pa.table([[cell] for cell in cells], list("abcdefgh"))
    writing.write([table], table.schema, str(tmp_path / "s.xlsx"))
    *row, day = openpyxl.load_workbook(tmp_path / "s.xlsx").active[2]
    assert [cell.value for cell in row] == [*cells[:3], str(2**53 + 1), "ff00", None, 1.5]
    assert ({cell.data_type for cell in row[:5]}, day.value.date()) == ({"s"}, cells[-1])


@pytest.mark.parametrize(
    ("name", "message"),
    [("s.xlsx", "at most 1 rows"), ("s.xls", r"\.csv.*\.xlsx"), ("s.csv.zip", "as zip")],
)
def test_a_refusal_leaves_no_file(name, message, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 2)
    with pytest.raises(CellpipeError, match=message):
        writing.write([SCORES], SCORES.schema, str(tmp_path / name))
    assert not list(tmp_path.iterdir())
