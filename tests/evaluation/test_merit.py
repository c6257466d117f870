"""A champion is better than chance, and rests on no column that gives the label away."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cellpipe.evaluation import merit
from cellpipe.evaluation.merit import Judged
from cellpipe.labels.objective import BINARY, REGRESSION, MultiClass
from cellpipe_components.steps.preparation import iv_table
from helpers import prepare, saved, warnings_of

THREE = MultiClass(("a", "b", "c"))


def side(objective, random, strength, rows=150):
    signal = random.normal(size=rows)
    hidden = strength * signal + random.logistic(size=rows)
    if objective.names:
        return Judged(expit(np.outer(signal, [-1, 0, 1])), np.digitize(hidden, [-1, 1]) * 1.0)
    return Judged(signal, (hidden > 0) * 1.0 if objective.has_classes else hidden)


@pytest.mark.parametrize("objective", [BINARY, REGRESSION, THREE], ids=lambda one: one.name)
def test_a_small_table_tells_skill_from_chance(objective):
    def passes(strength):
        random = np.random.default_rng(0)
        tables = ([side(objective, random, strength) for _ in range(2)] for _ in range(100))
        return sum(merit.beats_chance(sides, objective).passed for sides in tables)

    assert passes(0) <= 1
    assert passes(0.8) >= 97


def test_skill_must_last_into_the_test_rows_but_validation_rows_alone_will_do():
    random = np.random.default_rng(0)
    valid, test = side(BINARY, random, 3, 1000), side(BINARY, random, -0.1, 1000)
    assert merit.beats_chance([valid], BINARY).passed
    assert "on the test rows, where guessing" in merit.beats_chance([valid, test], BINARY).finding


def test_luck_is_not_multiplied_by_a_clients_rows_or_by_rows_of_no_weight():
    random = np.random.default_rng(1)
    lucky = side(BINARY, random, 0.3, 100)
    clients = np.arange(100, dtype=np.uint64).repeat(30)
    copied = lucky.take(clients)
    assert merit.beats_chance([copied], BINARY).passed
    assert not merit.beats_chance([copied._replace(clients=clients)], BINARY).passed
    weights = np.where(np.arange(3000) % 30, 1e-6, 1)
    assert not merit.beats_chance([copied._replace(weights=weights)], BINARY).passed
    assert "too few" in merit.beats_chance([lucky.take(slice(6))], BINARY).finding


def leaks(work):
    return {entry.leaks for entry in iv_table(work)} - {None}


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
def test_the_columns_that_give_a_class_away_are_found_and_strong_ones_are_not(weighted, tmp_path):
    random, rows = np.random.default_rng(0), 4000
    y, (draws, others) = random.random(rows) < 0.08, random.random((2, rows))
    honest = {
        "strong": random.normal(size=rows) + 2 * y,
        "rare_values": [f"v{n}" for n in random.integers(1500, size=rows)],
        "settles_a_third": y & (draws < 0.33),
    }
    leaking = {
        "amount": y * random.gamma(2, 300, rows),
        "is_missing": np.where(y, np.nan, draws),
        "noisy_copy": y ^ (others < 0.02),
        "settles_most": y & (draws < 0.88),
        "status_code": [f"s{n}" for n in 2 * random.integers(40, size=rows) + y],
        "tags": np.where(y, "a|b|late", np.where(draws < 0.5, "a|b", "b")),
        "note": [
            f"we rang number {n} and it was {'bad' if one else 'fine'}" for n, one in enumerate(y)
        ],
    }
    data = saved(
        pd.DataFrame(honest | leaking | {"y": y * 1, "w": 1 + 4 * others}), tmp_path / "t.csv"
    )
    flags = ["weight=w" if weighted else "drop=w", "input.lists.tags=|"]
    work = prepare(tmp_path, data, *flags, last="profile")
    assert leaks(work) == set(leaking)
    assert "'note' gives the label away" in warnings_of(work)
    assert "'strong' predicts the label suspiciously well" in warnings_of(work)
    assert (
        "it reads 'amount'," in merit.has_no_leak(iv_table(work), set(leaking) - {"amount"}).finding
    )
    assert merit.has_no_leak(iv_table(work), leaking).passed


@pytest.mark.parametrize("objective", ["regression", "multiclass"])
def test_a_leak_of_a_number_or_of_one_of_many_classes_is_found(objective, tmp_path):
    hidden, noise, blur = np.random.default_rng(0).normal(size=(3, 3000))
    frame = pd.DataFrame({"strong": hidden + noise / 2.5, "leak": hidden + blur / 20, "y": hidden})
    if objective == "multiclass":
        y = np.digitize(hidden, [-1, -0.3, 0.3, 1])
        frame = frame.assign(y=y, leak=np.where(y == 2, blur, np.nan))
    data = saved(frame, tmp_path / "t.csv")
    assert leaks(prepare(tmp_path, data, f"objective={objective}", last="profile")) == {"leak"}
