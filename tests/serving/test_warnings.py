"""What `predict` and the estimators say at once about rows unlike training's."""

import warnings

import pandas as pd
import pytest

import loans
from cellpipe import CellClassifier
from helpers import clients, predictions, saved
from loans import INCOME


def warned(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict_proba(rows)
    return [str(one.message) for one in caught]


def test_rows_like_trainings_get_no_warning_however_few(card):
    frame = loans.loans(3000, seed=5)
    parts = [frame[at : at + size] for size in (1, 5, 120) for at in range(0, 3000, 120)]
    assert [warning for rows in [frame, *parts] for warning in warned(card.model, rows)] == []


@pytest.mark.parametrize(
    ("name", "change", "rows", "example"),
    [
        (INCOME, lambda cells: 250_000, 3, "250,000"),
        ("use", lambda cells: -100, 1, "-100"),
        ("opened", lambda cells: pd.Timestamp("1990-05-01"), 50, "1990-05-01"),
    ],
)
def test_a_number_far_outside_trainings_range_is_named(card, name, change, rows, example):
    frame = loans.loans(rows, seed=5)
    (warning,) = warned(card.model, frame.assign(**{name: change(frame[name])}))
    assert warning.startswith(f"Column {name!r} is far outside its usual range")
    assert f"it holds {example}" in warning


def test_predict_judges_the_whole_table_and_sees_a_shifted_mean(card, tmp_path, caplog):
    frame = loans.loans(24_000, seed=5)
    predictions(card.out, saved(frame.sort_values("late"), tmp_path / "t.parquet"), tmp_path)
    assert not caplog.messages
    frame.loc[12_000:, "late"] = 4
    predictions(card.out, saved(frame, tmp_path / "t.parquet"), tmp_path)
    (warning,) = caplog.messages
    assert warning.startswith("Warning: The mean score of 24,000 rows is 0.")


@pytest.fixture(scope="module")
def towns():
    frame = clients(1500)
    frame["zip"] = frame.age.map(lambda age: [None, "01067", "20095"][age % 3])
    return CellClassifier("trees", effort=0.1).fit(frame.drop(columns="y"), frame.y), frame


@pytest.mark.parametrize(
    ("name", "cell", "was"),
    [
        ("city", "OSLO", "Oslo"),
        ("city", "Koln", "Köln"),
        ("zip", "1067", "01067"),
        ("zip", "NULL", None),
    ],
)
def test_a_respelt_category_scores_as_it_was_spelt(towns, name, cell, was):
    model, frame = towns
    rows, clean = (frame[:3].assign(**{name: one}) for one in (cell, was))
    assert not warned(model, rows)
    assert (model.predict_proba(rows) == model.predict_proba(clean)).all()


@pytest.mark.parametrize(("rows", "new"), [(1, 1), (19, 2), (1500, 100)])
def test_new_categories_are_named_in_few_rows_too(towns, rows, new):
    model, frame = towns
    (warning,) = warned(
        model, frame[:rows].assign(city=frame.city.where(frame.index >= new, "Bern"))
    )
    assert "New values: 'Bern'" in warning


def test_spaces_and_the_form_of_accents_make_no_difference(towns):
    model, frame = towns
    respelt = frame.assign(city=" " + frame.city.str.normalize("NFD").str.replace(" ", "\u00a0"))
    assert not warned(model, respelt)
    assert (model.predict_proba(respelt) == model.predict_proba(frame)).all()
