import numpy as np
import pytest
from scipy.special import expit

import client_tables
from cellpipe.errors import CellpipeError
from cellpipe.preparation.splitting import young
from cellpipe.preparation.splitting.sides import NO_SIDE, TEST, TRAIN, VALID
from client_tables import MONTHS
from helpers import clients, prepare, saved, sides_of, split_of, warnings_of

YOUNG = client_tables.applications(40_000, 18, seed=0, shown=(0.8, 0.6, 0.45, 0.3))


def profiled(folder, frame, *assignments, **files):
    data = saved(frame, folder / "t.parquet")
    return prepare(folder, data, "time_column=month", *assignments, last="profile", **files)


def by_month(work, frame):
    return [int(sides.max()) for _, sides in frame.assign(s=sides_of(work)).groupby("month").s]


def test_the_horizon_leaves_out_young_rows_and_parts_the_sides(tmp_path):
    frame = clients(4000).assign(month=np.arange(4000) % 20)
    work = profiled(tmp_path, frame, "horizon=2")
    gap = [NO_SIDE] * 2
    assert by_month(work, frame) == [TRAIN] * 10 + gap + [VALID] * 2 + gap + [TEST] * 2 + gap
    assert split_of(work).left_out == {"old": 0, "young": 400, "gap": 800, "client": 0}
    assert "400 rows are younger than the horizon" in warnings_of(work)


def test_rows_without_a_label_say_how_late_it_is(tmp_path):
    frame = clients(4000).assign(month=np.arange(4000) % 20)
    work = profiled(tmp_path, frame.assign(y=frame.y.where(frame.month < 18)), "horizon=2")
    assert split_of(work).left_out["young"] == 0


def test_the_horizon_also_lies_before_a_later_side_that_is_given(tmp_path):
    frame = clients(4000).assign(month=np.arange(4000) % 20)
    valid = saved(frame[frame.month >= 15], tmp_path / "valid.parquet")
    plan = split_of(profiled(tmp_path, frame[frame.month < 15], "horizon=2", valid=valid))
    assert (plan.rows("train"), plan.rows("valid")) == (13 * 200, 3 * 200)


def test_a_table_too_short_for_its_horizon(tmp_path):
    with pytest.raises(CellpipeError, match=r"horizon \(4\).*split.test=0"):
        profiled(tmp_path, clients(4000).assign(month=np.arange(4000) % 12), "horizon=4")
    frame = client_tables.snapshots(1000, 12, seed=0)
    assert "only clients part them" in warnings_of(profiled(tmp_path, frame, "horizon=120d"))


@pytest.mark.parametrize(
    ("told", "message"), [("horizon=3d", "needs --time"), ("horizon=6m", "365d")]
)
def test_a_horizon_that_cannot_be_kept(told, message, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, saved(clients(200), tmp_path / "t.csv"), told)


@pytest.mark.parametrize("frame", [YOUNG, YOUNG.assign(y=1 - YOUNG.y)], ids=["bad", "repaid"])
def test_young_labels_are_noticed_without_a_horizon(frame, tmp_path):
    work = profiled(tmp_path, frame)
    assert by_month(work, frame).count(NO_SIDE) in (3, 4, 5)
    assert "--horizon 0 if all are known" in warnings_of(work)
    assert NO_SIDE not in sides_of(profiled(tmp_path, frame, "horizon=0"))


def test_a_fall_that_the_fields_explain_is_real(tmp_path):
    random, month = np.random.default_rng(0), np.searchsorted(MONTHS, YOUNG.month)
    score = random.normal(size=len(YOUNG)) + 0.35 * (month - 13).clip(min=0)
    frame = YOUNG.assign(bureau=score, y=1 * (random.random(len(YOUNG)) < expit(-2 - score)))
    assert frame.y[month == 17].mean() < 0.4 * frame.y.mean()
    assert NO_SIDE not in sides_of(profiled(tmp_path, frame))


SHAPES = {
    "flat": (np.ones(24), False),
    "a step to a new level": (np.r_[np.ones(20), np.full(4, 0.35)], False),
    "a long trend": (np.linspace(1, 0.5, 24), False),
    "seasons": (1 + 0.3 * np.cos(np.arange(24) * np.pi / 6 + 3.6), False),
    "a rise": (np.r_[np.ones(20), 1.2, 1.4, 1.6, 1.8], False),
    "defaults that come in slowly": (np.r_[np.ones(14), np.linspace(0.95, 0.2, 10)], True),
    "defaults that come all at once": (np.r_[np.ones(21), np.zeros(3)], True),
    "a last month that is half in": (np.r_[np.ones(23), 0.5], True),
}


@pytest.mark.parametrize("name", SHAPES)
def test_which_falls_are_taken_for_young_labels(name):
    (shown, is_young), random = SHAPES[name], np.random.default_rng(0)
    draws = (random.poisson(250 * shown) * 1.0 for _ in range(20))
    found = [young.onset(came, np.full(24, 250.0), np.arange(24.0)) for came in draws]
    assert sum(bool(one) == is_young for one in found) >= 19
