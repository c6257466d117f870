"""Monitoring where a client has many rows, and where some rows trained the model."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate

import loans
from cellpipe import CellClassifier
from cellpipe.errors import CellpipeError
from cellpipe.monitoring import recurrence
from cellpipe.records import baseline
from helpers import monitored, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEATURES = ["income", "age", "city", "balance"]


def snapshots(clients, rows_each, seed, month="2025-01"):
    """A client has one outcome, and only the balance differs between its rows."""
    random = np.random.default_rng(seed)
    income, age, city = random.normal(size=clients), *random.integers(0, [50, 8], (clients, 2)).T
    y = random.logistic(-1.5 * income - age / 25 + city / 4 - 1) > 0
    names = [f"c{seed}-{number}" for number in range(clients)]
    frame = pd.DataFrame({"income": income, "age": age + 20, "city": [f"town {n}" for n in city]})
    frame = frame.assign(client=names, y=y * 1, month=month)
    frame = frame.loc[frame.index.repeat(rows_each)].reset_index(drop=True)
    return frame.assign(balance=random.random(len(frame)))


def months(count, clients, rows_each, seeds):
    periods = pd.period_range("2025-01", periods=count, freq="M").astype(str)
    drawn = zip(seeds, periods, strict=False)
    return pd.concat([snapshots(clients, rows_each, *one) for one in drawn], ignore_index=True)


TRAINING = snapshots(600, 12, 0)


@pytest.fixture(scope="module")
def model():
    fitted = CellClassifier("trees", effort=0.1, settings={"keep": ["city"]})
    return fitted.fit(TRAINING[FEATURES], TRAINING.y, groups=TRAINING.client)


def watched(model, frame, has_groups=True, **more):
    groups = frame.client if has_groups else None
    return model.monitor(frame, frame.y, time_column="month", groups=groups, **more)


def test_the_sketch_gives_the_rows_of_a_client_however_they_are_divided():
    random = np.random.default_rng(0)
    clients, weights = random.integers(5000, size=60_000).astype(np.uint64), random.random(60_000)
    sketched = sum(recurrence.sketch(clients[at::3], weights[at::3]) for at in range(3))
    exact = recurrence.rows_each(clients, weights)
    assert exact == pytest.approx(1 + 12 * 0.75, rel=0.02)
    found = recurrence.sketched_rows_each(sketched, weights @ weights)
    assert found == pytest.approx(exact, rel=0.1)
    assert recurrence.agreement(clients, clients.astype(int) % 5) == 1
    assert recurrence.agreement(clients, random.integers(5, size=60_000)) < 0.01


def test_groups_are_no_feature_and_a_loaded_model_can_be_fitted_without_them(model, tmp_path):
    assert list(model.feature_names_in_) == FEATURES
    assert set(model.fields_.name) <= set(FEATURES)
    assert model.predict_proba(TRAINING[FEATURES].to_numpy()[:3]).shape == (3, 2)
    model.save(tmp_path)
    stored = CellClassifier.load(tmp_path).settings
    assert (stored["drop"], stored["split"]["key"]) == ([], [])
    with pytest.raises(CellpipeError, match="Give only one"):
        CellClassifier(settings={"key": "age"}).fit(TRAINING, TRAINING.y, groups=TRAINING.client)


@pytest.mark.heavy
def test_groups_are_routed_to_fit_and_may_go_with_an_evaluation_set():
    model, held_out = CellClassifier("trees", effort=0.1), snapshots(200, 1, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            model,
            TRAINING[FEATURES],
            TRAINING.y,
            cv=GroupKFold(2),
            params={"groups": TRAINING.client},
            return_estimator=True,
        )
    assert all(one._predictor.reference.clients for one in result["estimator"])
    numbers = pd.factorize(TRAINING.client)[0]
    model.fit(TRAINING[FEATURES], TRAINING.y, eval_set=(held_out, held_out.y), groups=numbers)
    assert model._predictor.reference.clients.validation == pytest.approx(200)


@pytest.mark.parametrize("has_groups", [True, False])
def test_sound_months_raise_no_alert_and_a_fault_is_found(model, has_groups):
    frame = months(24, 150, 12, range(1, 25))
    frame.loc[frame.month == "2025-07", "income"] += 1
    alerts = watched(model, frame, has_groups).alerts
    assert set(alerts.period) == {"2025-07"}
    assert "income" in set(alerts.field)


def test_copies_of_a_clients_row_do_not_narrow_an_interval(model):
    once = snapshots(400, 1, 1)
    frame = pd.concat([once, *[once.assign(month="2025-02")] * 9])
    periods = watched(model, frame).periods
    for name in ("auc", "calibration", "logloss"):
        widths = periods[f"{name}_high"] - periods[f"{name}_low"]
        assert widths[1] == pytest.approx(widths[0], rel=0.05)


@pytest.mark.heavy
def test_keys_that_recur_stand_in_for_the_client(model, tmp_path):
    model.save(tmp_path / "run")
    frame = snapshots(300, 4, 1).assign(day="2025-01-01", loan=range(1200))
    data = saved(frame.drop(columns="y"), tmp_path / "t.parquet")
    found = {}
    for key in ("client", "loan"):
        labels = saved(frame[[key, "y"]].drop_duplicates(), tmp_path / "labels.parquet")
        flags = "--labels", labels, "--keys", key
        found[key] = monitored(tmp_path / "run", data, tmp_path, *flags)["clients"]
    assert found["client"] == {"columns": ["client"], "rows_each": None}
    assert found["loan"] == {"columns": [], "rows_each": 12}


def test_no_value_that_few_clients_hold_is_quoted(model):
    frame = snapshots(80, 12, 1)
    number = frame.index // 12
    frame["city"] = np.select([number < 10, number < 50], ["Hamlet", "Newtown"], frame.city)
    result = watched(model, frame, by="city")
    assert set(result.segments.segment) == {"Newtown", "(other)"}
    assert any("new values are 'Newtown'." in text for text in result.alerts.message)
    assert "Hamlet" not in result.html


def test_rows_that_trained_are_counted_and_do_not_flatter_the_model(card, tmp_path):
    new = loans.loans(1000, seed=5)
    frame = pd.concat([card.frame[:2000], new]).assign(day="2025-01-01")
    data = saved(pd.concat([frame, new.assign(day="2025-02-01")]), tmp_path / "t.csv")
    for model in (card.out, f"models:/{card.name}/1"):
        result = monitored(model, data, tmp_path)
        january, february = result["periods"]
        assert (january["trained"], february["trained"]) == (pytest.approx(1800, abs=50), 0)
        assert january["labelled"] == 3000 - january["trained"]
        assert f"{january['trained']:,} of the rows trained the model" in result["warnings"][0]


def test_the_estimator_measures_new_rows_alone(model):
    new = snapshots(300, 1, 1)
    result = watched(model, pd.concat([TRAINING[:1200], new]))
    auc = roc_auc_score(new.y, model.predict_proba(new)[:, 1])
    assert dict(result.periods.loc[0, ["trained", "labelled", "auc"]]) == pytest.approx(
        {"trained": 1200, "labelled": 300, "auc": auc}, abs=1e-4
    )
    assert "Trained on" in result.html


@pytest.mark.heavy
def test_a_model_that_remembers_a_share_of_its_rows_is_measured_on_that_share(monkeypatch):
    monkeypatch.setattr(baseline, "MOST_ROWS", 1500)
    old, new = snapshots(3000, 1, 0), snapshots(1000, 1, 1)
    model = CellClassifier("trees", effort=0.1).fit(old[FEATURES], old.y)
    frame = pd.concat([old, new, new.assign(month="2025-02")])
    periods = watched(model, frame, has_groups=False).periods
    assert list(periods.trained) == [pytest.approx(3000, rel=0.1), 0]
    assert list(periods.labelled) == [pytest.approx(500, rel=0.15), 1000]


@pytest.mark.heavy
def test_new_rows_that_equal_a_training_row_by_chance_still_count():
    def table(seed):
        return snapshots(4000, 1, seed).assign(income=lambda rows: rows.income.round())

    model = CellClassifier("trees", effort=0.1).fit(table(0)[FEATURES[:3]], table(0).y)
    periods = watched(model, table(1), has_groups=False).periods
    assert (periods.trained[0], periods.labelled[0]) == (0, 4000)


def test_later_rows_of_a_client_that_trained_are_not_measured(model):
    later = TRAINING[:1200].assign(
        balance=lambda rows: rows.balance / 2, income=lambda rows: rows.income + 0.01
    )
    frame = pd.concat([later, snapshots(300, 1, 1)])
    periods = watched(model, frame).periods
    assert list(periods.loc[0, ["trained", "of_trained_clients", "labelled"]]) == [0, 1200, 300]
