"""`cellpipe serve` as a process, with real clients."""

import datetime
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, closing
from decimal import Decimal
from functools import cache
from pathlib import Path

import mlflow
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
import requests
import tritonclient.http as triton
from fastapi import HTTPException
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from bad_requests import Maker
from cellpipe_components.registry import tracking
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.server import bodies
from cellpipe_serving.server.admission import Limits
from helpers import PROGRAM, command
from odd_table import COLUMNS, by_torch, codes_of, field, varied
from servers import model_server, until, workers_of

INFER = "/v2/models/odd/infer"
TEXTS = st.text(max_size=6) | st.sampled_from(["7", "7.0", " 7 ", "00123", "null", "NA", "x"])
VALUES = {
    "a.b": TEXTS,
    "A.B": st.floats(),
    "shop id": st.sampled_from([7.0, 8.0, 7.5, 2.0**24, float("nan")]),
    "big-id": st.integers(2**63 - 1, 2**63 + 2),
    "zip [5]": TEXTS,
    "Größe": st.floats(),
    "probability": st.booleans(),
    "day": st.dates(datetime.date(2023, 12, 30), datetime.date(2024, 1, 5)),
    "price": st.sampled_from(["1.10", "2.25", "N/A", "", "-1e3"]),
}


@pytest.fixture(scope="module")
def url(run, tmp_path_factory):
    with model_server(tmp_path_factory.mktemp("serve"), "models:/odd/1") as server:
        yield server.url


@pytest.fixture(scope="module")
def registered(run):
    with tracking.connected(""):
        return mlflow.pyfunc.load_model("models:/odd/1")


@pytest.fixture(scope="module")
def row(run):
    return rows_of(run.table[:1])[0]


def rows_of(table):
    """As JSON holds them: dates and decimals are text."""
    return [
        {k: str(v) if isinstance(v, datetime.date | Decimal) else v for k, v in row.items()}
        for row in table.select(list(COLUMNS)).to_pylist()
    ]


def post(url, body, **options):
    # Unlike requests, json.dumps writes NaN and Infinity, as tritonclient does.
    return requests.post(url, json.dumps(body), timeout=30, **options)


def samples(url):
    families = text_string_to_metric_families(requests.get(f"{url}/metrics").text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def tensors(rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    shared = {"shape": [len(rows)], "datatype": "BYTES"}
    return {"inputs": [{"name": name, "data": data, **shared} for name, data in columns.items()]}


@cache
def schema_in(folder):
    return Predictor(str(folder / "model.onnx")).schema


def respelt(run, table):
    """Unlike training, scoring takes a new text such as NULL or 007 for one that it knows."""
    for name in ("a.b", "zip [5]"):
        texts = schema_in(run.out).column(name, table[name].combine_chunks())
        table = table.set_column(table.column_names.index(name), name, texts)
    return table


def assert_all_agree(run, url, registered, table):
    expected, rows = by_torch(run, codes_of(run, respelt(run, table))), rows_of(table)
    answers = {
        "predict": post(f"{url}/predict", {"rows": rows}).json()["probability"],
        "infer": post(url + INFER, tensors(rows)).json()["outputs"][0]["data"],
        "MLflow": registered.predict(table.to_pandas(types_mapper=pd.ArrowDtype))["probability"],
    }
    for way, scores in answers.items():
        wrong = np.flatnonzero(~np.isclose(scores, expected, rtol=0, atol=1e-5))
        assert not wrong.size, f"{way} differs on {rows[wrong[0]]}"


def test_mlflow_takes_pandas_usual_types(run, registered):
    scores = registered.predict(run.table.to_pandas())["probability"].to_numpy()
    assert scores == pytest.approx(run.scores, abs=1e-5)


def test_both_routes_and_mlflow_agree_with_torch(run, url, registered):
    assert_all_agree(run, url, registered, run.table[:2000].select(list(COLUMNS)))
    edges = np.array(field(run, "A.B")[1].edges)
    values = pa.array([*edges, *np.nextafter(edges, 9), -0.0, np.inf, -np.inf, np.nan])
    assert_all_agree(run, url, registered, varied(run, "A.B", values).select(list(COLUMNS)))


@given(st.lists(st.fixed_dictionaries({k: v | st.none() for k, v in VALUES.items()}), min_size=1))
def test_they_agree_on_any_values(run, url, registered, rows):
    columns = {name: run.table[name][: len(rows)] for name in COLUMNS}
    for name in VALUES:
        kind = pa.uint64() if name == "big-id" else None
        columns[name] = pa.array([row[name] for row in rows], kind)
    assert_all_agree(run, url, registered, pa.table(columns))


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient_works_from_the_models_metadata(binary, run, url):
    client = triton.InferenceServerClient(url.removeprefix("http://"))
    assert client.is_server_live()
    assert client.is_model_ready("odd", "1")
    frame, inputs = pd.DataFrame(rows_of(run.table[:50]), dtype=object), []
    for name in ("day", "seen"):
        frame[name] = (pd.to_datetime(frame[name]) - pd.Timestamp(0)).dt.total_seconds()
    for about in client.get_model_metadata("odd")["inputs"]:
        column = frame[about["name"]]
        if about["datatype"] == "BYTES":
            cells = column.fillna("").map(str).to_numpy(object)
        else:
            cells = column.astype(float).to_numpy()
        inputs.append(triton.InferInput(about["name"], [50], about["datatype"]))
        inputs[-1].set_data_from_numpy(cells, binary_data=binary)
    result = client.infer("odd", inputs)
    assert result.as_numpy("probability") == pytest.approx(run.scores[:50], abs=1e-5)
    assert result.get_response()["model_version"] == "1"


@pytest.mark.heavy
def test_schemathesis_finds_no_server_error(url, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\nname = "odd"\nversion = "1"\n')
    flags = "--checks=not_a_server_error", "--seed=1", "--max-examples=25"
    words = [PROGRAM.with_name("schemathesis"), "run", f"{url}/openapi.json", *flags]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@given(
    st.sampled_from(list(COLUMNS)),
    st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=3),
)
def test_any_cell_is_scored_or_named(url, row, name, value):
    rows = [row, row | {name: value}]
    for answer in (post(f"{url}/predict", {"rows": rows}), post(url + INFER, tensors(rows))):
        assert answer.status_code == 200 or f"Row 1, field {name!r}" in answer.json()["error"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda row: row | {"price": "dear"}, "'dear' is not a number"),
        (lambda row: row | {"price": "2024-13-45"}, "'2024-13-45' is not a number"),
        (lambda row: row | {"price": {"a": 1}}, "a value must be"),
        (lambda row: {k: v for k, v in row.items() if k != "price"}, "it is absent"),
    ],
)
def test_a_bad_value_is_named_by_row_and_field(change, reason, url, row):
    answer = post(f"{url}/predict", {"rows": [row, change(row)]})
    assert answer.status_code == 422
    assert f"Row 1, field 'price': {reason}" in answer.json()["error"]


def test_a_seeded_fuzz_gets_no_server_error_and_no_long_refusal(url):
    maker, statuses = Maker(requests.get(f"{url}/v2/models/odd").json(), seed=0), set()
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        for request in [*(maker.small() for _ in range(300)), *maker.large(2**14)]:
            connection.request("POST", request.path, request.body, request.headers)
            answer = connection.getresponse()
            text = answer.read()
            statuses.add(answer.status)
            assert answer.status == 200 or len(json.loads(text)["error"]) < 300, request.body[:300]
    assert {200, 400, 422} <= statuses <= {200, 400, 413, 422}


def one_tensor(**changes):
    return {"inputs": [{"name": "a.b", "shape": [1], "datatype": "BYTES"} | changes]}


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/predict", lambda: {"rows": [1] * 2**19}, 413, "524,288 rows; the limit is 10,000"),
        ("/predict", lambda: {"rows": [1] * 2**22}, 413, "values; the limit is 3,145,728"),
        ("/predict", lambda: {"rows": [], "a": [[]] * 2**20}, 413, "1,048,578 lists"),
        ("/predict", lambda: {"rows": [], "a": [{}] * 2**18}, 413, "262,145 objects"),
        (INFER, lambda: {"inputs": one_tensor()["inputs"] * 10_001}, 400, "at most 10000 items"),
        (INFER, lambda: one_tensor(shape=[1] * 33), 400, "at most 32 items"),
        (INFER, lambda: one_tensor(shape=[10**99]), 400, "In inputs.0.shape.0"),
        (INFER, lambda: one_tensor(shape=[], name="a" * 10**5), 422, f"input '{'a' * 60}' must"),
    ],
)
def test_a_request_past_a_limit_is_told_which(path, body, status, message, url):
    answer = post(url + path, body())
    assert answer.status_code == status
    assert message in answer.json()["error"]


def test_brackets_in_a_text_do_not_count_against_the_limit():
    limits, many = Limits(2**24, 1, 1), "[" * 2**21
    content = {"a": "\\", "b": f'"{many}'}
    assert bodies.parsed(json.dumps(content).encode(), limits) == content
    with pytest.raises(HTTPException, match="lists"):
        bodies.parsed(rf'{{"a": "\\", "b": "\"", "c": {many}'.encode(), limits)


def test_keys_are_counted_for_each_object():
    def nested(keys):
        inner = {str(key): {"a:": "}"} for key in range(keys)}
        return json.dumps({"a": [{"b": 1}, inner, inner], "c": 1}).encode()

    limits = Limits(2**24, 1, 1)
    assert len(bodies.parsed(nested(2**15), limits)["a"][1]) == 2**15
    with pytest.raises(HTTPException, match="An object has 32,769 keys"):
        bodies.parsed(nested(2**15 + 1), limits)


def test_a_large_body_is_scored(run, url):
    rows = [row | {"note": "a" * 1000} for row in rows_of(run.table[:1500])]
    scores = post(f"{url}/predict", {"rows": rows}).json()["probability"]
    assert scores == pytest.approx(run.scores[:1500], abs=1e-5)


def test_an_unknown_key_is_named_in_a_warning_and_an_extra_field_is_not(url, row):
    rows = [row | {"note": "a"}]
    plain = post(f"{url}/predict", {"rows": rows}).json()
    assert "warning" not in plain
    answer = post(f"{url}/predict", {"rows": rows, "explian": 3}).json()
    assert answer == plain | {"warning": "Unknown keys were ignored: 'explian'."}

    body = tensors(rows) | {"id": "7", "parameters": {"binary_data_output": False}}
    plain = post(url + INFER, body).json()
    assert "parameters" not in plain
    body["inputs"][0]["parameters"] = {"content_type": "str"}
    warning = "Unknown keys were ignored: 'output', 'content_type'."
    answer = post(url + INFER, body | {"output": []}).json()
    assert answer == plain | {"parameters": {"warning": warning}}


def test_no_rows_give_no_scores(url):
    answer = post(f"{url}/predict", {"rows": []}).json()
    assert answer == {"probability": [], "refer": [], "model": "odd", "version": "1"}


def test_metrics_count_requests_scores_and_missing_and_unseen_values(url, row):
    before = samples(url)
    rows = [row | {"zip [5]": value} for value in (None, "new", "newer", "123")]
    scores = post(f"{url}/predict", {"rows": rows}).json()["probability"]
    post(f"{url}/predict", {"rows": 1})
    rise = {key: value - before.get(key, 0) for key, value in samples(url).items()}
    assert rise["cellpipe_field_missing_total", "zip [5]", "1"] == 1
    assert rise["cellpipe_field_unseen_total", "zip [5]", "1"] == 2
    assert rise["cellpipe_score_count", "1"] == 4
    assert rise["cellpipe_score_sum", "1"] == pytest.approx(sum(scores), abs=1e-5)
    assert rise["cellpipe_requests_total", "predict", "400"] == 1
    assert before["cellpipe_model", "cpu", "odd", "1"] == 1


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="there may be a GPU"
)
def test_cuda_without_a_gpu_fails_loudly(run):
    outcome = command("serve", run.out, "--device", "cuda", "--port", 0)
    assert outcome.status == 1
    assert "would run on the CPU" in outcome.text


def test_the_token_the_limits_and_draining(run, row, tmp_path):
    limits = "--max-rows", 2, "--max-body-mb", 1, "--max-waiting", 2
    token, body = {"Authorization": "Bearer sesame"}, json.dumps({"rows": [row]}).encode()
    with ExitStack() as stack:
        server = stack.enter_context(
            model_server(tmp_path, run.out, *limits, CELLPIPE_TOKEN="sesame")
        )
        url, port = f"{server.url}/predict", int(server.url.rpartition(":")[2])

        def begun(size):
            """A request whose body is yet to be sent."""
            connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
            connection.request("POST", "/predict", None, token | {"Content-Length": size})
            return connection

        assert post(url, {"rows": [row]}).status_code == 401
        assert post(url, {"rows": [row]}, headers={"Authorization": "Bearer é"}).status_code == 401
        assert requests.get(f"{server.url}/metrics").status_code == 401
        assert post(url, {"rows": [row] * 2}, headers=token).status_code == 200
        assert post(url, {"rows": [row] * 3}, headers=token).status_code == 413
        assert begun(2**20 + 1).getresponse().status == 413

        waiting = [begun(len(body)) for _ in range(2)]
        assert post(url, {"rows": [row]}, headers=token).status_code == 429

        server.terminate()
        until(lambda: not is_open(port))
        for connection in waiting:
            connection.send(body)
            scores = json.load(connection.getresponse())["probability"]
            assert scores == pytest.approx(run.scores[:1], abs=1e-5)
        assert server.wait(30) == 0


def test_the_metrics_of_workers_add_up(run, row, tmp_path):
    with model_server(tmp_path, run.out, "--workers", 2) as server:
        until(lambda: samples(server.url)["cellpipe_workers",] == 2)
        body, scores = {"rows": [row | {"price": None}]}, []
        for resting in workers_of(server):  # So that the other one must answer.
            os.kill(resting, signal.SIGSTOP)
            answers = [post(f"{server.url}/predict", body).json() for _ in range(3)]
            scores += [answer["probability"][0] for answer in answers]
            os.kill(resting, signal.SIGCONT)
        totals, version = samples(server.url), answers[0]["version"]
        assert totals["cellpipe_requests_total", "predict", "200"] == 6
        assert totals["cellpipe_request_seconds_count", "predict"] == 6
        assert totals["cellpipe_field_missing_total", "price", version] == 6
        assert totals["cellpipe_score_bucket", "+Inf", version] == 6
        assert totals["cellpipe_score_sum", version] == pytest.approx(sum(scores), abs=1e-5)
        assert totals["cellpipe_model", "cpu", "cellpipe", version] == 1
        server.terminate()
        assert server.wait(60) == 0


@pytest.mark.heavy
def test_a_worker_that_dies_is_replaced_and_none_outlives_the_server(run, row, tmp_path):
    model = Path(shutil.copy(run.out / "model.onnx", tmp_path))
    with model_server(tmp_path, model, "--workers", 2) as server:
        until(lambda: samples(server.url)["cellpipe_workers",] == 2)
        model.unlink()
        for worker in workers_of(server):
            assert post(f"{server.url}/predict", {"rows": [row]}).status_code == 200
            os.kill(worker, signal.SIGKILL)
            until(lambda: samples(server.url)["cellpipe_workers",] == 1)
            until(lambda: samples(server.url)["cellpipe_workers",] == 2)
        assert samples(server.url)["cellpipe_requests_total", "predict", "200"] == 2
        server.kill()
        until(lambda: not is_open(int(server.url.rpartition(":")[2])))


@pytest.mark.heavy
def test_workers_that_cannot_load_the_model_say_why(tmp_path):
    words = [PROGRAM, "serve", tmp_path / "absent", "--workers", "2", "--port", "0"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=180)
    assert done.returncode == 1
    assert done.stderr.count("There is no model at") == 1
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_a_busy_port_is_named(workers, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        outcome = command("serve", tmp_path, "--port", port, "--workers", workers)
    assert outcome.status == 1
    assert f"Cannot serve at 127.0.0.1:{port}: Address already in use" in outcome.text


@pytest.mark.heavy
def test_workers_close_the_port_and_finish_their_requests(run, row, tmp_path):
    body = json.dumps({"rows": [row]}).encode()
    with model_server(tmp_path, run.out, "--workers", 2) as server:
        until(lambda: samples(server.url)["cellpipe_workers",] == 2)
        port = int(server.url.rpartition(":")[2])
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/predict", None, {"Content-Length": len(body)})
            assert post(f"{server.url}/predict", {"rows": [row]}).status_code == 200
            server.terminate()
            until(lambda: not is_open(port))
            connection.send(body)
            assert connection.getresponse().status == 200
        assert server.wait(30) == 0
    assert "Traceback" not in (tmp_path / "server.log").read_text()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
