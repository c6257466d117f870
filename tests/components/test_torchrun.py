"""Whole runs in two processes, on the CPU."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import safetensors.torch
import yaml

from cellpipe import settings
from helpers import PROGRAM, QUICK, QUICK_FLAGS, clients, read_json, saved, succeeds, versions
from kubeflow_runner import run_pipeline
from planted import planted
from servers import free_port

pytestmark = pytest.mark.heavy

TRAIN = Path(__file__).parents[2] / "pipelines/compiled/train.yaml"
KEEP = "--set", "keep_work=true"


def processes_of(work_root):
    for path in sorted(work_root.glob("*/*/checkpoint.safetensors")):
        outline = safetensors.torch.load_file(path)["outline"].numpy().tobytes()
        yield dict(yaml.safe_load(outline)["items"])["processes"]


def pairs(run):
    genome = read_json(run / "genome.json")
    return {frozenset([pair["left"], pair["right"]]) for pair in genome["interactions"]}


def test_two_processes_find_what_one_does_though_one_is_killed_in_each_step(tmp_path):
    truth = planted(60_000, 16, 0)
    data = saved(truth.frame, tmp_path / "t.parquet")
    words = ["run", data, "--label", "y", "--model", "cell-network", "--set", "device=cpu"]
    succeeds(*words, "--out", tmp_path / "one")
    words += ["--out", tmp_path / "two", "--work-root", tmp_path / "work", *KEEP]
    words += ["--set", "processes=2", "--set", "checkpoint_seconds=1"]
    for step, rank in (("dna", "1"), ("genome", "0"), ("retrain", "1")):
        with psutil.Popen([PROGRAM, *words], stderr=subprocess.PIPE, text=True) as run:
            while not (signs := list(tmp_path.glob(f"work/*/{step}/checkpoint*"))):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.01)
            next(p for p in run.children(recursive=True) if p.environ().get("RANK") == rank).kill()
            assert f"processes of the step {step} failed" in run.communicate()[1]
        assert not signs[0].with_name("manifest.json").exists()
    done = subprocess.run([PROGRAM, *words], capture_output=True, text=True, check=True)
    assert "starts again" not in done.stderr
    assert list(processes_of(tmp_path / "work")) == [2, 2, 2]
    assert pairs(tmp_path / "two") == pairs(tmp_path / "one") == truth.pairs
    one, two = (
        read_json(tmp_path / name / "metrics.json")["test"]["auc"] for name in ("one", "two")
    )
    print(f"Test AUC: {one:.4f} in one process, {two:.4f} in two")
    assert two == pytest.approx(one, abs=0.002)


def test_the_pipeline_starts_a_process_for_each_gpu(tmp_path):
    given = settings.given("", [*QUICK, "checkpoint_seconds=0", "device=cpu", "keep_work=true"])
    run_pipeline(
        TRAIN,
        tmp_path / "outputs",
        apart=False,
        data=saved(clients(), tmp_path / "t.csv"),
        label="y",
        name="crewed",
        settings=yaml.safe_dump(given),
        work_root=tmp_path / "work",
        gpu_count=2,
    )
    assert list(processes_of(tmp_path / "work")) == [2, 2, 2]


def test_under_torchrun_two_nodes_make_one_run(tmp_path):
    words = ["run", saved(clients(), tmp_path / "t.csv"), "--label", "y", "--name", "spanned"]
    words += ["--out", tmp_path / "run", "--work-root", tmp_path / "work", *QUICK_FLAGS]
    words += ["--set", "checkpoint_seconds=0", "--set", "device=cpu", *KEEP]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    nodes = [
        subprocess.Popen([*torchrun, f"--node-rank={rank}", PROGRAM, *words], env=variables)
        for rank in range(2)
    ]
    assert [node.wait(900) for node in nodes] == [0, 0]
    assert list(processes_of(tmp_path / "work")) == [2, 2, 2]
    assert versions("spanned") == 1
