"""A table whose signal lies in its dates and words, written as people write them."""

import json
from types import SimpleNamespace

import mlflow
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import databases
from cellpipe import CellClassifier, CellRegressor
from cellpipe.errors import CellpipeError
from cellpipe_components.promotion import retraining
from cellpipe_components.registry import tracking
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_serving.server.served import Version
from helpers import (
    QUICK_FLAGS,
    fields_of,
    monitored,
    predictions,
    prepare,
    prepared,
    read_json,
    saved,
    statuses,
    succeeds,
    warnings_of,
)

HOUR, WEEKDAY = "hour of placed", "weekday of placed"
AGE, REFUND = "days from joined to placed", "word 'возврат' in note"


def orders(rows=5000, seed=0, start="2021-01-01", days=900):
    """(the table, its true logit)."""
    random = np.random.default_rng(seed)
    minutes = pd.to_timedelta(random.integers(0, days * 1440, rows), unit="min")
    placed, age = pd.Timestamp(start) + minutes, random.integers(0, 400, rows)
    is_refund, is_member = random.random((2, rows)) < 0.25
    fillers = random.choice([f"w{number}x" for number in range(60)], (rows, 4))
    frame = pd.DataFrame(
        {
            "placed": placed,
            "joined": (placed - pd.to_timedelta(age, unit="D")).normalize(),
            "note": [" ".join(words) for words in fillers] + np.where(is_refund, ". Возврат!", ""),
            "amount": random.lognormal(7, 1, rows).round(2),
            "member": is_member,
        }
    )
    logit = 1.5 * (placed.hour < 6) + 1.2 * (placed.day_of_week > 4) + 1.5 * is_refund - age / 200
    logit = np.asarray(logit + 0.5 * np.log(frame.amount) + is_member - 4)
    return frame.assign(y=(random.logistic(logit) > 0).astype(int)), logit


def written(frame):
    return frame.assign(
        placed=frame.placed.dt.strftime("%d.%m.%Y %H:%M"),
        joined=frame.joined.dt.strftime("%b %d, %Y"),
        amount=frame.amount.map("{:_.2f} €".format).str.replace(".", ",").str.replace("_", "."),
        member=frame.member.astype(str).str.upper(),
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    data, out = saved(written(orders()[0]), folder / "t.csv"), folder / "run"
    flags = "--time-column", "placed", "--categorical", "member", "--name", "orders", *QUICK_FLAGS
    succeeds("run", data, "--label", "y", "--out", out, *flags)
    rows, logit = orders(2000, 1, "2023-07-01", 700)
    scores = predictions(out, saved(rows, folder / "new.parquet"), folder)
    return SimpleNamespace(out=out, rows=rows, logit=logit, scores=scores)


def test_the_signal_is_found_and_outlasts_trainings_dates(shop):
    assert roc_auc_score(shop.rows.y, shop.scores) > roc_auc_score(shop.rows.y, shop.logit) - 0.02
    status = pd.read_csv(shop.out / "iv.csv", index_col="field").status
    assert set(status[[HOUR, WEEKDAY, AGE, REFUND, "words of note"]]) == {"kept"}
    assert status["month of placed"] == "no clear signal"
    assert status["joined"] == "replaced by days"
    assert "Saturday" in (shop.out / "report.html").read_text()


def test_the_graph_takes_the_source_columns_alone(shop):
    session, rows = onnxruntime.InferenceSession(shop.out / "model.onnx"), shop.rows
    feed = {name: rows[name].astype("M8[s]").astype(int) * 1.0 for name in ("placed", "joined")}
    feed |= {"note": rows.note, "amount": rows.amount, "member": rows.member.astype(str)}
    assert sorted(one.name for one in session.get_inputs()) == sorted(feed)
    (scores,) = session.run(None, {name: cells.to_numpy() for name, cells in feed.items()})
    assert scores == pytest.approx(shop.scores, abs=1e-6)


@pytest.mark.parametrize("form", [written, pd.DataFrame.copy])
def test_every_way_in_gives_the_same_scores(shop, form, tmp_path):
    rows, expected = form(shop.rows)[:300], pytest.approx(shop.scores[:300], abs=1e-6)
    assert predictions(shop.out, saved(rows, tmp_path / "t.csv"), tmp_path) == expected
    assert CellClassifier.load(shop.out).predict_proba(rows)[:, 1] == expected
    with tracking.connected(""):
        assert (
            mlflow.pyfunc.load_model("models:/orders/1").predict(rows).probability.values
            == expected
        )
    version = Version(str(shop.out / "model.onnx"), "1", "cpu")
    sent = json.loads(rows[:30].to_json(orient="records", date_format="iso"))
    alone = [version.score(version.feed({name: [row[name]] for name in row}))[0] for row in sent]
    assert alone == pytest.approx(shop.scores[:30], abs=1e-6)


def test_reasons_name_the_derived_fields(shop):
    model, rows = CellClassifier.load(shop.out), shop.rows[:400]
    reasons = model.explain(rows, 4, adverse=True, codes={"note": ("N1", "Your note")})
    named = reasons[[f"reason_{at}" for at in range(1, 5)]]
    assert ((named == HOUR).any(axis=1) == (rows.placed.dt.hour < 6)).mean() > 0.9
    assert set(reasons.reason_1_code[reasons.reason_1 == REFUND]) == {"N1"}
    shares = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert sum(shares.values()) == pytest.approx(1)
    assert max(shares, key=shares.get) == "placed"


def test_monitoring_sees_a_derived_field_drift_and_not_the_calendar(shop, tmp_path):
    rows, _ = orders(6000, 2, "2023-07-01", 92)
    rows.loc[rows.placed.dt.month == 9, "note"] += " возврат"
    found = monitored(
        shop.out, saved(written(rows), tmp_path / "t.csv"), tmp_path, time_column="placed"
    )
    alerts = {(one["period"], one["field"]) for one in found["alerts"]}
    assert ("2023-09", REFUND) in alerts
    assert not {field for period, field in alerts if period != "2023-09"} & {WEEKDAY, AGE, REFUND}
    assert found["periods"][-1]["moved"][0]["field"] == REFUND


@pytest.mark.heavy
def test_retraining_keeps_the_fields_and_the_gate_knows_the_champions_rows(shop, tmp_path):
    data = saved(pd.concat([orders()[0], shop.rows]), tmp_path / "t.parquet")
    split = "--set", "split.test=0.5"
    succeeds("retrain", data, "--name", "orders", "--out", tmp_path / "again", *split)
    now, then = (pd.read_parquet(out / "fields.parquet") for out in (tmp_path / "again", shop.out))
    assert set(now.name) == set(then.name)
    figures, held_out = (
        read_json(tmp_path / "again/verdict.json")["figures"],
        read_json(shop.out / "metrics.json")["rows"]["test"],
    )
    assert figures["rows"] == len(shop.rows) + held_out
    assert figures["champion"]["auc"] > 0.75


def test_a_label_and_weights_may_be_written_as_people_do_in_monitoring_too():
    frame, logit = orders(1500)
    X = written(frame)[["placed", "amount", "member"]].assign(w=["0,5", "2,0"] * 750)
    y = pd.Series(1000 * logit).map("${:,.2f}".format)
    model = CellRegressor("trees", effort=0.1).fit(X.drop(columns="w"), y, X.w)
    with pytest.warns(UserWarning, match="1,500 of the rows trained the model"):
        model.monitor(X, y, time_column="placed")
    X = X.assign(amount=np.roll(X.amount, 1))
    periods = model.monitor(X, y, X.w, time_column="placed").periods
    assert periods.labelled.sum() == len(frame)
    assert periods.mean_label.mean() == pytest.approx(1000 * logit.mean(), abs=100)


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.heavy)])
def test_a_table_is_prepared_alike_however_it_is_written(engine, tmp_path):
    frame, _ = orders(2000)
    typed = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "categorical=joined")
    data = saved(written(frame), tmp_path / "t.csv", sep=";")
    assert prepared(prepare(tmp_path, data, "categorical=joined", f"engine={engine}")) == prepared(
        typed
    )
    assert {HOUR, REFUND, "month of placed"} <= fields_of(typed).keys()


def test_texts_that_recur_are_a_category_alone(tmp_path):
    frame = orders(10_000)[0][["amount", "y"]].assign(
        job=[f"Grade {n} clerk" for n in range(40)] * 250
    )
    assert set(statuses(prepare(tmp_path, saved(frame, tmp_path / "t.csv")))) == {"amount", "job"}


def test_retraining_minds_no_stray_cell_in_a_column_that_it_does_not_read(shop, tmp_path):
    rows = shop.rows.assign(fee=["unknown", *(f"${n}" for n in range(1, len(shop.rows)))])
    run_settings, reuse = retraining.from_champion({"name": "orders"})
    request = Request.of(run_settings, str(saved(rows, tmp_path / "t.csv")), reuse=reuse)
    run_through(work := Work.start(str(tmp_path), request), "profile")
    assert statuses(work)["fee"] == "not in the genome"


def test_settings_may_name_derived_fields(tmp_path):
    data = saved(orders(2000)[0], tmp_path / "t.parquet")
    given = f"drop={WEEKDAY}", "keep=word 'w7x' in note", f"columns.{HOUR}.edges=6,18"
    work = prepare(
        tmp_path, data, *given, "columns.note.kind=text", "monotone=joined=up", "model=trees"
    )
    fields = fields_of(work)
    assert fields[HOUR].edges == [6, 18]
    assert "word 'w7x' in note" in fields
    assert not [name for name in fields if name == WEEKDAY or name.endswith("of joined")]
    assert statuses(work)["note"] == "free text"
    assert set(statuses(prepare(tmp_path, data, "derive=false"))) == set(orders(9)[0]) - {"y"}
    with pytest.raises(CellpipeError, match="no field 'hour of joined'"):
        prepare(tmp_path, data, "keep=hour of joined")


def test_dates_in_doubt_are_named_and_stop_a_split_by_time(tmp_path):
    frame = orders(1500)[0][["amount", "y"]].assign(
        day=[f"0{n}/01/2024" for n in range(1, 7)] * 250
    )
    data = saved(frame, tmp_path / "t.csv")
    assert "columns.day.date_format" in warnings_of(prepare(tmp_path, data))
    with pytest.raises(CellpipeError, match="day-first or month-first"):
        prepare(tmp_path, data, "time_column=day")
    work = prepare(tmp_path, data, "columns.day.date_format=month-first")
    assert np.diff(fields_of(work)["day"].edges).min() > 28 * 86_400


@pytest.fixture(scope="module")
def card():
    frame, _ = orders(3000, start="1968-01-01", days=1500)
    frame["y"] |= (frame.joined.dt.month == 2) | (frame.joined.dt.day > 27)
    kept = "month of joined,day of the month of joined"
    given = {"time_column": "placed", "keep": kept, "dna.steps": 20, "genome.steps": 20}
    model = CellClassifier("scorecard", categorical=["member"], settings=given)
    return model.fit(frame.drop(columns="y"), frame.y), frame


def test_a_scorecard_takes_words_on_request_and_then_has_no_query(card):
    frame, given = card[1][["note", "amount"]], {"columns.note.kind": "text"}
    model = CellClassifier("scorecard", effort=0.1, settings=given).fit(frame, card[1].y)
    assert REFUND in set(model.fields_.name) - set(card[0].fields_.name)
    points = model.points(frame[:2].assign(note=["ok", "возврат".upper()], amount=1000))
    assert points[0] > points[1] + 20
    with pytest.raises(CellpipeError, match="SQL cannot find the words of 'note'"):
        model.to_sql("t")


@pytest.mark.parametrize(
    "dialect", ["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.heavy)]
)
def test_a_scorecards_query_derives_the_fields_of_dates(card, dialect, tmp_path, request):
    model, frame = card
    assert {HOUR, WEEKDAY, AGE, "month of joined"} <= set(model.fields_.name)
    rows = frame[:500].astype({"placed": "M8[us]", "joined": "M8[us]"})
    rows.loc[0, "joined"] = pd.NaT
    query = model.to_sql(databases.TABLE, dialect)
    scores = getattr(databases, f"on_{dialect}")(query, rows, tmp_path, request)
    assert scores.probability.values == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-6)
