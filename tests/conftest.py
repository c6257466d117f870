import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from servers import Link, answering, free_port, serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A worker takes a group at a time, and a group is a file unless it is here. Files that share a
# slow fixture are one group. The longest come first, so that neither worker idles at the end.
GROUPS = [
    "pipelines/test_graphs components/test_promotion components/test_following "
    "components/test_doctor",
    "serving/test_scoring serving/test_server report/test_page components/test_estimator "
    "components/test_registration serving/test_predictor",
    "scorecard/test_scorecard scorecard/test_monotone scorecard/test_decisions "
    "scorecard/test_pmml serving/test_sql report/test_layout "
    "monitoring/test_monitoring monitoring/test_page serving/test_log serving/test_warnings "
    "serving/test_shadow monitoring/test_shadow pipelines/test_summary",
    "search/test_search",
    "models/test_export",
    "components/test_compare",
    "spark/test_engine",
    "whole/test_manual",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    tests = Path(__file__).parent
    places = {tests / f"{name}.py": at for at, group in enumerate(GROUPS) for name in group.split()}
    assert all(path.exists() for path in places)
    items.sort(key=lambda item: places.get(item.path, len(GROUPS)))
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            group = places.get(item.path, item.path.relative_to(tests))
            item.add_marker(pytest.mark.xdist_group(str(group)))


def pytest_collection_finish():
    """The imports leave a million objects, which each full collection would walk again."""
    gc.freeze()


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
def card(tmp_path_factory):
    import loans

    return loans.trained(tmp_path_factory.mktemp("loans"), "--model", "scorecard")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("the report's tests need chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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


@pytest.fixture(
    params=[False, pytest.param(True, marks=pytest.mark.heavy)], ids=["together", "apart"]
)
def apart(request):
    """Whether each task of a pipeline has a process of its own."""
    return request.param
