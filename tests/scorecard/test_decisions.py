"""Unseen values, reasons for a letter, and a card that a modeller has edited."""

import io
import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest

import loans
from cellpipe import CellClassifier
from cellpipe.errors import CellpipeError
from cellpipe.scorecard import edits, revision, sheet
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.server.served import Version
from helpers import clients, command, read_json, saved, succeeds
from loans import JOB

pytestmark = pytest.mark.filterwarnings("ignore:.*(Column|mean score|reason codes lack)")

ROWS = loans.loans(400, seed=1).drop(columns="y")


@pytest.fixture(scope="module")
def stored(card):
    return Predictor(f"{card.out}/model.onnx").scorecard


def lines_of(lines, name):
    return lines.index[(lines.field == name) & lines.field_2.isna()]


def edited(lines):
    """`use` has its first two bins merged, `owns` a worse worst, and two groups of jobs are one."""
    lines = lines.copy()
    first, second = lines_of(lines, "use")[:2]
    lines.loc[first, ["below", "points"]] = lines.below[second], 33.3
    one, other = lines_of(lines, JOB)[:2]
    lines.loc[one, "bin"] += f", {lines.bin[other]}"
    lines.loc[lines.points[lines_of(lines, "owns")[:2]].idxmin(), "points"] = -50
    return lines.drop(index=[second, other])


def read(stored, lines):
    return edits.read(stored, lines.to_csv(index=False).encode(), "it")


@pytest.mark.parametrize(("name", "cell"), [("late", None), ("use", None), (JOB, "ERROR")])
def test_an_unseen_value_never_helps_and_is_marked(card, name, cell):
    rows = ROWS.assign(**{name: cell})
    assert (card.model.points(rows) <= card.model.points(ROWS)).all()
    assert set(card.model.refer(rows)) == {name}
    assert set(card.model.refer(ROWS)) == {""}


def test_every_model_marks_a_row_alone_as_in_a_batch_if_the_field_matters(tmp_path):
    frame = clients().assign(noise=lambda rows: np.arange(len(rows)) % 2)
    settings = {"keep": ["noise"], "columns.age.special": [999]}
    model = CellClassifier("trees", effort=0.1, settings=settings).fit(
        frame.drop(columns="y"), frame.y
    )
    rows = frame[:5].assign(
        age=[30, None, 999, None, 30], city=["Oslo"] * 3 + ["?", "Oslo"], score=None
    )
    rows.loc[4, "noise"] = None
    marks = [set(one.split("; ")) for one in model.refer(rows)]
    assert marks == [{""}, {"age"}, {"age"}, {"age", "city"}, {""}]
    assert [model.refer(rows[at : at + 1]).item() for at in range(5)] == list(model.refer(rows))


def test_fields_with_one_code_are_one_reason_and_a_barred_one_is_none(card):
    codes = dict.fromkeys(["late", "use"], ("C", "Credit"))
    reasons = card.model.explain(ROWS, 9, adverse=True, codes=codes, barred=["opened"])
    is_credit = reasons.filter(like="_code") == "C"
    assert is_credit.sum(axis=1).max() == 1
    together = card.model.contributions(ROWS)[["late", "use"]].sum(axis=1)
    given = np.nansum(reasons.filter(like="_effect").to_numpy() * is_credit.to_numpy(), axis=1)
    assert given[given > 0] == pytest.approx(together[given > 0], abs=1e-5)
    named = reasons.filter(regex=r"_\d$")
    assert not (named == "opened").any(axis=None)
    assert not (named[ROWS.late == 0] == "late").any(axis=None)


def test_a_reason_has_its_value_its_points_and_its_bins_text(card):
    codes = "field,code,text,bin,from,below\nlate,L,Late,,,\nlate,L,Once,1,,\nlate,M,Often,,3,\n"
    rows = ROWS[:3].assign(late=[1, 2, 4])
    reasons = card.model.explain(rows, 9, codes=pd.read_csv(io.StringIO(codes), dtype=str))
    is_late = (reasons.filter(regex=r"_\d$") == "late").to_numpy()
    assert list(reasons.filter(like="_text").to_numpy()[is_late]) == ["Once", "Late", "Often"]
    assert list(reasons.filter(like="_value").to_numpy()[is_late]) == ["1", "2", "4"]
    total = reasons.filter(like="_points").sum(axis=1) + card.model.scorecard_.points[0]
    assert total.to_numpy() == pytest.approx(card.model.points(rows))


def test_a_pair_is_in_the_card_only_on_evidence(card):
    pairs = card.model.interactions_
    assert (pairs.evidence > 1.96 * pairs.evidence_error).all()
    tabled = card.model.scorecard_[["field", "field_2"]].dropna().drop_duplicates()
    assert len(tabled) == len(pairs) > 0


def test_a_sheet_that_a_spreadsheet_saved_again_is_no_edit(card, stored):
    lines = card.model.scorecard_.replace({"true": "TRUE", np.finfo(float).tiny: 0})
    content = lines.to_csv(index=False, sep=";", decimal=",", float_format="%.6g")
    assert edits.read(stored, content.encode("utf-8-sig"), "it") == stored


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines, at: lines.drop(index=at), "0 lines hold the bin"),
        (lambda lines, at: lines[lines.field != "use"], "It lacks 'use'"),
        (lambda lines, at: lines.replace({"below": {lines.below[at]: 0.987}}), "cannot rename"),
        (lambda lines, at: lines.replace({"bin": {lines.bin[at]: "low"}}), "cannot rename"),
        (lambda lines, at: lines.assign(points=lines.points + 0.03), "in steps of 0.1"),
        (lambda lines, at: lines.assign(points="many"), "'many' under points"),
        (lambda lines, at: pd.concat([lines, lines.loc[[at]]]), "repeats a bin"),
        (lambda lines, at: lines[:-1], "lacks a line"),
    ],
)
def test_an_edit_that_cannot_be_meant_is_explained(card, stored, change, message):
    lines = card.model.scorecard_
    with pytest.raises(CellpipeError, match=message):
        read(stored, change(lines, lines_of(lines, "use")[1]))


def test_an_edit_must_keep_a_field_monotone(card, stored):
    revision.check_monotone(stored, loans.MONOTONE)
    lines = card.model.scorecard_.copy()
    lines.loc[lines_of(lines, "late")[1], "points"] = 99
    with pytest.raises(CellpipeError, match="wrong way from '≤ 0' to '1'"):
        revision.check_monotone(read(stored, lines), loans.MONOTONE)


def test_an_edited_card_is_never_ignored_and_scores_as_edited(card, stored, tmp_path):
    run, new, out = (
        shutil.copytree(card.out, tmp_path / "run"),
        tmp_path / "new",
        tmp_path / "s.csv",
    )
    saved(lines := edited(card.model.scorecard_), run / sheet.FILE)
    rows = ROWS.astype({"owns": object})
    data = saved(rows, tmp_path / "t.parquet")
    for words in (["predict", run, data], ["export", run, "--table", "t"]):
        assert "cellpipe revise" in command(*words, "--out", out).text
    with pytest.raises(CellpipeError, match="has been edited"):
        CellClassifier.load(run)

    succeeds("revise", run, card.out.parent / "t.parquet", "--out", new, "--name", tmp_path.name)
    model, wanted = CellClassifier.load(new), read(stored, lines)
    before = Predictor(f"{card.out}/model.onnx")
    points = wanted.points(wanted.total(before.scorecard_codes(before.feed(before.of_frame(rows)))))
    assert (points != card.model.points(rows)).mean() > 0.5
    succeeds("predict", f"models:/{tmp_path.name}@champion", data, "--out", out)
    rows.to_sql("t", database := sqlite3.connect(":memory:"))
    served = Version(f"{new}/model.onnx", "1", "cpu")
    cells = rows.astype({"opened": str}).astype(object).where(rows.notna(), None)
    for scores in (
        pd.read_csv(out).probability,
        pd.read_sql(model.to_sql("t", "sqlite"), database).probability,
        served.score(served.feed(cells.to_dict("list"))),
    ):
        assert list(scores) == pytest.approx(1 / (1 + 50 * 2 ** ((points - 600) / 20)), abs=1e-6)
    assert read_json(new / "metrics.json")["rows"] == card.model.metrics_["rows"]
    assert model.metrics_["test"]["logloss"] > card.model.metrics_["test"]["logloss"]
    assert model.scorecard_.points[lines_of(model.scorecard_, "owns")[-1]] == -50


@pytest.mark.heavy
def test_an_estimator_is_revised_with_a_derived_field():
    frame = clients()
    days = pd.to_timedelta(np.where(frame.y & (frame.age % 2), 5, frame.age % 7), "D")
    X = frame[["age", "city"]].assign(day=pd.Timestamp("2024-01-01") + days)
    X["day"] += pd.to_timedelta(np.arange(len(X)) % 50, "W")
    model = CellClassifier("scorecard", effort=0.1).fit(X, frame.y)
    lines = model.scorecard_.copy()
    assert lines.field.str.contains("weekday").any()
    lines.loc[0, "points"] += 10
    assert model.revise(lines, X, frame.y).points(X) == pytest.approx(model.points(X) + 10)
