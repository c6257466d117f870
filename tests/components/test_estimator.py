"""The Python interface, and the reasons for a score."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from cellpipe import CellClassifier, CellRegressor
from cellpipe.errors import CellpipeError
from helpers import QUICK, saved, succeeds
from servers import model_server

FAST = dict(setting.split("=") for setting in QUICK[:3])


def table(rows=8000, seed=0):
    """One field acts alone, two act as a product, and the rest are noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        random.normal(size=(rows, 5)).round(2), columns=["alone", "left", "n1", "n2", "n3"]
    )
    frame = frame.assign(right=random.choice(["p", "q"], rows), n4=random.choice(list("uvw"), rows))
    logit = 1.5 * frame.alone + 2 * frame.left * np.where(frame.right == "p", 1, -1)
    return frame, pd.Series(np.where(random.logistic(logit) > 0, "yes", "no"), name="bought")


@pytest.fixture(scope="module")
def fitted():
    # The noise stays in the model, so that the reasons have to tell it apart.
    given = {"genome": {"sparsity": 0, "max_pairs": 2}, "keep": ["n1", "n2", "n3", "n4"]}
    return CellClassifier(effort=0.4, settings=given).fit(*table())


def test_it_predicts_and_shows_what_it_found(fitted):
    frame, y = table(2000, seed=1)
    assert list(fitted.classes_) == ["no", "yes"]
    assert roc_auc_score(y, fitted.predict_proba(frame)[:, 1]) > 0.85
    assert fitted.score(frame[frame.columns[::-1]], y) > 0.77
    assert set(fitted.interactions_.loc[0, ["left", "right"]]) == {"left", "right"}
    assert fitted.fields_.set_index("name").iv.idxmax() == "alone"


def test_the_reasons_name_the_planted_fields_with_their_true_effects(fitted):
    frame, _ = table(1000, seed=1)
    assert {"n1", "n2", "n3", "n4"} <= set(fitted.fields_.name)
    reasons = fitted.explain(frame, 2)
    assert reasons.reason_1.isin(["alone", "left", "right"]).mean() > 0.98
    assert (reasons.reason_1_effect.abs() >= reasons.reason_2_effect.abs()).all()
    every = fitted.explain(frame, 7).to_numpy()
    effect = every[:, 1::3][every[:, ::3] == "alone"].astype(float)
    assert np.polyfit(frame.alone, effect, 1) == pytest.approx([1.5, 0], abs=0.3)


def test_contributions_add_up_to_the_log_odds(fitted):
    frame, _ = table(200, seed=1)
    parts = fitted.contributions(frame)
    assert list(parts.sum(axis=1)) == pytest.approx(fitted.decision_function(frame), abs=1e-4)
    assert np.polyfit(frame.alone, parts.alone, 1) == pytest.approx([1.5, 0], abs=0.3)


@pytest.mark.heavy
def test_class_weights_multiply_the_rows_weights():
    frame, y = table(1500)
    X, rare = frame[["alone"]], np.asarray(y) == np.unique(y)[1]
    y = rare & (np.arange(len(y)) % 3 == 0)

    def scores(class_weight=None, **rows):
        model = CellClassifier("lr", effort=0.1, class_weight=class_weight)
        return model.fit(X, y, **rows).predict_proba(X)[:, 1]

    doubled = np.full(len(y), 2.0)
    weighted = scores(sample_weight=doubled * np.where(y, 3, 1))
    assert scores({True: 3}, sample_weight=doubled) == pytest.approx(weighted)
    balanced = scores("balanced")
    assert (balanced[y].mean() + balanced[~y].mean()) / 2 == pytest.approx(0.5, abs=0.08)
    with pytest.raises(ValueError, match="which y lacks"):
        scores({"bad": 2})


def test_no_adverse_reason_is_favourable(fitted):
    frame, _ = table(1000, seed=1)
    reasons = fitted.explain(frame, 3, adverse=True)
    assert reasons.filter(like="_effect").min().min() > 0
    is_named = (reasons[["reason_1", "reason_2", "reason_3"]] == "alone").any(axis=1)
    assert not is_named[frame.alone < -0.5].any()
    assert is_named[frame.alone > 0.6].all()


def test_the_command_gives_the_same_reasons(fitted, tmp_path):
    frame, _ = table(30, seed=1)
    fitted.save(tmp_path / "run")
    data, out = saved(frame, tmp_path / "t.csv"), tmp_path / "s.parquet"
    succeeds("predict", tmp_path / "run", data, "--out", out, "--explain", 99)
    expected = fitted.explain(frame, len(fitted.fields_))
    pd.testing.assert_frame_equal(
        pd.read_parquet(out).drop(columns=["probability", "refer"]), expected
    )


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        ("passthrough", {}),
        (OneHotEncoder(handle_unknown="ignore"), {}),
        (OneHotEncoder(handle_unknown="ignore"), {"as_categories": True}),
    ],
    ids=["numbers", "numbers one-hot", "categories"],
)
def test_crosses_give_a_linear_model_the_pair(fitted, encoder, options):
    (known, y), (new, new_y) = table(), table(2000, seed=1)
    linear = make_pipeline(encoder, LogisticRegression()).fit(fitted.crosses(known, **options), y)
    assert roc_auc_score(new_y, linear.predict_proba(fitted.crosses(new, **options))[:, 1]) > 0.75


def test_a_saved_one_loads_pickles_and_is_served(fitted, tmp_path):
    frame, _ = table(20, seed=1)
    expected, folder = fitted.predict_proba(frame), tmp_path / "run"
    fitted.save(folder)
    for again in (CellClassifier.load(folder), pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(again.predict_proba(frame), expected)
        assert list(again.predict(frame)) == list(fitted.predict(frame))
        pd.testing.assert_frame_equal(again.crosses(frame[::-1]), fitted.crosses(frame)[::-1])
        assert again.effort == 0.4
    with pytest.raises(CellpipeError, match=r"Use CellClassifier\.load"):
        CellRegressor.load(folder)
    with model_server(tmp_path, folder) as server:
        answer = requests.post(f"{server.url}/predict", json={"rows": frame.to_dict("records")})
    assert answer.json()["probability"] == pytest.approx(expected[:, 1])


def test_it_loads_what_the_command_line_trained(run):
    loaded = CellClassifier.load(run.out)
    frame = run.table.to_pandas(types_mapper=pd.ArrowDtype)
    assert loaded.predict_proba(frame)[:, 1] == pytest.approx(run.scores, abs=1e-6)


@pytest.mark.heavy
def test_it_works_in_clone_a_pipeline_and_cross_validation():
    frame, y = table(1500)
    model = CellClassifier(settings=FAST)
    assert clone(model).get_params() == model.get_params()
    pipeline = make_pipeline(StandardScaler(), model)
    scores = cross_val_score(
        pipeline, frame[["n1", "alone"]], y, cv=2, scoring="roc_auc", error_score="raise"
    )
    assert scores.min() > 0.65


@pytest.mark.heavy
def test_the_regressor_needs_no_platform(tmp_path):
    script = f"""
import sys
import numpy as np
from cellpipe import CellRegressor
x = np.random.default_rng(0).normal(size=(2000, 2))
model = CellRegressor("lr", settings={{"retrain.steps": 200}}).fit(x, 5 + x[:, 1])
assert model.score(x, 5 + x[:, 1]) > 0.9
assert not {{"pyspark", "kfp", "mlflow"}} & sys.modules.keys()
model.save({str(tmp_path)!r})
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert CellRegressor.load(tmp_path).predict([[0, 0]]) == pytest.approx([5], abs=0.3)


def test_mistakes_are_explained(fitted):
    frame, y = table(100)
    with pytest.raises(NotFittedError):
        CellClassifier().predict(frame)
    for call, message in [
        (lambda: CellClassifier().fit(frame, frame.n1), "y is continuous"),
        (lambda: CellClassifier().fit(frame, y[:5]), "100 rows and y has 5"),
        (
            lambda: CellClassifier(settings={"dna.stps": 1}).fit(frame, y),
            "Did you mean 'dna.steps'",
        ),
        (lambda: CellClassifier(settings={"seed": 1}).fit(frame, y), "cannot hold 'seed'"),
        (lambda: fitted.predict(frame.drop(columns="alone")), "no column 'alone'"),
        (lambda: fitted.predict(np.zeros((1, 2))), "2 features, but CellClassifier is expecting 7"),
    ]:
        with pytest.raises(CellpipeError, match=message):
            call()
