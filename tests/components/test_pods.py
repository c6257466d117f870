"""What the pods make of a pipeline's parameters."""

import inspect
import os
from types import SimpleNamespace

import pytest

from cellpipe import settings, versions
from cellpipe.errors import CellpipeError
from cellpipe_components.kubeflow import cluster, pods
from cellpipe_components.work.folder import Work
from helpers import clients, runs_of, saved

CHOICES = {"keep": "age", "seed": "4", "effort": "0.5", "max_fields": "3", "max_pairs": "0"}
CHOICES |= {"separator": ",", "drop": "score", "objective": "regression", "gpu_count": 2}
CHOICES |= {"weight": "amount"}


def started(component, folder, **given):
    needed = inspect.signature(component).parameters.values()
    arguments = {one.name: "" for one in needed if one.annotation == "str"}
    arguments |= {"settings": "", "secret": ""}
    arguments |= {"data": str(saved(clients(200), folder / "t.csv")), "label": "y"}
    arguments |= {"job": folder.name, "work_root": str(folder), "out": str(folder / "out")}
    return Work(component(**arguments | given))


@pytest.mark.parametrize(
    ("component", "more"),
    [(pods.start, {"search": True}), (pods.start_comparison, {"models": "lr", "seeds": 1})],
)
def test_named_parameters_win_over_a_settings_file(component, more, tmp_path):
    (file := tmp_path / "my settings.yaml").write_text("seed: 1\ndna:\n  steps: 7\n", "utf-8-sig")
    work = started(component, tmp_path, settings=f"{file}\n", **CHOICES, **more)
    typed = ["keep=age", "seed=4", "effort=0.5", "screen.keep=3", "genome.max_pairs=0"]
    typed += ["input.separator=,", "drop=score", "objective=regression", "processes=2"]
    typed += ["weight=amount"]
    assert work.settings == settings.load("dna: {steps: 7}", typed, label="y")


def test_the_base_rate_is_a_parameter(tmp_path):
    assert started(pods.start, tmp_path, search=True, base_rate="0.068").settings.base_rate == 0.068


def test_an_absent_settings_file_is_named_and_text_is_never_taken_for_one(tmp_path):
    with pytest.raises(CellpipeError, match=r"absent\.yaml cannot be read"):
        cluster.overrides(f"file://{tmp_path}/absent.yaml")
    assert cluster.overrides("spark: {master: spark://host:7077}")["spark"]


@pytest.mark.parametrize(
    ("state", "status"), [("COMPLETE", "RUNNING"), ("SUCCEEDED", "RUNNING"), ("FAILED", "FAILED")]
)
def test_only_a_failed_pipeline_marks_its_run(state, status, tmp_path):
    started(pods.start, tmp_path, search=True, name=state)
    pods.finish(tmp_path.name, "", SimpleNamespace(state=state))
    assert runs_of(state)[0].info.status == status


def test_a_pod_with_other_code_than_the_first_stops(tmp_path, monkeypatch):
    work = started(pods.start, tmp_path, search=True)
    monkeypatch.setattr(versions, "code", lambda: "0.2.0+other")
    with pytest.raises(CellpipeError, match=r"has cellpipe 0\.2\.0\+other, and the run began"):
        pods.step(work.uri, "ingest")
    assert not work.has_begun("ingest")


def test_the_secrets_keys_get_their_names_only_in_the_step(monkeypatch):
    launcher = {"AWS_ACCESS_KEY_ID": "launcher", "AWS_SESSION_TOKEN": "launcher"}
    secret = {cluster.SECRET_KEYS["AWS_ACCESS_KEY_ID"]: "ours"}
    monkeypatch.setattr(os, "environ", launcher | secret)
    cluster.open_secret()
    assert os.environ == {"AWS_ACCESS_KEY_ID": "ours"} | secret


def test_executors_get_no_sidecar_unless_the_user_asks():
    key = "spark.kubernetes.executor.label.sidecar.istio.io/inject"
    for conf, value in (({}, "false"), ({key: "true"}, "true")):
        given = {"spark": {"master": "k8s://https://kubernetes.default.svc", "conf": conf}}
        assert cluster.with_executors(given, "keys")["spark"]["conf"][key] == value
