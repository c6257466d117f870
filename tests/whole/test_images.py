"""The Dockerfiles, built on a Debian base made here, so that no registry is needed."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests
from kfp import components, local
from kfp.local.status import Status
from kfp.local.subprocess_task_handler import SubprocessTaskHandler

from helpers import champion, clients, predictions, read_json, saved
from servers import free_port, serving, until

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]
SETTINGS = "{engine: spark, dna: {steps: 30}, genome: {steps: 30}, retrain: {steps: 60}}"
# Built as Triton builds its launchers, which themselves need the driver's library.
C_MODULE = """
from triton.runtime.build import compile_module_from_src
print(compile_module_from_src('''#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "probe", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_probe(void) { return PyModule_Create(&module); }''', "probe").__name__)
"""


class Images:
    def __init__(self, store, shared):
        self.buildah = ["buildah", f"--root={store}/root", f"--runroot={store}/run"]
        self.buildah.append("--storage-driver=vfs")
        self.shared, self.built = shared, set()
        packages = "--include=python3-venv,python3-dev,ca-certificates"
        subprocess.run(["mmdebstrap", packages, "bookworm", store / "base.tar"], check=True)
        # pip must reach whatever index this machine's own does.
        passed = {k: os.environ[k] for k in ("PIP_CERT", "PIP_FIND_LINKS") if k in os.environ}
        self.mounts = [f"--volume={path}:/{name}:ro" for name, path in passed.items()]
        (store / "Dockerfile").write_text(
            "FROM scratch\nADD base.tar /\nRUN python3 -m venv /opt/python\n"
            f"ENV PATH=/opt/python/bin:/usr/sbin:/usr/bin {' '.join(f'{k}=/{k}' for k in passed)}\n"
        )
        (store / ".dockerignore").write_text("root\nrun\n")
        self._build("base", store)

    def command(self, name, *words, **environment):
        if name not in self.built:
            kind, _, runtime = name.partition("-")
            arguments = ["BASE_IMAGE=localhost/base", *[f"RUNTIME={runtime}"] * bool(runtime)]
            flags = [f"--build-arg={argument}" for argument in arguments]
            self._build(name, ROOT, f"--file={ROOT}/docker/{kind}.Dockerfile", *flags)
            start = ["from", "--pull-never", f"--name={name}", name]
            subprocess.run([*self.buildah, *start], check=True)
            self.built.add(name)
        flags = ["--isolation=chroot", f"--volume={self.shared}:{self.shared}"]
        flags += [f"--env={key}={value}" for key, value in environment.items()]
        return [*self.buildah, "run", *flags, name, "--", *map(str, words)]

    def run(self, name, *words):
        return subprocess.run(self.command(name, *words), capture_output=True, text=True)

    def _build(self, name, context, *flags):
        flags = "--isolation=chroot", "--pull-never", f"--tag={name}", *self.mounts, *flags
        subprocess.run([*self.buildah, "bud", *flags, context], check=True)


@pytest.fixture(scope="module")
def images():
    if os.geteuid() or not all(map(shutil.which, ["buildah", "mmdebstrap"])):
        pytest.skip("this needs root, and Debian's buildah and mmdebstrap")
    with tempfile.TemporaryDirectory() as store, tempfile.TemporaryDirectory() as shared:
        # The images' user writes where KFP's runner, as root, has made the folders.
        Path(shared).chmod(0o777)
        mask = os.umask(0)
        yield Images(Path(store), Path(shared))
        os.umask(mask)


@pytest.fixture(scope="module")
def pipeline(images, mlflow_server):
    """KFP's local runner, with each step's command run inside the image that the YAML names."""

    def inside(task):
        name = task.image.removeprefix("cellpipe-").partition(":")[0]
        done = subprocess.run(images.command(name, *task.full_command))
        return Status.FAILURE if done.returncode else Status.SUCCESS

    def run(kind, **parameters):
        local.init(local.SubprocessRunner(use_venv=False), str(images.shared / "outputs"))
        places = {"work_root": str(images.shared / "work"), "tracking_uri": mlflow_server}
        graph = components.load_component_from_file(str(ROOT / f"pipelines/compiled/{kind}.yaml"))
        graph(**parameters, **places)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SubprocessTaskHandler, "run", inside)
        yield run


@pytest.fixture(scope="module")
def data(images, pipeline):
    """The table that the champion "boxed" was trained on."""
    data, out = saved(clients(), images.shared / "t.csv"), str(images.shared / "run")
    pipeline(
        "train", data=str(data), label="y", name="boxed", settings=SETTINGS, out=out, gpu_count=0
    )
    return data


@pytest.mark.parametrize("name", ["spark", "train", "serve", "serve-cuda"])
def test_an_image_is_not_root_and_has_no_needless_compiler_or_torch(name, images):
    assert images.run(name, "id", "-u").stdout == "1000\n"
    compilers = images.run(name, "sh", "-c", "command -v cc || command -v javac").stdout
    assert bool(compilers) == (name == "train")
    assert images.run(name, "python3", "-c", "import boto3").returncode == 0
    readers = images.run(name, "python3", "-c", "import chardet, clevercsv, duckdb")
    assert readers.returncode == 0 or name == "train"
    assert (images.run(name, "python3", "-c", "import torch").returncode == 0) == (name == "train")


def test_the_train_image_needs_to_compile_no_kernel(images):
    command = images.command(
        "train", "python3", "-m", "cellpipe.search.warm_up", NUMBA_DEBUG_CACHE=1
    )
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "data loaded" in log
    assert "data saved" not in log


def test_the_train_image_compiles_tritons_kernels_and_its_c_modules(images):
    script = shutil.copy(ROOT / "tests/support/compile_kernels.py", images.shared)
    done = images.run("train", "python3", script)
    assert done.stdout.split().count("80") == 4, done.stderr
    done = images.run("train", "python3", "-c", C_MODULE)
    assert done.stdout == "probe\n", done.stderr


def test_the_pipelines_run_inside_the_images(data, images, pipeline, mlflow_server):
    assert read_json(images.shared / "run/metrics.json")["engine"] == "spark"
    assert champion("boxed", mlflow_server) == "1"
    scores = images.shared / "scores.csv"
    pipeline("score", data=str(data), scores=str(scores), model="models:/boxed@champion")
    assert len(scores.read_text().splitlines()) == 1 + 3000
    dated = saved(clients(3000, 2).assign(time="2025-01-15"), images.shared / "dated.csv")
    watched = {"model": "models:/boxed@champion", "settings": "{engine: spark}"}
    pipeline("monitor", data=str(dated), out=str(images.shared / "watch"), **watched)
    assert read_json(images.shared / "watch/monitor.json")["periods"][0]["auc"] > 0.6
    more, out = saved(clients(6000, 1), images.shared / "more.csv"), images.shared / "next"
    pipeline("retrain", data=str(more), name="boxed", out=str(out), gpu_count=0)
    assert read_json(out / "verdict.json")["champion"] == "1"


@pytest.mark.parametrize("name", ["serve", "serve-cuda"])
def test_a_serve_image_serves_the_champion(name, data, images, mlflow_server, tmp_path):
    port = free_port()
    words = "cellpipe", "serve", "models:/boxed@champion", "--port", port, "--device", "cpu"
    words += "--log", (log := images.shared / f"log-{name}")
    command = images.command(name, *words, MLFLOW_TRACKING_URI=mlflow_server)
    with serving(command, tmp_path, f"http://127.0.0.1:{port}/v2/health/ready"):
        rows = clients().dropna()[:1]
        body = {"rows": rows.to_dict("records")}
        answer = requests.post(f"http://127.0.0.1:{port}/predict", json=body).json()
        until(lambda: list(log.glob("*/*.parquet")))
    model, store = f"models:/boxed/{answer['version']}", ("--tracking-uri", mlflow_server)
    expected = predictions(model, saved(rows, tmp_path / "t.csv"), tmp_path, *store)
    assert answer["probability"] == pytest.approx(expected, abs=1e-5)


def test_the_cuda_image_refuses_to_pass_a_cpu_off_as_a_gpu(data, images):
    done = images.run("serve-cuda", "cellpipe", "serve", images.shared / "run", "--device", "cuda")
    assert "would run on the CPU" in done.stderr


def test_an_executor_calls_its_driver(images):
    with socket.create_server(("127.0.0.1", 0)) as driver:
        executor = {"MEMORY": "512m", "ID": 1, "CORES": 1, "POD_IP": "127.0.0.1", "POD_NAME": "e"}
        variables = {f"SPARK_EXECUTOR_{name}": value for name, value in executor.items()}
        command = images.command(
            *("spark", "bash", "/src/docker/spark-entrypoint.sh", "executor"),
            SPARK_DRIVER_URL=f"spark://CoarseGrainedScheduler@127.0.0.1:{driver.getsockname()[1]}",
            SPARK_APPLICATION_ID="app",
            SPARK_RESOURCE_PROFILE_ID=0,
            SPARK_LOCAL_IP="127.0.0.1",
            **variables,
        )
        with subprocess.Popen(command) as process:
            driver.settimeout(60)
            with driver.accept()[0] as connection:
                assert connection.recv(1)
            process.terminate()
