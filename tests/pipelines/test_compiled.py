"""The compiled YAML's pod settings, which KFP's local runner ignores."""

import functools
import re
from pathlib import Path

import pytest
import yaml

from helpers import command, succeeds

COMPILED = Path(__file__).parents[2] / "pipelines/compiled"
GPU_STEPS = {
    "train": {"screen", "dna", "genome", "retrain", "refit"},
    "retrain": {"retrain", "refit"},
    "compare": {"screen", "train-model"},
    "score": set(),
    "monitor": {"retrain", "refit"},
    "doctor": {"check-training"},
}
NEEDED = {
    "train": {"data", "label"},
    "retrain": {"data"},
    "compare": {"data", "label", "out"},
    "score": {"data", "scores"},
    "monitor": {"data", "out"},
    "doctor": set(),
}

each_pipeline = pytest.mark.parametrize("name", GPU_STEPS)


@functools.cache
def documents(name):
    spec, platform = yaml.safe_load_all((COMPILED / f"{name}.yaml").read_text())
    return spec, platform["platforms"]["kubernetes"]


def executors(document):
    by_name = document["deploymentSpec"]["executors"]
    return {name.removeprefix("exec-"): executor for name, executor in by_name.items()}


def tasks(spec):
    groups = [spec["root"], *spec["components"].values()]
    every = {n: t for group in groups for n, t in group.get("dag", {}).get("tasks", {}).items()}
    return {name: every[name] for name in executors(spec)}


@each_pipeline
def test_the_committed_yaml_is_fresh(name, tmp_path):
    succeeds("compile", "--pipeline", name, "--out", tmp_path / "new.yaml")
    committed = (COMPILED / f"{name}.yaml").read_text()
    assert (tmp_path / "new.yaml").read_text() == committed, "run: make pipelines"


@each_pipeline
def test_only_the_training_steps_ask_for_a_gpu_and_tolerate_its_nodes(name):
    spec, platform = documents(name)
    resources = {n: e["container"].get("resources", {}) for n, e in executors(spec).items()}
    assert {step for step in resources if "gpu_count" in str(resources[step])} == GPU_STEPS[name]
    assert {n for n, pod in executors(platform).items() if "tolerations" in pod} == GPU_STEPS[name]


@each_pipeline
def test_every_pod_has_limits_and_one_that_handles_the_table_asks_for_disk(name):
    for step, executor in executors(documents(name)[0]).items():
        resources = executor["container"]["resources"]
        assert {"resourceCpuLimit", "resourceMemoryLimit"} <= resources.keys()
        if "--memory" in resources["resourceMemoryLimit"] and step not in GPU_STEPS[name]:
            assert resources["accelerator"] == {
                "type": "ephemeral-storage",
                "resourceType": "ephemeral-storage",
                "resourceCount": "{{$.inputs.parameters['pipelinechannel--disk']}}",
            }


@pytest.mark.parametrize("kind", ["train", "serve"])
def test_a_gpu_image_finds_the_driver_where_gke_mounts_it(kind):
    recipe = (COMPILED.parents[1] / f"docker/{kind}.Dockerfile").read_text()
    assert "\nENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64\n" in recipe


@each_pipeline
def test_a_gpu_pod_has_cores_and_shared_memory_and_knows_that_it_is_a_pod(name):
    spec, platform = documents(name)
    for step in GPU_STEPS[name]:
        assert "cpu" in executors(spec)[step]["container"]["resources"]["resourceCpuRequest"]
        pod = executors(platform)[step]
        assert [(m["mountPath"], m["medium"]) for m in pod["emptyDirMounts"]] == [
            ("/dev/shm", "Memory")
        ]
        assert "CELLPIPE_POD_NAME" in {variable["name"] for variable in pod["fieldPathAsEnv"]}


@each_pipeline
def test_every_step_is_retried_gets_the_secret_and_is_never_cached(name):
    spec, platform = documents(name)
    for step, task in tasks(spec).items():
        assert not task["cachingOptions"].get("enableCache")
        (secret,) = executors(platform)[step]["secretAsEnv"]
        assert all(one["envVar"].startswith("CELLPIPE_") for one in secret["keyToEnv"])
        if step == "check-training":  # Its failure is its answer.
            continue
        retry = task["retryPolicy"]
        assert (retry["maxRetryCount"], retry.get("policy")) == (2, None)
        assert int(retry["backoffMaxDuration"].removesuffix("s")) >= 86_400
        assert int(retry["backoffDuration"].removesuffix("s")) * (1 + retry["backoffFactor"]) <= 30


@each_pipeline
def test_a_parameter_in_a_pods_settings_reaches_that_pod(name):
    """Inside a condition, KFP compiles a reference to nothing without complaint."""
    spec, platform = documents(name)
    for group in [spec["root"], *spec["components"].values()]:
        for step, task in group.get("dag", {}).get("tasks", {}).items():
            resources = executors(spec).get(step, {}).get("container", {}).get("resources", {})
            named = re.findall(r"parameters\['(.*?)'\]", "".join(_texts(resources)))
            assert set(named) <= task["inputs"]["parameters"].keys()
            pod = yaml.dump(executors(platform).get(step))
            named = re.findall(r"componentInputParameter: (\S+)", pod)
            assert set(named) <= group["inputDefinitions"]["parameters"].keys()


def _texts(value):
    return (
        [t for v in value.values() for t in _texts(v)] if isinstance(value, dict) else [str(value)]
    )


@each_pipeline
def test_the_form_describes_each_parameter_and_needs_few(name):
    parameters = documents(name)[0]["root"]["inputDefinitions"]["parameters"]
    assert all(about["description"] for about in parameters.values())
    assert {key for key in parameters if "defaultValue" not in parameters[key]} == NEEDED[name]


def test_the_images_come_from_the_given_registry(tmp_path):
    succeeds("compile", "--out", tmp_path / "train.yaml", "--registry", "example.org/ml/")
    spec, platform = yaml.safe_load_all((tmp_path / "train.yaml").read_text())
    pods, settings = executors(spec), executors(platform["platforms"]["kubernetes"])
    assert {pod["imagePullPolicy"] for pod in settings.values()} == {"Always"}
    assert pods["profile"]["container"]["image"].startswith("example.org/ml/cellpipe-spark:")
    assert pods["dna"]["container"]["image"].startswith("example.org/ml/cellpipe-train:")


def test_a_pull_secret_reaches_every_pod_only_when_it_is_given(tmp_path):
    succeeds("compile", "--out", tmp_path / "train.yaml", "--pull-secret", "registry")
    _, platform = yaml.safe_load_all((tmp_path / "train.yaml").read_text())
    for pod in executors(platform["platforms"]["kubernetes"]).values():
        assert [secret["secretName"] for secret in pod["imagePullSecret"]] == ["registry"]
    assert "imagePullSecret" not in (COMPILED / "train.yaml").read_text()


def test_a_registry_with_a_password_is_refused(tmp_path):
    outcome = command("compile", "--out", tmp_path / "t.yaml", "--registry", "me:pw@example.org")
    assert "holds a credential" in outcome.text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["train", "retrain"])
def test_the_network_waits_for_the_trees_choice_of_fields(name):
    waits = {
        step: set(task.get("dependentTasks", []))
        for step, task in tasks(documents(name)[0]).items()
    }
    later = [waits[step] for step in ("trees", "retrain", "blend", "refit")]
    assert later == [{"history"}, {"trees"}, {"retrain"}, {"blend"}]
