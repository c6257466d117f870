"""A number as the label, through the gate, the report and serving."""

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests

from cellpipe_components.registry import tracking
from helpers import QUICK_FLAGS, champion, command, read_json, saved, succeeds
from servers import model_server

NOISE = 500


def prices(rows=6000, seed=0):
    """Far from zero, where float32 would lose the differences."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(-1, 1, (rows, 4)).round(3), columns=list("abcd"))
    truth = 1e10 + 2000 * frame.a + 6000 * frame.b * frame.c
    return frame.assign(y=truth + random.normal(0, NOISE, rows))


def train(folder, frame, *flags):
    data = saved(frame, folder / "t.csv")
    flags = "--objective", "regression", "--name", "prices", *flags
    return succeeds("run", data, "--label", "y", "--out", folder / "run", *flags)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prices")
    assert "RMSE" in train(folder, prices(), "--set", "effort=0.4")
    return folder / "run"


@pytest.mark.heavy
def test_the_search_finds_the_product_and_the_error_nears_the_noise(first):
    top = read_json(first / "genome.json")["interactions"][0]
    assert {top["left"], top["right"]} == {"b", "c"}
    test = read_json(first / "metrics.json")["test"]
    assert NOISE * 0.9 < test["rmse"] < NOISE * 1.2
    assert test["mae"] == pytest.approx(0.8 * test["rmse"], rel=0.1)
    assert "test RMSE" in (first / "report.html").read_text()


@pytest.mark.heavy
def test_batch_server_and_registry_give_the_same_predictions(first, tmp_path):
    rows = prices(50, seed=1)
    succeeds(
        "predict",
        first,
        saved(rows, tmp_path / "t.csv"),
        "--out",
        tmp_path / "s.csv",
        "--explain",
        1,
    )
    scored = pd.read_csv(tmp_path / "s.csv")
    assert (scored.prediction - rows.y).std() < 1.5 * NOISE
    assert set(scored.reason_1) == {"a", "b", "c"}

    with model_server(tmp_path, first) as server:
        answer = requests.post(
            f"{server.url}/predict", json={"rows": rows.to_dict("records")}
        ).json()
        described = requests.get(f"{server.url}/v2/models/{answer['model']}").json()
    assert answer["prediction"] == pytest.approx(list(scored.prediction), abs=0.1)
    assert described["outputs"] == [{"name": "prediction", "datatype": "FP64", "shape": [-1]}]
    with tracking.connected(""):
        registered = mlflow.pyfunc.load_model("models:/prices/1").predict(rows)
    assert list(registered["prediction"]) == pytest.approx(list(scored.prediction), abs=0.1)


@pytest.mark.usefixtures("first")
@pytest.mark.heavy
def test_the_gate_refuses_a_worse_model_and_the_report_says_why(tmp_path):
    outcome = train(tmp_path, prices(seed=2), "--model", "lr", *QUICK_FLAGS)
    assert "against the champion's" in outcome
    assert "so it is worse" in outcome
    assert champion("prices") == "1"
    page = (tmp_path / "run/report.html").read_text()
    assert "Against the champion, version 1" in page
    assert 'id="drift"' in page


def test_a_numeric_label_without_the_objective_is_pointed_to_it(tmp_path):
    outcome = command("profile", saved(prices(), tmp_path / "t.csv"), "--label", "y")
    assert "--objective regression" in outcome.text
