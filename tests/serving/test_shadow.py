"""A second model that scores the server's requests, for the log alone."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import requests

from cellpipe import CellClassifier
from cellpipe.labels.objective import MultiClass
from cellpipe.records import predictions
from cellpipe.records.predictions import PredictionLog, Shadowed
from cellpipe_components.registry import tracking
from cellpipe_components.score.shadowing import ShadowFollower
from cellpipe_serving.server import prometheus, shadow
from cellpipe_serving.server.log_writer import LogWriter
from cellpipe_serving.server.recorder import Recorder
from cellpipe_serving.server.served import Model, Version
from servers import model_server, until

TAGS = [["a"], ["a", "b"], ["c", "b"], []]


@pytest.fixture(params=["trees", pytest.param("lr", marks=pytest.mark.heavy)])
def rival(card, tmp_path, request):
    """It needs `region` and `tags`, which the card does not read. A network's tags are a list."""
    frame = card.frame[:1500]
    tags = [TAGS[at % 4] for at in range(len(frame))]
    frame = frame.assign(tags=tags if request.param == "lr" else ["".join(one) for one in tags])
    settings = {"trees.rounds": 20, "keep": ["region", "tags"], "retrain.steps": 20}
    X = frame[["late", "use", "region", "tags"]]
    model = CellClassifier(request.param, settings=settings).fit(X, frame.y)
    (out := tmp_path / "model.onnx").write_bytes(model._run["model.onnx"])
    return SimpleNamespace(out=out, frame=frame[:8], scores=model.predict_proba(X[:8])[:, 1])


def test_the_champion_answers_and_the_log_has_both(card, rival, tmp_path):
    rows = json.loads(rival.frame.to_json(orient="records", date_format="iso"))
    del rows[4]["region"]
    rows[5]["tags"] = {"no": "list"}
    inputs = [
        {"name": name, "shape": [2], "datatype": "BYTES", "data": [row[name] for row in rows[6:]]}
        for name in rows[0].keys() - {"tags"}
    ]
    tags = ["cb", ""] if rows[6]["tags"] == "cb" else ["c", "b", "", ""]
    inputs.append({"name": "tags", "shape": [2, len(tags) // 2], "datatype": "BYTES", "data": tags})
    with model_server(
        tmp_path, card.out, "--shadow", rival.out, "--log", tmp_path / "log"
    ) as server:
        answers = [
            requests.post(f"{server.url}/predict", json={"rows": some}).json()
            for some in (rows[:4], rows[4:5], rows[5:6])
        ]
        inferred = requests.post(f"{server.url}/v2/models/cellpipe/infer", json={"inputs": inputs})
        server.terminate()
        assert server.wait(30) == 0
    scores = [score for answer in answers for score in answer["probability"]]
    scores += inferred.json()["outputs"][0]["data"]
    assert scores == pytest.approx(card.model.predict_proba(rival.frame)[:, 1], abs=1e-6)
    assert not any("warning" in answer for answer in answers)

    logged, is_refused = pd.read_parquet(tmp_path / "log"), np.isin(range(8), [4, 5])
    assert list(logged.probability) == scores
    assert list(logged.shadow_version.isna()) == list(is_refused)
    expected = np.where(is_refused, np.nan, rival.scores)
    assert list(logged.shadow_probability) == pytest.approx(expected, abs=1e-6, nan_ok=True)
    assert "a request lacks 'region'" in (tmp_path / "server.log").read_text()


@pytest.fixture
def recording(card, tmp_path):
    """The card as its own shadow, with a log. `send` answers a row."""
    onnx, log = str(card.out / "model.onnx"), PredictionLog(str(tmp_path))
    recorder = Recorder(LogWriter(log, [], 60, has_shadow=True), shadow.Shadow())
    version, recorder.shadow.model = Version(onnx, "1", "cpu"), Model(onnx, "2", "cpu")

    def send():
        feed = version.feed(cells := dict.fromkeys(version.columns, (None,)))
        recorder.add(version, cells, feed, version.score(feed), 100)

    def shadows():
        files = sorted(tmp_path.glob("*/[!.]*"))
        return [one for file in files for one in pd.read_parquet(file).shadow_version.fillna("")]

    yield SimpleNamespace(send=send, shadows=shadows, predictor=recorder.shadow.model.predictor)
    assert recorder.close()


def test_a_shadow_that_hangs_holds_up_no_row_and_its_late_scores_are_kept(recording, monkeypatch):
    run, began, free = recording.predictor.run, threading.Event(), threading.Event()
    recording.predictor.run = lambda feed: (began.set(), free.wait(), run(feed))[2]
    monkeypatch.setattr(shadow, "QUEUE_BYTES", 1)
    recording.send()
    assert began.wait(10)
    recording.send()
    recording.send()
    until(lambda: recording.shadows() == ["", "", ""])
    free.set()
    until(lambda: recording.shadows() == ["2", "2", ""])


def test_a_shadow_that_fails_gets_the_next_rows(recording):
    run, recording.predictor.run = recording.predictor.run, lambda feed: 1 / 0
    failed = prometheus.SHADOW_ROWS.labels("failed")._value
    before = failed.get()
    recording.send()
    until(lambda: failed.get() == before + 1)
    recording.predictor.run = run
    recording.send()
    until(lambda: recording.shadows() == ["", "2"])


def test_an_alias_is_followed_past_a_broken_version(card, tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"cut short")
    follower, seen = ShadowFollower("models:/shadowed@next-one", "cpu", ""), []
    with tracking.connected(""):
        client = tracking.client()
        client.create_registered_model("shadowed")
    for folder in (None, card.out, tmp_path, card.out):
        if folder:
            number = client.create_model_version("shadowed", folder.as_uri()).version
            client.set_registered_model_alias("shadowed", "next-one", number)
        follower.look()
        model = follower.shadow.model
        seen.append((model and model.number, prometheus.SHADOW_PROBLEM._value.get()))
    assert seen == [(None, 1), ("1", 0), ("1", 1), ("3", 0)]
    assert follower.shadow.close(10)


def test_many_classes_are_logged_under_the_champions_names():
    theirs = Shadowed("2", MultiClass(("c", "B")), [1], np.array([[0.75, 0.25]], np.float32))
    table = pa.table({"shadow_version": ["the user's", "own"]})
    logged = predictions.with_shadow(table, MultiClass(("a", "b")), [theirs])
    assert logged.drop_columns("shadow_version").to_pydict() == {
        "shadow_version_": [None, "2"],
        "shadow_probability_a": [None, 0],
        "shadow_probability_b": [None, 0.25],
        "shadow_prediction": [None, "c"],
    }
