"""One computation in training, predict, the gate, the server, Python and SQL."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import requests

import databases
import image_packages
from cellpipe import CellClassifier, settings, synthetic_events
from cellpipe.errors import CellpipeError
from cellpipe.preparation.relating import candidates
from cellpipe.related.definitions import Filter, Link, Relations
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, Date
from cellpipe.values.numbers import Number
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.work import Work
from cellpipe_serving import related
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.server.lookups import Lookups
from cellpipe_serving.server.served import Model
from cellpipe_serving.sql import aggregating
from helpers import QUICK_FLAGS, command, monitored, predictions, read_json, saved, succeeds
from servers import model_server

LOANS, PAYMENTS = (one.to_pandas() for one in synthetic_events.tables(4000, each=14)[:2])
PAYMENTS = PAYMENTS.astype({"channel": str})
SOME = LOANS[:150].drop(columns="bad")
FLAGS = "--label", "bad", "--key", "client_id", "--time-column", "applied", *QUICK_FLAGS
FLAGS += "--model", "scorecard", "--set", "profile.aggregates=8", "--keep", "last payments.channel"
DIALECTS = ["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.heavy)]


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))


def carrying(rows, **tables):
    """Each row with its client's events."""
    by_client = {name: dict(list(table.groupby("client_id"))) for name, table in tables.items()}
    return [
        row
        | {n: records(own.get(row["client_id"], pd.DataFrame())) for n, own in by_client.items()}
        for row in records(rows)
    ]


@pytest.fixture(scope="module")
def paid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paid")
    flag = "--related", f"payments={saved(PAYMENTS, folder / 'payments.parquet')}"
    told = (
        *FLAGS,
        *flag,
        "--name",
        "paid",
        "--set",
        "keep_work=true",
        "--work-root",
        folder / "work",
    )
    said = succeeds("run", saved(LOANS, folder / "loans.csv"), "--out", folder / "run", *told)
    data = saved(SOME, folder / "some.csv")
    scores = predictions(folder / "run", data, folder, *flag)
    return SimpleNamespace(
        folder=folder, out=folder / "run", flag=flag, data=data, said=said, scores=scores
    )


def test_predict_gives_the_scores_of_trainings_own_fields(paid):
    predictor = Predictor(str(paid.out / "model.onnx"))
    (work,) = (paid.folder / "work").iterdir()
    columns = dict(raw_table(Work(str(work))).chunks[0].read(predictor.columns))
    assert paid.scores == pytest.approx(predictor.predict(columns)[:150], abs=1e-6)
    assert len(predictor.inputs.relations.aggregates) > 2
    assert "payments has" in paid.said
    assert "in the last" in (paid.out / "report.html").read_text()
    assert str(paid.folder) not in (paid.out / "settings.yaml").read_text()


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_written_fields_score_without_the_table(paid, ending, tmp_path):
    succeeds("features", paid.out, paid.data, *paid.flag, "--out", out := tmp_path / f"f.{ending}")
    assert predictions(paid.out, out, tmp_path) == pytest.approx(paid.scores, abs=1e-6)


@pytest.mark.parametrize(
    ("payments", "rows", "message"),
    [
        (None, SOME, "Give --related payments=DATA"),
        (PAYMENTS[PAYMENTS.paid_at < "2024-06"], SOME, "ends at 2024-05-31"),
        (PAYMENTS[PAYMENTS.paid_at > "2023-06"], SOME, "begins at 2023-06-01"),
        (PAYMENTS.assign(client_id=-PAYMENTS.client_id), SOME, "No row's 'client_id'"),
        (PAYMENTS.drop(columns="channel"), SOME, "no column 'channel'"),
        (PAYMENTS, SOME.assign(applied=SOME.applied.where(SOME.index != 4)), "Row 5 has no"),
        (PAYMENTS, SOME.drop(columns="client_id"), "no column 'client_id'"),
    ],
)
def test_a_table_that_falls_short_is_refused(paid, payments, rows, message, tmp_path):
    flags = (
        [] if payments is None else ["--related", f"payments={saved(payments, tmp_path / 'p.csv')}"]
    )
    outcome = command(
        "predict", paid.out, saved(rows, tmp_path / "r.csv"), "--out", tmp_path / "s.csv", *flags
    )
    assert outcome.status
    assert message in outcome.text


def test_monitor_takes_the_table(paid, tmp_path):
    found = monitored(
        paid.out,
        paid.folder / "loans.csv",
        tmp_path,
        *paid.flag,
        "--every",
        "quarter",
        time_column="applied",
    )
    assert found["periods"][0]["trained"] == found["periods"][0]["rows"]
    assert found["periods"][-1]["auc"] > 0.55


@pytest.mark.heavy
def test_retraining_and_the_gate_take_the_table(paid, tmp_path):
    loans, payments = (one.to_pandas() for one in synthetic_events.tables(3000, 1, each=14)[:2])
    data, flags = (
        saved(loans, tmp_path / "l.csv"),
        ["--name", "paid", "--set", "gate.promote=manual"],
    )
    assert (
        "Give --related payments" in command("retrain", data, "--out", tmp_path / "a", *flags).text
    )
    flags += "--related", f"payments={saved(payments, tmp_path / 'p.parquet')}"
    succeeds("retrain", data, "--out", tmp_path / "a", *flags)
    # This one reads other aggregates than the champion, which is judged with its own.
    succeeds("run", data, "--out", tmp_path / "b", *FLAGS, "--set", "profile.aggregates=1", *flags)
    one, other = (read_json(tmp_path / name / "verdict.json") for name in "ab")
    assert one["figures"]["champion"] == other["figures"]["champion"]
    assert one["figures"]["champion"]["auc"] > 0.6


def test_both_ways_of_serving(paid, tmp_path):
    with model_server(tmp_path, paid.out, *paid.flag) as server:
        for rows in (records(SOME), carrying(SOME, payments=PAYMENTS)):
            answer = requests.post(f"{server.url}/predict", json={"rows": rows}).json()
            assert answer["probability"] == pytest.approx(paid.scores, abs=1e-6)
        late = records(SOME[:1].assign(applied="2030-01-01"))
        assert "ends at" in requests.post(f"{server.url}/predict", json={"rows": late}).text


@pytest.mark.heavy
def test_the_serve_images_packages_are_enough_for_a_table_of_text(paid, tmp_path):
    table = saved(PAYMENTS.assign(note="réglé"), tmp_path / "p.csv", sep=";", encoding="cp1252")
    assert "torch" in image_packages.absent_from("serve")
    alone = image_packages.environment("serve", tmp_path)
    with model_server(tmp_path, paid.out, "--related", f"payments={table}", **alone) as server:
        answer = requests.post(f"{server.url}/predict", json={"rows": records(SOME)}).json()
    assert answer["probability"] == pytest.approx(paid.scores, abs=1e-6)


def test_the_setting_that_a_refusal_names_reads_the_table(paid, tmp_path):
    own = PAYMENTS[PAYMENTS.client_id.isin(SOME.client_id)]
    table = saved(own, tmp_path / "p.csv", date_format="%d/%m/%Y %H:%M:%S")
    flags, remedy = (
        ("--related", f"payments={table}"),
        "columns.payments.paid_at.date_format=day-first",
    )
    assert (
        remedy in command("predict", paid.out, paid.data, "--out", tmp_path / "s.csv", *flags).text
    )
    scores = predictions(paid.out, paid.data, tmp_path, *flags, "--set", remedy)
    assert scores == pytest.approx(paid.scores, abs=1e-6)


def test_a_server_reads_a_changed_table_again(paid, tmp_path):
    model, row = Model(str(paid.out / "model.onnx"), "1", "cpu"), records(SOME[:1])
    lookups = Lookups(
        settings.load(
            "", [f"related.payments.data={saved(PAYMENTS, tmp_path / 'p.parquet')}"], label="y"
        )
    )
    before = lookups.completed(model, row)
    saved(PAYMENTS.assign(channel="cash"), tmp_path / "p.parquet")
    lookups.refresh(model)
    assert before != lookups.completed(model, row)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({}, r"\[\] if there are none"),
        ({"payments": None}, "as a list of objects"),
        ({"payments": [{"paid_at": "2023-01-01"}]}, "have no '"),
        ({"payments": records(PAYMENTS[:1].assign(paid_at=None))}, "lacks its time"),
        ({"payments": records(PAYMENTS[:1].assign(paid_at="soon"))}, "'soon' is not a date"),
    ],
)
def test_a_request_without_sound_events_is_refused(paid, events, message):
    model = Model(str(paid.out / "model.onnx"), "1", "cpu")
    with pytest.raises(CellpipeError, match=message):
        model.aggregator.completed([records(SOME)[0] | events], {})


def test_the_estimator_takes_frames(paid):
    loaded = CellClassifier.load(paid.out)
    found = loaded.predict_proba(SOME, related={"payments": PAYMENTS})[:, 1]
    assert found == pytest.approx(paid.scores, abs=1e-6)
    told = {
        "key": "client_id",
        "time_column": "applied",
        "profile.aggregates": 5,
        "trees.rounds": 20,
    }
    own = CellClassifier("trees", effort=0.1, settings=told)
    own.fit(LOANS.drop(columns="bad"), LOANS.bad, related={"payments": PAYMENTS})
    whole = own.features(SOME, related={"payments": PAYMENTS})
    assert np.corrcoef(own.predict_proba(whole)[:, 1], paid.scores)[0, 1] > 0.6
    with pytest.raises(ValueError, match="related table payments"):
        own.predict(SOME)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_exported_scorecard(paid, dialect, tmp_path, request):
    flags = "--table", databases.TABLE, "--dialect", dialect, "--related", "payments=paid"
    succeeds("export", paid.out, *flags, "--keys", "client_id", "--out", tmp_path / "q.sql")
    own = PAYMENTS[PAYMENTS.client_id.isin(SOME.client_id)]
    found = getattr(databases, f"on_{dialect}")(
        (tmp_path / "q.sql").read_text(), SOME, tmp_path, request, paid=own
    )
    assert found.sort_values("client_id").probability.tolist() == pytest.approx(
        paid.scores, abs=1e-6
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_aggregate_of_a_child_is_the_same_in_sql_and_in_a_request(dialect, tmp_path, request):
    rows, random = SOME[:25], np.random.default_rng(0)
    loans = pd.DataFrame({"client_id": rows.client_id, "loan": rows.client_id % 1000})
    loans = loans.assign(opened=rows.applied - pd.to_timedelta(random.integers(-9, 400, 25), "D"))
    payments = PAYMENTS.merge(loans[["client_id", "loan"]])
    payments = payments.assign(amount=payments.amount.where(payments.days_late > 2))
    payments = pd.concat([payments, payments[::9].assign(amount=1.0)]).reset_index(drop=True)
    payments["booked"] = payments.paid_at + pd.to_timedelta(payments.days_late - 3, "D")
    notations = dict.fromkeys(["paid_at", "booked"], Date()) | {"amount": Number()}
    link = Link("payments", {"loan": "loan"}, "loans", "paid_at", True, 2 * DAY, "booked")
    link = replace(link, notations=notations | {"channel": Category(known=("card", "cash"))})
    above = Link(
        "loans", {"client_id": "client_id"}, None, "opened", True, notations={"opened": Date()}
    )
    every = candidates.of_events(link, [Filter("channel", "cash"), Filter("amount")], [200 * DAY])
    relations = Relations({"loans": above, "payments": link}, every, "applied", Date())
    whole = related.Aggregator(relations).completed(
        carrying(rows, loans=loans, payments=payments), {}
    )
    expected = pd.DataFrame(whole)[relations.names]
    expected["last payments.channel"] = expected["last payments.channel"].map(
        relations.places("last payments.channel")
    )

    query, steps = aggregating.widened(relations, dialect, databases.TABLE, ["client_id"], [], {})
    for name, step in steps.items():
        query = query.with_(name, step)
    tables = {
        "loans": loans.astype({"client_id": float}),
        "payments": payments.assign(loan=payments.loan.map("{:04}".format)),
    }
    found = getattr(databases, f"on_{dialect}")(
        query.sql(dialect), rows, tmp_path, request, **tables
    )
    found = found.sort_values("client_id")[
        [aggregating.alias(relations, n) for n in relations.names]
    ]
    np.testing.assert_allclose(found.to_numpy(float), expected.to_numpy(float), rtol=1e-9)
    assert expected.notna().mean().min() > 0
