"""A server under load, while the registry changes behind it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from types import SimpleNamespace

import mlflow
import pytest
import requests

from cellpipe_components.registry import models, promotion, tracking
from cellpipe_components.score import following
from cellpipe_serving.server.prometheus import Exposition
from helpers import QUICK_FLAGS, clients, saved, succeeds
from servers import answering, model_server, until

NAME = "followed"
ROW = {"age": 30, "amount": 12.5, "city": "Oslo", "score": 0.5}


@pytest.fixture(scope="module")
def store(mlflow_server, tmp_path_factory):
    """Version 1, the champion, does without `age`. Version 2 needs it, and 3 is corrupt."""
    folder = tmp_path_factory.mktemp("followed")
    store = "--tracking-uri", mlflow_server
    flags = "--label", "y", "--name", NAME, "--out", folder / "run", *store, *QUICK_FLAGS
    data = saved(clients(), folder / "t.csv")
    succeeds("run", data, *flags, "--drop", "age")
    succeeds("run", data, *flags, "--set", "gate.promote=manual")
    (folder / "model.onnx").write_bytes((folder / "run/model.onnx").read_bytes()[:2000])
    with tracking.connected(mlflow_server):
        client = tracking.client()
        run = client.create_run(tracking.experiment_id(mlflow_server)).info
        client.log_artifact(run.run_id, folder / "model.onnx", "model/artifacts")
        client.create_model_version(NAME, f"{run.artifact_uri}/model", run.run_id)
    return store


@contextmanager
def under_load(url):
    """Yields the versions that have answered. A failed request fails the block."""
    seen, done = [], threading.Event()

    def ask():
        with requests.Session() as session:
            while not done.wait(0.02):
                answer = session.post(f"{url}/predict", json={"rows": [ROW]}, timeout=30)
                answer.raise_for_status()
                seen.append(answer.json()["version"])

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            yield seen
        finally:
            done.set()
        asking.result()


@pytest.mark.heavy
def test_no_request_fails_through_promotion_rollback_corruption_and_outage(
    store, link, mlflow_server, tmp_path
):
    def point_at(version):
        with tracking.connected(mlflow_server):
            tracking.client().set_registered_model_alias(NAME, "champion", version)

    def has_problem():
        return "cellpipe_registry_problem 1.0" in requests.get(f"{server.url}/metrics").text

    flags = "--tracking-uri", link.uri, "--poll-seconds", 0.1
    with (
        model_server(tmp_path, f"models:/{NAME}@champion", *flags) as server,
        under_load(server.url) as seen,
    ):
        until(lambda: seen)
        succeeds("promote", NAME, "--force", *store)
        until(lambda: seen[-1] == "2")
        older_caller = {"rows": [{name: ROW[name] for name in ROW.keys() - {"age"}}]}
        answer = requests.post(f"{server.url}/predict", json=older_caller).json()
        assert answer["version"] == "1"
        assert "version 2 also needs the fields ['age']" in answer["warning"]

        succeeds("rollback", NAME, *store)
        until(lambda: seen[-1] == "1")

        point_at("3")
        until(has_problem)
        point_at("1")
        until(lambda: not has_problem())

        link.breaks_at = ""
        until(has_problem)
        point_at("2")
        link.breaks_at = None
        until(lambda: seen[-1] == "2")
    assert [version for version, _ in groupby(seen)] == ["1", "2", "1", "2"]
    assert "is damaged" in (tmp_path / "server.log").read_text()


@pytest.fixture(scope="module")
def copies(store, mlflow_server, tmp_path_factory):
    """Versions 1 and 2 without their code."""
    folder = tmp_path_factory.mktemp("copies")
    with tracking.connected(mlflow_server):
        for number in "12":
            uri = f"{tracking.client().get_model_version_download_uri(NAME, number)}/artifacts"
            mlflow.artifacts.download_artifacts(uri, dst_path=folder / number)
    return folder


@pytest.fixture
def followed(copies, request, monkeypatch):
    """A model whose versions 1 and 3 need `age`, and 2 does not. A follower serves 1, then 2."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
    name = request.node.name
    with tracking.connected(""):
        client = tracking.client()
        client.create_registered_model(name)
        for number in "212":
            client.create_model_version(name, (copies / number).as_uri())
        client.set_registered_model_alias(name, "champion", "1")
    follower = following.Follower(f"models:/{name}@champion", "", "cpu", "", "")
    served = follower.served
    promotion.promote(name, 2, True)
    follower.look()
    assert served.current.number == "2"
    return SimpleNamespace(name=name, served=served, follower=follower, client=client)


def answering_versions(followed):
    followed.follower.look()
    numbers = [version.number for version in followed.served.versions]
    shown = re.findall(rf'name="{followed.name}",version="(\d)"', Exposition().text().decode())
    assert sorted(shown) == sorted(numbers)
    return numbers


def test_a_version_that_was_rolled_back_answers_nobody(followed):
    promotion.rollback(followed.name)
    assert answering_versions(followed) == ["1"]


def test_nor_does_one_that_the_alias_was_moved_back_from(followed):
    followed.client.set_registered_model_alias(followed.name, "champion", "1")
    assert answering_versions(followed) == ["1"]


def test_nor_one_that_was_rolled_back_between_two_looks(followed):
    promotion.rollback(followed.name)
    promotion.promote(followed.name, 3, True)
    assert answering_versions(followed) == ["3"]


def test_nor_an_earlier_one_that_is_deleted(followed):
    promotion.promote(followed.name, 3, True)
    assert answering_versions(followed) == ["3", "2"]
    followed.client.delete_model_version(followed.name, "2")
    assert answering_versions(followed) == ["3"]


@pytest.mark.parametrize(
    ("name", "alias"),
    [("m", "prod-eu"), ("me@bank", "a_1"), ("why? #1 50%20", "größe"), ("a.b 'c' ü", "2024")],
)
def test_any_name_and_alias_that_mlflow_allows_are_followed(name, alias, copies):
    with tracking.connected(""):
        client = tracking.client()
        client.create_registered_model(name)
        for number in "12":
            client.create_model_version(name, (copies / number).as_uri())
        client.set_registered_model_alias(name, alias, "1")
    assert models.parsed(f"models:/{name}@{alias}") == (name, alias, "")
    with models.opened(f"models:/{name}@{alias}", "") as file:
        assert (file.name, file.version) == (name, "1")
    follower = following.Follower(f"models:/{name}@{alias}", "", "cpu", "", "")
    client.set_registered_model_alias(name, alias, "2")
    follower.look()
    assert (follower.served.name, follower.served.current.number) == (name, "2")


def test_a_worker_that_replaces_another_answers_as_that_did(followed, tmp_path):
    def replacement():
        followed.client.rename_registered_model(followed.name, "out of reach")
        served = following.load(f"models:/{followed.name}/1", "", "cpu", 1, "", str(tmp_path))
        followed.client.rename_registered_model("out of reach", followed.name)
        return [version.number for version in served.versions]

    champion = f"models:/{followed.name}@champion"
    follower = following.Follower(champion, "", "cpu", "", str(tmp_path))
    promotion.promote(followed.name, 3, True)
    follower.look()
    assert replacement() == ["3", "2"]
    promotion.rollback(followed.name)
    follower.look()
    assert replacement() == ["2"]
    assert [file.name for file in tmp_path.glob("*.onnx")] == ["2.onnx"]


def test_a_server_that_starts_later_answers_older_callers_too(followed):
    def started():
        later = following.Follower(f"models:/{followed.name}@champion", "", "cpu", "", "")
        return [version.number for version in later.served.versions]

    promotion.promote(followed.name, 3, True)
    assert started() == answering_versions(followed) == ["3", "2"]
    followed.client.delete_model_version(followed.name, "2")
    assert started() == ["3"]


def test_a_registry_that_hangs_raises_the_gauge(followed, monkeypatch):
    def has_problem():
        return b"cellpipe_registry_problem 1.0" in Exposition().text()

    def hang(*_):
        released.wait()

    released = threading.Event()
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(following, "LOOK_SECONDS", 0.1)
    assert not has_problem()
    with answering(hang) as uri, ThreadPoolExecutor() as pool:
        followed.follower.tracking_uri = uri
        looking = pool.submit(followed.follower.look)
        try:
            until(has_problem)
            assert looking.running()
        finally:
            released.set()
    followed.follower.tracking_uri = ""
    followed.follower.look()
    assert not has_problem()
