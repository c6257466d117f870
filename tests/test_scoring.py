"""Awkward values and names, through training, batch scoring and the ONNX file."""

import csv
import datetime
import json
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from scipy.special import expit

from cellpipe.data.fields import MISSING, OTHER
from cellpipe_components import learning, preparation
from cellpipe_components.work import Work
from helpers import QUICK_FLAGS, command, onnx_alone, predictions, saved, succeeds

ROWS = 8000
SCRIPT = "<script>alert(1)</script>"
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]

# Each column's values, in the order of their effect on the label.
COLUMNS = {
    "a.b": pa.array(["null", None, "0", "-1", "x"]),
    "A.B": pa.array([0.0, None, -1.0, 2.5]),
    "shop id": pa.array([7, 8, None, 2**24, 2**24 + 1]),
    "big-id": pa.array([2**53, 2**53 + 1, 2**63, 2**63 + 1], pa.uint64()),
    "zip [5]": pa.array(["00123", "123", "7"]),
    "Größe": pa.array([-np.inf, -0.0, 1.0, np.inf]),
    "probability": pa.array([False, True]),
    "day": pa.array(DAYS),
    "seen": pa.array([datetime.datetime(2024, 1, 1, hour) for hour in (1, 2)]),
    "price": pa.array([Decimal("1.10"), Decimal("2.25")]),
    "=1+1": pa.array(["=1+1", SCRIPT]).dictionary_encode(),
    SCRIPT: pa.array([1, 2], pa.int8()),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    draws = {name: random.integers(len(values), size=ROWS) for name, values in COLUMNS.items()}
    logit = sum(0.7 * (draw - draw.mean()) for draw in draws.values())
    table = pa.table({name: COLUMNS[name].take(draw) for name, draw in draws.items()})
    table = table.append_column("y", [random.random(ROWS) < expit(logit)])
    data, out = folder / "t.parquet", folder / "run"
    pq.write_table(table, data)
    flags = "--categorical", "shop id", "--work-root", folder / "work", *QUICK_FLAGS
    succeeds("run", data, "--label", "y", "--out", out, *flags, "--set", "retrain.steps=300")
    work = Work(str(next((folder / "work").iterdir())))
    model, fields = learning.trained_model(work, preparation.encoded_table(work))
    assert {field.name for field in fields} == set(COLUMNS)
    scores = predictions(out, data, folder)
    return SimpleNamespace(
        out=out, table=table, scores=scores, model=model, fields=fields, work=work
    )


def varied(run, name, values):
    """The first row, once with each of the values."""
    rows = run.table.take([0] * len(values))
    return rows.set_column(rows.column_names.index(name), name, [values])


def scored(run, table, folder):
    pq.write_table(table, folder / "rows.parquet")
    return predictions(run.out, folder / "rows.parquet", folder)


def codes_of(run, table):
    options = run.work.settings.input
    return np.stack([f.encode(table[f.name].combine_chunks(), options) for f in run.fields], 1)


def by_torch(run, codes):
    return run.model(torch.from_numpy(codes)).sigmoid().detach().numpy()


def field(run, name):
    return next((at, field) for at, field in enumerate(run.fields) if field.name == name)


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
    found = scored(run, varied(run, "shop id", pa.array([seven])), tmp_path)
    assert found == pytest.approx(expected, abs=1e-5)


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
        (lambda frame: frame.assign(price="dear"), "'price' holds numbers, but 'dear'"),
    ],
)
def test_rows_that_cannot_be_scored_leave_earlier_scores_alone(change, message, run, tmp_path):
    data, out = saved(change(run.table.to_pandas()), tmp_path / "t.csv"), tmp_path / "scores.csv"
    out.write_text("earlier")
    outcome = command("predict", run.out, data, "--out", out)
    assert (outcome.status, out.read_text()) == (1, "earlier")
    assert message in outcome.text


def test_names_come_back_as_typed_and_stay_text(run):
    genome = json.loads((run.out / "genome.json").read_text())
    paired = {pair[side] for pair in genome["interactions"] for side in ("left", "right")}
    assert paired | {main["name"] for main in genome["fields"]} == set(COLUMNS)
    page = (run.out / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    listed = {row["field"] for row in csv.DictReader((run.out / "iv.csv").read_text().splitlines())}
    assert listed == set(COLUMNS) - {"=1+1"} | {"'=1+1"}
