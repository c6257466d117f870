"""Fine fields, and the crosses and tables of the `history` step, which trains nothing."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cellpipe.fields import rates, vocabularies
from cellpipe.preparation import counting, encoded, profile
from cellpipe_components.steps.preparation import RATES, encoded_table
from helpers import clients, prepare, prepared, saved
from planted import recurring_ids

IDS = recurring_ids(12_000, 4000, seed=0)


def counted(folder, frame, *assignments, **options):
    data = saved(frame, folder / "t.parquet", row_group_size=5000)
    return prepare(folder, data, "model=trees", *assignments, last="history", **options)


def tables(work):
    return {one.cross: one for one in rates.read_tables(work.path("history", RATES))}


def contents(work):
    """All that the steps hand on, in a form that compares."""
    return prepared(work), {
        cross: (one.keys.tobytes(), one.rows.tobytes(), one.sums.tobytes(), one.floor)
        for cross, one in tables(work).items()
    }


def meetings(rows=12_000):
    """Neither the user nor the item says anything alone, and three columns say nothing at all."""
    random = np.random.default_rng(0)
    user, item, *others = random.integers(80, size=(5, rows))
    signs = random.choice([-1, 1], (2, 80))
    frame = pd.DataFrame(dict(zip("uiabc", [user, item, *others], strict=True))).map("k{}".format)
    return frame.assign(y=random.logistic(3 * signs[0, user] * signs[1, item]) > 0)


@pytest.mark.parametrize("objective", ["binary", "regression"])
def test_a_table_holds_each_values_training_rows_and_labels(tmp_path, objective):
    valid = saved(recurring_ids(500, 4000, seed=1), tmp_path / "valid.csv")
    work = counted(tmp_path, IDS, f"objective={objective}", valid=valid)
    fine, expected = encoded_table(work), IDS.groupby("user").y.agg(["size", "sum"])
    keys = fine.named(["user"], fine=True)[0].encode(
        pa.array(expected.index.tolist()), work.settings.input
    )
    rows, sums = (table := tables(work)["user",]).look_up(table.places(keys))
    assert rows.tolist() == expected["size"].tolist()
    means = fine.objective.restored(sums[:, 0] / rates.UNIT / rows)
    assert means == pytest.approx(expected["sum"] / expected["size"], abs=1e-4)


def test_an_id_that_iv_drops_is_taken_back_and_a_noise_id_is_not(tmp_path):
    frame = IDS.assign(row=[f"r{at}" for at in range(len(IDS))])
    work = counted(tmp_path, frame, "profile.min_count=50")
    assert [field.name for field in encoded_table(work).fields] == ["amount"]
    assert set(work.manifest("history")["narrow"]) == {"amount", "user"}


def test_a_noise_id_that_iv_keeps_is_not_offered_to_the_trees(tmp_path):
    offered = counted(tmp_path, IDS).manifest("history")
    assert (set(offered["narrow"]), offered["others"]) == ({"amount", "user"}, [])


def test_an_id_is_kept_for_its_count_alone(tmp_path):
    random = np.random.default_rng(0)
    user = np.repeat(np.arange(6000), times := random.choice([1, 4], 6000))
    frame = pd.DataFrame({"user": [f"u{n}" for n in user], "x": random.normal(size=len(user))})
    frame["y"] = random.random(len(user)) < np.where(times[user] > 1, 0.45, 0.55)
    assert "user" in counted(tmp_path, frame).manifest("history")["narrow"]


def test_ids_that_matter_only_together_are_crossed_first_and_the_others_left_out(tmp_path):
    offered = counted(tmp_path, meetings()).manifest("history")
    assert offered["crosses"][0] == ["i", "u"]
    assert set(offered["narrow"]) == {"u", "i"}


def test_no_cross_is_grown_where_effects_only_add_up(tmp_path):
    assert counted(tmp_path, clients(8000)).manifest("history")["crosses"] == []


def test_a_cross_with_too_many_values_keeps_its_commonest(tmp_path, monkeypatch):
    whole = tables(counted(tmp_path / "a", meetings()))["i", "u"]
    monkeypatch.setattr(counting, "CROSSED_VALUES", 1500)
    cut = tables(counted(tmp_path / "b", meetings()))["i", "u"]
    assert 0 < len(cut.keys) <= 1500 < len(whole.keys)
    assert cut.keys.tolist() == whole.keys[whole.rows >= cut.floor].tolist()


def test_values_below_the_minimum_count_are_stored_nowhere(tmp_path):
    work = counted(tmp_path, IDS, "trees.min_count=4", "profile.min_count=6")
    assert encoded_table(work).named(["user"], fine=True)[0].counts[2:].sum(axis=1).min() == 4
    assert min(one.rows.min() for one in tables(work).values()) == 4


def test_vocabularies_in_parts_give_what_whole_ones_do(tmp_path, monkeypatch):
    whole = counted(tmp_path / "a", IDS)
    monkeypatch.setattr(vocabularies, "PART_ROWS", 2000)
    monkeypatch.setattr(vocabularies, "MANY_VALUES", 100)
    parted = counted(tmp_path / "b", IDS)
    assert contents(parted) == contents(whole)


@pytest.mark.usefixtures("java")
@pytest.mark.heavy
def test_spark_gives_the_same_bits_from_rows_in_another_order(tmp_path, monkeypatch):
    monkeypatch.setattr(encoded, "_SHARD_ROWS", 5000)
    monkeypatch.setattr(vocabularies, "PART_ROWS", 4000)
    monkeypatch.setattr(vocabularies, "MANY_VALUES", 100)
    frame = meetings().assign(user=IDS.user, x=IDS.amount, day=np.arange(12_000) % 50)
    frame["y"] = frame.y + IDS.y + IDS.amount / 10
    how = "objective=regression", "time_column=day"
    local, spark = (
        contents(counted(tmp_path / engine, rows, *how, f"engine={engine}"))
        for engine, rows in (("local", frame), ("spark", frame[::-1]))
    )
    assert ("i", "u") in local[1]
    assert local == spark


def test_ids_share_a_number_of_values_and_a_small_one_leaves_its_part(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "ALL_VALUES", 3000)
    frame = IDS.assign(few=IDS.user.str[:3], again=IDS.user.str[::-1])
    more = "keep=user,again,few", "drop=noise", "profile.max_categories=2500", "profile.min_count=6"
    work = counted(tmp_path, frame, *more)
    sizes = {field.name: len(field.values) for field in encoded_table(work).fine}
    assert sizes["few"] == frame.few.nunique()
    assert 1400 < sizes["user"] == sizes["again"] < 1500
