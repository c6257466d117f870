"""The command line, as a user meets it."""

import functools
import json
import os
import subprocess

import pandas as pd
import pytest

from cellpipe import settings, synthetic
from cellpipe.catalog import MODELS
from cellpipe_spark import java
from helpers import PROGRAM, QUICK_FLAGS, clients, command, onnx_alone, predictions, saved, succeeds
from servers import free_port

FRAME = clients().rename(columns={"age": ""})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds t.csv and its finished run."""
    folder = tmp_path_factory.mktemp("cli")
    data = saved(FRAME, folder / "t.csv")
    saved(FRAME.assign(y=1), folder / "ones.csv")
    succeeds("run", data, "--label", "y", "--out", folder / "run", "--name", "cli", *QUICK_FLAGS)
    return folder


def test_the_runs_folder_follows_the_contract(folder):
    figures = json.loads((folder / "run/metrics.json").read_text())
    assert figures["valid"].keys() == figures["test"].keys() == {"auc", "logloss", "gini", "ks"}
    assert figures["test"]["auc"] > 0.75
    assert figures["fields"] == {"raw": 4, "after_iv": 4, "after_screen": 4, "final": 4}
    assert figures["stages"]["genome"]["rows_seen"] == 30 * 256
    genome = json.loads((folder / "run/genome.json").read_text())
    assert (genome.keys(), genome["format"]) == ({"format", "fields", "interactions"}, 1)
    assert settings.load((folder / "run/settings.yaml").read_text()).dna.steps == 30


def test_the_folder_the_registry_and_onnxruntime_give_the_same_scores(folder, tmp_path):
    expected = onnx_alone(folder / "run", FRAME.rename(columns={"": "column0"}))
    for model in (folder / "run", "models:/cli/1", "models:/cli@challenger"):
        assert predictions(model, folder / "t.csv", tmp_path) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --label y", "There is no file or folder"),
        ("t.csv --label cty", "no column 'cty', given as the label"),
        ("t.csv", "Name it with --label"),
        ("ones.csv --label y", "only one class"),
        ("t.csv --label y --set dna.stepz=5", "Did you mean 'dna.steps'"),
        ("t.csv --label y --drop town", "no column 'town', named in --drop"),
        ("t.csv --label y --engine dask", "'engine' cannot be 'dask'"),
        ("t.csv --label y --config absent.yaml", "absent.yaml cannot be read"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_earlier_run(arguments, message, folder, monkeypatch):
    monkeypatch.chdir(folder)
    before = contents(folder / "run")
    outcome = command("run", *arguments.split(), "--out", "run")
    assert outcome.status == 1
    assert message in outcome.text
    assert contents(folder / "run") == before


def test_a_dead_tracking_server_is_found_before_the_search(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    uri = f"http://me:secret@127.0.0.1:{free_port()}"
    flags = "--label", "y", "--out", folder / "run", "--tracking-uri", uri
    outcome = command("run", folder / "t.csv", *flags)
    assert "MLflow at http://127.0.0.1" in outcome.text
    assert "secret" not in outcome.text
    assert "dna" not in outcome.text


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nowhere", "There is no model"),
        ("t.csv", "not a cellpipe model"),
        ("models:/no/1", "MLflow"),
    ],
)
def test_a_wrong_model_is_named(model, message, folder, monkeypatch):
    monkeypatch.chdir(folder)
    outcome = command("predict", model, "t.csv", "--out", "scores.csv")
    assert outcome.status == 1
    assert message in outcome.text


def test_profile_gives_the_iv_table_alone(folder, tmp_path):
    text = succeeds("profile", folder / "t.csv", "--label", "y", "--out", tmp_path / "iv.csv")
    assert "4 columns: 4 kept" in text
    alone, of_run = pd.read_csv(tmp_path / "iv.csv"), pd.read_csv(folder / "run/iv.csv")
    assert alone.drop(columns="status").equals(of_run.drop(columns="status"))


def test_without_java_the_demo_says_so_and_runs_locally(tmp_path, monkeypatch):
    monkeypatch.setattr(java, "is_available", lambda: False)
    monkeypatch.setattr(synthetic, "write", functools.partial(synthetic.write, fields=100))
    flags = *QUICK_FLAGS, "--set", "model=scorecard", "--set", "profile.keep=20"
    text = succeeds("demo", "--rows", 2000, "--out", tmp_path, *flags)
    assert "Spark needs Java" in text
    assert "of the 5 planted pairs in this synthetic table" in text
    figures = json.loads((tmp_path / "metrics.json").read_text())
    assert (figures["engine"], figures["fields"]["raw"]) == ("local", 100)


@pytest.mark.heavy
def test_the_program_runs_the_demo_at_its_full_width(tmp_path):
    flags = *QUICK_FLAGS, "--set", "profile.keep=40"
    done = subprocess.run(
        [PROGRAM, "demo", "--rows", "3000", "--out", tmp_path, *flags],
        env=os.environ | {"JAVA_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Spark needs Java" in done.stderr
    assert "of the 5 planted pairs in this synthetic table" in done.stdout
    figures = json.loads((tmp_path / "metrics.json").read_text())
    assert (figures["engine"], figures["fields"]["raw"]) == ("local", 2257)


def test_the_command_lists_every_model_on_a_line_of_its_own():
    assert succeeds("models").splitlines() == list(MODELS)
