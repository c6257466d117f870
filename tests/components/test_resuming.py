"""A run that is cut short goes on, and ends as an unbroken one does."""

import subprocess
import time
from collections import defaultdict

import numpy as np
import pytest

from cellpipe.training import trainer
from cellpipe.training.checkpoint import Checkpoint
from cellpipe_components.steps import learning
from cellpipe_components.work import Work
from helpers import PROGRAM, clients, command, read_json, saved, succeeds, versions

SETTINGS = ["dna.steps=200", "genome.steps=300", "retrain.steps=300", "retrain.hidden=[16]"]
SETTINGS += ["screen.keep=5", "genome.mutate_below=1", "checkpoint_seconds=0.02", "keep_work=true"]


def arguments(data, folder, *more):
    flags = [word for setting in (*SETTINGS, *more) for word in ("--set", setting)]
    places = "--out", folder / "run", "--work-root", folder / "work"
    return ["run", data, "--label", "y", "--name", "resumed", *places, *flags]


def result(folder):
    figures = read_json(folder / "run/metrics.json")
    rows = {stage: entry["rows_seen"] for stage, entry in figures.pop("stages").items()}
    return read_json(folder / "run/genome.json"), figures, rows


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    frame, random = clients(6000), np.random.default_rng(1)
    frame["y"] ^= (frame.city == "Lyon") & (frame.age > 45)
    noise = {f"noise{at}": random.integers(5, size=6000) for at in range(4)}
    return saved(frame.assign(**noise), tmp_path_factory.mktemp("data") / "t.csv")


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    succeeds(*arguments(data, folder))
    return folder


@pytest.mark.heavy
def test_a_run_killed_in_each_training_step_ends_as_an_unbroken_one(data, unbroken, tmp_path):
    for sign in ("screen/key", "dna/checkpoint*", "genome/checkpoint*", "retrain/checkpoint*"):
        with subprocess.Popen([PROGRAM, *arguments(data, tmp_path)]) as process:
            while not (signs := list(tmp_path.glob(f"work/*/{sign}"))):
                assert process.poll() is None
                time.sleep(0.002)
            process.kill()
        assert not signs[0].with_name("manifest.json").exists(), "the kill came too late"
    succeeds(*arguments(data, tmp_path))
    assert result(tmp_path) == result(unbroken)
    assert result(tmp_path)[0]["interactions"]
    assert versions("resumed") == 1


@pytest.mark.heavy
def test_a_run_interrupted_in_each_loop_goes_on_there_and_ends_as_an_unbroken_one(
    data, unbroken, tmp_path, monkeypatch
):
    taken, steps = defaultdict(list), Checkpoint.steps

    def interrupted(checkpoint, numbers, *title, **parts):
        places = taken[checkpoint.uri]
        for number in steps(checkpoint, numbers, *title, **parts):
            places.append(numbers.index(number))
            if checkpoint.uri and len(places) == 100:
                raise KeyboardInterrupt
            yield number

    monkeypatch.setattr(Checkpoint, "steps", interrupted)
    outcomes = [command(*arguments(data, tmp_path)) for _ in range(4)]
    assert [outcome.status == 0 for outcome in outcomes] == [False, False, False, True]
    resumed_at = [places[100] for uri, places in taken.items() if uri]
    assert len(resumed_at) == 3
    assert min(resumed_at) > 0
    assert result(tmp_path) == result(unbroken)
    assert result(tmp_path)[0]["interactions"]
    assert versions("resumed") == 1


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_checkpoint_is_used_unless_it_is_truncated(is_whole, unbroken, caplog, monkeypatch):
    (folder,) = unbroken.glob("work/*/retrain")
    weights, checkpoint = folder / "weights.safetensors", folder / "checkpoint.safetensors"
    expected, content = weights.read_bytes(), checkpoint.read_bytes()
    checkpoint.write_bytes(content if is_whole else content[: len(content) // 2])
    (folder / "manifest.json").unlink()
    steps, blank = [], trainer._blank
    monkeypatch.setattr(trainer, "_blank", lambda *a: steps.append(1) or blank(*a))
    learning.retrain(Work(str(folder.parent)))
    assert weights.read_bytes() == expected
    assert ("is damaged, so this step starts again" in caplog.text) != is_whole
    assert (len(steps) < 100) == is_whole


@pytest.mark.heavy
def test_a_changed_setting_repeats_only_the_steps_that_read_it(data, unbroken):
    text = succeeds(*arguments(data, unbroken, "retrain.steps=50"))
    skipped = [line.split()[0] for line in text.splitlines() if line.endswith("done earlier")]
    assert skipped == ["ingest", "profile", "encode", "screen", "dna", "genome", "history", "trees"]
