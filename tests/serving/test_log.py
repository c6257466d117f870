"""The prediction log, from the server and from batch scoring."""

import io
import json
import os
import resource
import signal
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from sklearn.metrics import roc_auc_score

import loans
from cellpipe.records import predictions
from cellpipe.records.predictions import PredictionLog
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.server import log_file, log_writer, prometheus
from cellpipe_serving.server.served import Version
from helpers import command, monitored, saved, succeeds
from servers import model_server, until, workers_of


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso"))


def metric(server, name, **labels):
    families = text_string_to_metric_families(requests.get(f"{server.url}/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.heavy)])
def test_served_rows_are_logged_joined_to_their_labels_and_monitored(card, tmp_path, workers):
    frame, log, model = (
        loans.loans(900, seed=3).assign(id=range(900)),
        tmp_path / "log",
        f"models:/{card.name}/1",
    )
    rows, scores = records(frame.drop(columns="y")), []
    rows[0]["id"] = {"not": "a key"}
    del rows[1]["id"]
    with model_server(tmp_path, model, "--log", log, "--workers", workers) as server:
        for start in range(0, 890, 10):
            answer = requests.post(f"{server.url}/predict", json={"rows": rows[start : start + 10]})
            scores += answer.json()["probability"]
        assert requests.post(f"{server.url}/predict", json={"rows": [{}]}).status_code == 422
        assert requests.post(f"{server.url}/predict", json={"rows": []}).status_code == 200
        inputs = [
            {
                "name": name,
                "shape": [10],
                "datatype": "BYTES",
                "data": [row[name] for row in rows[890:]],
            }
            for name in rows[-1]
        ]
        answer = requests.post(f"{server.url}/v2/models/{card.name}/infer", json={"inputs": inputs})
        scores += answer.json()["outputs"][0]["data"]
        server.terminate()
        assert server.wait(30) == 0
    logged = pd.read_parquet(log).sort_values("time", kind="stable")
    assert list(logged.id.fillna("")) == ["", "", *map(str, range(2, 900))]
    assert (list(logged.probability), set(logged.version)) == (scores, {"1"})
    assert list(logged[loans.JOB]) == list(frame[loans.JOB].fillna(""))
    assert "region" not in logged
    assert datetime.now(UTC) - logged.time.min() < timedelta(minutes=5)

    flags = "--labels", saved(frame[["id", "y"]][::-1], tmp_path / "labels.csv"), "--keys", "id"
    result = monitored(model, log, tmp_path, *flags, time_column="time")
    assert (result["rows"], result["join"]["unmatched_rows"], result["alerts"]) == (900, 2, [])
    assert [(one["version"], one["rows"]) for one in result["answered"]] == [("1", 900)]
    if len(result["periods"]) == 1:  # Unless a month has just ended.
        assert result["periods"][0]["auc"] == pytest.approx(roc_auc_score(frame.y[2:], scores[2:]))


def test_a_full_disk_fails_no_request_and_the_metrics_flag_odd_rows(card, tmp_path):
    frame, log = loans.loans(600, seed=4), tmp_path / "log"
    with model_server(tmp_path, card.out, "--log", log, "--log-seconds", 0) as server:

        def send(rows):
            assert requests.post(f"{server.url}/predict", json={"rows": records(rows)}).ok

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
        send(frame)
        until(lambda: metric(server, "cellpipe_log_dropped_rows_total") == 600)
        assert not list(log.rglob("*.parquet*"))
        assert metric(server, "cellpipe_score_shifted") == 0
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        send(frame.assign(**{loans.INCOME: frame[loans.INCOME] * 100}))
        until(lambda: metric(server, "cellpipe_log_written_rows_total") == 600)
        assert metric(server, "cellpipe_score_shifted") == 1
        assert metric(server, "cellpipe_score_training_mean") == pytest.approx(
            frame.y.mean(), abs=0.05
        )
        odd = metric(server, "cellpipe_field_out_of_range_total", field=loans.INCOME)
        assert odd == pytest.approx(frame[loans.INCOME].count(), abs=5)
    assert "The prediction log is failing" in (tmp_path / "server.log").read_text()


def test_rows_are_dropped_and_counted_while_a_write_hangs(card, tmp_path, monkeypatch):
    version, writing, free = (
        Version(str(card.out / "model.onnx"), "1", "cpu"),
        *(threading.Event() for _ in "ab"),
    )

    class Slow(PredictionLog):
        def append(self, name, table):
            writing.set()
            free.wait()
            super().append(name, table)

    monkeypatch.setattr(log_writer, "QUEUE_BYTES", 3 * 10**6)
    writer, dropped = (
        log_writer.LogWriter(Slow(str(tmp_path)), [], 0),
        prometheus.LOG_DROPPED._value,
    )
    feed, before = version.feed(dict.fromkeys(version.columns, (None,))), dropped.get()
    for _ in range(10):
        writer.add(version, {}, feed, version.score(feed), 10**6)
        assert writing.wait(10)
    free.set()
    assert writer.close()
    assert (len(pd.read_parquet(tmp_path)), dropped.get() - before) == (4, 6)


def test_a_file_grows_while_the_server_runs_and_has_each_row_once(card, tmp_path, monkeypatch):
    version = Version(str(card.out / "model.onnx"), "1", "cpu")
    feed = version.feed(dict.fromkeys(version.columns, (None,)))

    def logged():
        """Each file is opened once, as the newest may be replaced meanwhile."""
        files = (io.BytesIO(file.read_bytes()) for file in sorted(tmp_path.glob("*/[!.]*")))
        return [list(pd.read_parquet(file).id) for file in files]

    monkeypatch.setattr(log_writer, "_WRITE_SECONDS", 0.01)
    writer = log_writer.LogWriter(PredictionLog(str(tmp_path)), ["id"], 3600)
    for key in "abc":
        writer.add(version, {"id": [key]}, feed, version.score(feed), 100)
        until(lambda: logged() and logged()[-1][-1] == key)  # noqa: B023
        if key == "b":
            monkeypatch.setattr(log_file, "FILE_BYTES", 1)
    assert writer.close()
    assert logged() == [["a", "b"], ["c"]]


@pytest.mark.heavy
def test_the_rows_of_a_killed_worker_are_in_the_log_or_counted(card, tmp_path):
    rows, log = records(loans.loans(5)), tmp_path / "log"
    with model_server(tmp_path, card.out, "--log", log, "--workers", 2) as server:
        until(lambda: metric(server, "cellpipe_workers") == 2)
        doomed, other = workers_of(server)
        os.kill(other, signal.SIGSTOP)
        assert requests.post(f"{server.url}/predict", json={"rows": rows}).ok
        until(lambda: metric(server, "cellpipe_log_written_rows_total") == 5)
        assert requests.post(f"{server.url}/predict", json={"rows": rows[:2]}).ok
        os.kill(doomed, signal.SIGKILL)
        os.kill(other, signal.SIGCONT)
        until(lambda: metric(server, "cellpipe_log_waiting_rows") == 0)
        written, lost = (
            metric(server, f"cellpipe_log_{kind}_rows_total") for kind in ("written", "dropped")
        )
        assert len(pd.read_parquet(log)) >= written == 7 - lost >= 5


@pytest.mark.parametrize("verb", ["serve", "predict"])
def test_a_log_that_cannot_be_written_is_refused_at_the_start(verb, tmp_path):
    (file := tmp_path / "file").touch()
    more = ["rows.csv", "--out", tmp_path / "scores.csv"] * (verb == "predict")
    outcome = command(verb, "no model is read", *more, "--log", file / "log")
    assert f"The prediction log cannot be written in {file}/log" in outcome.text


def test_batch_scores_carry_the_version_and_go_to_the_log_which_forgets_old_days(card, tmp_path):
    frame, log, out = loans.dated(300), tmp_path / "log", tmp_path / "scores.csv"
    today = datetime.now(UTC).date()
    for name in (
        f"log_day={today - timedelta(40)}",
        f"log_day={today - timedelta(20)}",
        "2001-01-01",
    ):
        saved(frame[["day", "late"]], log / name / "earlier.parquet")
    flags = "--keys", "client,day", "--with-version", "--log", log, "--log-days", 30
    succeeds(
        "predict",
        f"models:/{card.name}@champion",
        saved(frame, tmp_path / "t.parquet"),
        "--out",
        out,
        *flags,
    )
    assert set(pd.read_csv(out).version) == {1}
    assert sorted(path.name for path in log.iterdir())[:2] == [
        "2001-01-01",
        f"log_day={today - timedelta(20)}",
    ]
    result = monitored(card.out, log / "log_day=*", tmp_path)
    assert [entry["rows"] for entry in result["periods"]] == [25] * 12
    assert result["warnings"][0].startswith("1 of the log's files lack")


def test_the_logs_own_columns_give_way_to_the_users(card):
    predictor = Predictor(str(card.out / "model.onnx"))
    feed = predictor.feed(predictor.of_frame(card.frame[:1]))
    keys = {"time": ["noon"], "time_": ["late"], "probability": ["high"]}
    table = predictions.as_table(predictor.inputs, "7", np.zeros(1), keys, feed, np.ones(1))
    assert table.select(["time", "version", "probability", "probability_"]).to_pylist() == [
        {"time": "noon", "version": "7", "probability": "high", "probability_": 1}
    ]
    assert table["time__"][0].as_py().year == 1970


def test_retention_needs_a_log(card, tmp_path):
    assert "--log-days needs --log" in command("serve", card.out, "--log-days", 3).text
