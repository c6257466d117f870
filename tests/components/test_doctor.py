"""`cellpipe doctor`, and the checks with which a run begins. Those on S3 are in test_s3.py."""

import sys
from pathlib import Path

import onnxruntime
import pytest

from cellpipe import limits, settings, versions
from cellpipe.errors import CellpipeError
from cellpipe.search.pairs import cpu, lean
from cellpipe_components.doctor import compute, stores
from cellpipe_components.registry import tracking
from cellpipe_spark import java as java_program
from helpers import clients, command, saved, succeeds
from kubeflow_runner import run_pipeline
from servers import answering, free_port, serving

LOCAL = "--engine", "local"
PIPELINE = Path(__file__).parents[2] / "pipelines/compiled/doctor.yaml"


def failures(*flags):
    outcome = command("doctor", *flags)
    assert outcome.status == 1
    lines = [line for line in outcome.text.splitlines() if line.startswith("FAILED")]
    return {line[8:21].strip(): line[21:] for line in lines}


@pytest.mark.heavy
def test_a_sound_set_up_passes_and_nothing_is_left(mlflow_server, tmp_path):
    places = "--work-root", tmp_path / "work", "--out", tmp_path / "out"
    assert "Every check passed" in succeeds(
        "doctor", *LOCAL, *places, "--tracking-uri", mlflow_server
    )
    assert not list(tmp_path.iterdir())
    with tracking.connected(mlflow_server):
        runs = tracking.client().search_runs([tracking.experiment_id(mlflow_server)])
    assert "doctor" not in [run.info.run_name for run in runs]


def test_each_fault_is_named_with_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(limits, "memory", lambda: limits.GIB)
    monkeypatch.setattr(java_program, "is_available", lambda: False)
    monkeypatch.setattr(cpu, "response", lambda *given: 2 * lean.response(*given))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [compute._CUDA])
    (tmp_path / "file").touch()
    flags = "--work-root", tmp_path / "file/work", "--engine", "spark", "--set", "device=cuda"
    with answering(lambda *_: None) as silent:
        found = failures(tmp_path / "absent.csv", *flags, "--tracking-uri", silent)
    remedies = {
        "machine": "Give the container at least 2",
        "data": "absent.csv",
        "work root": "not a writable folder",
        "MLflow": "that the store is running",
        "Spark": "JAVA_HOME",
        "GPU": "driver of 580",
        "kernels": "backend=torch",
        "onnxruntime": "onnxruntime-gpu[cuda,cudnn]",
    }
    assert found.keys() == remedies.keys()
    assert all(remedies[name] in found[name] for name in found), found


def test_a_server_that_refuses_the_host_name_is_explained(link):
    def by_service_name(method, path, headers, body):
        headers.replace_header("Host", "mlflow.team.svc:5000")
        return link(method, path, headers, body)

    with answering(by_service_name) as uri, pytest.raises(CellpipeError, match="--allowed-hosts"):
        stores.mlflow(uri)


def test_a_broken_artifact_store_stops_a_run_before_its_first_step(link, tmp_path):
    link.breaks_at = "mlflow-artifacts"
    flags = "--label", "y", "--out", tmp_path / "run", "--tracking-uri", link.uri
    text = command("run", saved(clients(200), tmp_path / "t.csv"), *flags).text
    assert "--artifacts-destination" in text
    assert "ingest" not in text


@pytest.mark.heavy
def test_artifacts_that_would_stay_on_the_clients_disk_are_a_fault(tmp_path, monkeypatch):
    """Each process finds a folder of its own under that one path, as two machines would."""
    port, server = free_port(), tmp_path / "server"
    server.mkdir()
    words = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    words += ["--workers", "1", "--backend-store-uri", f"sqlite:///{server}/mlflow.db"]
    words += ["--no-serve-artifacts", "--default-artifact-root", "file:///proc/self/cwd/artifacts"]
    uri = f"http://127.0.0.1:{port}"
    with serving(words, server, f"{uri}/health", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        monkeypatch.chdir(tmp_path)
        assert "not shared with its server" in failures(*LOCAL, "--tracking-uri", uri)["MLflow"]
        monkeypatch.chdir(server)
        assert "took a run" in stores.mlflow(uri)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["spark.master=local-cluster[1,1,1024]", "spark.conf.spark.executor.cores=2"], "No exec"),
        ([], "An executor has cellpipe"),
    ],
)
def test_executors_that_never_come_or_have_other_code(
    assignments, message, java, tmp_path, monkeypatch
):
    monkeypatch.setattr(compute, "EXECUTOR_SECONDS", 5 if assignments else 60)
    monkeypatch.setattr(versions, "code", lambda: "other")
    with pytest.raises(CellpipeError, match=message):
        compute.spark(settings.load("", assignments, label="y"), str(tmp_path))


@pytest.mark.heavy
def test_the_pipeline_checks_both_kinds_of_pod(mlflow_server, java, tmp_path, capsys):
    given = {"work_root": tmp_path / "work", "tracking_uri": mlflow_server, "apart": False}
    run_pipeline(PIPELINE, tmp_path / "outputs", gpu_count=0, **given)
    found = next((tmp_path / "outputs").rglob("findings")).read_text()
    assert "ok      Spark        Tasks on local[*]" in found
    assert "share the work root" in found
    assert not list((tmp_path / "work").iterdir())
    with pytest.raises(RuntimeError):
        run_pipeline(PIPELINE, tmp_path / "outputs", data=tmp_path / "absent.csv", **given)
    assert "checks failed: data, GPU" in capsys.readouterr().err
