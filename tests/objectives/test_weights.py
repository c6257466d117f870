"""Row weights and the base rate."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from cellpipe import CellClassifier, CellRegressor, settings
from cellpipe.errors import CellpipeError
from cellpipe.evaluation import metrics, significance
from cellpipe.labels.objective import BINARY, REGRESSION, MultiClass
from cellpipe_components.steps import preparation
from helpers import (
    QUICK,
    QUICK_FLAGS,
    clients,
    command,
    monitored,
    onnx_alone,
    prepare,
    prepared,
    read_json,
    saved,
    succeeds,
)

FAST = settings.given("", QUICK)
NEW = clients(20_000, seed=9)


def thinned(rows, seed=0):
    """A quarter of the negatives, each weighted 4."""
    frame = clients(rows, seed)
    kept = frame[(frame.y == 1) | (np.arange(rows) % 4 == 0)]
    return kept.assign(w=np.where(kept.y == 1, 1, 4))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, test = tmp_path_factory.mktemp("weights"), thinned(4000, seed=1)
    data, held_out = saved(thinned(16_000), folder / "t.csv"), saved(test, folder / "test.csv")
    flags = "--label", "y", "--weight", "w", "--test", held_out, "--name", "weighted"
    succeeds("run", data, "--out", folder / "run", *flags, *QUICK_FLAGS)
    return SimpleNamespace(out=folder / "run", test=test)


def test_the_scores_fit_the_whole_table_and_need_no_weight(trained):
    assert onnx_alone(trained.out, NEW).mean() == pytest.approx(NEW.y.mean(), rel=0.05)


def test_the_runs_figures_are_scikit_learns_weighted_ones(trained):
    test, scores = trained.test, onnx_alone(trained.out, trained.test)
    figures = read_json(trained.out / "metrics.json")["test"]
    for name, figure in {"auc": reference.roc_auc_score, "logloss": reference.log_loss}.items():
        assert figures[name] == pytest.approx(
            figure(test.y, scores, sample_weight=test.w), abs=1e-5
        )


def test_retraining_keeps_the_weight_and_the_gate_uses_it(trained, tmp_path):
    fresh, held_out = saved(thinned(16_000, 2), tmp_path / "t.csv"), thinned(4000, 3)
    flags = "--name", "weighted", "--test", saved(held_out, tmp_path / "test.csv")
    succeeds("retrain", fresh, "--out", tmp_path / "run", *flags)
    assert onnx_alone(tmp_path / "run", NEW).mean() == pytest.approx(NEW.y.mean(), rel=0.1)
    figures = read_json(tmp_path / "run/verdict.json")["figures"]
    for role, run in {"challenger": tmp_path / "run", "champion": trained.out}.items():
        scores = onnx_alone(run, held_out)
        expected = reference.log_loss(held_out.y, scores, sample_weight=held_out.w)
        assert figures[role]["logloss"] == pytest.approx(expected, abs=2e-3)


def test_the_gate_says_when_the_weight_was_left_out(trained, tmp_path):
    data = saved(thinned(4000, 5).drop(columns="w"), tmp_path / "t.csv")
    flags = "--name", "weighted", "--out", tmp_path / "run"
    assert "--set weight=null" in command("retrain", data, *flags).text
    succeeds("retrain", data, *flags, "--set", "weight=null", "--set", "gate.promote=manual")
    assert "trained with --weight and this" in str(
        read_json(tmp_path / "run/verdict.json")["notes"]
    )


def test_neither_a_whole_month_nor_a_weighted_one_has_an_alert(trained, tmp_path):
    few = thinned(20_000, 4).assign(day="2025-02-01")
    data = saved(pd.concat([NEW.assign(day="2025-01-01", w=1), few]), tmp_path / "t.csv")
    result = monitored(trained.out, data, tmp_path)
    assert result["alerts"] == []
    expected = reference.log_loss(few.y, onnx_alone(trained.out, few), sample_weight=few.w)
    assert result["periods"][1]["logloss"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", ["scorecard", "lr"])
def test_a_base_rate_restores_the_mean_score(model):
    few = thinned(16_000).drop(columns="w")
    fitted = CellClassifier(model, settings=FAST | {"base_rate": NEW.y.mean()})
    scores = fitted.fit(few.drop(columns="y"), few.y).predict_proba(NEW)[:, 1]
    assert scores.mean() == pytest.approx(NEW.y.mean(), rel=0.05)


@pytest.mark.parametrize("model", ["trees", "scorecard", "cell-network"])
def test_a_model_learns_from_the_rows_that_weigh(model):
    random = np.random.default_rng(0)
    x, is_heavy = random.normal(size=(4000, 2)), random.random(4000) < 0.3
    y = np.where(is_heavy, x[:, 0], -x[:, 0]) + x[:, 1]
    fitted = CellRegressor(model, settings=FAST | {"retrain": {"steps": 200}})
    assert fitted.fit(x, y, np.where(is_heavy, 100, 1)).score(x[is_heavy], y[is_heavy]) > 0.8


def test_weights_of_one_give_the_unweighted_model_and_rows_of_none_are_left_out():
    frame = clients()
    X, y = frame.drop(columns="y"), frame.y
    plain = CellClassifier(settings=FAST).fit(X, y).predict_proba(NEW)
    padded = pd.concat([X, X.assign(city="Atlantis")]), np.r_[y, 1 - y], np.repeat([1, 0], len(y))
    for arguments in [(X, y, np.ones(len(y))), padded]:
        assert np.array_equal(
            CellClassifier(settings=FAST).fit(*arguments).predict_proba(NEW), plain
        )


def test_whole_weights_give_the_iv_of_repeated_rows(tmp_path):
    frame = clients().assign(w=np.random.default_rng(1).integers(1, 6, 3000))
    frame = frame.assign(
        amount=frame.amount > 50, score=frame.score.clip(-1, 1).round(), age=frame.age // 10
    )

    def iv(name, rows, *given):
        data = saved(rows, tmp_path / f"{name}.csv")
        work = prepare(tmp_path / name, data, *given, valid=data, test=data)
        return {entry.field: entry.iv for entry in preparation.iv_table(work) if entry.kind}

    repeated = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    assert iv("weighted", frame, "weight=w") == pytest.approx(iv("repeated", repeated), rel=1e-9)


@pytest.mark.parametrize(
    "objective", [BINARY, REGRESSION, MultiClass(("a", "b", "c"))], ids=lambda one: one.name
)
def test_whole_weights_give_the_figures_of_repeated_rows(objective):
    random = np.random.default_rng(0)
    outputs = random.normal(size=(300, objective.width)).round(1).squeeze()
    labels, weights = random.integers(objective.class_count, size=300), random.integers(1, 6, 300)
    weighted = metrics.Scored(outputs, labels * 1.0, weights * 1.0)
    repeated = weighted.take(np.repeat(np.arange(300), weights))._replace(weights=None)
    expected = metrics.all_figures(repeated, objective)
    assert metrics.all_figures(weighted, objective) == pytest.approx(expected)


@pytest.mark.parametrize("figure", ["auc", "logloss"])
def test_intervals_count_effective_rows(figure):
    random = np.random.default_rng(0)
    labels, new, old = random.integers(2, size=2000) * 1.0, *random.normal(size=(2, 2000))
    weights = np.where(np.arange(2000) < 200, 1e6, 1e-3)
    weighted = significance.gain([new], [old], labels, BINARY, figure, weights)
    assert weighted == pytest.approx(
        significance.gain([new[:200]], [old[:200]], labels[:200], BINARY, figure), rel=1e-3
    )


@pytest.mark.parametrize("cell", ["-1", "", "inf", "nan", "heavy"])
def test_a_bad_weight_is_refused_with_its_row(cell, tmp_path):
    frame = clients().assign(w="1.5")
    frame.loc[2500, "w"] = cell
    with pytest.raises(CellpipeError, match=r"The weight 'w' is .* in row 2,501\."):
        prepare(tmp_path, saved(frame, tmp_path / "t.csv"), "weight=w")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--weight", "ww"], "'ww'"),
        (["--weight", "y"], "label"),
        (["--weight", "zero"], "'zero'"),
        (["--weight", "w", "--base-rate", "0.1"], "in place of --weight"),
        (["--base-rate", "6.8"], "less than 1"),
    ],
)
def test_mistakes_are_explained(flags, message, tmp_path):
    data = saved(thinned(1000).assign(zero=0), tmp_path / "t.csv")
    outcome = command("run", data, "--label", "y", "--out", tmp_path / "run", *flags)
    assert outcome.status == 1
    assert message in outcome.text


@pytest.mark.heavy
@pytest.mark.parametrize("given", ["weight=w", "base_rate=0.05"])
def test_both_engines_agree_to_the_bit(given, java, tmp_path):
    frame = clients(9000).assign(w=np.random.default_rng(0).lognormal(size=9000))
    for part in range(3):
        saved(frame[part::3], tmp_path / f"parts/{part}.parquet")
    shuffled = saved(frame.sample(frac=1, random_state=0), tmp_path / "t.parquet")
    spark = prepare(tmp_path / "spark", tmp_path / "parts", given, "engine=spark")
    assert prepared(spark) == prepared(prepare(tmp_path, shuffled, given, "engine=local"))


@pytest.mark.heavy
def test_every_rival_is_calibrated_to_the_weights(tmp_path):
    flags = "--label", "y", "--weight", "w", "--models", "lightgbm,fm,dcn", "--seeds", 1
    test = saved(NEW.assign(w=1), tmp_path / "test.csv")
    data = saved(thinned(16_000), tmp_path / "t.csv")
    succeeds(
        "compare",
        data,
        "--test",
        test,
        "--out",
        tmp_path,
        *flags,
        *QUICK_FLAGS,
        "--set",
        "retrain.steps=300",
    )
    assert (
        max(one["logloss"] for one in read_json(tmp_path / "compare.json")["models"].values())
        < 0.56
    )
