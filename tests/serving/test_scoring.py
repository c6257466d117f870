"""Awkward values and names, through training, batch scoring and the ONNX file."""

import csv
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odd_table
from cellpipe.fields.field import MISSING, OTHER
from helpers import command, onnx_alone, predictions, saved, succeeds
from odd_table import COLUMNS, ROWS, by_torch, codes_of, field, varied


def scored(run, table, folder):
    pq.write_table(table, folder / "rows.parquet")
    return predictions(run.out, folder / "rows.parquet", folder)


def test_only_a_scorecard_is_written_as_sql(run, tmp_path):
    outcome = command("export", run.out, "--table", "t", "--out", tmp_path / "score.sql")
    assert "Train with --model scorecard" in outcome.text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", COLUMNS)
def test_each_value_keeps_a_bucket_and_a_score_of_its_own(name, run, tmp_path):
    rows = varied(run, name, COLUMNS[name])
    scores = scored(run, rows, tmp_path)
    assert len(set(scores)) == len(COLUMNS[name])
    assert scores == pytest.approx(by_torch(run, codes_of(run, rows)), abs=1e-5)


def test_onnxruntime_alone_gives_the_same_by_the_documented_types(run):
    frame = run.table.to_pandas(integer_object_nulls=True)
    for name in ("shop id", "big-id", "=1+1"):
        frame[name] = ["" if v is None else str(v) for v in run.table[name].to_pylist()]
    for name in ("day", "seen"):
        frame[name] = (pd.to_datetime(frame[name]) - pd.Timestamp(0)).dt.total_seconds()
    frame["probability_"] = frame["probability"]
    assert onnx_alone(run.out, frame) == pytest.approx(run.scores, abs=1e-5)


def test_the_same_rows_as_csv_score_the_same(run, tmp_path):
    data = saved(run.table.to_pandas(), tmp_path / "t.csv")
    assert "7.0" in data.read_text()
    assert predictions(run.out, data, tmp_path) == pytest.approx(run.scores, abs=1e-6)


def test_an_unseen_category_takes_its_own_fields_trained_other_row(run, tmp_path):
    rows = varied(run, "zip [5]", pa.array(["never seen", "x", None, "00123", "7"]))
    scores, codes = scored(run, rows, tmp_path), codes_of(run, rows)
    assert codes[:3, field(run, "zip [5]")[0]].tolist() == [OTHER, OTHER, MISSING]
    assert scores == pytest.approx(by_torch(run, codes), abs=1e-5)
    # Trained to mean "no idea", it lies between the lowest value and the highest.
    assert scores[3] < scores[0] < scores[4]


@pytest.mark.parametrize("seven", [7, 7.0, "7", "7.0"], ids=repr)
def test_an_id_scores_the_same_however_it_is_typed(seven, run, tmp_path):
    expected = by_torch(run, codes_of(run, varied(run, "shop id", pa.array([7]))))
    scores = scored(run, varied(run, "shop id", pa.array([seven])), tmp_path)
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["A.B", "Größe", "price"])
def test_edges_zeros_and_infinities_fall_in_the_same_bucket_in_onnx(name, run, tmp_path):
    edges = np.array(field(run, name)[1].edges)
    with np.errstate(over="ignore"):
        values = [*edges, *np.nextafter(edges, -np.inf), 0.0, -0.0, np.inf, -np.inf, np.nan]
    rows = varied(run, name, pa.array(values))
    assert scored(run, rows, tmp_path) == pytest.approx(
        by_torch(run, codes_of(run, rows)), abs=1e-5
    )


@pytest.mark.parametrize("rows", [0, 1, 2])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_few_rows_score_as_inside_a_large_batch(rows, ending, run, tmp_path):
    data = saved(run.table[:rows].to_pandas(), tmp_path / f"few.{ending}")
    assert predictions(run.out, data, tmp_path) == pytest.approx(run.scores[:rows], abs=1e-6)


def test_columns_reordered_with_an_extra_one_and_no_label(run, tmp_path):
    rows = run.table.select(list(COLUMNS)[::-1]).append_column("note", [["a"] * ROWS])
    assert scored(run, rows, tmp_path).tolist() == run.scores.tolist()


def test_scores_as_parquet(run, tmp_path):
    data = saved(run.table.to_pandas(), tmp_path / "t.parquet")
    succeeds("predict", run.out, data, "--out", tmp_path / "scores.parquet")
    assert pd.read_parquet(tmp_path / "scores.parquet").probability.tolist() == pytest.approx(
        run.scores
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="Größe"), "no column 'Größe', which the model needs"),
        (lambda frame: frame.assign(price="dear"), "Row 1, column 'price': 'dear' is not a number"),
    ],
)
def test_rows_that_cannot_be_scored_leave_earlier_scores_alone(change, message, run, tmp_path):
    data, out = saved(change(run.table.to_pandas()), tmp_path / "t.csv"), tmp_path / "scores.csv"
    out.write_text("earlier")
    outcome = command("predict", run.out, data, "--out", out)
    assert (outcome.status, out.read_text()) == (1, "earlier")
    assert message in outcome.text


@pytest.mark.parametrize(
    ("name", "change", "ending"),
    [
        ("=1+1", lambda cells: cells.str[:8], "New values: '<script>'."),
        ("price", lambda _: None, "in 100% of 200 rows, against 0% in training."),
        ("shop id", lambda _: 9, "in training. New values: '9'."),
    ],
)
def test_a_column_that_the_model_cannot_use_gets_a_warning(
    name, change, ending, run, tmp_path, caplog
):
    frame = run.table[:200].to_pandas()
    predictions(run.out, saved(frame, tmp_path / "t.csv"), tmp_path)
    assert not caplog.messages
    frame[name] = change(frame[name])
    predictions(run.out, saved(frame, tmp_path / "t.csv"), tmp_path)
    (warning,) = (message for message in caplog.messages if "mean score" not in message)
    assert warning.startswith(f"Warning: Column {name!r} is missing or new")
    assert warning.endswith(ending)


def test_names_come_back_as_typed_and_stay_text(run):
    genome = json.loads((run.out / "genome.json").read_text())
    paired = {pair[side] for pair in genome["interactions"] for side in ("left", "right")}
    assert paired | {main["name"] for main in genome["fields"]} == set(COLUMNS)
    page = (run.out / "report.html").read_text()
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)" in page
    listed = {row["field"] for row in csv.DictReader((run.out / "iv.csv").read_text().splitlines())}
    assert listed == set(COLUMNS) - {"=1+1"} | {"'=1+1"}


@pytest.mark.heavy
def test_spark_gives_the_same_scores_and_keys_in_the_same_order(run, java, tmp_path):
    table = run.table.append_column("row", [np.arange(ROWS)])
    pq.write_table(table[:5000], tmp_path / "a.parquet", row_group_size=1000)
    pq.write_table(table[5000:], tmp_path / "b.parquet")
    out, flags = tmp_path / "out/scores.parquet", ("--keys", "row,big-id", "--engine", "spark")
    succeeds("predict", run.out, tmp_path / "*.parquet", "--out", out, *flags)
    written = pq.read_table(out)
    assert written.drop_columns(["probability", "refer"]) == table.select(["row", "big-id"])
    assert written["probability"].to_numpy() == pytest.approx(run.scores, abs=1e-6)


def test_keys_stay_as_typed_unless_a_spreadsheet_would_run_them(run, tmp_path):
    plain = ["007", "-5", "+4930123", "-1.5e-7", "-", "a-b", 'a,"b"']
    formulas = ["=1+1", "@SUM(A1)", "+A1+B1", "-A1", "-2+3", "+1-555", " =A1", "\t1", "-5\n+A1"]
    keys = plain + formulas
    data = saved(run.table[: len(keys)].to_pandas().assign(key=keys), tmp_path / "t.parquet")
    predictions(run.out, data, tmp_path, "--keys", "key")
    written = pd.read_csv(tmp_path / "scores.csv", dtype=str).key.tolist()
    assert written == plain + [f"'{formula}" for formula in formulas]
    outcome = command("predict", run.out, data, "--out", tmp_path / "s.csv", "--keys", "kye")
    assert "'kye'" in outcome.text


def test_a_formula_stays_text_in_scores_reasons_and_their_header(run, tmp_path):
    flags = "--out", tmp_path / "s.csv", "--keys", "=1+1", "--explain", 12
    succeeds("predict", run.out, run.out.parent / "t.parquet", *flags)
    header, *rows = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    assert header[:5] == ["'=1+1", "probability", "refer", "reason_1", "reason_1_effect"]
    assert {"'=1+1", odd_table.SCRIPT} <= set(rows[0][3::3])
    assert not any(cell.startswith("=") for row in rows for cell in row)
