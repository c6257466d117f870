import numpy as np
import pandas as pd
import pytest

from cellpipe.errors import CellpipeError
from cellpipe.preparation.splitting.sides import NO_SIDE, SIDES, TEST, TRAIN, VALID, SplitPlan
from helpers import clients, prepare, prepared, saved, sides_of, statuses, warnings_of

FRAME = clients(5000)


def sides(folder, frame, *assignments):
    return sides_of(prepare(folder, saved(frame, folder / "t.csv"), *assignments))


def test_a_row_keeps_its_side_as_the_table_grows_and_whatever_the_seed(tmp_path):
    whole = sides(tmp_path, FRAME)
    assert np.bincount(whole) / 5000 == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert (sides(tmp_path, FRAME[:2000], "seed=5") == whole[:2000]).all()


@pytest.mark.parametrize("name", ["amount", "city", "opened", "id", "number", "exported"])
def test_a_row_keeps_its_side_when_a_column_is_dropped(name, tmp_path):
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(5000) % 900, "D")
    frame = FRAME.assign(opened=opened.strftime("%d.%m.%Y"), number=range(5000))
    frame = frame.assign(id=frame.number.map("c{}".format), exported="2024-05-01")
    assert (sides(tmp_path, frame) == sides(tmp_path, frame, f"drop={name}")).all()


def test_neither_a_row_number_nor_the_date_of_the_export_moves_a_row(tmp_path):
    first = FRAME.assign(number=range(5000), exported="2024-05-01")
    later = FRAME.assign(number=range(9000, 14_000), exported="2024-06-01")
    assert (sides(tmp_path, first, "drop=number,exported") == sides(tmp_path, later)).all()


def test_a_faulty_column_that_is_dropped_stops_nothing(tmp_path):
    frame = FRAME.assign(odd=[[{"a": 1}]] * 5000, mixed=["1,234", "12,5", "x", "01/02/2024"] * 1250)
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "drop=odd,mixed")
    assert not warnings_of(work)


def test_duplicates_stay_together_even_when_their_labels_differ(tmp_path):
    twice = sides(tmp_path, pd.concat([FRAME, FRAME.assign(y=1 - FRAME.y)]))
    assert (twice[:5000] == twice[5000:]).all()


def test_a_table_of_a_few_distinct_rows_is_split_by_row(tmp_path):
    work = prepare(tmp_path, saved(FRAME[["city", "y"]], tmp_path / "t.csv"))
    assert np.bincount(sides_of(work)) / 5000 == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert "Only 4 rows differ" in warnings_of(work)


def test_a_client_is_on_one_side(tmp_path):
    client = [str(2**63 + row % 500) for row in range(5000)]
    work = prepare(tmp_path, saved(FRAME.assign(c=client), tmp_path / "t.csv"), "split.key=c")
    by_client = sides_of(work).reshape(10, 500)
    assert (by_client == by_client[0]).all()
    assert set(by_client[0]) == {TRAIN, VALID, TEST}
    assert statuses(work)["c"] == "split key"


@pytest.mark.parametrize("days", [list(range(7)), [f"2024-03-0{day}" for day in range(1, 8)]])
def test_the_latest_whole_days_validate_and_test(days, tmp_path):
    by_row = sides(tmp_path, FRAME.assign(day=np.resize(days, 5000)), "time_column=day")
    assert (by_row == np.resize([TRAIN] * 5 + [VALID, TEST], 5000)).all()


@pytest.mark.parametrize(
    ("days", "message"),
    [([1, 2], "too few"), ([1, 2, 3, None], "missing"), (["1/2/24", "2/2/24"], "day.date_format")],
)
def test_a_time_column_that_cannot_split(days, message, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        sides(tmp_path, FRAME.assign(day=np.resize(days, 5000)), "time_column=day")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["valid"], [5000, 300, 0]),
        (["valid", "test"], [5000, 300, 300]),
        (["test"], [pytest.approx(4500, abs=100), pytest.approx(500, abs=100), 300]),
    ],
)
def test_given_files_are_their_side(given, expected, tmp_path):
    files = dict.fromkeys(given, saved(clients(300, seed=1), tmp_path / "other.parquet"))
    work = prepare(tmp_path, saved(FRAME, tmp_path / "t.csv"), **files)
    assert [work.result("profile", "split", SplitPlan).rows(side) for side in SIDES] == expected


def test_nothing_is_learnt_from_the_test_rows(tmp_path):
    data = saved(FRAME, tmp_path / "t.csv")
    odd = clients(3000, seed=2).assign(city="Rome", amount=1e9)
    one, two = (
        prepared(prepare(tmp_path, data, test=saved(rows, tmp_path / "test.csv")))
        for rows in (clients(100, seed=1), odd)
    )
    assert one["rows"].pop("test") != two["rows"].pop("test")
    assert one == two


def test_too_few_rows_of_a_class(tmp_path):
    with pytest.raises(CellpipeError, match="both classes are needed"):
        sides(tmp_path, FRAME.assign(y=[1] + [0] * 4999))


@pytest.mark.parametrize(
    ("days", "window"),
    [(list(range(10)), "7"), ([f"2024-03-{day:02}" for day in range(1, 11)], "7d")],
)
def test_a_window_keeps_the_latest_days(days, window, tmp_path):
    by_row = sides(tmp_path, FRAME.assign(t=days * 500), "time_column=t", f"split.window={window}")
    assert (by_row.reshape(500, 10) == [NO_SIDE] * 3 + [TRAIN] * 5 + [VALID, TEST]).all()
