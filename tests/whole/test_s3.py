"""A whole run on a real S3 server."""

import json
import os
import random
import shutil
import signal
import subprocess

import pandas as pd
import pyarrow as pa
import pytest
import requests
from pyarrow import fs

import loans
from cellpipe import storage
from cellpipe.sources import writing
from containers import read
from helpers import PROGRAM, QUICK_FLAGS, clients, command, monitored, predictions, saved, succeeds
from servers import answering, free_port, model_server, serving, until

pytestmark = pytest.mark.heavy

IDENTITIES = [
    {"name": name, "credentials": [{"accessKey": name, "secretKey": "test"}], "actions": actions}
    for name, actions in (("test", ["Admin"]), ("reader", ["Read", "List"]))
]


@pytest.fixture(scope="module")
def weed(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed: it is conda-forge's package seaweedfs")
    folder = tmp_path_factory.mktemp("seaweed")
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = {name: free_port() for name in names}
    command_line = [
        "weed",
        "server",
        "-s3",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]
    command_line += [
        "-master.telemetry=false",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    (folder / "keys.json").write_text(json.dumps({"identities": IDENTITIES}))
    command_line.append(f"-s3.config={folder}/keys.json")
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        with serving(command_line, folder, f"{endpoint}/status") as server:
            fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True).create_dir(
                "bank"
            )
            yield server


@pytest.fixture(scope="module")
def bucket(weed):
    return "s3://bank"


@pytest.mark.parametrize(
    ("root", "variables", "remedy"),
    [
        ("s3://bank/work", {}, "Every check passed"),
        ("s3://absent/work", {}, "there is no bucket s3://absent"),
        ("s3://bank/work", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "Check AWS_ACCESS_KEY_ID"),
        ("s3://bank/work", {"AWS_ACCESS_KEY_ID": "reader"}, "their rights to the bucket"),
        ("s3://bank/work", {"AWS_ENDPOINT_URL": "{silent}"}, "Check AWS_ENDPOINT_URL"),
    ],
)
def test_the_doctor_names_a_fault_of_the_store(root, variables, remedy, bucket, mlflow_server):
    words = [PROGRAM, "doctor", "--work-root", root, "--tracking-uri", mlflow_server]
    words += ["--engine", "local", "--set", "backend=torch"] * bool(variables)
    with answering(lambda *_: None) as silent:
        planted = {name: value.format(silent=silent) for name, value in variables.items()}
        done = subprocess.run(words, env=os.environ | planted, capture_output=True, text=True)
    assert remedy in done.stdout
    assert done.returncode == int("passed" not in remedy)
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("java")
def test_input_work_and_output_on_s3_give_the_local_result(bucket, tmp_path):
    frame = clients()
    for name, rows in (("a.csv.gz", frame[:1000]), ("b.parquet", frame[1000:])):
        storage.write(f"{bucket}/raw/{name}", saved(rows, tmp_path / "raw" / name).read_bytes())
    flags = "--label", "y", *QUICK_FLAGS
    succeeds("run", tmp_path / "raw", "--out", tmp_path / "run", *flags)
    remote = "--out", f"{bucket}/run", "--work-root", f"{bucket}/work", "--engine", "spark"
    # A JVM that an earlier test started has the environment of that time, without this server.
    for name in (name for name in os.environ if name.startswith("AWS_")):
        remote += "--set", f"spark.conf.spark.executorEnv.{name}={os.environ[name]}"
    succeeds("run", f"{bucket}/raw", *remote, *flags)
    succeeds("predict", f"{bucket}/run", f"{bucket}/raw/*", "--out", f"{bucket}/scores.csv")

    assert storage.read(f"{bucket}/run/genome.json") == (tmp_path / "run/genome.json").read_bytes()
    scores = pd.read_csv(storage.open_file(f"{bucket}/scores.csv")).probability
    assert scores.tolist() == predictions(tmp_path / "run", tmp_path / "raw", tmp_path).tolist()


def test_a_growing_file_is_read_whole_though_it_is_replaced_meanwhile(bucket):
    storage.write(uri := f"{bucket}/a{storage.GROWING}.parquet", b"first")
    with storage.open_file(uri) as file:
        storage.write(uri, b"the second")
        assert file.read() == b"first"


def test_the_log_goes_to_s3_and_a_stopped_s3_fails_no_request(weed, bucket, card, tmp_path):
    log, rows = (
        f"{bucket}/log",
        json.loads(loans.loans(3).to_json(orient="records", date_format="iso")),
    )
    with model_server(tmp_path, card.out, "--log", log, "--log-seconds", 0) as server:

        def status():
            return requests.post(
                f"{server.url}/predict", json={"rows": rows}, timeout=5
            ).status_code

        assert status() == 200
        until(
            lambda: any(not name.split("/")[1].startswith(".") for name in storage.files_under(log))
        )
        assert monitored(card.out, log, tmp_path, time_column="time")["rows"] == 3
        weed.send_signal(signal.SIGSTOP)
        try:
            assert {status() for _ in range(300)} == {200}
            server.terminate()
            assert server.wait(30) == 0
        finally:
            weed.send_signal(signal.SIGCONT)
    assert "its last rows are lost" in (tmp_path / "server.log").read_text()


def test_a_missing_bucket_is_named(bucket, tmp_path):
    data = saved(clients(), tmp_path / "t.csv")
    outcome = command("run", data, "--label", "y", "--out", f"{bucket}rupt/run")
    assert "there is no bucket s3://bankrupt" in outcome.text


def test_a_file_too_large_for_one_copy_is_moved_in_parts(bucket, monkeypatch):
    monkeypatch.setattr(storage, "_LARGEST_COPY", 2**20)
    content, uri = random.Random(0).randbytes(20 * 2**20), f"{bucket}/large/a b+c.bin"
    storage.write(uri, b"earlier")
    storage.write(uri, content)
    assert storage.read(uri) == content
    assert storage.files_under(f"{bucket}/large") == ["a b+c.bin"]
    # S3 ends the tag of an object that was made in parts with their number.
    assert storage.open_file(uri).metadata()["ETag"].endswith(b'-3"')


@pytest.mark.parametrize("ending", ["feather", "orc", "xlsx", "jsonl.gz"])
def test_other_formats_are_written_and_read(ending, bucket, tmp_path):
    table, uri = pa.table({"a": ["x", "y"], "b": ["p", "q"]}), f"{bucket}/formats/t.{ending}"
    writing.write([table], table.schema, uri)
    assert read(uri, tmp_path) == table.to_pydict()


def test_a_write_that_fails_leaves_the_earlier_file(bucket):
    def fail():
        with storage.new_file(uri) as file:
            file.write(b"half")
            raise KeyError

    storage.write(uri := f"{bucket}/failing/scores.csv", b"earlier")
    with pytest.raises(KeyError):
        fail()
    assert storage.read(uri) == b"earlier"
    assert storage.files_under(f"{bucket}/failing") == ["scores.csv"]
