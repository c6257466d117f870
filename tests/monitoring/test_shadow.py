"""A champion against its shadow, from a prediction log and late labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import loans
from cellpipe_components.registry import models, tracking
from helpers import monitored, read_json, saved, succeeds


@pytest.fixture(scope="module")
def served(card):
    frame = loans.dated(3000, months=3)
    scores = card.model.predict_proba(frame)[:, 1]
    better = 0.95 * scores + 0.05 * frame.y
    return frame.assign(probability=scores, shadow_version="2", shadow_probability=better)


def as_log(frame, folder):
    """A month's file lacks the shadow's columns if none of its rows has them."""
    for month, rows in frame.groupby(frame.day.dt.month):
        rows = rows.drop(columns="y").dropna(axis=1, how="all")
        saved(rows, folder / f"log/log_day=2025-{month:02}-01/rows.parquet")
    labels = saved(frame[["client", "y"]].dropna(), folder / "labels.csv")
    return folder / "log", "--labels", labels, "--keys", "client"


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.heavy)])
def test_each_shadow_is_judged_on_its_own_labelled_rows(card, served, tmp_path, engine):
    frame, month, name = served.copy(), served.day.dt.month, f"shadowed-{engine}"
    frame.loc[(month == 1) | (frame.index % 10 == 0), ["shadow_version", "shadow_probability"]] = (
        None
    )
    worse = (month == 2) & frame.shadow_version.notna()
    frame.loc[worse, "shadow_version"] = "old"
    frame.loc[worse, "shadow_probability"] = 1 - frame.probability[worse]
    frame.loc[2900:, "y"] = None
    with tracking.connected(""):
        for _ in range(2):
            tracking.client().copy_model_version(f"models:/{card.name}/1", name)
        models.tag(models.numbered(name, 2), {models.VERDICT: models.PASSED})
    flags = "--time-column", "day", "--out", tmp_path / "out", "--engine", engine
    text = succeeds("monitor", f"models:/{name}/1", *as_log(frame, tmp_path), *flags)
    shadow = read_json(tmp_path / "out/monitor.json")["shadow"]
    rows = frame[(frame.shadow_version == "2") & frame.y.notna()]
    assert (shadow["promote"], shadow["rows"], shadow["figures"]["rows"]) == (True, 900, len(rows))
    for role, column in (("challenger", "shadow_probability"), ("champion", "probability")):
        assert shadow["figures"][role]["auc"] == pytest.approx(roc_auc_score(rows.y, rows[column]))
    assert [(one["version"], one["promote"]) for one in shadow["earlier"]] == [("old", False)]
    for told in (text, (tmp_path / "out/monitor.html").read_text()):
        assert "Version 2 should be promoted: AUC is" in told
        assert f"cellpipe promote {name} --version 2" in told
        assert "Version old should not be promoted" in told


def test_a_clients_rows_are_one_piece_of_evidence(card, served, tmp_path):
    def interval(frame, name):
        data, *flags = as_log(frame, tmp_path / name)
        gain = monitored(card.out, data, tmp_path, *flags)["shadow"]["figures"]["auc_difference"]
        return gain["high"] - gain["low"]

    once = served[:500]
    assert interval(pd.concat([once] * 9), "often") == pytest.approx(interval(once, "once"), 0.05)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"y": np.nan}, "none of its rows has a label"),
        ({"y": 0}, "labelled rows are too few"),
        ({"shadow_probability": lambda rows: rows.probability}, "those of the monitored model"),
    ],
)
def test_no_advice_is_given_without_grounds(card, served, tmp_path, change, why):
    data = saved(served[:300].assign(**change), tmp_path / "t.parquet")
    shadow = monitored(card.out, data, tmp_path)["shadow"]
    assert (shadow["promote"], why in shadow["message"]) == (None, True)
