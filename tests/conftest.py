import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from servers import Link, answering, free_port, serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test touches the user's MLflow store, or asks a cloud for credentials."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELLPIPE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


def _shared(name):
    folder = Path(os.environ.get("CELLPIPE_SHARED", "../shared"), name).resolve()
    if not folder.is_dir():
        pytest.skip(f"there is no {folder}: set CELLPIPE_SHARED")
    return folder


@pytest.fixture(scope="session")
def shared_data():
    return _shared("data")


@pytest.fixture(scope="session")
def schemas():
    return _shared("schemas")


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    import odd_table

    return odd_table.trained(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="session")
def visits(tmp_path_factory):
    import shop

    return shop.prepared(tmp_path_factory.mktemp("shop"), shop.visits(), *shop.LAYOUT, "drop=spent")


@pytest.fixture(scope="session")
def java():
    from cellpipe_spark import java

    if not java.is_available():
        pytest.skip("Spark needs Java 17 or newer")


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    uri = f"http://127.0.0.1:{port}"
    with serving(command, folder, f"{uri}/health", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        yield uri


@pytest.fixture
def link(mlflow_server, monkeypatch):
    """A way to the MLflow server that a test can break."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    link = Link(mlflow_server)
    with answering(link) as link.uri:
        yield link
