"""A release's run folders, estimators and settings."""

import pickle

import pandas as pd
import pytest
import yaml

from cellpipe import CellClassifier, CellRegressor, settings
from databases import TABLE, on_sqlite
from helpers import monitored, read_json, saved, succeeds

CLOSE = {"rel": 1e-5, "abs": 1e-5}


@pytest.mark.parametrize(("name", "output"), [("run", "probability"), ("regression", "prediction")])
def test_the_command_line_scores_a_runs_folder(release, name, output, tmp_path):
    rows, out = saved(release.rows, tmp_path / "rows.csv"), tmp_path / "scores.csv"
    succeeds("predict", release.unpacked(name), rows, "--out", out, "--explain", 1)
    scored = pd.read_csv(out)
    assert scored[output].to_numpy() == pytest.approx(release.scores(name), **CLOSE)
    assert all(reason.split()[-1] in release.rows for reason in scored.reason_1)


@pytest.mark.parametrize("name", ["scorecard", "classes"])
def test_a_scorecard_and_many_classes_give_all_their_columns(release, name, tmp_path):
    rows, out = saved(release.rows, tmp_path / "rows.csv"), tmp_path / "scores.csv"
    succeeds("predict", release.unpacked(name), rows, "--out", out)
    for column, scores in pd.read_csv(out).drop(columns="refer").items():
        expected = release.scores(name if column == "probability" else f"{name} {column}")
        pd.testing.assert_series_equal(scores, pd.Series(expected, name=column), atol=1e-5)


def test_a_scorecard_keeps_its_points_and_marks_what_it_never_saw(release):
    model = CellClassifier.load(release.unpacked("scorecard"))
    (line,) = model.scorecard_.query(
        "field == 'income' and bin == '(missing)' and field_2.isna()"
    ).index
    assert model.scorecard_.points[line] == 0
    assert set(model.refer(release.rows)) == {""}
    assert set(model.refer(release.rows.assign(income=None))) == {"income"}


def test_a_scorecard_gives_its_query(release):
    query = CellClassifier.load(release.unpacked("scorecard")).to_sql(TABLE, "sqlite")
    rows = release.rows.assign(
        income=release.rows.income.str.replace("[$,]", "", regex=True).astype(float),
        opened=pd.to_datetime(release.rows.opened, dayfirst=True),
    )
    scores = on_sqlite(query, rows, None, None).probability.to_numpy()
    assert scores == pytest.approx(release.scores("scorecard"), **CLOSE)


def test_a_prediction_log_is_monitored_and_scores_the_same_again(release, tmp_path):
    log, folder, out = release.unpacked("log"), release.unpacked("run"), tmp_path / "scores.csv"
    rows = pd.read_csv(release.table)
    labels = saved(rows[["bought"]].assign(client=rows.index), tmp_path / "labels.csv")
    joined = "--labels", labels, "--keys", "client"
    succeeds("monitor", folder, log, "--time-column", "time", *joined, "--out", tmp_path / "m")
    (period,) = read_json(tmp_path / "m/monitor.json")["periods"]
    assert (period["rows"], period["auc"] > 0.8) == (len(rows), True)
    succeeds("predict", folder, log, "--out", out)
    assert pd.read_csv(out).probability[:200].values == pytest.approx(
        release.scores("run"), **CLOSE
    )


def test_an_array_is_refused_by_a_run_that_knows_no_order(release):
    with pytest.raises(ValueError, match="Give a frame"):
        CellClassifier.load(release.unpacked("run")).predict_proba(release.rows.to_numpy())


@pytest.mark.parametrize("name", ["run", "estimator"])
def test_the_classifier_loads_a_folder(release, name):
    loaded = CellClassifier.load(release.unpacked(name))
    assert loaded.predict_proba(release.rows)[:, 1] == pytest.approx(release.scores(name), **CLOSE)
    assert "age" in set(loaded.fields_.name)


def test_the_regressor_loads_a_folder(release):
    loaded = CellRegressor.load(release.unpacked("regression"))
    assert loaded.predict(release.rows) == pytest.approx(release.scores("regression"), **CLOSE)


def test_a_pickled_estimator_scores_explains_and_is_saved_again(release, tmp_path):
    unpickled = pickle.loads((release.unpacked("estimator") / "pickled").read_bytes())
    unpickled.save(tmp_path / "again")
    expected = release.scores("estimator")
    for model in (unpickled, CellClassifier.load(tmp_path / "again")):
        assert model.predict_proba(release.rows)[:, 1] == pytest.approx(expected, **CLOSE)
        assert list(model.predict(release.rows)) == ["yes" if p > 0.5 else "no" for p in expected]
        assert all(one.split()[-1] in release.rows for one in model.explain(release.rows).reason_1)
        assert len(model.crosses(release.rows)) == len(expected)


@pytest.mark.parametrize(("name", "figure"), [("run", "auc"), ("regression", "rmse")])
def test_a_runs_folder_is_monitored_by_what_it_holds(release, name, figure, tmp_path):
    folder, rows = release.unpacked(name), pd.read_csv(release.folder / "table.csv")
    rows = pd.concat([rows.assign(day="2025-01"), rows.assign(day="2025-02", age=rows.age + 100)])
    result = monitored(folder, saved(rows, tmp_path / "rows.csv"), tmp_path)
    assert result["periods"][0][figure] > 0
    assert {a["period"] for a in result["alerts"] if a["field"] == "age"} == {"2025-02"}
    assert ("An earlier release" in str(result["warnings"])) == (release.folder.name == "0.1.0")


def test_settings_load_with_their_values(release):
    text = (release.folder / "settings.yaml").read_text()
    stored = settings.flatten(yaml.safe_load(text))
    del stored["format"]
    loaded = settings.flatten(settings.load(text).model_dump())
    assert {name: loaded[name] for name in stored} == stored
