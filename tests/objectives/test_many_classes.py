"""A label of four classes, from the table to the server and the monitor."""

from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from sklearn import metrics

from cellpipe import CellClassifier
from cellpipe_components.registry import tracking
from helpers import (
    QUICK_FLAGS,
    champion,
    command,
    monitored,
    onnx_alone,
    prepare,
    prepared,
    read_json,
    saved,
    statuses,
    succeeds,
)
from servers import model_server
from tiers import TIERS, tiers

COLUMNS = [f"probability_{name}" for name in TIERS]
MANY = "--label", "y", "--objective", "multiclass"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, test = tmp_path_factory.mktemp("tiers"), tiers(2000, seed=1)
    data, held_out = saved(tiers(), folder / "t.csv"), saved(test, folder / "test.csv")
    flags = *MANY, "--test", held_out, "--name", "tiers", *QUICK_FLAGS
    succeeds("run", data, "--out", folder / "run", *flags)
    scores = onnx_alone(folder / "run", test)
    return SimpleNamespace(out=folder / "run", test=test, file=held_out, scores=scores)


def test_the_pair_that_parts_two_classes_is_found_and_no_other(trained):
    pairs = read_json(trained.out / "genome.json")["interactions"]
    assert [{pair["left"], pair["right"]} for pair in pairs] == [{"shop", "plan"}]
    two = trained.test.y.isin(TIERS[1::2]).to_numpy()
    odds = trained.scores[two, 1] / trained.scores[two, 3]
    assert metrics.roc_auc_score(trained.test.y[two] == TIERS[1], odds) > 0.85


def test_the_figures_are_scikit_learns_and_the_scores_are_calibrated(trained):
    figures, y, scores = read_json(trained.out / "metrics.json"), trained.test.y, trained.scores
    likeliest = np.array(TIERS)[scores.argmax(axis=1)]
    expected = {
        "logloss": metrics.log_loss(y, scores),
        "accuracy": metrics.accuracy_score(y, likeliest),
        "auc": metrics.roc_auc_score(y, scores, multi_class="ovr"),
    }
    assert figures["test"] == pytest.approx(expected, abs=1e-4)
    classes = pd.DataFrame(figures["classes"])
    assert classes["class"].tolist() == TIERS
    assert classes.predicted.tolist() == metrics.confusion_matrix(y, likeliest).tolist()
    assert classes.mean_score.tolist() == pytest.approx(classes.share.tolist(), abs=0.03)


def test_predict_writes_each_class_the_likeliest_and_its_reasons(trained, tmp_path):
    succeeds("predict", trained.out, trained.file, "--out", tmp_path / "s.csv", "--explain", 1)
    scores = pd.read_csv(tmp_path / "s.csv")
    assert list(scores)[:5] == [*COLUMNS, "prediction"]
    assert scores[COLUMNS].to_numpy() == pytest.approx(trained.scores, abs=1e-6)
    assert scores.prediction.tolist() == [TIERS[at] for at in trained.scores.argmax(axis=1)]
    assert (scores.reason_1[trained.scores[:, 0] > 0.8] == "spend").mean() > 0.95
    refused = command(
        "predict",
        trained.out,
        trained.file,
        "--out",
        tmp_path / "a.csv",
        "--explain",
        1,
        "--adverse",
    )
    assert (refused.status, "classes" in refused.text) == (1, True)


def test_python_and_mlflow_give_the_same_scores(trained):
    loaded = CellClassifier.load(trained.out)
    assert loaded.classes_.tolist() == TIERS
    assert loaded.predict_proba(trained.test) == pytest.approx(trained.scores, abs=1e-6)
    with tracking.connected(""):
        scores = mlflow.pyfunc.load_model("models:/tiers/1").predict(trained.test.drop(columns="y"))
    assert list(scores) == [*COLUMNS, "prediction", "refer"]
    assert scores[COLUMNS].to_numpy() == pytest.approx(trained.scores, abs=1e-6)


def test_the_server_answers_both_ways_and_its_log_is_monitored(trained, tmp_path):
    rows, expected = trained.test[:300].drop(columns="y"), trained.scores[:300]
    kinds = {name: "FP64" if rows[name].dtype == float else "BYTES" for name in rows}
    inputs = [
        {"name": n, "datatype": kinds[n], "shape": [300], "data": rows[n].tolist()} for n in rows
    ]
    with model_server(tmp_path, "models:/tiers/1", "--log", tmp_path / "log") as server:
        answer = requests.post(
            f"{server.url}/predict", json={"rows": rows.to_dict("records")}
        ).json()
        tensors = requests.post(
            f"{server.url}/v2/models/tiers/infer", json={"inputs": inputs}
        ).json()
        server.terminate()
        server.wait(30)
    assert (answer["classes"], answer["prediction"][0]) == (TIERS, TIERS[expected[0].argmax()])
    assert np.array(answer["probability"]) == pytest.approx(expected, abs=1e-6)
    (output,) = tensors["outputs"]
    assert np.reshape(output["data"], output["shape"]) == pytest.approx(expected, abs=1e-6)
    (period,) = monitored(trained.out, tmp_path / "log", tmp_path, time_column="time")["periods"]
    assert period["rows"] == 600
    assert period["mean_score"] == pytest.approx(expected.max(axis=1).mean(), abs=1e-5)


def test_monitoring_tells_a_broken_label_and_a_broken_field(trained, tmp_path):
    months = [tiers(3000, seed=10 + at).assign(day=f"2025-0{1 + at}-01") for at in range(3)]
    months[1]["y"] = months[1].y.to_numpy()[::-1]
    months[2]["spend"] *= 100
    months[0] = months[0].assign(shadow_version="2", **{f"shadow_{name}": 0.25 for name in COLUMNS})
    result = monitored(trained.out, saved(pd.concat(months), tmp_path / "t.csv"), tmp_path)
    told = {(alert["period"], alert["kind"], alert["field"]) for alert in result["alerts"]}
    assert {("2025-02", "accuracy", None), ("2025-03", "out_of_range", "spend")} <= told
    assert "2025-01" not in {period for period, _, _ in told}
    assert "should not be promoted: log loss is 1.3863" in result["shadow"]["message"]
    calm = result["periods"][0]
    assert calm["logloss"] == pytest.approx(
        metrics.log_loss(months[0].y, onnx_alone(trained.out, months[0])), abs=1e-4
    )
    assert calm["estimated_accuracy"] == pytest.approx(calm["accuracy"], abs=0.04)


def test_the_report_shows_each_class_as_text(trained):
    page = (trained.out / "report.html").read_text()
    assert "&lt;b&gt;gold&lt;/b&gt;" in page
    assert TIERS[0] not in page


@pytest.mark.heavy
def test_the_gate_refuses_a_worse_model_and_other_classes(trained, tmp_path):
    def verdict(frame, *flags):
        succeeds(
            "retrain",
            saved(frame, tmp_path / "t.csv"),
            "--name",
            "tiers",
            "--out",
            tmp_path / "run",
            *flags,
        )
        return read_json(tmp_path / "run/verdict.json")

    worse = verdict(tiers(seed=2), "--set", "model=cell-network", "--set", "retrain.steps=1")
    assert worse["figures"]["logloss_difference"]["high"] < 0
    renamed = tiers(seed=3).assign(y=lambda rows: "new " + rows.y)
    assert "other classes" in str(verdict(renamed)["checks"])
    assert champion("tiers") == "1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "y"], "--objective multiclass"),
        ([*MANY, "--model", "scorecard"], "scorecard"),
        ([*MANY, "--model", "dcn"], "dcn"),
        ([*MANY, "--monotone", "spend=up"], "--monotone"),
        ([*MANY, "--base-rate", "0.1"], "--base-rate"),
        (["--label", "spend", "--objective", "multiclass"], "20"),
    ],
)
def test_what_cannot_work_is_refused_before_training(flags, message, tmp_path):
    outcome = command("run", saved(tiers(500), tmp_path / "t.csv"), "--out", tmp_path / "o", *flags)
    assert (outcome.status, message in outcome.text, "dna" in outcome.text) == (1, True, False)


def test_a_field_that_marks_one_small_class_passes_the_prefilter(tmp_path):
    frame, random = tiers(), np.random.default_rng(1)
    frame.loc[:300, "y"] = "staff"
    frame = frame.assign(badge=random.normal(frame.y == "staff"))
    data = saved(frame, tmp_path / "t.csv")
    kept = statuses(prepare(tmp_path, data, "objective=multiclass", "profile.keep=5"))
    assert (kept["badge"], kept["noise"]) == ("kept", "low IV")


@pytest.mark.heavy
def test_spark_prepares_what_one_process_does(java, tmp_path):
    frame = tiers().assign(w=np.random.default_rng(0).lognormal(size=8000))
    data, given = (
        saved(frame, tmp_path / "t.parquet", row_group_size=3000),
        ["objective=multiclass", "weight=w"],
    )
    spark, local = (
        prepared(prepare(tmp_path / e, data, *given, f"engine={e}")) for e in ("spark", "local")
    )
    assert spark == local


@pytest.mark.heavy
def test_compare_judges_by_log_loss(tmp_path):
    flags = *MANY, "--models", "lightgbm", "--seeds", 1, *QUICK_FLAGS
    succeeds("compare", saved(tiers(), tmp_path / "t.csv"), "--out", tmp_path, *flags)
    models = read_json(tmp_path / "compare.json")["models"]
    assert max(models[name]["logloss"] for name in ("cell", "lightgbm")) < 1.1
