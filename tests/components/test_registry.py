"""Processes that use one MLflow store at the same time."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import mlflow
import pytest

from cellpipe.errors import CellpipeError
from cellpipe_components.registry import locks, models, promotion, timeline, tracking
from servers import until

OPEN = """
import sys, mlflow
from cellpipe_components.registry import tracking
print(flush=True)
sys.stdin.read()
with tracking.connected(sys.argv[1]):
    print(tracking.experiment_id(sys.argv[1]))
"""


@pytest.fixture
def name(request):
    with tracking.connected(""):
        yield tracking.client().create_registered_model(request.node.name[5:45]).name


def test_one_holds_the_lock_at_a_time(name):
    events = []

    def hold(_):
        with locks.locked(name):
            events.append("in")
            time.sleep(0.1)
            events.append("out")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(hold, range(3)))
    assert events == ["in", "out"] * 3
    assert not tracking.client().get_registered_model(name).tags


def test_a_dead_process_does_not_keep_the_lock(name, monkeypatch):
    monkeypatch.setattr(locks, "STALE_SECONDS", 0)
    tracking.client().set_registered_model_tag(name, f"{locks.CLAIM}dead", "claimed")
    with locks.locked(name):
        (claim,) = tracking.client().get_registered_model(name).tags
    assert "dead" not in claim


def test_the_lock_holds_longer_than_a_dead_claim_stands(name, monkeypatch):
    """The waiter's clock jumps an hour, and so outlasts any claim, at each renewal that it sees."""

    def renewals():
        tags = tracking.client().get_registered_model(name).tags
        return max((int(one.split()[1]) for one in tags.values() if " " in one), default=0)

    def wait_for_a_renewal(_):
        before = renewals()
        until(lambda: free.is_set() or renewals() > before)
        waits.append(3600)

    def enter():
        with locks.locked(name):
            return free.is_set()

    waits, free = [], threading.Event()
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.02)
    clock = SimpleNamespace(monotonic=lambda: sum(waits), sleep=wait_for_a_renewal)
    monkeypatch.setattr(locks, "time", clock)
    with ThreadPoolExecutor() as pool:
        with locks.locked(name):
            waiter = pool.submit(enter)
            until(lambda: len(waits) > 3 or waiter.done())
            free.set()
        assert waiter.result()
    assert not tracking.client().get_registered_model(name).tags


def test_a_holder_that_lost_the_lock_moves_no_champion(name):
    ours, theirs = (tracking.client().create_model_version(name, "file:///none") for _ in "ab")
    promotion.crown(theirs, None)
    with pytest.raises(CellpipeError, match="Version 2 has just become the champion"):
        promotion.crown(ours, None)


def test_versions_are_read_from_every_page(monkeypatch):
    monkeypatch.setattr(
        "mlflow.tracking._model_registry.fluent.SEARCH_MODEL_VERSION_MAX_RESULTS_DEFAULT", 2
    )
    name, tags = 'o\'dd "50%" größe', {models.SHA: "paged"}
    with tracking.connected(""):
        client = tracking.client()
        for one, count in (("o_dd 50 größe", 3), (name, 5)):
            client.create_registered_model(one)
            for _ in range(count):
                client.create_model_version(one, "file:///none", tags=tags)
        client.set_registered_model_alias(name, "prod-eu", "1")
        listed = [(one["version"], *one["aliases"]) for one in timeline.of(name)]
        assert listed == [("5",), ("4",), ("3",), ("2",), ("1", "prod-eu")]
        assert len(models.tagged(name, models.SHA, "paged")) == 5
        assert timeline.name_of("paged") == name


def test_a_thread_keeps_its_store_when_another_has_finished():
    first = tracking.connected("")
    first.__enter__()
    with tracking.connected(""):
        first.__exit__(None, None, None)
        assert mlflow.get_tracking_uri().endswith(f"{os.environ['CELLPIPE_HOME']}/mlflow.db")
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_a_store_whose_making_was_interrupted_is_not_left_half_made(tmp_path, monkeypatch):
    def interrupt(engine):
        raise KeyboardInterrupt

    monkeypatch.setattr("mlflow.store.db.utils._upgrade_db", interrupt)
    with pytest.raises(KeyboardInterrupt), tracking.connected(f"sqlite:///{tmp_path}/new.db"):
        tracking.client().search_experiments()
    assert not (tmp_path / "new.db").exists()


@pytest.mark.heavy
def test_first_runs_together_share_one_new_store(tmp_path):
    words = [sys.executable, "-c", OPEN, f"sqlite:///{tmp_path}/new/mlflow.db"]
    runs = [subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in "abc"]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.close()
    assert [(run.stdout.read().strip(), run.wait()) for run in runs] == [(b"1", 0)] * 3
