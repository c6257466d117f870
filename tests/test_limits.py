"""A container's limits, simulated by a tree of control groups' files."""

import json
import math
import os
import subprocess
import sys

import pytest

from cellpipe import limits
from cellpipe.limits import GIB

# The limit is in place before cellpipe is imported, as in a container.
IN_A_CONTAINER = """
import json, os, pathlib, sys
read = pathlib.Path.read_text
files = {"/proc/self/cgroup": "0::/", "/sys/fs/cgroup/cpu.max": "100000 100000"}
pathlib.Path.read_text = lambda path, *a, **k: files.get(str(path)) or read(path, *a, **k)
exec(sys.argv[1])

import lightgbm, numpy, onnx, onnxruntime, pyarrow, torch, threadpoolctl
pools = {one["filepath"]: one["num_threads"] for one in threadpoolctl.threadpool_info()}
pools |= {"torch": torch.get_num_threads(), "arrow": pyarrow.cpu_count()}
before = len(os.listdir("/proc/self/task"))
torch.ones(500, 500) @ torch.ones(500, 500)
rows = numpy.random.rand(5000, 9)
lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, rows[:, 0]), 2)
model = onnx.parser.parse_model(
    '<ir_version: 10, opset_import: ["": 20]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
)
session = onnxruntime.InferenceSession(model.SerializeToString())
pools |= {"started": 1 + len(os.listdir("/proc/self/task")) - before}
print(json.dumps([pools, os.environ["OMP_WAIT_POLICY"]]))
"""


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Writes the files, on a machine of 64 cores."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


def version_1(quota, memory):
    files = {"own": "4:memory:/pods/a\n2:cpu,cpuacct:/pods/a", "cpu/cpu.cfs_period_us": 100_000}
    return files | {"cpu/cpu.cfs_quota_us": quota, "memory/memory.limit_in_bytes": memory}


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({}, 64, math.inf),
        ({"own": "0::/", "cpu.max": "max 100000", "memory.max": "max"}, 64, math.inf),
        ({"own": "0::/", "cpu.max": "250000 100000", "memory.max": 8 * GIB}, 3, 8 * GIB),
        ({"own": "0::/a/b", "a/cpu.max": "50000 100000", "a/b/cpu.max": "9 1"}, 1, math.inf),
        (version_1(200_000, GIB), 2, GIB),
        (version_1(-1, 2**63 - 4096), 64, math.inf),
    ],
)
def test_the_tightest_limit_counts(files, cores, memory, groups):
    groups(files)
    assert (limits.cores(), limits.memory()) == (cores, memory)


@pytest.mark.parametrize(("memory", "workers"), [(GIB, 1), (8 * GIB, 6), ("max", 16)])
def test_workers_fit_the_memory_too(memory, workers, groups):
    groups({"own": "0::/", "cpu.max": "16 1", "memory.max": memory})
    assert limits.workers(GIB, reserved=2 * GIB) == workers


def test_libraries_are_told_the_limit_unless_the_user_has_told_them(groups, monkeypatch):
    groups({"own": "0::/", "cpu.max": "4 1"})
    monkeypatch.setattr(os, "environ", {"ORT_INTRA_OP_NUM_THREADS": "7"})
    limits.hold_libraries()
    names = "OMP_NUM_THREADS", "ORT_INTRA_OP_NUM_THREADS", "OMP_WAIT_POLICY"
    assert [os.environ[name] for name in names] == ["4", "7", "PASSIVE"]


@pytest.mark.heavy
def test_spark_has_a_worker_for_each_core_of_the_limit(groups, java):
    from cellpipe.settings import SparkSettings
    from cellpipe_spark.session import session

    groups({"own": "0::/", "cpu.max": "1 1"})
    with session(SparkSettings()) as spark:
        assert spark.sparkContext.defaultParallelism == 1


@pytest.mark.heavy
@pytest.mark.skipif(os.cpu_count() < 2, reason="a limit of one core needs a larger machine")
@pytest.mark.parametrize(
    "start",
    [
        "from kfp.dsl import *; import cellpipe_components.kubeflow.pods",
        "import cellpipe_pipelines.cli",
        "import lightgbm, pyarrow, torch; from cellpipe import CellClassifier",
    ],
)
def test_under_a_limit_of_one_core_no_library_has_a_second_worker(start):
    clean = {k: v for k, v in os.environ.items() if not k.endswith(("_THREADS", "_WAIT_POLICY"))}
    command = [sys.executable, "-c", IN_A_CONTAINER, start]
    pools, waiting = json.loads(subprocess.check_output(command, env=clean))
    assert pools == dict.fromkeys(pools, 1)
    assert waiting == "PASSIVE"
