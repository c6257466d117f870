"""`cellpipe register`: a model that was saved from a notebook goes through the gate."""

import re

import mlflow
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cellpipe import CellClassifier, CellRegressor
from cellpipe_components.registry import models, tracking
from helpers import champion, clients, command, monitored, runs_of, saved, succeeds, versions
from tiers import TIERS, tiers

FRAME = clients(6000)
FRAME["amount"] += FRAME.index / 10**6  # So that no new row equals an earlier one.
FRAME["bought"] = np.where(FRAME.pop("y"), "good", "bad")
QUICK = {"trees.rounds": 30, "trees.rate": 0.2}


def fitted(folder, X, y, kind=CellClassifier, **more):
    model = kind("trees", settings=QUICK).fit(X, y, **more)
    model.save(folder)
    return model


def verdict_of(name):
    with tracking.connected(""):
        return mlflow.artifacts.load_dict(f"{runs_of(name)[-1].info.artifact_uri}/verdict.json")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The folder of a model of the first 2000 rows, whose label had no name."""
    folder = tmp_path_factory.mktemp("first")
    fitted(folder, FRAME[:2000].drop(columns=["bought", "score"]), FRAME.bought[:2000].to_numpy())
    return folder


def test_it_is_judged_on_the_rows_that_are_new_to_both_and_is_listed(first, tmp_path):
    frame = FRAME.assign(w=1 + FRAME.index % 3)
    flags = saved(frame, tmp_path / "t.csv"), "--name", "noted", "--label", "bought"
    assert "Version 1 is the new champion" in succeeds("register", first, *flags)
    assert "on 4,000 held-out rows" in verdict_of("noted")["outcome"]

    model = fitted(tmp_path / "b", FRAME[1000:3000].drop(columns="bought"), FRAME.bought[1000:3000])
    manual = "--set", "gate.promote=manual", "--weight", "w"
    assert "waits for cellpipe promote" in succeeds("register", tmp_path / "b", *flags, *manual)
    figures, new = verdict_of("noted")["figures"], frame[3000:]
    auc = roc_auc_score(new.bought, model.predict_proba(new)[:, 1], sample_weight=new.w)
    assert (figures["rows"], figures["challenger"]["auc"]) == (3000, pytest.approx(auc))
    listed = re.findall(r"^(\d) .* UTC  (.*)\n    (\w+)", succeeds("versions", "noted"), re.M)
    assert listed == [("2", "passed  @challenger", "AUC"), ("1", "passed  @champion", "it")]
    assert "has no version" in command("versions", "note").text


@pytest.mark.parametrize(
    ("frame", "flags", "message"),
    [
        (FRAME[:2000], ["--label", "bought"], "no labelled row that is new to the model"),
        (FRAME, [], "has no column 'y', given as the label"),
        (FRAME.drop(columns="age"), ["--label", "bought"], "no column 'age', which the model"),
        (FRAME, ["--set", "trees.rounds=3"], "'trees' does not apply"),
    ],
)
def test_rows_that_cannot_judge_register_nothing(frame, flags, message, first, tmp_path):
    data = saved(frame, tmp_path / "t.csv")
    assert message in command("register", first, data, "--name", "unjudged", *flags).text
    assert versions("unjudged") == 0


@pytest.mark.heavy
def test_such_a_champion_is_monitored_and_retrained(first, tmp_path):
    data = saved(FRAME.assign(day="2025-03-01"), tmp_path / "t.csv")
    succeeds("register", first, data, "--name", "kept up", "--label", "bought")
    assert monitored("models:/kept up@champion", data, tmp_path)["periods"][0]["auc"] > 0.7
    succeeds("retrain", data, "--name", "kept up", "--out", tmp_path / "next")
    assert verdict_of("kept up")["figures"]["champion"]["auc"] > 0.65


@pytest.mark.heavy
def test_a_leak_is_refused_unless_it_is_kept(tmp_path):
    frame = FRAME.assign(after=(FRAME.bought == "good") + FRAME.index % 7 / 10)
    fitted(tmp_path / "m", frame[:2000].drop(columns="bought"), frame.bought[:2000])
    words = "register", tmp_path / "m", saved(frame, tmp_path / "t.csv"), "--name", "leaky"
    assert "is refused: it reads 'after'" in succeeds(*words)
    assert champion("leaky") == "none"
    assert "Version 1 is the new champion" in succeeds(*words, "--keep", "after")


@pytest.mark.heavy
def test_the_clients_of_its_groups_do_not_judge(tmp_path):
    rows = FRAME.assign(who=FRAME.index).loc[FRAME.index[:3000].repeat(2)]
    rows["amount"] += np.tile([0, 0.01], 3000)
    learnt = rows[:4000]
    fitted(tmp_path / "m", learnt.drop(columns=["bought", "who"]), learnt.bought, groups=learnt.who)
    later = saved(rows.assign(amount=rows.amount + 0.5), tmp_path / "t.csv")
    words = "register", tmp_path / "m", later, "--name", "grouped"
    assert "Name their column with --key" in command(*words).text
    assert "2,000 held-out rows of 1,000 clients" in succeeds(*words, "--key", "who")


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [CellClassifier, CellRegressor])
def test_many_classes_and_a_regression(kind, tmp_path):
    frame, name = tiers(6000), kind.__name__
    later = frame[frame.y != TIERS[0]]  # The rows need not have every class.
    if kind is CellRegressor:
        later = frame = frame.assign(y=100 + frame.spend + frame.noise).drop(columns="noise")
    data = saved(later, tmp_path / "t.parquet")
    for rows in (300, 3000):
        fitted(tmp_path / "m", frame[:rows].drop(columns="y"), frame.y[:rows], kind)
        succeeds("register", tmp_path / "m", data, "--name", name)
    verdict = verdict_of(name)
    assert verdict["figures"]["rows"] == pytest.approx((later.index >= 3000).sum(), abs=10)
    assert verdict["checks"][4]["passed"]
    with tracking.connected(""):
        assert float(models.load(models.numbered(name, 2)).settings["split"]["test"]) > 0


@pytest.mark.heavy
def test_young_rows_do_not_judge_and_a_base_rate_weighs_the_others(tmp_path):
    frame = FRAME.assign(bought=FRAME.bought == "good", day=FRAME.index // 100)
    fitted(tmp_path / "m", FRAME[:2000].drop(columns="bought"), frame.bought[:2000])
    frame["day"] = np.datetime64("2025-01-01") + frame.day.to_numpy("timedelta64[D]")
    words = "register", tmp_path / "m", saved(frame, tmp_path / "t.csv"), "--name", "timed"
    flags = "--time-column", "day", "--horizon", "10d", "--base-rate", 0.1
    assert "on 3,000 held-out rows" in succeeds(*words, *flags)
    fitted(tmp_path / "m", FRAME[:1000].drop(columns="bought"), frame.bought[:1000])
    succeeds(*words, *flags)
    rate = re.search(r"where (\S+) of the rows", verdict_of("timed")["checks"][-1]["finding"])
    assert float(rate[1]) == pytest.approx(0.1, abs=0.01)
