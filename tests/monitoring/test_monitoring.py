"""`cellpipe monitor` on a scorecard of loans."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score, roc_curve

import loans
from cellpipe import CellClassifier, CellRegressor
from cellpipe_components.registry import tracking
from helpers import clients, command, monitored, read_json, runs_of, saved, succeeds
from loans import INCOME, JOB

pytestmark = pytest.mark.filterwarnings("ignore:.*(usual range|mean score|missing or new)")


def in_month(frame, number):
    return frame.day.dt.month == number


def faults(alerts, key="field"):
    return {(alert["period"], alert["kind"], alert[key]) for alert in alerts}


@pytest.fixture(scope="module")
def year(card, tmp_path_factory):
    frame, random = loans.dated(36_000), np.random.default_rng(0)
    frame.loc[in_month(frame, 3), INCOME] *= 100
    frame.loc[in_month(frame, 5) & (random.random(len(frame)) < 0.05), JOB] = "pilot"
    july = frame[in_month(frame, 7)]
    frame.loc[july.sort_values("late").index, "use"] = np.sort(july.use)
    frame.loc[in_month(frame, 9), "y"] = random.permutation(frame.y[in_month(frame, 9)])
    frame.loc[in_month(frame, 11), "use"] = np.nan
    folder = tmp_path_factory.mktemp("year")
    data = saved(frame, folder / "year.parquet", row_group_size=5000)
    return frame, data, monitored(card.out, data, folder, "--by", JOB)


def test_each_fault_is_told_in_its_month_with_its_fields_and_no_other_month_has_an_alert(year):
    told = faults(year[2]["alerts"], "field")
    # Evidence that is added up over some months may rest on a fault of the month before.
    alone = {one["period"] for one in year[2]["alerts"] if one["periods"] == 1}
    assert alone == {f"2025-{month:02}" for month in (3, 5, 7, 9, 11)}
    assert min(period for period, _, _ in told) == "2025-03"
    assert {(p, kind, name) for p, kind, name in told if name and kind != "pair"} == {
        ("2025-03", "out_of_range", INCOME),
        ("2025-05", "new", JOB),
        ("2025-11", "missing", "use"),
    }
    assert ("2025-09", "auc", None) in told
    pairs = [alert for alert in year[2]["alerts"] if alert["kind"] == "pair"]
    assert [(one["period"], set(one["fields"])) for one in pairs] == [("2025-07", {"late", "use"})]
    assert any("new values are 'pilot'" in alert["message"] for alert in year[2]["alerts"])


def test_the_figures_are_scikit_learns(year, card):
    frame, _, result = year
    rows = frame[in_month(frame, 2)]
    entries = [result["periods"][1]] + [
        one for one in result["segments"] if one["period"] == "2025-02"
    ]
    assert sum(entry["rows"] for entry in entries[1:]) == len(rows) == entries[0]["labelled"]
    (irish,) = (entry for entry in entries[1:] if entry["segment"] == "O'Brien")
    for entry, some in ((entries[0], rows), (irish, rows[rows[JOB] == "O'Brien"])):
        scores = card.model.predict_proba(some)[:, 1]
        false, true, _ = roc_curve(some.y, scores)
        expected = {"auc": roc_auc_score(some.y, scores), "logloss": log_loss(some.y, scores)}
        expected |= {"gini": 2 * expected["auc"] - 1, "ks": max(true - false)}
        expected["calibration"] = some.y.mean() / scores.mean()
        assert {name: entry[name] for name in expected} == pytest.approx(expected, abs=1e-5)
        assert all(entry[f"{n}_low"] < entry[n] < entry[f"{n}_high"] for n in expected)
    (income,) = (one for one in entries[0]["fields"] if one["field"] == INCOME)
    assert income["missing"] == pytest.approx(rows[INCOME].isna().mean())


def test_the_field_that_moved_the_mean_score_is_named_with_its_size(year, card):
    frame, _, result = year
    march = frame[in_month(frame, 3)]
    mended = march.assign(**{INCOME: march[INCOME] / 100})
    shift = (card.model.predict_proba(march) - card.model.predict_proba(mended))[:, 1].mean()
    assert abs(shift) > 0.05
    assert result["periods"][2]["moved"] == [
        {"field": INCOME, "effect": pytest.approx(shift, rel=0.15)}
    ]
    assert result["periods"][1]["moved"] == []


@pytest.mark.usefixtures("java")
@pytest.mark.heavy
def test_spark_gives_the_same_result(year, card, tmp_path):
    frame, _, result = year
    rows = frame[frame.day.dt.month <= 3]
    for at, part in enumerate((rows[:4000], rows[4000:])):
        saved(part.drop(columns="y"), tmp_path / f"parts/{at}.parquet")
    labels = saved(rows[["client", "y"]], tmp_path / "labels.csv")
    flags = "--by", JOB, "--labels", labels, "--keys", "client", "--engine"
    spark, local = (
        monitored(card.out, tmp_path / "parts", tmp_path, *flags, e) for e in ("spark", "local")
    )
    assert (spark["engine"], spark["join"]) == ("spark", local["join"])
    assert faults(spark["alerts"]) == faults(local["alerts"]) != set()
    for ours, theirs in zip(
        spark["periods"] + spark["segments"], local["periods"] + local["segments"], strict=True
    ):
        assert ours.pop("fields") == theirs.pop("fields")
        assert ours.pop("pairs") == theirs.pop("pairs")
        assert ours.pop("moved") == list(map(pytest.approx, theirs.pop("moved")))
        assert ours == pytest.approx(theirs)
    assert spark["periods"][0]["auc"] == pytest.approx(result["periods"][0]["auc"])


def test_figures_go_to_mlflow_with_a_step_for_each_period(year, card):
    runs = runs_of(f"{card.name} monitor")
    run = next(one for one in runs if one.data.tags["cellpipe.data"] == str(year[1]))
    with tracking.connected(""):
        points = tracking.client().get_metric_history(run.info.run_id, "auc")
        files = {entry.path for entry in tracking.client().list_artifacts(run.info.run_id)}
    assert [point.value for point in points] == [entry["auc"] for entry in year[2]["periods"]]
    assert (files, run.info.status) == ({"monitor.html", "monitor.json"}, "FINISHED")


def test_late_labels_are_joined_in_any_order_and_what_is_amiss_is_counted(card, tmp_path):
    frame = loans.dated(3000, months=3).assign(branch=lambda rows: rows.index % 7)
    known = frame.loc[~in_month(frame, 3), ["y", "branch", "client"]][10:]
    stray, again, against = known[:4].assign(client="nobody"), known[:3], known[3:5]
    labels = pd.concat([known, stray, again, against.assign(y=1 - against.y)]).sample(
        frac=1, random_state=0
    )
    labels = labels.assign(y=labels.y.map({0: "No", 1: "YES"}), branch=labels.branch * 1.0)
    data = saved(pd.concat([frame, frame[-1:]]).drop(columns="y"), tmp_path / "t.parquet")
    flags = "--labels", saved(labels, tmp_path / "l.csv", sep=";"), "--keys", "client,branch"
    result = monitored(card.out, data, tmp_path, *flags)
    assert [(one["rows"], one["labelled"]) for one in result["periods"]] == [
        (1000, 988),
        (1000, 1000),
        (1001, 0),
    ]
    assert result["join"] == {
        "labels": 1999,
        "unmatched_labels": 4,
        "duplicate_labels": 5,
        "conflicting_keys": 2,
        "unmatched_rows": 1011,
        "duplicate_rows": 1,
    }
    february = frame[in_month(frame, 2)]
    auc = roc_auc_score(february.y, card.model.predict_proba(february)[:, 1])
    assert [one["auc"] for one in result["periods"][1:]] == [pytest.approx(auc, abs=1e-5), None]
    assert result["periods"][2]["estimated_auc"] == pytest.approx(auc, abs=0.04)
    assert "4 of the labels match no scored row." in result["warnings"]


def test_the_estimate_follows_a_change_in_who_is_scored(card):
    frame = loans.dated(30_000, months=1)
    narrow = frame[(frame.late == 0) & (frame[INCOME].between(2000, 4500))]
    shifted = pd.concat([frame, narrow.assign(day=pd.Timestamp("2025-02-01"))])
    measured = card.model.monitor(shifted, shifted.y, time_column="day").periods.auc
    blind = card.model.monitor(shifted.drop(columns="y"), time_column="day")
    assert measured[0] - measured[1] > 0.08
    # The estimate trusts the card, which lacks the faint pair that acts where nobody is late.
    assert blind.periods.estimated_auc[0] == pytest.approx(measured[0], abs=0.02)
    assert blind.periods.estimated_auc[1] == pytest.approx(measured[1], abs=0.035)
    assert ("2025-02", "estimated_auc") in set(
        zip(blind.alerts.period, blind.alerts.kind, strict=True)
    )


@pytest.mark.heavy
def test_periods_with_no_change_raise_no_alert_however_short(card):
    sizes = np.geomspace(1, 1500, 200).astype(int)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.repeat(range(200), sizes), "D")
    frame = loans.loans(sizes.sum(), seed=2).assign(day=days)
    result = card.model.monitor(frame, frame.y, time_column="day", every="day", by="owns")
    assert list(result.periods.rows) == list(sizes)
    assert list(result.alerts.message) == []


def test_a_fault_in_one_small_segment_is_found_against_its_own_past(card):
    frame = loans.dated(24_000, months=4)
    frame["shop"] = np.where((frame.index % 10 == 0) & (frame.late == 0), "kiosk", "mall")
    frame.loc[in_month(frame, 3) & (frame.shop == "kiosk"), "use"] /= 3
    alerts = card.model.monitor(frame.drop(columns="y"), time_column="day", by="shop").alerts
    assert set(zip(alerts.period, alerts.segment, strict=True)) == {("2025-03", "kiosk")}
    assert "use" in set(alerts.field)


@pytest.mark.parametrize(
    ("every", "times", "periods"),
    [
        ("week", ["2025-08-31", "2025-09-01", "2025-09-07 23:59"], ["2025-08-25", "2025-09-01"]),
        ("day", ["1969-12-31 12:00", "2025-09-01T00:30+02:00"], ["1969-12-31", "2025-08-31"]),
        ("month", ["2025-09", "9999-12-31", None], ["2025-09", "9999-12"]),
        ("quarter", ["1969-12-31", "2025-07-01", "2025-09-30"], ["1969-10", "2025-07"]),
        ("month", [1_756_684_800], ["2025-09"]),
    ],
)
def test_a_period_is_named_by_its_start(card, tmp_path, every, times, periods):
    data = saved(loans.loans(len(times)).assign(day=times), tmp_path / "t.csv")
    result = monitored(card.out, data, tmp_path, "--every", every)
    assert [entry["period"] for entry in result["periods"]] == periods
    assert result["undated_rows"] == times.count(None)


def test_stored_scores_count_only_if_they_are_this_models(card):
    frame = loans.dated(500, months=1)
    scores = card.model.predict_proba(frame)[:, 1]
    for stored in (scores, scores / 2, np.where(frame.index == 3, np.nan, scores), "high"):
        result = card.model.monitor(frame.assign(probability=stored), time_column="day")
        assert result.periods.mean_score[0] == pytest.approx(scores.mean())


def test_an_alert_sets_the_status_only_when_asked(year, card, tmp_path):
    words = (
        "monitor",
        card.out,
        year[1],
        "--time-column",
        "day",
        "--out",
        tmp_path,
        "--fail-on-alert",
    )
    outcome = command(*words, "--since", "2025-11")
    assert (outcome.status, "Open        2025-11: " in outcome.text) == (3, True)
    assert len(read_json(tmp_path / "monitor.json")["periods"]) == 2
    assert "in 0 of 1 periods" in succeeds(*words, "--since", "2025-12-01")


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"day": 20250901}, [], "and holds '20250901'"),
        ({"day": "soon"}, [], "The time column needs dates"),
        ({"day": None}, [], "has no row with a time"),
        ({"y": "maybe"}, [], "The label 'y' holds 'maybe'"),
        ({"late": "often"}, [], "'often' is not a number"),
        ({}, ["--by", "regoin"], "Did you mean 'region'?"),
        ({}, ["--keys", "client"], "--labels and --keys go together"),
        ({}, ["--set", "alert.pis=0.2"], "Did you mean 'alert.psi'?"),
        ({}, ["--set", "alert.psi=high"], "'alert.psi' needs a number above 0"),
        ({}, ["--set", "watch.psi=0.2"], "asks for more than alert.psi (0.1)"),
        ({}, ["--set", "psi=0.2"], "settings apply: alert, watch, gate"),
        ({}, ["--since", "May"], "--since takes a date"),
        ({"day": pd.date_range("1990", periods=10_001)}, ["--every", "day"], "over 10,000 periods"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(card, tmp_path, change, flags, message):
    rows = 10_001 if "--every" in flags else 20
    data = saved(loans.dated(rows).assign(**change), tmp_path / "t.csv")
    outcome = command(
        "monitor", card.out, data, "--time-column", "day", "--out", tmp_path / "out", *flags
    )
    assert (outcome.status, message in outcome.text) == (1, True), outcome.text
    assert not (tmp_path / "out").exists()


def test_an_estimators_own_classes_are_understood(tmp_path):
    frame = clients().assign(y=lambda rows: rows.y + 1)
    model = CellClassifier("lr", effort=0.1).fit(frame.drop(columns="y"), frame.y)
    frame = clients(seed=1).assign(y=lambda rows: rows.y + 1)
    result = model.monitor(frame.assign(day="2025-01"), frame.y, time_column="day")
    assert result.periods.mean_label[0] == pytest.approx((frame.y == 2).mean())


def test_a_banks_thresholds_decide_between_alert_and_watch(card, tmp_path):
    frame = loans.dated(2000, months=1).assign(use=lambda rows: rows.use * 0.8)
    (tmp_path / "policy.yaml").write_text("{alert: {psi: 9}, watch: {psi: 0.1}}")
    words = saved(frame, tmp_path / "t.parquet"), "--time-column", "day", "--out", tmp_path
    text = succeeds("monitor", card.out, *words, "--config", tmp_path / "policy.yaml")
    assert "Watch       2025-01: The values of 'use' differ" in text
    result = read_json(tmp_path / "monitor.json")
    assert ("2025-01", "drift", "use") not in faults(result["alerts"])
    assert all(f"{result['periods'][0][name]:.3f}" in text for name in ("auc", "calibration"))
    strict = card.model.monitor(frame, time_column="day", thresholds={"alert.psi": 0.1})
    assert "use" in set(strict.alerts.field) - set(strict.watch.field)


def test_a_regression_has_its_own_figures_and_alerts(tmp_path):
    def table(seed, **change):
        frame = clients(3000, seed).drop(columns="y")
        noise = np.random.default_rng(seed).normal(size=len(frame)) * frame.age / 10
        return frame.assign(paid=frame.age + noise).assign(**change)

    model = CellRegressor("trees", effort=0.1).fit(table(0).drop(columns="paid"), table(0).paid)
    older = table(2, day="2025-02").query("age > 60")
    frame = pd.concat(
        [table(1, day="2025-01"), older, table(3, day="2025-03", paid=lambda t: t.paid + 9)]
    )
    result = model.monitor(frame, frame.paid, time_column="day")
    errors = model.predict(older) - older.paid
    assert dict(result.periods.loc[1, ["rmse", "mae", "bias"]]) == pytest.approx(
        {"rmse": (errors**2).mean() ** 0.5, "mae": errors.abs().mean(), "bias": errors.mean()}
    )
    assert list(result.periods.estimated_rmse[:2]) == pytest.approx(
        list(result.periods.rmse[:2]), rel=0.15
    )
    assert "2025-01" not in set(result.alerts.period)
    assert set(result.alerts.query("period == '2025-03'").kind) == {"rmse", "calibration"}
    assert "RMSE rose" in result.html
    model.save(tmp_path / "run")
    shadowed = table(3, day="2025-03", shadow_version="2", shadow_prediction=lambda t: t.age + 9)
    data = saved(shadowed.assign(paid=shadowed.paid + 9), tmp_path / "t.parquet")
    assert monitored(tmp_path / "run", data, tmp_path)["shadow"]["promote"] is True
