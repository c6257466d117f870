"""A scorecard's SQL against `predict`, on each real database."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import databases
import loans
from cellpipe import CellClassifier
from cellpipe.fields.field import read_fields
from databases import TABLE, on_sqlite
from helpers import QUICK_FLAGS, clients, onnx_alone, saved, succeeds

KEY = "id'\"`"


def awkward_rows(card):
    """New rows, with each bin's edges, the numbers next to them, and missing or unseen values."""
    rows = loans.loans(300, seed=1).drop(columns="y").astype({"late": float})
    parts = [rows, rows[:3].assign(**{loans.JOB: ["new", "", "7.0"], "opened": pd.NaT})]
    for field in read_fields(f"{card.out}/fields.parquet"):
        edges = np.array(field.edges)
        if field.name == "opened":
            values = pd.to_datetime(np.r_[edges // 1, edges // 1 - 1], unit="s")
        elif field.name in ("late", "use", loans.INCOME):
            # SQLite reads no subnormal number.
            below = np.nextafter(edges, -np.inf)[np.abs(edges) > 1e-300]
            values = np.r_[edges, below, np.nan, -1e300, 1e300]
        else:
            continue
        parts.append(rows[: len(values)].assign(**{field.name: values}))
    rows = pd.concat(parts, ignore_index=True).astype({"opened": "datetime64[us]"})
    return rows.assign(**{KEY: np.random.default_rng(0).permutation(len(rows))})


@pytest.mark.parametrize("zoned", [False, True])
@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
def test_the_query_scores_as_predict_does(card, dialect, zoned, tmp_path, request):
    rows, query, out = awkward_rows(card), tmp_path / "score.sql", tmp_path / "scores.parquet"
    if zoned:
        rows["opened"] = rows.opened.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    succeeds("predict", card.out, saved(rows, tmp_path / "t.parquet"), "--keys", KEY, "--out", out)
    flags = "--to", "sql", "--dialect", dialect, "--table", TABLE, "--keys", KEY, "--out", query
    succeeds("export", f"models:/{card.name}@champion", *flags)
    assert card.model.to_sql(TABLE, dialect, [KEY]) == query.read_text()
    scores = getattr(databases, f"on_{dialect}")(query.read_text(), rows, tmp_path, request)
    scores["refer"] = scores.refer.astype("str").fillna("")
    assert {"", "late", "use"} < set(scores.refer)
    pd.testing.assert_frame_equal(
        scores, pd.read_parquet(out), check_dtype=False, rtol=0, atol=1e-6
    )


def test_duckdb_keeps_the_order_of_a_table_that_several_threads_read(card):
    rows = card.frame[:300]
    with duckdb.connect(config={"threads": 4}) as database:
        database.register("few", rows)
        database.execute("CREATE TABLE clients AS SELECT few.* FROM range(1000), few")
        scores = database.execute(card.model.to_sql("clients", "duckdb", ["use"])).df()
        pd.testing.assert_series_equal(scores.use, database.execute("FROM clients").df().use)


def test_a_regression_from_text_with_ids_and_a_marker(tmp_path):
    """SQLite keeps a CSV file's cells as text, and would take any word for a zero."""
    rows = clients().assign(shop=lambda rows: rows.age % 5)
    rows = rows.assign(y=rows.age + 20 * rows.score.fillna(2) + 9 * (rows.shop == 3))
    data = saved(rows, tmp_path / "t.csv", na_rep="unknown")
    flags = "--objective", "regression", "--categorical", "shop", "--set", "input.missing=unknown"
    run, query = tmp_path / "run", tmp_path / "score.sql"
    succeeds(
        "run", data, "--label", "y", "--model", "scorecard", "--out", run, *flags, *QUICK_FLAGS
    )
    succeeds("export", run, "--dialect", "sqlite", "--table", TABLE, "--out", query)
    succeeds("predict", run, data, "--out", tmp_path / "s.csv")
    scores = on_sqlite(query.read_text(), pd.read_csv(data, dtype=str), tmp_path, None)
    pd.testing.assert_frame_equal(
        scores,
        pd.read_csv(tmp_path / "s.csv", keep_default_na=False),
        rtol=0,
        atol=1e-5 * rows.y.std(),
    )
    assert np.corrcoef(scores.prediction, rows.y)[0, 1] > 0.98


def test_postgres_reads_numeric_categories_and_reals_as_they_were_written(tmp_path):
    random = np.random.default_rng(0)
    levels = pd.DataFrame(random.integers(3, size=(1500, 3)), columns=["rate", "plan", "share"])
    rows = pd.DataFrame(
        {
            "rate": np.take([1.5, 2, 1.125], levels.rate),
            "plan": np.take(["1.5", "20", "none"], levels.plan),
            "share": np.take([0.1, 0.7, 0.9], levels.share),
        }
    )
    given = {"columns.share.edges": [0.7, 0.9]}
    model = CellClassifier("scorecard", effort=0.1, categorical=["rate", "plan"], settings=given)
    model.fit(rows, levels.sum(axis=1) + random.logistic(size=len(rows)) > 3)
    rows = rows[rows.plan != "none"].drop_duplicates()
    kinds = {"rate": "numeric(8, 4)", "plan": "numeric(8, 2)", "share": "real"}
    scores = databases.on_postgres(model.to_sql(TABLE, "postgres"), rows, tmp_path, None, kinds)
    assert scores.probability.nunique() > 12
    assert list(scores.probability) == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-6)


def test_a_column_that_the_table_lacks_is_an_error_in_sqlite_too(card, tmp_path):
    query = card.model.to_sql(TABLE, "sqlite")
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        on_sqlite(query, card.frame.drop(columns=loans.JOB), tmp_path, None)


def test_the_query_and_the_graph_know_a_category_as_training_spelt_it(tmp_path):
    rows = clients()[["city", "age", "y"]]
    rows["city"] = rows.city.str.normalize("NFD").str.ljust(12)
    rows["age"] = (rows.age // 20 / 2).map("{:.2f}".format)
    model = CellClassifier("scorecard", effort=0.1, categorical=["age"])
    model.fit(rows[["city", "age"]], rows.y).save(tmp_path)
    expected = pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-6)
    assert onnx_alone(tmp_path, rows) == expected
    assert on_sqlite(model.to_sql(TABLE, "sqlite"), rows, None, None).probability.values == expected
