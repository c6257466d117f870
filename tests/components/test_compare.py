"""`cellpipe compare`."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import shop
from cellpipe import settings
from cellpipe.evaluation import significance
from cellpipe.labels.objective import BINARY
from cellpipe_components.compare import comparison
from cellpipe_components.registry import tracking
from helpers import QUICK_FLAGS, command, read_json, runs_of, saved, succeeds

# Each network costs an export of five seconds for each seed.
MODELS = "lightgbm,svm,svm-poly"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """The model svm-poly fails the first time."""
    folder = tmp_path_factory.mktemp("compare")
    data = saved(shop.visits(2500).drop(columns="spent"), folder / "t.parquet")
    flags = ["compare", data, "--label", "y", "--models", MODELS, "--seeds", 2, *QUICK_FLAGS]
    flags += ["--out", folder / "out", "--work-root", folder / "work", "--set", "name=contest"]
    flags += ["--set", "input.lists.tags=|", "--set", "keep_work=true"]
    with pytest.MonkeyPatch.context() as patch:
        write = comparison.write_scores

        def failing(entry, *scored):
            return 1 / 0 if entry.settings.model == "svm-poly" else write(entry, *scored)

        patch.setattr(comparison, "write_scores", failing)
        text = succeeds(*flags)
    return folder, flags, text, read_json(folder / "out/compare.json")["models"]


def test_each_model_has_its_figures_and_a_failure_costs_only_its_own(compared):
    folder, _, text, models = compared
    assert set(models) == {"cell", *MODELS.split(",")}
    assert "svm-poly failed: ZeroDivisionError" in text
    assert list(models)[-1] == "svm-poly"
    for name, figures in list(models.items())[:-1]:
        assert figures["auc"] == pytest.approx(np.mean([run["auc"] for run in figures["runs"]]))
        assert figures["auc"] > 0.65
        assert min(figures[key] for key in ("logloss", "seconds", "bytes", "latency_ms")) > 0
        assert (
            f"| {name} | {figures['auc']:.4f} ± {figures['auc_std']:.4f}"
            in (folder / "out/compare.md").read_text()
        )
    assert models["cell"]["auc_std"] > 0
    lead = models["lightgbm"]["against_cell"]["gain"]
    assert lead == pytest.approx(models["lightgbm"]["auc"] - models["cell"]["auc"])


def test_the_data_is_prepared_once_and_all_score_the_same_rows_in_one_order(compared):
    (work,) = (compared[0] / "work").iterdir()
    assert len(list(work.rglob("encode"))) == 1
    first, *others = (pq.read_table(path)["label"] for path in work.rglob("scores.parquet"))
    assert len(others) == 5
    assert all(labels == first for labels in others)


def test_mlflow_has_a_run_for_each_model(compared):
    parent = runs_of("contest")[0]
    with tracking.connected(""):
        query = f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
        inner = tracking.client().search_runs([parent.info.experiment_id], query)
    runs = {run.info.run_name: run for run in inner}
    assert runs["lightgbm"].data.metrics["auc"] == compared[3]["lightgbm"]["auc"]
    assert (parent.info.status, runs["svm-poly"].info.status) == ("FINISHED", "FAILED")


def test_a_repeat_trains_only_what_failed(compared):
    folder, flags, _, before = compared
    succeeds(*flags)
    after = read_json(folder / "out/compare.json")["models"]
    assert after["svm-poly"]["auc"] > 0.6
    assert after["lightgbm"]["runs"] == before["lightgbm"]["runs"]


def test_an_ablation_brings_in_the_network_that_it_is_of():
    entrants = comparison.entrants("lr,cell-no-dna", 2, settings.load(label="y", seed=5))
    assert list(entrants) == ["cell", "cell-network", "lr", "cell-no-dna"]
    ablated = [(one.model, one.dna.enabled, one.seed) for one in entrants["cell-no-dna"]]
    assert ablated == [("cell-network", False, 5), ("cell-network", False, 6)]


@pytest.mark.heavy
def test_networks_are_tested_against_cells_network_too(tmp_path):
    data = saved(shop.visits(2500).drop(columns="spent"), tmp_path / "t.parquet")
    flags = "--models", "fm,lr,cell-no-dna", "--seeds", 2, "--set", "input.lists.tags=|"
    succeeds("compare", data, "--label", "y", "--out", tmp_path, *flags, *QUICK_FLAGS)
    models = read_json(tmp_path / "compare.json")["models"]
    assert min(figures["auc"] for figures in models.values()) > 0.6
    for name in ("fm", "lr", "cell-no-dna"):
        lead = models[name]["auc"] - models["cell-network"]["auc"]
        assert models[name]["against_network"]["gain"] == pytest.approx(lead)


@pytest.mark.heavy
def test_a_regression_is_compared_by_rmse(tmp_path):
    data = saved(shop.visits(1500).drop(columns="y"), tmp_path / "t.parquet")
    flags = "--objective", "regression", "--models", "lightgbm,svm,svm-poly", "--seeds", 1
    succeeds("compare", data, "--label", "spent", "--out", tmp_path, *flags, *QUICK_FLAGS)
    models = read_json(tmp_path / "compare.json")["models"]
    assert all(20 < figures["rmse"] < 32 for figures in models.values())
    lead = models["svm"]["against_cell"]["gain"]
    assert lead == pytest.approx(models["cell"]["rmse"] - models["svm"]["rmse"], abs=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", "--models", "deepfn"], "Did you mean 'deepfm'"),
        (["compare", "--models", "mvm"], "mvm needs two or more views"),
        (["compare", "--seeds", "0"], "from 1 to 100"),
        (["run", "--model", "deepfn"], "Did you mean 'deepfm'"),
        (["run", "--model", "lightgbm"], "for comparison only"),
        (["run", "--model", "din"], "--set history"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_data_is_read(tmp_path, words, message):
    outcome = command(*words, tmp_path / "absent.csv", "--label", "y", "--out", tmp_path)
    assert outcome.status == 1
    assert message in outcome.text


@pytest.mark.heavy
def test_the_standings_count_clients(tmp_path):
    people = shop.visits(1000)[["age", "price", "y"]].assign(who=range(1000))
    data = saved(people.loc[people.index.repeat(9)], tmp_path / "t.csv")
    flags = "--label", "y", "--key", "who", "--models", "lightgbm", "--seeds", 1, *QUICK_FLAGS
    succeeds("compare", data, *flags, "--out", tmp_path / "out", "--work-root", tmp_path / "work")
    summary = read_json(tmp_path / "out/compare.json")
    assert summary["rows"] == 9 * summary["clients"]
    ours, theirs = (
        pq.read_table(next(tmp_path.rglob(f"{name}.0/scores.parquet"))).to_pandas()
        for name in ("lightgbm", "cell")
    )
    by_rows = significance.gain([ours.score], [theirs.score], ours.label.to_numpy(), BINARY)
    lead = summary["models"]["lightgbm"]["against_cell"]
    assert lead["high"] - lead["low"] == pytest.approx(3 * (by_rows.high - by_rows.low), rel=0.1)
