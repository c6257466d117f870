"""What `predict` and the estimators say at once about rows unlike training's."""

import warnings

import pandas as pd
import pytest

import loans
from helpers import predictions, saved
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
