"""A scored file need not be laid out as training's was, and loses no row."""

import unicodedata

import pandas as pd
import pytest

from cellpipe.errors import CellpipeError
from cellpipe.sources import decoding
from containers import database, found, read, rows_of, workbook, zipped
from helpers import QUICK_FLAGS, clients, command, predictions, prepare, statuses, succeeds

FRAME = clients(600).rename(columns={"score": "größe"})
TEXT = FRAME.to_csv(index=False, sep=";")
BARE = TEXT.partition("\n")[2]
TITLE = "Loan book\nMarch\n"
NAMES = ",".join(FRAME)


def file(folder, text, encoding="cp1252", name="t.csv"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def trained(folder, text, *assignments):
    """(the run, its scores for the rows of training)."""
    data = file(folder, TITLE + text)
    assignments += "input.skip_rows=2", "input.encoding=cp1252", "input.separator=;"
    flags = [word for assignment in assignments for word in ("--set", assignment)]
    flags += "--label", "y", "--model", "lr", *QUICK_FLAGS
    succeeds("run", data, "--out", folder / "run", *flags)
    return folder / "run", predictions(folder / "run", data, folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("titled"), TEXT)


OTHERWISE = {
    "no title": lambda at: file(at, TEXT),
    "a longer title": lambda at: file(at, TITLE + "In euros;;;;\n;;;;\n" + TEXT),
    "UTF-8": lambda at: file(at, TITLE + TEXT, "utf-8"),
    "UTF-16 with tabs": lambda at: file(at, TEXT.replace(";", "\t"), "utf-16"),
    "commas": lambda at: file(at, TITLE + TEXT.replace(";", ",")),
    "bare separators": lambda at: file(at, TITLE + TEXT + ";;;;\n;;;;\n"),
    "names in capitals, decomposed": lambda at: file(
        at, unicodedata.normalize("NFD", "AGE;Amount;City;GRÖßE;Y\n") + BARE, "utf-8"
    ),
    "a workbook": lambda at: workbook(at / "t.xlsx", A=rows_of(FRAME)),
    "a zip": lambda at: zipped(at / "t.zip", {"t.csv": TEXT}),
    "a query": lambda at: f"{database(at / 't.db', t=FRAME)}#select * from t",
}


@pytest.mark.parametrize("name", OTHERWISE)
def test_a_file_that_departs_from_trainings_settings_scores_alike(name, model, tmp_path):
    run, expected = model
    assert predictions(run, OTHERWISE[name](tmp_path), tmp_path) == pytest.approx(expected)


def test_an_error_names_the_source_and_not_its_staged_copy(model, tmp_path):
    data = f"{database(tmp_path / 't.db', t=FRAME)}#select age from t"
    assert f"{data} has no column" in command("predict", model[0], data, "--out", "s.csv").text


@pytest.mark.heavy
def test_without_a_header_rows_are_not_taken_for_the_title(tmp_path):
    run, expected = trained(tmp_path, BARE, f"input.columns={NAMES}", "input.header=false")
    for text in (BARE, "March\n" + BARE, TEXT):
        assert predictions(run, file(tmp_path, text), tmp_path) == pytest.approx(expected)


def test_a_row_is_bare_only_if_all_its_cells_are(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(decoding, "MAX_ROW_BYTES", 64)
    text = "a,b,c,d,e\n" + "1,2,3,4,5\n" * 30 + ",,,,5\n,,,,\na,b,c,d,5\na,b,c,d,e\n1,2,3,4,5\n"
    (data,) = found(file(tmp_path, text), tmp_path)
    cells = [cell for batch in data.batches(["a"]) for cell in batch["a"].to_pylist()]
    assert cells == ["1"] * 30 + ["", "a", "1"]
    assert "Rows of empty cells" in caplog.text


@pytest.mark.parametrize(
    "rows",
    [
        [["", "city", "y"], ["r1", "Oslo", "no"], ["r2", "Bern", "no"]],
        [["", "city", "n"], ["r1", "Oslo", "NA"], ["r2", "Bern", "3"]],
        [["a", "b", "city"], ["NA", "NA", "Pisa"], *[["1", "2", "Oslo"]] * 6],
        [["firm", "n"], *[["Total", "1"], ["Shell", "2"]] * 6, ["Total", "3"]],
        [["a", "b", ""], *[["1", "2", ""]] * 30, ["1", "2", "late"]],
    ],
    ids=["unnamed ids", "missing first", "no units", "no totals", "no margin"],
)
def test_rows_of_data_are_not_taken_for_layout(rows, tmp_path):
    data = file(tmp_path, "\n".join(map(",".join, rows)))
    assert [list(row) for row in zip(*read(data, tmp_path).values(), strict=True)] == rows[1:]
    assert not found(data, tmp_path)[0].margins()


def test_a_quoted_cell_after_a_space_may_hold_the_separator(tmp_path):
    data = file(tmp_path, 'a, b, c\n1, "x, y", 2\n3, "p\nq", 4\n')
    assert read(data, tmp_path) == {"a": ["1", "3"], "b": ["x, y", "p\nq"], "c": ["2", "4"]}


def test_files_of_one_table_may_differ_in_title_and_in_the_case_of_names(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    file(folder, TITLE + TEXT, "utf-8", "a.csv")
    file(folder, TEXT.replace("city", "CITY").replace(";", ","), "utf-16", "b.csv")
    assert read(folder, tmp_path)["city"] == [*FRAME.city] * 2


def test_a_setting_finds_a_column_in_another_case_unless_two_would_do(tmp_path):
    data = file(tmp_path, TEXT.replace("age", "Age"), "utf-8")
    assert statuses(prepare(tmp_path, data, "drop=AGE"))["AGE"] == "dropped by request"
    pd.concat([FRAME, FRAME.age.rename("Age")], axis=1).to_csv(data, index=False)
    with pytest.raises(CellpipeError, match="no column 'AGE'"):
        prepare(tmp_path, data, "drop=AGE")


def test_scores_do_not_overwrite_the_database_that_they_are_of(model, tmp_path):
    data = database(tmp_path / "t.dat", a=FRAME)
    assert "would overwrite" in command("predict", model[0], f"{data}#a", "--out", data).text
