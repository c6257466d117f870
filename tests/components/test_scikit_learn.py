"""The estimators where scikit-learn expects one of its own."""

import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from cellpipe import CellClassifier, CellRegressor
from cellpipe.report import page
from helpers import clients
from tiers import TIERS, tiers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXCEPTIONS = {
    "check_fit1d": "An X of one dimension is taken as one column.",
    "check_sample_weight_equivalence_on_dense_data": (
        "Repeated rows are more evidence than one heavy row, and fill other batches."
    ),
    "check_methods_subset_invariance": (
        "The model adds in float32, so the size of a batch moves the seventh digit."
    ),
}


@pytest.mark.heavy
@parametrize_with_checks(
    [CellClassifier(effort=0.1), CellRegressor(effort=0.1)],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def parted(frame):
    return frame.drop(columns="y"), frame.y


X, Y = parted(tiers(4000))
NEW, NEW_Y = parted(tiers(1000, seed=1))


@pytest.fixture(scope="module")
def fitted():
    return CellClassifier(effort=0.1).fit(X, Y, eval_set=[(X, Y), (NEW, NEW_Y)])


def test_the_last_eval_set_validates(fitted):
    assert fitted.metrics_["rows"]["train"] == len(X)
    expected = log_loss(NEW_Y, fitted.predict_proba(NEW))
    assert fitted.metrics_["valid"]["logloss"] == pytest.approx(expected, abs=1e-4)


def test_the_decision_function_agrees_with_the_probabilities(fitted):
    assert fitted.classes_.tolist() == TIERS
    assert np.exp(fitted.decision_function(NEW)) == pytest.approx(
        fitted.predict_proba(NEW), abs=1e-6
    )


def test_both_kinds_of_importance_put_the_noise_last(fitted):
    permuted = permutation_importance(
        fitted, NEW, NEW_Y, scoring="neg_log_loss", n_repeats=1, random_state=0
    )
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert X.columns[fitted.feature_importances_.argmin()] == "noise"
    assert X.columns[permuted.importances_mean.argmin()] == "noise"


def test_transform_gives_the_crosses_under_their_names(fitted):
    crosses = fitted.crosses(NEW)
    assert np.array_equal(fitted.transform(NEW), crosses)
    assert fitted.get_feature_names_out().tolist() == list(crosses)
    assert {"plan × shop", "shop × plan"} & set(crosses)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.table, pd.DataFrame.to_numpy])
def test_each_form_of_a_table_gives_the_same_scores(fitted, form):
    assert np.array_equal(fitted.predict_proba(form(NEW)), fitted.predict_proba(NEW))


def test_each_form_of_a_table_gives_the_same_model():
    frame, y = parted(clients(1500))
    forms = [(frame, y), (pl.from_pandas(frame), pl.Series(y)), (pa.table(frame), pa.array(y))]
    first, *others = (
        CellClassifier("trees", effort=0.1).fit(*one).predict_proba(frame) for one in forms
    )
    assert all(np.array_equal(first, scores) for scores in others)


def test_monotone_takes_lightgbms_list():
    frame, y = parted(clients())
    model = CellClassifier(effort=0.1, monotone=[1, 0, 0, 0]).fit(frame, y)
    ageing = model.predict_proba(frame.loc[[0] * 60].assign(age=range(20, 80)))[:, 1]
    assert np.diff(ageing).min() >= 0 < np.ptp(ageing)


def test_the_report_is_drawn_when_read_and_no_rows_wait_on_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.delattr(page, "render")
        model = CellClassifier("lr", effort=0.1).fit(*parted(clients(1000)))
        assert not list(tmp_path.glob("cellpipe-*"))
        assert model.metrics_["valid"]["auc"] > 0.6
    assert "<html" in model.report_
    assert not list(tmp_path.glob("cellpipe-*"))
    assert pickle.loads(pickle.dumps(model)).report_ == model.report_


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sample_weight": [1, 2]}, "4,000 rows and sample_weight has 2"),
        ({"eval_set": (NEW, NEW_Y), "eval_sample_weight": [1]}, "eval_sample_weight has 1"),
        ({"eval_set": [[NEW, Y]]}, "eval_set's y has 4,000"),
        ({"eval_set": (NEW, NEW_Y.replace("none", "tin"))}, "'tin', which y lacks"),
        ({"eval_set": (NEW[["spend"]], NEW_Y)}, "eval_set has no column 'rest'"),
    ],
)
def test_mistakes_are_value_errors_that_name_the_argument(given, message):
    with pytest.raises(ValueError, match=message):
        CellClassifier().fit(X, Y, **given)


@pytest.mark.heavy
def test_a_grid_search_in_two_processes_and_a_calibrator():
    search = GridSearchCV(
        CellClassifier(effort=0.1),
        {"model": ["trees", "cell"]},
        cv=2,
        n_jobs=2,
        error_score="raise",
    )
    assert search.fit(X, Y, sample_weight=1 + (X.noise > 0)).score(NEW, NEW_Y) > 0.55
    calibrated = CalibratedClassifierCV(CellClassifier(effort=0.1), cv=2).fit(X, Y)
    assert log_loss(NEW_Y, calibrated.predict_proba(NEW)) < 1.05


@pytest.mark.heavy
def test_it_is_a_pipelines_transformer():
    two = Y.isin(TIERS[1::2])
    crossed = make_pipeline(CellClassifier(effort=0.1), LogisticRegression()).set_output(
        transform="pandas"
    )
    assert crossed.fit(X[two], Y[two]).score(X[two], Y[two]) > 0.8
