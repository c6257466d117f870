import numpy as np
import pandas as pd
import pytest

import client_tables
from cellpipe.errors import CellpipeError
from cellpipe.fields import iv
from cellpipe.preparation.splitting.sides import NO_SIDE, TEST, TRAIN, VALID
from cellpipe_components.steps.preparation import encoded_table
from helpers import clients, fields_of, prepare, saved, sides_of, split_of, statuses, warnings_of

SNAPSHOTS = client_tables.snapshots(2500, 6, seed=0)
UNTIMED = SNAPSHOTS.drop(columns="month")
EVENTS = client_tables.events(2500, 8, seed=0)
NUMBERED = pd.factorize(SNAPSHOTS.client)[0] + 70_000


def profiled(folder, frame, *assignments, last="profile", **files):
    return prepare(folder, saved(frame, folder / "t.parquet"), *assignments, last=last, **files)


def most_sides(work, client):
    sides = pd.Series(sides_of(work))
    return sides[sides != NO_SIDE].groupby(np.asarray(client)[sides != NO_SIDE]).nunique().max()


@pytest.mark.parametrize(
    ("frame", "told", "expected"),
    [
        (UNTIMED, [], ["client"]),
        (UNTIMED, ["drop=client"], ["client"]),
        (UNTIMED.assign(client=NUMBERED), [], ["client"]),
        (UNTIMED[["client", "use", "y"]], ["drop=client"], ["client"]),
        (
            UNTIMED.drop(columns="client").assign(income=UNTIMED.income + NUMBERED / 1e6),
            [],
            ["income"],
        ),
        (UNTIMED.drop(columns="client"), [], None),
        (UNTIMED.drop(columns=["client", "income"]), [], None),
        (UNTIMED.assign(y=NUMBERED % 3), ["objective=multiclass"], ["client"]),
        (UNTIMED.assign(y=np.sin(NUMBERED**2.0)), ["objective=regression"], ["client"]),
        (UNTIMED.assign(w=1 + NUMBERED % 4), ["weight=w"], ["client"]),
        (SNAPSHOTS, ["time_column=month", "drop=client"], ["client"]),
    ],
    ids="kept dropped numbered alone cents absent coarse classes number weighted timed".split(),  # noqa: SIM905
)
def test_clients_that_repeat_an_outcome_are_found_and_kept_together(
    frame, told, expected, tmp_path
):
    work = profiled(tmp_path, frame, *told)
    found = split_of(work).splitter.clients
    assert found.repeats
    assert found.columns == (expected or found.columns)
    assert most_sides(work, SNAPSHOTS.client) == 1
    assert "Found recurring clients" in warnings_of(work)
    assert statuses(work).get("client") != "kept"


def test_overlapping_windows_show_in_time(tmp_path):
    frame = client_tables.windows(1200, 30, seed=0, window=4)
    work = profiled(tmp_path, frame.drop(columns="client"), "time_column=month")
    assert split_of(work).splitter.clients.agreement < 0.4
    assert most_sides(work, frame.client) == 1


def test_a_client_is_preferred_to_its_loans_where_they_share_their_fate(tmp_path):
    loan = np.arange(len(UNTIMED)) // 3
    flipped = np.random.default_rng(0).random(loan.max() + 1)[loan] < 0.03
    frame = UNTIMED.assign(loan=[f"L{one}" for one in loan], y=UNTIMED.y ^ flipped)
    assert split_of(profiled(tmp_path, frame)).splitter.clients.columns == ["client"]


@pytest.mark.parametrize("nobody", [None, "unknown"])
def test_rows_without_an_id_are_not_one_client(nobody, tmp_path):
    others = client_tables.applications(4000, 1, seed=1).assign(client=nobody)
    frame = pd.concat([SNAPSHOTS, others])[["client", "use", "age", "y"]]
    sides = sides_of(profiled(tmp_path, frame))[len(SNAPSHOTS) :]
    assert np.bincount(sides) / 4000 == pytest.approx([0.8, 0.1, 0.1], abs=0.03)


def independent_tables():
    random, base = np.random.default_rng(0), clients(12_000)
    shop, step = random.integers(60, size=12_000), random.integers(400, size=12_000)
    yield base
    yield base.assign(step=step, twice=2 * step, y=1 * (step + 20 * base.score.fillna(0) > 200))
    yield base.assign(
        shop=[f"s{one}" for one in shop], y=1 * (random.random(12_000) < (shop / 60) ** 2)
    )
    yield base.assign(paid=base.y * random.integers(1, 300, 12_000))
    rules = pd.DataFrame(random.integers(3, size=(12_000, 8)), columns=list("abcdefgh"))
    yield rules.assign(y=(rules.a + rules.b * rules.c) % 2)


@pytest.mark.parametrize(
    "frame", [*independent_tables()], ids=["plain", "amount", "shop", "leak", "rule"]
)
def test_independent_rows_have_no_client(frame, tmp_path):
    assert split_of(profiled(tmp_path, frame)).splitter.clients is None


@pytest.mark.parametrize(
    "told", [[], ["time_column=month"], ["time_column=month", "split.key=client"]]
)
def test_separate_events_keep_their_history(told, tmp_path):
    work = profiled(tmp_path, EVENTS, *told)
    found = split_of(work).splitter.clients
    assert (found.columns, found.is_together) == (["client"], False)
    assert statuses(work)["client"] == "kept"
    assert NO_SIDE not in sides_of(work)
    assert not warnings_of(work)


def test_events_whose_id_is_dropped_are_kept_together(tmp_path):
    work = profiled(tmp_path, EVENTS.drop(columns="month"), "drop=client")
    assert most_sides(work, EVENTS.client) == 1


def test_the_finding_can_be_overridden(tmp_path):
    assert most_sides(profiled(tmp_path, UNTIMED, "split.recurring=apart"), UNTIMED.client) == 3
    assert most_sides(profiled(tmp_path, EVENTS, "split.recurring=together"), EVENTS.client) == 1
    with pytest.raises(CellpipeError, match="no client was found"):
        profiled(tmp_path, clients(), "split.recurring=together")


def test_later_sides_are_later_and_of_other_clients(tmp_path):
    work = profiled(tmp_path, SNAPSHOTS, "time_column=month", "split.key=client")
    months = SNAPSHOTS.month.groupby(sides_of(work))
    assert months.max()[TRAIN] < months.min()[VALID] <= months.max()[VALID] < months.min()[TEST]
    assert months.size()[[VALID, TEST]].tolist() == pytest.approx([250, 250], abs=50)
    assert split_of(work).left_out["client"] == months.size()[NO_SIDE]


def test_no_client_is_kept_out_of_training_where_new_ones_keep_coming(tmp_path):
    day = NUMBERED - 70_000 + np.arange(len(UNTIMED)) % 6
    work = profiled(tmp_path, UNTIMED.assign(day=day), "time_column=day")
    assert most_sides(work, UNTIMED.client) == 1
    assert 0 < split_of(work).left_out["client"] < 40


def test_a_given_test_side_shares_no_client_with_training(tmp_path):
    is_late = SNAPSHOTS.month == SNAPSHOTS.month.max()
    test = saved(UNTIMED[is_late], tmp_path / "test.parquet")
    work = profiled(tmp_path, UNTIMED[~is_late], test=test)
    assert most_sides(work, pd.concat([UNTIMED.client[~is_late], UNTIMED.client[is_late]])) == 1
    assert split_of(work).rows("test") > 200


@pytest.mark.parametrize("frame", [UNTIMED, UNTIMED.drop(columns="client"), EVENTS])
def test_a_clients_amounts_stay_numbers(frame, tmp_path):
    fields = fields_of(profiled(tmp_path, frame, last="encode"))
    assert {fields[name].kind for name in ("income", "bureau", "limit", "age")} == {"number"}


def test_a_whole_number_id_of_rare_values_is_still_an_id(tmp_path):
    random = np.random.default_rng(0)
    dealer = random.integers(700, size=2500).repeat(6)
    y = random.random(2500).repeat(6) < random.choice([0.1, 0.7], 700)[dealer]
    work = profiled(tmp_path, UNTIMED.assign(dealer=dealer * 13, y=y * 1), last="encode")
    assert split_of(work).splitter.clients.columns == ["client"]
    assert fields_of(work)["dealer"].kind == "id"


def test_evidence_counts_clients(tmp_path):
    table = encoded_table(profiled(tmp_path, UNTIMED, last="encode"))
    drawn = table.drawn("train", table.fields).first(20_000)
    assert drawn.size == len(set(drawn.clients)) == table.split.rows("train") / 6
    (age,) = table.named(["age"])
    assert iv.of_field(age)[1] == pytest.approx(iv.of_field(age.drawn())[1], rel=0.01)


def test_a_few_validation_clients_do_not_set_the_level(tmp_path):
    table = encoded_table(profiled(tmp_path, UNTIMED, last="encode"))
    _, labels, weights, *_ = table.calibrating(table.fields).first(20_000)
    counts = np.add(table.split.counts["train"], table.split.counts["valid"])
    assert np.average(labels, weights=weights) == pytest.approx(counts[1] / counts.sum())
    assert labels.mean() != pytest.approx(counts[1] / counts.sum(), rel=0.01)
