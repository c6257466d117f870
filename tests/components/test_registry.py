"""Processes that use one MLflow store at the same time."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cellpipe_components.registry import locks, tracking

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
