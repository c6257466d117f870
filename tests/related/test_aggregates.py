"""Every aggregate against a plain loop."""

import math
import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cellpipe.preparation.relating import candidates
from cellpipe.related import computing, events
from cellpipe.related.computing import Computation
from cellpipe.related.definitions import OTHER, Filter, Link
from cellpipe.related.primitives import PRIMITIVES
from cellpipe.settings import InputSettings
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, Date
from cellpipe.values.numbers import Number

KNOWN, START = ("cash", "card"), 1_700_000_000
NOTATIONS = {"at": Date(), "amount": Number(), "how": Category(known=KNOWN)}
LINK = Link("paid", {"client": "who"}, time="at", is_timed=True, notations=NOTATIONS)
EVERY = candidates.of_events(LINK, [Filter("how", "cash"), Filter("amount")], [DAY, 3 * DAY])
HALF_DAYS = st.integers(0, 14).map(lambda halves: START + halves * DAY // 2)
AMOUNTS = st.sampled_from([None, 0.0, 0.1, 0.2, -0.3, 7.0, 1e15, 123_456.78])
EVENTS = st.tuples(
    st.sampled_from([7, 8, 2**60 + 1, None]),
    HALF_DAYS | st.none(),
    AMOUNTS,
    st.sampled_from([*KNOWN, "gift", "bond", None]),
)
ROWS = st.tuples(st.sampled_from([7, 8, 9, 2**60 + 1, 2**60, None]), HALF_DAYS)


def by_a_loop(one, paid, key, now, lag):
    def seen(window):
        return [
            e
            for e in paid
            if key and e[0] == key and e[1] and now - (window or math.inf) <= e[1] < now - lag
        ]

    def own(window):
        where, place = one.series.where, {"": 1, "amount": 2, "how": 3}[one.series.column]
        kept = [
            e
            for e in seen(window)
            if not where or (e[3] == where.value if where.value else (e[2] or 0) > 0)
        ]
        return [(e[1], e[place]) for e in kept if e[place] is not None]

    def total(pairs):
        exact = math.fsum(value for _, value in pairs)
        return (
            exact if abs(exact) > 1e-9 * max((abs(value) for _, value in pairs), default=0) else 0
        )

    pairs, recent = own(one.window), own(one.recent)
    times, values = [time for time, _ in pairs], [value for _, value in pairs]
    if one.how == "last" and one.series.column == "how":
        named = [*KNOWN, OTHER]
        return (
            named[max((t, KNOWN.index(v) if v in KNOWN else 2) for t, v in pairs)[1]]
            if pairs
            else None
        )
    formulas = {
        "count": lambda: len(pairs),
        "share": lambda: len(pairs) / len(seen(one.window)),
        "pace": lambda: len(pairs) / (now - min(times)) * DAY,
        "sum": lambda: total(pairs),
        "mean": lambda: total(pairs) / len(pairs),
        "lowest": lambda: min(values),
        "highest": lambda: max(values),
        "spread": lambda: statistics.stdev(values),
        "trend": lambda: statistics.linear_regression(times, values).slope * DAY,
        "last": lambda: max(pairs)[1],
        "since last": lambda: (now - max(times)) / DAY,
        "since first": lambda: (now - min(times)) / DAY,
        "distinct": lambda: len(set(values)),
        "count ratio": lambda: len(recent) / len(pairs),
        "sum ratio": lambda: total(recent) / total(pairs),
        "mean ratio": lambda: total(recent) / len(recent) / (total(pairs) / len(pairs)),
    }
    try:
        return formulas[one.how]()
    except (ValueError, ZeroDivisionError):
        return None


def computed(paid, rows, lag=0, zone="UTC", batches=1):
    who, at, amount, how = map(list, zip(*paid, strict=True))
    columns = {
        "who": pa.array([key and f"00{key}.0" for key in who], pa.string()),
        "at": pa.array(pd.to_datetime(at, unit="s", utc=True).tz_convert(zone)),
        "amount": pa.array(amount, pa.float64()),
        "how": pa.array(how, pa.string()),
    }
    found = events.read(link := replace(LINK, lag=lag), columns)
    keys = events.keys_of(
        {"k": pa.array([key for key, _ in rows], pa.int64())}, ["k"], InputSettings()
    )
    parts = [found.take(np.arange(start, len(found.keys), batches)) for start in range(batches)]
    computation = Computation(link, EVERY)
    numbers = computation.numbers(keys, np.array([now for _, now in rows], float), parts)
    return pa.table(computation.as_columns(numbers)).to_pylist()


def test_every_primitive_is_offered():
    assert {one.how for one in EVERY} == PRIMITIVES.keys()


@settings(max_examples=30, phases=[Phase.generate])
@given(
    st.lists(EVENTS, min_size=12, max_size=40),
    st.lists(ROWS, min_size=3, max_size=8),
    st.sampled_from([0, DAY // 2, 2 * DAY]),
    st.sampled_from(["UTC", "Asia/Tokyo"]),
    st.integers(1, 3),
)
def test_every_aggregate_is_what_a_plain_loop_gives(paid, rows, lag, zone, batches):
    paid += paid[:3]
    for (key, now), found in zip(rows, computed(paid, rows, lag, zone, batches), strict=True):
        for one in EVERY:
            # A slope beside an amount of 1e15 is only as exact as that amount.
            room = 1e9 if one.how == "trend" and any(e[2] == 1e15 for e in paid) else 1e-9
            expected = by_a_loop(one, paid, key, now, lag)
            if isinstance(expected, float):
                expected = pytest.approx(expected, rel=1e-8, abs=room)
            assert found[one.name] == expected, one.name


def test_an_event_outside_the_window_or_of_another_client_changes_no_bit(monkeypatch):
    monkeypatch.setattr(computing, "_BATCH_CELLS", 16)
    own = [(7, START + hour * 3600, 0.1 * hour, "cash") for hour in range(1, 20)]
    others = [
        (7, START - 9 * DAY, 1e15, "card"),
        (8, START, 1e15, "cash"),
        (7, START + DAY, 1e15, "gift"),
    ]
    (alone,), (among, _) = (
        computed(own, [(7, START + DAY)]),
        computed(others + own[::-1], [(7, START + DAY), (8, START + 9)]),
    )
    assert all(alone[one.name] == among[one.name] for one in EVERY if one.window)
    assert alone["sum of paid.amount in the last day"] == 19


def test_keys_that_only_look_alike_are_apart():
    texts = pa.array(["7", " 007 ", "7.00", "7e0", "A7", "a7", "-7", "70", "", None])
    keys = events.keys_of({"k": texts}, ["k"], InputSettings())
    assert pd.factorize(keys)[0].tolist() == [0, 0, 0, 1, 2, 3, 4, 5, 6, 6]
    assert keys[-1] == events.NOBODY
