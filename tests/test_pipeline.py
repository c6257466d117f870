"""The compiled YAML: its pod settings, and a run by KFP's own local runner."""

import json
import os
import sys
from pathlib import Path

import mlflow
import pytest
import yaml
from kfp import components, local

from cellpipe_components import tracking
from helpers import QUICK, clients, predictions, saved, succeeds

COMPILED = Path(__file__).parents[1] / "pipelines/compiled/train.yaml"
GPU_STEPS = {"screen", "dna", "genome", "retrain"}


def test_the_committed_yaml_is_fresh(tmp_path):
    succeeds("compile", "--out", tmp_path / "train.yaml")
    assert (tmp_path / "train.yaml").read_text() == COMPILED.read_text(), "run: make pipelines"


def test_only_the_four_training_steps_ask_for_a_gpu_and_nothing_is_cached(tmp_path):
    succeeds("compile", "--out", tmp_path / "train.yaml", "--registry", "example.org/ml/")
    spec = yaml.safe_load((tmp_path / "train.yaml").read_text())
    executors = spec["deploymentSpec"]["executors"]
    pods = {name.removeprefix("exec-"): pod["container"] for name, pod in executors.items()}
    assert {name for name in pods if "accelerator" in pods[name].get("resources", {})} == GPU_STEPS
    assert pods["profile"]["image"].startswith("example.org/ml/cellpipe-spark:")
    assert pods["dna"]["image"].startswith("example.org/ml/cellpipe-train:")
    assert not any(task["cachingOptions"] for task in spec["root"]["dag"]["tasks"].values())


@pytest.mark.usefixtures("java")
def test_the_yaml_runs_on_spark_and_registers_what_the_command_line_finds(
    mlflow_server, tmp_path, monkeypatch
):
    frame = clients()
    frame["y"] ^= (frame.city == "Lyon") & (frame.age > 45)
    data = saved(frame, tmp_path / "t.csv")
    chosen = {"seed": 3, "engine": "spark"}
    for section, _, rest in (setting.partition(".") for setting in QUICK):
        chosen.setdefault(section, {}).update(yaml.safe_load(rest.replace("=", ": ")))
    chosen["dna"]["steps"] = 150
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(chosen))

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path / "kfp"))
    finished = components.load_component_from_file(str(COMPILED))(
        data=str(data),
        label="y",
        name="piped",
        settings=yaml.safe_dump(chosen),
        work_root=str(tmp_path / "work"),
        out=str(tmp_path / "piped"),
        tracking_uri=mlflow_server,
    )
    assert finished.output == "models:/piped/1"
    assert json.loads((tmp_path / "piped/metrics.json").read_text())["engine"] == "spark"

    flags = "--config", tmp_path / "settings.yaml", "--engine", "local"
    succeeds("run", data, "--label", "y", "--out", tmp_path / "direct", *flags)
    piped, direct = ((tmp_path / run / "genome.json").read_text() for run in ("piped", "direct"))
    assert piped == direct
    assert json.loads(piped)["interactions"]

    with tracking.connected(mlflow_server):
        model = mlflow.pyfunc.load_model(finished.output)
        client = mlflow.MlflowClient()
        run = client.get_run(client.get_model_version("piped", "1").run_id)
        files = {entry.path for entry in client.list_artifacts(run.info.run_id)}
        curve = client.get_metric_history(run.info.run_id, "dna.loss")
    scores = model.predict(frame.drop(columns="y"))["probability"].to_numpy()
    assert scores == pytest.approx(predictions(tmp_path / "direct", data, tmp_path), abs=1e-5)
    assert {"genome.json", "iv.csv", "report.html"} <= files
    assert (run.data.params["seed"], len(curve)) == ("3", 50)
    assert run.data.metrics["test.auc"] > 0.6
