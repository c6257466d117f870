"""`submit` and `schedule`, through the real kfp.Client."""

import functools

import pytest
import yaml

from cellpipe.errors import CellpipeError
from cellpipe_pipelines import cron, graphs
from helpers import command, succeeds
from kubeflow_api import KubeflowApi
from servers import answering

DATA = "s3://bucket/clicks/"
NIGHTLY = "schedule", "create", "nightly", DATA, "--cron", "30 2 * * *", "--window", "90d"

# Compiling takes seconds, and gives the same YAML each time.
compiled_once = functools.cache(graphs.to_yaml)


@pytest.fixture
def api(schemas, monkeypatch):
    monkeypatch.setattr(graphs, "to_yaml", compiled_once)
    api = KubeflowApi(schemas / "kfp-v2beta1.swagger.json")
    with answering(api) as url:
        monkeypatch.setenv("KF_PIPELINES_ENDPOINT", url)
        monkeypatch.setenv("KF_PIPELINES_TOKEN", "sesame")
        yield api
    assert api.faults == []


def test_submit_uploads_each_version_once_and_starts_a_run(api):
    flags = "--label", "y", "--set", "engine=spark", "--param", "gpu_count=0", "--namespace", "team"
    for registry in ("a.example.org", "a.example.org", "b.example.org"):
        assert "Started the run id-" in succeeds("submit", DATA, *flags, "--registry", registry)
    counts = {kind: len(stored) for kind, stored in api.stored.items()}
    assert counts == {"pipelines": 1, "pipeline_versions": 2, "experiments": 1, "runs": 3}
    run, version = api.stored["runs"][-1], api.stored["pipeline_versions"][-1]
    assert "b.example.org/cellpipe-train" in yaml.dump(version["pipeline_spec"])
    assert version["pipeline_version_id"] in run["pipeline_version_reference"].values()
    expected = {"data": DATA, "label": "y", "settings": "engine: spark\n", "gpu_count": 0}
    assert (run["runtime_config"]["parameters"], run["service_account"]) == (expected, "cellpipe")
    assert api.tokens == {"Bearer sesame"}


@pytest.mark.parametrize(
    ("server", "flags", "has_policy"),
    [
        ("2.17.3", [], False),
        ("2.18.0-rc.1", [], True),
        ("unknown", [], False),
        ("unknown", ["--kfp-version", "3.0"], True),
    ],
)
def test_the_retry_policy_goes_only_to_a_server_that_knows_it(server, flags, has_policy, api):
    api.version = server
    succeeds("submit", "--pipeline", "doctor", *flags)
    assert ("POLICY_ALWAYS" in yaml.dump(api.stored["pipeline_versions"])) == has_policy


def test_a_server_that_is_too_old_gets_nothing(api):
    api.version = "2.14.3"
    assert "2.15 or newer, not '2.14.3'" in command("submit", "--pipeline", "doctor").text
    assert not api.stored


def test_a_schedule_is_created_listed_disabled_and_updated(api):
    succeeds(*NIGHTLY)
    (first,) = api.stored["recurringRuns"]
    assert first["trigger"]["cron_schedule"]["cron"] == "0 30 2 * * *"
    assert (first["max_concurrency"], first["no_catchup"]) == (1, True)
    assert "02:30" in succeeds("schedule", "list")
    assert "already a schedule" in command(*NIGHTLY).text
    assert "Did you mean 'nightly'" in command("schedule", "disable", "nihgtly").text

    succeeds("schedule", "disable", "nightly")
    succeeds("schedule", "update", "nightly", "--cron", "0 4 * * *", "--param", "name=clicks")
    (second,) = api.stored["recurringRuns"]
    assert second["trigger"]["cron_schedule"]["cron"] == "0 0 4 * * *"
    parameters = {"data": DATA, "window": "90d", "name": "clicks"}
    assert second["runtime_config"]["parameters"] == parameters
    assert second["pipeline_version_reference"] == first["pipeline_version_reference"]
    assert "disabled" in succeeds("schedule", "list")
    succeeds("schedule", "enable", "nightly")
    assert "04:00" in succeeds("schedule", "list")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--param", "gpu_cuont=1"], "Did you mean 'gpu_count'"),
        (["--param", "gpu_count=many"], "'gpu_count' cannot be 'many'"),
        (["--set", "sed=1"], "Did you mean 'seed'"),
        (["--pipeline", "train"], "needs 'label'"),
        (["--param", "tracking_uri=http://me:hunter2@mlflow"], "holds a credential"),
        (["--set", "spark.conf.spark.hadoop.fs.s3a.secret.key=hunter2"], "holds a credential"),
    ],
)
def test_a_slip_is_reported_before_anything_is_sent(flags, message, api):
    outcome = command(*NIGHTLY, *flags)
    assert message in outcome.text
    assert "hunter2" not in outcome.text
    assert not api.tokens


def test_a_refusal_by_the_server_is_explained():
    with answering(lambda *_: (403, {}, b"no access")) as url:
        outcome = command("schedule", "list", "--host", url)
    assert "Check KF_PIPELINES_TOKEN" in outcome.text


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("10 10 * * *", "0 10 10 * * *"),
        ("*/15 8-18 1 jan *", "0 */15 8-18 1 jan *"),
        ("@daily", "0 0 0 * * *"),
        ("0 4 * * 7", "0 0 4 * * 0"),
        ("0 4 * * fri-sun", "0 0 4 * * 0,5,6"),
    ],
)
def test_a_cron_line_keeps_its_usual_meaning(line, sent):
    assert cron.for_kubeflow(line) == sent


@pytest.mark.parametrize("line", ["0 30 2 * * *", "61 * * * *", "0 0 L * *", "0 0 31 2 *", "daily"])
def test_what_is_no_cron_line_is_refused(line):
    with pytest.raises(CellpipeError, match="not a cron line"):
        cron.for_kubeflow(line)
