"""Work folders of runs that a release began, and that were killed in the middle of a step."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file

from cellpipe import settings
from cellpipe.evaluation import metrics
from cellpipe.fields.field import read_fields, spans
from cellpipe.labels.objective import BINARY, Regression
from cellpipe.models import interface, network_model
from cellpipe.models.network_model import NetworkLearner
from cellpipe.preparation.rows import Rows, Side
from cellpipe.search import stages
from cellpipe.training.checkpoint import Checkpoint
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.steps.run import run_through
from cellpipe_components.steps.searched import network_genome
from cellpipe_components.work import Work, checkpoints
from cellpipe_components.work.request import Request
from helpers import read_json, saved

# The commands of freeze.py.
SMALL = ["dna.steps=120", "genome.steps=120", "retrain.steps=200", "embedding_size=4"]
SMALL += ["retrain.members=2", "retrain.embedding_size=4", "genome.sparsity=0.2"]
SMALL += ["retrain.hidden=[8]", "input.lists.tags=|"]
RUNS = {"run": ["label=bought"], "regression": ["label=spent", "objective=regression"]}
KILLED = {"dna": "run", "genome": "regression", "retrain": "run"}


def only(version):
    return pytest.mark.parametrize(
        "release", [Path(__file__).parent / version], indirect=True, ids=[version]
    )


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    """As the specimens were made. A GPU draws other random numbers."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture
def skipped(monkeypatch):
    """For each step, how many turns its loop left out at the start."""
    counts, steps = {}, Checkpoint.steps

    def watched(checkpoint, numbers, *title, **parts):
        for number in steps(checkpoint, numbers, *title, **parts):
            counts.setdefault(Path(checkpoint.uri).parent.name, numbers.index(number))
            yield number

    monkeypatch.setattr(Checkpoint, "steps", watched)
    return counts


def repeated(release, step, *changes, table=None):
    """(the same command's work in the folder that the release left, the step's checkpoint)."""
    (folder,) = (release.unpacked("work") / step).iterdir()
    options = settings.load("", [*SMALL, *RUNS[KILLED[step]], *changes])
    dropped = read_json(folder / "request.json")["settings"]["drop"]
    options, root = settings.changed(options, {"drop": dropped}), str(release.scratch / "root")
    request = Request.of(options, str(table or release.table), out=str(release.scratch / "out"))
    shutil.copytree(folder, Work.of(root, request).uri)
    return Work.start(root, request), folder / step / checkpoints.NAME


def steps_done(checkpoint):
    return dict(json.loads(load_file(checkpoint)["outline"].tobytes())["items"])["done"]


def assert_as_unbroken(model, test, objective, expected, within=2e-4):
    found = metrics.main_figures(interface.scored(model, test).restored(objective), objective)
    assert found == pytest.approx({name: expected[name] for name in found}, rel=within)


@pytest.mark.parametrize("step", KILLED)
@only("0.2.0")
def test_the_repeated_command_prepares_again_and_goes_on_from_its_checkpoint(
    release, step, skipped
):
    work, checkpoint = repeated(release, step)
    assert not work.has_finished("encode")
    run_through(work, "retrain")
    assert skipped[step] == steps_done(checkpoint) > 0
    table = encoded_table(work)
    genome = network_genome(work, table)
    fields = table.named(genome.inputs)
    model = network_model.load(work.finished("retrain"), fields, genome, work.settings)
    unbroken = read_json(release.unpacked(KILLED[step]) / "metrics.json")["members"]["network"]
    # Over both searches, another instruction set's rounding can grow to 1e-3.
    test, within = table.side("test", fields), 5e-3 if step == "dna" else 2e-4
    assert_as_unbroken(model, test, table.objective, unbroken["test"], within)


@pytest.mark.parametrize("step", KILLED)
@only("0.1.0")
def test_a_checkpoint_of_the_first_release_resumes_its_stage(release, step, skipped):
    """On the rows as that release prepared them, since today's would have other fields."""
    (folder,) = (release.unpacked("work") / step).iterdir()
    stored = read_json(folder / "request.json")["settings"]
    names = "label", "objective", "embedding_size", "dna", "genome", "retrain"
    then = {"model": "cell-network", "scan": {"enabled": False}}
    options = settings.validate({name: stored[name] for name in names} | then)
    every = read_fields(f"{folder}/profile/fields.parquet")
    slots = {field.name: np.r_[span] for field, span in zip(every, spans(every), strict=True)}
    target = read_json(folder / "profile/manifest.json")["split"]["splitter"]["target"]

    def sides(fields):
        for shard in map(pd.read_parquet, sorted(folder.glob("encode/shard-*"))):
            codes = shard[[str(at) for field in fields for at in slots[field.name]]]
            labels = shard["target" if target else "label"].to_numpy(copy=True)
            yield Side.of(Rows(np.ascontiguousarray(codes, np.int32), labels))

    def checkpoint(stage):
        return Checkpoint(str(folder / stage / checkpoints.NAME), seconds=1e9)

    *rows, _ = sides(every)
    dna, _ = stages.search_dna(*rows, every, options, checkpoint("dna"))
    genome, _ = stages.search_genome(*rows, every, dna, options, checkpoint("genome"))
    fields = [next(field for field in every if field.name == name) for name in genome.inputs]
    *rows, test = sides(fields)
    learner = NetworkLearner(fields, options, genome=genome, checkpoint=checkpoint("retrain"))
    model = learner.fit(*rows)
    assert skipped[step] == steps_done(checkpoint(step).uri) > 0
    unbroken = read_json(release.unpacked(KILLED[step]) / "metrics.json")
    assert_as_unbroken(model, test, Regression(**target) if target else BINARY, unbroken["test"])


@pytest.mark.parametrize("change", ["settings", "rows"])
def test_another_command_in_the_folder_starts_again(release, change, skipped, tmp_path):
    if change == "settings":
        work, _ = repeated(release, "dna", "dna.steps=8")
    else:
        fewer = saved(pd.read_csv(release.table)[:2000], tmp_path / "fewer.csv")
        work, _ = repeated(release, "dna", table=fewer)
    run_through(work, "dna")
    assert skipped["dna"] == 0


@pytest.mark.heavy
def test_the_repeated_command_ends_with_a_model(release):
    work, _ = repeated(release, "retrain")
    run_through(work)
    assert read_json(Path(work.path("evaluate", "metrics.json")))["test"]["auc"] > 0.7
