"""The shipped blend learns from every row, and whatever judges it sees the model before that."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cellpipe.records import run_folder
from cellpipe.records.baseline import Baseline
from cellpipe_components.registry.models import RegisteredModel
from cellpipe_components.steps import publishing
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_serving.predictor import Predictor
from helpers import QUICK, prepare, saved

TREES = "model=trees", "trees.rounds=60", "trees.rate=0.2"


def months(rows=6000, seed=0):
    """In the newest fifth, one shop turns bad. The two dates are noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"month": np.arange(rows) * 20 // rows, "x": random.normal(size=rows)})
    frame["shop"] = random.choice(list("abcdefgh"), rows)
    for name in ("born", "moved"):
        frame[name] = pd.Timestamp("2001") + pd.to_timedelta(random.integers(3000, size=rows), "D")
    logits = 2 * frame.x + (frame.shop < "c") + 3 * (frame.shop == "h") * (frame.month >= 16) - 1
    return frame.assign(y=(random.logistic(logits) > 0) * 1)


def scores(uri, rows):
    predictor = Predictor(str(uri))
    return predictor.predict(predictor.of_frame(rows))


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    data = saved(months(), folder / "t.parquet")
    publishing.publish(work := prepare(folder, data, *TREES, "time_column=month", last="evaluate"))
    return work


def test_the_shipped_model_knows_the_newest_rows_and_is_calibrated_to_them(timed):
    fresh = months(20_000, seed=1).query("month >= 18")
    shipped, measured = (scores(f"{timed.out}/{n}.onnx", fresh) for n in ("model", "measured"))
    turned = (fresh.shop == "h").to_numpy()
    assert shipped[turned].mean() > measured[turned].mean() + 0.05
    assert shipped.mean() == pytest.approx(fresh.y.mean(), abs=0.045)


def test_the_figures_and_the_gate_are_of_the_model_that_never_saw_the_test_rows(timed, tmp_path):
    figures, test = run_folder.read_metrics(timed.out), months().query("month >= 18")
    assert figures["refitted_on"] == ["valid", "test"]
    judged = RegisteredModel.read(tmp_path / timed.out).measured
    auc = roc_auc_score(test.y, judged.predict(judged.of_frame(test)))
    assert figures["test"]["auc"] == pytest.approx(auc, abs=1e-4)
    assert auc < roc_auc_score(test.y, scores(f"{timed.out}/model.onnx", test))
    assert "model.onnx was then fitted" in (tmp_path / timed.out / "report.html").read_text()


def test_test_rows_are_new_to_the_gate_and_not_to_monitoring(timed):
    (chunk,), options = raw_table(timed).chunks, timed.settings.input
    for is_of_shipped, expected in ((False, 600), (True, 0)):
        baseline = Baseline.read(timed.out, is_of_shipped)
        assert baseline.is_new(chunk, baseline.summary.identity, options).sum() == expected


def test_columns_of_noise_are_no_inputs(timed):
    assert sorted(Predictor(f"{timed.out}/model.onnx").columns) == ["shop", "x"]


@pytest.mark.parametrize(("side", "learnt"), [("test", ["valid"]), ("valid", [])])
def test_rows_that_are_given_as_a_side_never_train(side, learnt, tmp_path):
    data, given = saved(months(3000), tmp_path / "t.parquet"), months(600, seed=2)
    other = {side: saved(given, tmp_path / "given.parquet")}
    work = prepare(tmp_path, data, *TREES, **other, last="export")
    assert work.manifest("refit")["sides"] == learnt
    assert work.manifest("export")["files"] == ["model.onnx"]


def test_a_run_whose_time_is_up_cuts_each_step_and_still_gives_a_model(tmp_path):
    endless = [*QUICK, "dna.steps=99999", "genome.steps=99999", "retrain.steps=99999"]
    data = saved(months(3000), tmp_path / "t.parquet")
    work = prepare(tmp_path, data, *endless, "time_limit=1s", last="export")
    assert (work.settings.effort, work.manifest("refit")["sides"]) == (0.1, [])
    fresh = months(1000, seed=1)
    assert roc_auc_score(fresh.y, scores(work.path("export", "model.onnx"), fresh)) > 0.8
