"""A scorecard's points, reasons and figures, each worked out another way."""

import numpy as np
import pandas as pd
import pytest
import requests
from scipy import special, stats

import loans
from cellpipe.evaluation import cutoffs
from cellpipe.evaluation.metrics import Scored
from helpers import QUICK_FLAGS, command, read_json, saved, succeeds
from servers import model_server

ROWS = loans.loans(400, seed=1).drop(columns="y")
CODES = 'field,code,text\nlate,R01,"Late payments, lately"\nuse,007,=High use\nunused,R9,x\n'


def scored(card, folder, *flags):
    out = folder / "scores.parquet"
    succeeds("predict", card.out, saved(ROWS, folder / "t.csv"), "--out", out, *flags)
    return pd.read_parquet(out)


def in_bin(cells, name, start, below):
    """As a person would read scorecard.csv."""
    if name == "(missing)":
        return cells.isna()
    if cells.name == loans.JOB:
        return cells.isin(name.removeprefix("'").split(", "))
    if cells.name == "opened":
        cells = (cells - pd.Timestamp(0)).dt.total_seconds()
    is_within = ~(cells < start) & ~(cells >= below) & cells.notna()
    return is_within & ((cells == loans.SPECIAL) == name.endswith("(special)"))


def test_points_follow_from_the_sheet_by_hand(card, tmp_path):
    base, *lines = card.model.scorecard_.to_dict("records")
    points = base["points"]
    for line in lines:
        holds = in_bin(ROWS[line["field"]], line["bin"], line["from"], line["below"])
        if pd.notna(line["field_2"]):
            holds &= in_bin(ROWS[line["field_2"]], line["bin_2"], line["from_2"], line["below_2"])
        points += holds * line["points"]
    scores = scored(card, tmp_path)
    assert scores.points.to_numpy() == pytest.approx(points, abs=1e-9)
    assert card.model.points(ROWS) == pytest.approx(points, abs=1e-9)
    odds = 50 * 2 ** ((points - 600) / 20)
    assert scores.probability.to_numpy() == pytest.approx(1 / (1 + odds), abs=1e-6)


def test_the_sheet_is_short_and_its_pairs_hold_no_main_effect(card):
    sheet = card.model.scorecard_
    alone, paired = sheet[sheet.field_2.isna()][1:], sheet.dropna(subset="field_2")
    assert "noise" not in set(sheet.field)
    assert alone.groupby("field").size().max() <= 22
    assert set(alone.groupby("field").rows.sum()) == {sheet.rows[0]}
    late = alone[alone.field == "late"]
    assert list(late.bin.iloc[[0, 1, -2, -1]]) == ["≤ 0", "1", "98 (special)", "(missing)"]
    weight = special.logit(late.rate.iloc[0]) - special.logit(sheet.rate[0])
    assert late.weight_of_evidence.iloc[0] == pytest.approx(weight, abs=1e-3)
    assert paired.points.abs().max() > 10
    for side in ("bin", "bin_2"):
        sums = paired.assign(total=paired.points * paired.rows).groupby(["field", "field_2", side])
        assert (sums.total.sum() / sums.rows.sum().clip(lower=1)).abs().max() < 0.06


def test_reasons_add_up_to_the_logit(card, tmp_path):
    scores = scored(card, tmp_path, "--explain", 99)
    total = scores.filter(like="_effect").sum(axis=1) + scores.reason_base
    assert special.expit(total.to_numpy()) == pytest.approx(scores.probability, abs=1e-6)


def test_adverse_reasons_in_the_users_words_by_file_and_over_http(card, tmp_path):
    (codes := tmp_path / "codes.csv").write_text(CODES, "utf-8-sig")
    scores = scored(card, tmp_path, "--explain", 4, "--adverse", "--reason-codes", codes)
    every = card.model.explain(ROWS, 99).filter(like="_effect")
    worst = -np.sort(-every.where(every > 0).to_numpy())[:, :4]
    np.testing.assert_allclose(scores.filter(like="_effect"), worst, rtol=1e-6)
    assert scores.reason_4.isna().any()
    worded = scores.groupby("reason_1")[["reason_1_code", "reason_1_text"]].first()
    assert list(worded.loc["late"]) == ["R01", "Late payments, lately"]
    assert list(worded.loc["use"]) == ["007", "=High use"]
    assert list(worded.loc["opened"]) == ["", "opened"]

    rows = ROWS.astype({"opened": str}).astype(object).where(ROWS.notna(), None).to_dict("records")
    with model_server(tmp_path, card.out, "--reason-codes", codes) as server:
        asked = {"rows": rows, "explain": 4, "adverse": True}
        answer = requests.post(f"{server.url}/predict", json=asked).json()
        assert (
            requests.post(f"{server.url}/predict", json=asked | {"explain": "4"}).status_code == 400
        )
    assert answer["points"] == list(scores.points)
    assert answer["refer"] == list(scores.refer)
    assert answer["reason_base"] == scores.reason_base[0]
    assert "The reason codes lack" in answer["warning"]
    for reasons, (_, row) in zip(answer["reasons"], scores.iterrows(), strict=True):
        given = [list(reason.values()) for reason in reasons]
        parts = ("", "_effect", "_value", "_points", "_code", "_text")
        expected = [[row[f"reason_{n}{part}"] for part in parts] for n in range(1, 5)]
        assert given == [one for one in expected if pd.notna(one[0])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"field;code;text\nlate;1;Late", "with commas between them"),
        (b"field,code,text\nlate,1,Late, very", "Put quotes around"),
        (b"field,code,text\nlate,1,a\nlate,2,b", "two lines for the field 'late'"),
        (b"field,code,text\nlate,1,Sp\xe4t", "in UTF-8"),
    ],
)
def test_a_wrong_file_of_reason_codes_is_explained(card, content, message, tmp_path):
    (codes := tmp_path / "codes.csv").write_bytes(content)
    flags = "--out", tmp_path / "s.csv", "--explain", 1, "--reason-codes", codes
    assert message in command("predict", card.out, saved(ROWS, tmp_path / "t.csv"), *flags).text


def test_retraining_keeps_the_kind_and_takes_other_points(card, tmp_path):
    data, out = saved(loans.loans(seed=3), tmp_path / "t.parquet"), tmp_path / "next"
    scaling = "adverse=low", "points.base_score=100", "points.base_odds=1", "points.to_double=10"
    flags = [word for one in (*scaling, "gate.promote=manual") for word in ("--set", one)]
    succeeds("retrain", data, "--name", card.name, "--out", out, *flags, *QUICK_FLAGS)
    assert read_json(out / "genome.json") == read_json(card.out / "genome.json")
    succeeds("predict", out, data, "--out", tmp_path / "s.csv", "--explain", 1, "--adverse")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert scores.points.to_numpy() == pytest.approx(
        100 + 10 * special.logit(scores.probability) / np.log(2), abs=0.01
    )
    assert scores.reason_1_effect.max() < 0


def test_gini_ks_cutoffs_and_segments_are_those_of_the_test_rows(card, tmp_path):
    test = loans.loans(2000, seed=4)
    flags = "--test", saved(test, tmp_path / "test.parquet"), "--model", "scorecard", "--label", "y"
    data = saved(card.frame[:3000], tmp_path / "t.parquet")
    succeeds("run", data, *flags, "--segment", "region", "--out", tmp_path / "run", *QUICK_FLAGS)
    figures, points = (
        read_json(tmp_path / "run/metrics.json"),
        type(card.model).load(tmp_path / "run").points(test),
    )
    assert figures["test"]["gini"] == pytest.approx(-stats.somersd(test.y, points).statistic)
    ks = stats.ks_2samp(points[test.y == 1], points[test.y == 0]).statistic
    assert figures["test"]["ks"] == pytest.approx(ks)
    for row in figures["cutoffs"]:
        is_accepted = points >= row["points"]
        expected = (
            is_accepted.mean(),
            test.y[is_accepted].mean(),
            test.y[~is_accepted].sum() / test.y.sum(),
        )
        assert (row["accepted"], row["bad_rate"], row["bads_caught"]) == pytest.approx(expected)
    by_region = test.groupby("region").y.agg(["size", "mean"])
    for row in figures["segments"]:
        assert [row["rows"], row["mean_label"]] == pytest.approx(
            list(by_region.loc[row["segment"]])
        )
    assert len(figures["segments"]) == 2


def test_where_a_low_score_is_adverse_the_high_ones_are_accepted():
    first, *_ = cutoffs.table(
        Scored(np.arange(10.0), np.array([0, 0, 0, 1, 0, 1, 1, 1, 1, 1.0])), -1
    )
    assert first == {"logit": 9, "accepted": 0.1, "bad_rate": 0, "bads_caught": 1}
