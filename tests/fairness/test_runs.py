"""Whole runs with --protected: the command line, the gate, monitoring, the pages and Python."""

import pickle
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import requests
from sklearn.base import clone

import phone
from cellpipe import CellClassifier
from fair_tables import adult, planted
from helpers import (
    QUICK_FLAGS,
    champion,
    monitored,
    onnx_alone,
    predictions,
    read_json,
    saved,
    succeeds,
)
from kubeflow_runner import run_pipeline
from servers import model_server

pytestmark = pytest.mark.heavy

SEX, WOMAN = "sex (<b>given</b>)", "<img src=x> 'she' $HOME"
TREES = "--model", "trees", "--set", "effort=0.3"


def table(rows, seed=0, shift=2):
    """With names that a page or a shell could mistake, and a value that one client alone has."""
    frame = planted(rows, seed, shift).replace({"sex": {"female": WOMAN}}).assign(id=range(rows))
    frame.loc[:7, "sex"] = "loner"
    return frame.rename(columns={"sex": SEX})


def trained(folder, data, name, *flags):
    given = "--label", "y", "--protected", f"{SEX},age", "--drop", "id", "--name", name
    text = succeeds("run", data, *given, "--out", folder / name, *flags)
    figures = read_json(folder / name / "metrics.json")
    return SimpleNamespace(out=folder / name, data=data, text=text, **figures)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fair")
    return trained(folder, saved(table(20_000), folder / "t.csv"), "unfair", *TREES)


def fairest(first, kind):
    return [one for one in first.fairness[SEX]["alternatives"] if one[kind]][-1]


def test_the_planted_proxy_ranks_first_and_an_alternative_mends_the_ratio(first):
    found = first.fairness[SEX]
    assert (found["lowest"], found["proxies"][0]["field"]) == (WOMAN, "spending")
    assert found["impact_ratio"] < 0.7
    assert max(one["test"]["impact_ratio"] for one in found["alternatives"]) > 0.9
    assert (first.fairness["age"]["gap"]["clear"], first.fairness["age"]["baseline"]) == (
        False,
        None,
    )
    assert f"{WOMAN} is approved" in first.text


@pytest.mark.parametrize("model", ["trees", "scorecard", "cell"])
def test_an_alternatives_flags_train_it(first, model, tmp_path):
    told = "--model", model, "--set", "effort=0.3", "--set", "fairness.search=false"
    for kind in ("dropped", "reweighed"):
        one = fairest(first, kind)
        run = trained(tmp_path, first.data, kind + model, *told, *shlex.split(one["flags"]))
        ratio = run.fairness[SEX]["impact_ratio"]
        assert ratio == pytest.approx(one["test"]["impact_ratio"], abs=0.08)
        assert run.test["auc"] > one["test"]["auc"] - 0.01


@pytest.mark.parametrize("numbers", [["late"], []], ids=["with a number", "without"])
def test_reweighed_trees_learn_no_label_from_a_categorys_count(numbers):
    frame = planted(12_000)
    X = frame[["sex", *numbers]].assign(band=frame.spending.round().map("band {}".format))
    plain, reweighed = (
        CellClassifier("trees", protected=["sex"], settings={"fairness": told, "trees.crosses": 0})
        .fit(X, frame.y)
        .metrics_
        for told in ({"search": False}, {"search": False, "reweigh": {"sex": {"female": -0.05}}})
    )
    assert reweighed["valid"]["logloss"] < plain["valid"]["logloss"] + 0.005


def test_scoring_needs_no_protected_column_and_no_file_names_a_rare_group(first, tmp_path):
    rows = table(50, 1).drop(columns=[SEX, "age", "y"])
    session = onnxruntime.InferenceSession(first.out / "model.onnx")
    assert {one.name for one in session.get_inputs()} <= {*rows}
    scores = predictions(first.out, saved(rows, tmp_path / "new.csv"), tmp_path)
    assert onnx_alone(first.out, rows) == pytest.approx(scores, abs=1e-6)
    with model_server(tmp_path, "models:/unfair@champion") as server:
        answer = requests.post(f"{server.url}/predict", json={"rows": rows.to_dict("records")})
    assert answer.json()["probability"] == pytest.approx(scores, abs=1e-6)
    assert [path.name for path in first.out.iterdir() if b"loner" in path.read_bytes()] == []


def test_the_gate_refuses_a_better_but_less_fair_model_even_without_the_flag(first, tmp_path):
    quick = *TREES, "--set", "fairness.search=false"
    trained(tmp_path, first.data, "gated", *quick, "--drop", "spending")
    for flags in (["--protected", SEX], ["--drop", SEX]):
        out = tmp_path / flags[0][2:]
        succeeds("run", first.data, "--label", "y", "--name", "gated", "--out", out, *quick, *flags)
        failed = [one for one in read_json(out / "verdict.json")["checks"] if not one["passed"]]
        assert [(one["name"], SEX in one["finding"]) for one in failed] == [("fairness", True)]
    assert champion("gated") == "1"
    later = saved(table(20_000, 5).drop(columns="age"), tmp_path / "later.csv")
    succeeds("retrain", later, "--name", "gated", "--out", tmp_path / "again")
    verdict = read_json(tmp_path / "again/verdict.json")
    assert [one["passed"] for one in verdict["checks"] if one["name"] == "fairness"] == [True]
    assert "fairness by it was not compared" in verdict["outcome"]


@pytest.fixture(scope="module")
def months(first, tmp_path_factory):
    """The proxy is further apart in the third."""
    folder, shifts = tmp_path_factory.mktemp("months"), [2, 2, 3.5]
    frame = pd.concat(
        table(4000, 7 + at, shift).assign(day=f"2025-0{at + 1}-05")
        for at, shift in enumerate(shifts)
    ).drop(columns="age")
    data = saved(frame, folder / "t.parquet")
    content = monitored(first.out, data, folder, "--by", "city")
    return SimpleNamespace(frame=frame, data=data, content=content, out=folder / "out")


def test_monitor_tracks_the_ratio_and_alerts_when_it_falls(first, months):
    found, frame = months.content["fairness"], months.frame
    assert found["age"]["periods"] == []
    is_approved = onnx_alone(first.out, frame) <= found[SEX]["probability"]
    rates = frame.assign(ok=is_approved).groupby([SEX, "day"]).ok.mean()
    ratios = [one["impact_ratio"] for one in found[SEX]["periods"]]
    assert ratios == pytest.approx(list(rates[WOMAN] / rates["male"]))
    alerts = [(a["period"], a["field"]) for a in months.content["alerts"] if a["kind"] == "impact"]
    assert alerts == [("2025-03", SEX)]
    assert b"loner" not in (months.out / "monitor.json").read_bytes()


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (718, "print")])
def test_the_pages_fit_a_phone_and_paper(first, months, browser, width, media):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    for path in (months.out / "monitor.html", first.out / "report.html"):
        page.goto(path.as_uri())
        assert WOMAN in page.inner_text("#fairness")
        assert page.locator("#fairness img, #fairness b").count() == 0
        assert phone.faults(page) == []
        if media == "print":
            cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
            assert page.eval_on_selector_all("#fairness .sideways", cut) == 0
    flags = [one["flags"] for own in first.fairness.values() for one in own["alternatives"]]
    assert page.locator(".flags code").all_inner_texts() == flags
    assert page.locator(".trade-off svg").count() > 0
    page.close()


def test_kubeflow_and_spark_give_the_same_figures(first, months, java, mlflow_server, tmp_path):
    given = {"data": first.data, "label": "y", "drop": "id", "protected": f"{SEX},age"}
    given |= {"model_name": "trees", "effort": "0.3", "settings": "{engine: spark}"}
    given |= {
        "work_root": tmp_path / "work",
        "tracking_uri": mlflow_server,
        "out": tmp_path / "run",
    }
    compiled = Path(__file__).parents[2] / "pipelines/compiled/train.yaml"
    run_pipeline(compiled, tmp_path / "outputs", apart=False, **given)
    assert read_json(tmp_path / "run/metrics.json")["fairness"] == first.fairness
    on_spark = monitored(first.out, months.data, tmp_path, "--engine", "spark")
    assert on_spark["fairness"] == months.content["fairness"]


def test_the_estimator_with_weights_and_clients(tmp_path):
    frame = planted(6000).loc[np.arange(6000).repeat(2)].reset_index(drop=True)
    X, y, told = frame.drop(columns="y"), frame.y, {"groups": frame.index // 2}
    told["sample_weight"] = 1 + (frame.city == "Oslo")
    model = CellClassifier("trees", effort=0.3, protected=["sex"]).fit(X, y, **told)
    found = pickle.loads(pickle.dumps(model)).metrics_["fairness"]["sex"]
    assert all(one["rows"] == 2 * one["clients"] for one in found["groups"])
    assert (model.predict_proba(X.drop(columns="sex")) == model.predict_proba(X)).all()
    fairer = (
        clone(model).set_params(settings=found["alternatives"][-1]["settings"]).fit(X, y, **told)
    )
    assert fairer.metrics_["fairness"]["sex"]["impact_ratio"] > found["impact_ratio"] + 0.25
    watched = model.monitor(planted(2000, 1).assign(day="2025-01-05"), time_column="day")
    assert watched.periods.rows[0] == 2000
    assert "In training, the lowest ratio was" in watched.html
    model.save(tmp_path / "saved")
    assert CellClassifier.load(tmp_path / "saved").settings["protected"] == ["sex"]
    data = saved(
        planted(3000, 2).assign(id=range(9000, 12_000), sample_weight=1), tmp_path / "new.csv"
    )
    for folder, one in (("fairer", fairer), ("saved", model)):
        one.save(tmp_path / folder)
        text = succeeds("register", tmp_path / folder, data, "--key", "id", "--name", "notebook")
    assert "so it is less fair" in text


def test_the_figures_on_adult_are_fairlearns(shared_data, tmp_path):
    peer = pytest.importorskip("fairlearn.metrics")
    from sklearn.metrics import roc_auc_score

    sides = adult()
    train, valid, test = (saved(rows, tmp_path / f"{name}.csv") for name, rows in sides.items())
    told = "--label", "income", "--valid", valid, "--test", test, "--protected", "sex,race,age"
    told += "--set", "adverse=low", "--set", "columns.age.edges=25,62", "--name", "adult"
    told += "--set", "fairness.search=false", *QUICK_FLAGS
    succeeds("run", train, *told, "--out", tmp_path / "run")
    rows, fairness = sides["test"], read_json(tmp_path / "run/metrics.json")["fairness"]
    scores = predictions(tmp_path / "run", saved(rows.drop(columns=[*fairness]), test), tmp_path)
    rows = rows.assign(age=pd.cut(rows.age, [0, 24, 61, 200], labels=["≤ 24", "25 to 61", "≥ 62"]))
    of_answers = {
        "rows": peer.count,
        "approval_rate": peer.selection_rate,
        "goods_refused": peer.false_negative_rate,
        "bads_accepted": peer.false_positive_rate,
    }
    for column, found in fairness.items():
        given = {"y_true": rows.income, "sensitive_features": rows[column]}
        # ONNX's scores are float32.
        answers = (scores >= found["probability"] - 2e-7) * 1
        expected = peer.MetricFrame(metrics=of_answers, y_pred=answers, **given).by_group
        of_scores = {"auc": roc_auc_score, "mean_score": peer.mean_prediction}
        expected = expected.join(
            peer.MetricFrame(metrics=of_scores, y_pred=scores, **given).by_group
        )
        ours = pd.DataFrame(found["groups"]).set_index("group").loc[expected.index, [*expected]]
        assert ours.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
        ratio = peer.demographic_parity_ratio(y_pred=answers, **given)
        assert found["impact_ratio"] == pytest.approx(ratio)
