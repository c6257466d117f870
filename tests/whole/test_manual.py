"""The manual's commands, run as they are written."""

import gzip
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.metrics import roc_auc_score

from cellpipe import settings
from cellpipe.catalog import MODELS
from helpers import QUICK_FLAGS, clients, predictions, read_json, saved, succeeds
from servers import model_server

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BRISK_FLAGS = [*QUICK_FLAGS, "--set", "retrain.steps=150"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)


def commands(page, training_flags=()):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()
    )
    typed = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cellpipe ")]
    return [
        [*words, *training_flags] if words[0] in ("run", "compare") else words for words in typed
    ]


@pytest.fixture(autouse=True)
def _new_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CELLPIPE_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    "training_flags",
    [BRISK_FLAGS, pytest.param([], marks=pytest.mark.heavy)],
    ids=["brisk", "as written"],
)
def test_the_readme(training_flags, tmp_path):
    rows = (
        clients(1500)
        .fillna(0)
        .rename(columns={"y": "bought"})
        .rename_axis("client_id")
        .reset_index()
    )
    saved(rows, tmp_path / "clients.csv")
    saved(rows.drop(columns="bought"), tmp_path / "new_clients.csv")
    for words in commands("README.md", training_flags):
        if words[0] != "serve":
            succeeds(*words)
            continue
        with model_server(tmp_path, *words[1:]) as server:
            answer = requests.post(
                f"{server.url}/predict", json={"rows": rows[:1].to_dict("records")}
            )
    scores = pd.read_csv("scores.csv")
    assert answer.json()["probability"] == pytest.approx([scores.probability[0]])
    assert set(scores.reason_1) <= {"age", "amount", "city", "score"}
    assert read_json(tmp_path / "runs/rivals/compare.json")["models"]["lightgbm"]["auc"] > 0.65


@pytest.mark.heavy
def test_the_worked_example(shared_data, tmp_path):
    """On the publisher's own tenth of the table."""
    tenth = gzip.decompress((shared_data / "bank_marketing/bank-additional.csv.gz").read_bytes())
    (tmp_path / "bank-additional-full.csv").write_bytes(tenth)
    profiled, *_ = [succeeds(*words) for words in commands("docs/example.md")]
    assert "Likely leak: 'duration'" in profiled
    (code,), names = blocks("docs/example.md", "python"), {}
    exec(code, names)
    model, test = names["model"], names["test"]
    assert model.score(test, test.y) > 0.85
    assert roc_auc_score(test.y, model.predict_proba(test)[:, 1]) > 0.7
    assert (tmp_path / "runs/notebook/model.onnx").exists()


@pytest.mark.heavy
def test_the_scorecards_example(shared_data, tmp_path):
    whole = gzip.decompress((shared_data / "give_me_some_credit/cs-training.csv.gz").read_bytes())
    (tmp_path / "cs-training.csv").write_bytes(whole)
    for words in commands("docs/scorecard.md", []):
        succeeds(*words)
    (code,), names = blocks("docs/scorecard.md", "python"), {}
    exec(code, names)
    scores, is_bad = pd.read_csv("scores.csv"), pd.read_csv("cs-training.csv").SeriousDlqin2yrs
    assert names["scores"].probability.to_numpy() == pytest.approx(scores.probability, abs=1e-5)
    assert names["accepted"].mean() == pytest.approx(0.9, abs=0.03)
    assert is_bad[names["accepted"]].mean() < 0.6 * is_bad.mean()


@pytest.mark.heavy
def test_the_monitoring_example_shows_the_banks_drift(shared_data, tmp_path):
    whole = (shared_data / "bank_marketing/bank-additional-full.csv.gz").read_bytes()
    (tmp_path / "bank-additional-full.csv").write_bytes(gzip.decompress(whole))
    exec(blocks("docs/monitoring.md", "python")[0], {})
    for words in commands("docs/monitoring.md", [])[:2]:
        succeeds(*words)
    result = read_json(tmp_path / "runs/watch/monitor.json")
    since = {one["field"] or one["kind"]: one["since"] for one in result["episodes"] if one["open"]}
    assert (since["euribor3m"], since["nr.employed"]) == ("2008-11", "2008-11")
    assert since["calibration"] <= "2009-06"
    last = result["periods"][-1]
    assert (last["period"], last["mean_label"]) == ("2010-11", pytest.approx(0.453, abs=0.001))
    assert last["mean_score"] < 0.25


def test_the_architecture_pages_script_scores_as_cellpipe_does(tmp_path):
    rows, random = clients(), np.random.default_rng(1)

    def times():
        """Later for the positive rows, so that a time that is misread changes the score."""
        hours = pd.to_timedelta(random.integers(500, size=len(rows)) + 200 * rows.y, unit="h")
        return pd.Timestamp("2024-01-01") + hours

    added = {
        "seen": times().mask(rows.age < 25),
        "paid": times().dt.tz_localize("Asia/Tokyo"),
        "joined": times().dt.strftime("%Y-%m-%d"),
        "shop": (random.integers(4, size=len(rows)) + rows.y).mask(rows.age > 70),
    }
    data = saved(rows.assign(**added), tmp_path / "new_clients.parquet")
    flags = "--label", "y", "--categorical", "shop", "--model", "lr", *QUICK_FLAGS
    succeeds("run", data, "--out", "runs/first", *flags)
    (code,), names = blocks("docs/architecture.md", "python"), {}
    exec(code, names)
    assert names["feed"].keys() >= added.keys()
    assert names["probability"] == pytest.approx(
        predictions("runs/first", data, tmp_path), abs=1e-6
    )


def test_every_model_and_setting_is_described():
    models, manual = (PROJECT / "docs/models.md").read_text(), "".join(map(Path.read_text, PAGES))
    assert [name for name in MODELS if f"`{name}`" not in models] == []
    names = settings.flatten(settings.Settings(label="").model_dump())
    assert [name for name in names if not re.search(rf"`{name}[`=.]", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
