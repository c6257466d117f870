"""From related tables to the columns that a run has profiled."""

import numpy as np
import pandas as pd
import pytest

from cellpipe import synthetic_events
from cellpipe.errors import CellpipeError
from cellpipe.preparation.relating import partitions
from cellpipe_components.steps.ingesting import raw_table, related
from helpers import prepare, saved, statuses, warnings_of

LOANS, PAYMENTS = (one.to_pandas() for one in synthetic_events.tables(1500, each=14)[:2])
PAYMENTS = PAYMENTS.astype({"channel": str})
COUNT, DAY = "count of payments in the last 90 days", pd.Timedelta(days=1)
TIMED = "split.key=client_id", "time_column=applied"


def profiled(folder, *told, loans=LOANS, timed=TIMED, ending="parquet", **tables):
    places = [
        f"related.{name}.data={saved(rows, folder / f'{name}.{ending}')}"
        for name, rows in (tables or {"payments": PAYMENTS}).items()
    ]
    data = saved(loans, folder / f"main.{ending}")
    return prepare(
        folder, data, *timed, *places, "profile.aggregates=8", *told, label="bad", last="profile"
    )


def fields(work):
    chunks, names = raw_table(work).chunks, related(work).relations.names
    return pd.concat(pd.DataFrame({n: c.to_pandas() for n, c in one.read(names)}) for one in chunks)


def counted(is_seen, payments=PAYMENTS):
    both = payments.merge(LOANS[["client_id", "applied"]])
    return (
        both[is_seen(both)]
        .groupby("client_id")
        .size()
        .reindex(LOANS.client_id, fill_value=0)
        .tolist()
    )


def in_90_days(both):
    return both.paid_at >= both.applied - 90 * DAY


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return profiled(tmp_path_factory.mktemp("usual"), f"keep={COUNT}")


def test_hundreds_are_tried_and_few_computed(usual):
    figures = related(usual).figures["payments"]
    assert figures["candidates"] > 300 > 10 > figures["kept"] > 1
    assert figures["matched"] == pytest.approx(LOANS.client_id.isin(PAYMENTS.client_id).mean())
    assert fields(usual)[COUNT].tolist() == counted(
        lambda b: in_90_days(b) & (b.paid_at < b.applied)
    )
    assert not warnings_of(usual)


def test_events_at_or_after_a_rows_time_change_nothing(usual, tmp_path):
    bad = LOANS[LOANS.bad == 1].assign(amount=9999.0, days_late=300.0, channel="cash")
    told = [bad.assign(paid_at=bad.applied + later)[PAYMENTS.columns] for later in (0 * DAY, DAY)]
    work = profiled(tmp_path, f"keep={COUNT}", payments=pd.concat([*told, PAYMENTS]))
    pd.testing.assert_frame_equal(fields(work), fields(usual), check_exact=True)


def test_text_files_with_keys_typed_otherwise_give_the_same(usual, tmp_path):
    written = PAYMENTS.assign(paid_at=PAYMENTS.paid_at.dt.strftime("%d.%m.%Y %H:%M:%S"))
    written = written.assign(client_id=written.client_id.map("{:09}".format))[::-1]
    work = profiled(tmp_path, f"keep={COUNT}", payments=written, ending="csv")
    pd.testing.assert_frame_equal(fields(work), fields(usual), check_exact=True)


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.heavy)])
def test_many_parts_and_files_give_the_same(usual, engine, tmp_path, monkeypatch, request):
    request.getfixturevalue("java") if engine == "spark" else None
    monkeypatch.setattr(partitions, "_PART_ROWS", 600)
    monkeypatch.setattr(partitions, "_FILE_CELLS", 1)
    for number in range(3):
        saved(PAYMENTS[number::3], tmp_path / f"parts/{number}.parquet")
    told = f"keep={COUNT}", f"related.payments.data={tmp_path}/parts", f"engine={engine}"
    work = profiled(tmp_path, *told)
    assert list(map(len, related(work).parts["payments"].files)) == [3, 3, 3]
    pd.testing.assert_frame_equal(fields(work), fields(usual), check_exact=True)


def test_a_delay_and_a_late_writing_hide_events(tmp_path):
    delayed = profiled(tmp_path, f"keep={COUNT}", "related.payments.known_after=20d")
    assert fields(delayed)[COUNT].tolist() == counted(
        lambda b: in_90_days(b) & (b.paid_at < b.applied - 20 * DAY)
    )
    late = PAYMENTS.assign(booked=PAYMENTS.paid_at + PAYMENTS.days_late * DAY)
    work = profiled(tmp_path, f"keep={COUNT}", "related.payments.known_after=booked", payments=late)
    expected = counted(lambda b: (b.booked >= b.applied - 90 * DAY) & (b.booked < b.applied), late)
    assert fields(work)[COUNT].tolist() == expected


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris"])
def test_a_date_with_no_hour_is_known_when_its_day_has_ended(zone, tmp_path):
    days = PAYMENTS.assign(paid_at=PAYMENTS.paid_at.dt.floor("D"))
    loans = LOANS.assign(applied=(LOANS.applied + pd.Timedelta(hours=14)).dt.tz_localize(zone))
    paid = days.assign(paid_at=days.paid_at.dt.tz_localize(zone))
    work = profiled(tmp_path, f"keep={COUNT}", loans=loans, payments=paid)
    expected = counted(lambda b: (b.paid_at > b.applied - 90 * DAY) & (b.paid_at < b.applied), days)
    assert fields(work)[COUNT].tolist() == expected


def test_a_child_counts_for_its_parents_client_once_the_parent_is_known(tmp_path):
    opened = LOANS.applied - (LOANS.client_id % 200 - 50) * DAY
    earlier = pd.DataFrame(
        {"client_id": LOANS.client_id, "loan": "L" + LOANS.client_id.astype(str)}
    )
    paid = PAYMENTS.merge(earlier).drop(columns="client_id")
    told = f"keep={COUNT}", "related.payments.parent=earlier", "related.payments.key=loan"
    work = profiled(tmp_path, *told, payments=paid, earlier=earlier.assign(opened=opened))
    both = PAYMENTS.merge(pd.DataFrame({"client_id": LOANS.client_id, "opened": opened}))
    both = both.assign(paid_at=np.maximum(both.paid_at, both.opened + DAY - pd.Timedelta("0.5s")))
    assert fields(work)[COUNT].tolist() == counted(
        lambda b: in_90_days(b) & (b.paid_at < b.applied), both
    )


def test_facts_need_no_time_and_may_join_by_another_column(tmp_path):
    grade = np.where(np.random.default_rng(0).random(1500) < 0.2 + 0.4 * LOANS.bad, "B", "A")
    facts = pd.DataFrame({"who": LOANS.client_id, "grade": grade, "bad": LOANS.bad})[100:]
    work = profiled(tmp_path, "related.bureau.key={client_id: who}", timed=[], bureau=facts)
    assert fields(work).columns.tolist() == ["bureau.grade"]
    assert (
        fields(work)["bureau.grade"].astype(object).fillna("").tolist()
        == [""] * 100 + grade[100:].tolist()
    )


def test_no_aggregate_is_a_clock(tmp_path):
    """The label's rate rises with time, and so does every count since the table's start."""
    rate = (LOANS.applied - LOANS.applied.min()) / (LOANS.applied.max() - LOANS.applied.min())
    loans = LOANS.assign(bad=(np.random.default_rng(0).random(1500) < rate) * 1)
    work = profiled(tmp_path, loans=loans, payments=PAYMENTS.assign(number=range(len(PAYMENTS))))
    assert not [n for n in related(work).relations.names if n.endswith("so far") or "first" in n]


def test_a_status_that_is_overwritten_is_called_a_leak_and_can_be_dropped(tmp_path):
    paid = PAYMENTS.merge(LOANS[["client_id", "bad"]]).rename(columns={"bad": "written_off"})
    assert "If 'payments.written_off' changes" in warnings_of(profiled(tmp_path, payments=paid))
    work = profiled(tmp_path, "drop=payments.written_off", payments=paid)
    assert "written_off" not in str(statuses(work).keys())


@pytest.mark.parametrize(
    ("payments", "timed", "message"),
    [
        (PAYMENTS, TIMED[:1], "would see its future. Give --time-column"),
        (PAYMENTS, TIMED[1:], "joins the related table payments, with --key"),
        (PAYMENTS.assign(due=PAYMENTS.paid_at + DAY), TIMED, "related.payments.time=paid_at"),
        (PAYMENTS.rename(columns={"client_id": "who"}), TIMED, "related.payments.key"),
        (PAYMENTS.assign(client_id=-PAYMENTS.client_id), TIMED, "No row's 'client_id' is in"),
        (PAYMENTS[PAYMENTS.paid_at < "2023-06"], TIMED, "ends at 2023-05-31"),
        (PAYMENTS.assign(paid_at=PAYMENTS.paid_at + 2000 * DAY), TIMED, "too late"),
        (PAYMENTS, [*TIMED, "keep=count of payments in a week"], "give no field"),
        (PAYMENTS, [*TIMED, "related.others.time=at"], "Give --related others=DATA"),
        (PAYMENTS, [*TIMED, "related.payments.parent=payments"], "its own parent"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(payments, timed, message, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        profiled(tmp_path, timed=timed, payments=payments)
