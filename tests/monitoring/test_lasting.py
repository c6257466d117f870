"""Faults that no period shows alone, on scores whose truth is known."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import special

from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY, MultiClass, Regression
from cellpipe.monitoring import groups, referencing
from cellpipe.monitoring.assessment import Assessment
from cellpipe.monitoring.census import Layout
from cellpipe.monitoring.findings import Policy
from cellpipe.settings import InputSettings

CLASSES, AMOUNTS = MultiClass(("a", "b", "c")), Regression()


def drawn(objective, x, fault, random):
    """(scores, labels). Where the fault is 1, the labels are a little higher than scored."""
    if objective is AMOUNTS:
        return x, x + 0.35 * fault + random.normal(size=len(x))
    risks = special.expit(x - 3)
    labels = (random.random(len(x)) < risks * (1 + 0.4 * fault)) * 1.0
    if objective is BINARY:
        return risks, labels
    scores = np.column_stack([(1 - risks) / 2, (1 - risks) / 2, risks])
    return scores, np.where(labels, 2.0, random.integers(2, size=len(x)))


def monitored(objective, faults, rows, shift=0.0, is_everyone=False):
    """A month for each of the faults, which are those of a fifth of the rows, or of everyone."""
    random, faults = np.random.default_rng(0), np.repeat(faults, rows)
    usual = drawn(objective, random.normal(size=8000), 0, random)
    reference = referencing.of_scores(*usual, None, objective)
    edges = special.ndtri(np.arange(1, 10) / 10).tolist()
    field = Field("z", "number", edges, counts=np.array([[0, 0]] + [[3000, 0]] * 10))
    reference.columns = referencing.of_fields([field]).columns
    layout, segments = Layout(reference, objective, {}), (random.random(len(faults)) < 0.2) * 1
    x, z = random.normal(size=(2, len(faults)))
    scores, labels = drawn(objective, x, faults * (segments | is_everyone), random)
    months = (np.datetime64("2025-01") + np.arange(len(x)) // rows).astype("M8[s]").astype(float)
    places = layout.places({"z": pa.array(z + shift)}, scores, InputSettings())
    censuses, outcomes = {}, {}
    for group, at in groups.members(groups.of_rows(months, "month", segments)):
        censuses[group] = layout.census(places[:, at], scores[at], np.ones(len(at)), None)
        outcomes[group] = layout.judge.outcomes(scores[at], labels[at], np.ones(len(at)))
    assessed = Assessment(layout, censuses, outcomes, "month", ["rest", "fifth"], Policy.of({}))
    return assessed.content({}, {group: {} for group in assessed.censuses})


@pytest.mark.parametrize(("objective", "rows"), [(BINARY, 3000), (CLASSES, 3000), (AMOUNTS, 200)])
def test_a_segments_small_lasting_fault_is_found_from_its_months_together(objective, rows):
    assert monitored(objective, [0] * 6, rows)["alerts"] == []
    alerts = monitored(objective, [1] * 6, rows)["alerts"]
    assert {(one["segment"], one["kind"]) for one in alerts} == {("fifth", "calibration")}
    assert (alerts[-1]["period"], alerts[-1]["periods"]) == ("2025-06", 6)
    assert "6 months together, from 2025-01" in alerts[-1]["message"]


def test_everyones_fault_is_told_once_and_ends_soon_after_it_is_mended():
    alerts = monitored(BINARY, [1] * 5 + [0] * 5, 2000, is_everyone=True)["alerts"]
    assert {one["segment"] for one in alerts} == {None}
    assert "2025-05" <= alerts[-1]["period"] <= "2025-07"


def test_one_bad_month_does_not_condemn_the_next():
    alerts = monitored(BINARY, [0, 0, 5, 0, 0], 3000, is_everyone=True)["alerts"]
    assert {one["period"] for one in alerts} == {"2025-03"}


def test_a_fault_below_the_threshold_is_only_watched():
    result = monitored(AMOUNTS, [0.6] * 4, 2000, is_everyone=True)
    assert result["alerts"] == []
    assert {(one["segment"], one["kind"]) for one in result["watch"]} == {(None, "calibration")}


def test_a_lasting_drift_is_found_in_short_periods():
    alerts = monitored(BINARY, [0] * 12, 40, shift=0.42)["alerts"]
    assert ("z", 12) in {(one["field"], one["periods"]) for one in alerts}
