"""Groups' figures, the proxies, and the tests of the gate and of monitoring, on made-up scores."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from cellpipe.evaluation.merit import Judged
from cellpipe.fairness import figures, gate, periods, proxies
from cellpipe.fairness.impact import Members, accepted
from cellpipe.fields.field import Field
from cellpipe.monitoring import groups as of_time
from cellpipe.preparation.rows import Rows
from cellpipe.records.protected import Grouping, Protected
from cellpipe.settings import InputSettings, Settings
from cellpipe.values.categories import Category

VALUES = ["a", "b", "few", "fewer"]
GROUPING = Grouping(
    column="g",
    kind="category",
    edges=[],
    values=VALUES,
    names=["(missing)", "(other)", *VALUES],
    notation=Category(known=tuple(VALUES)),
)
A, B, FEW, FEWER = range(2, 6)


def scored(rows, gap=0.5, seed=0, each=1):
    """b's logits are higher by the gap. A client has `each` equal rows."""
    random = np.random.default_rng(seed)
    groups = random.choice([A, B], rows)
    logits = random.normal(gap * (groups == B))
    labels = (random.logistic(logits) > 0) * 1.0
    clients = np.arange(rows, dtype=np.uint64) if each > 1 else None
    repeated = np.arange(rows).repeat(each)
    return groups[repeated], Judged(logits, labels, None, clients).take(repeated)


def by_name(groups, rows, sign=1):
    found = figures.of_groups(GROUPING, groups, rows, 0.6, sign)
    return found, {one["group"]: one for one in found["groups"]}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_groups_weighted_figures_are_those_of_its_rows(sign):
    groups, rows = scored(2000)
    weights = np.random.default_rng(1).integers(1, 4, 2000)
    found, entries = by_name(groups, rows._replace(weights=weights * 1.0), sign)
    groups, logits, labels = (one.repeat(weights) for one in (groups, *rows[:2]))
    is_approved = sign * expit(logits) <= sign * found["probability"]
    assert is_approved.mean() == pytest.approx(0.6, abs=0.001)
    rates = {at: is_approved[groups == at].mean() for at in (A, B)}
    for at, own in ((A, groups == A), (B, groups == B)):
        is_bad = labels == (sign > 0)
        expected = {
            "approval_rate": rates[at],
            "impact_ratio": rates[at] / max(rates.values()),
            "auc": roc_auc_score(labels[own], logits[own]),
            "calibration": (expit(logits) - labels)[own].mean(),
            "goods_refused": 1 - is_approved[own & ~is_bad].mean(),
            "bads_accepted": is_approved[own & is_bad].mean(),
        }
        entry = entries[GROUPING.names[at]]
        assert {name: entry[name] for name in expected} == pytest.approx(expected)
        assert entry["cutoffs"][5]["impact_ratio"] == entry["impact_ratio"]
    assert found["lowest"] == ("b" if sign > 0 else "a")


def test_small_groups_are_not_judged_and_the_smallest_have_no_figures():
    groups, rows = scored(1000)
    order = np.argsort(rows.scores)
    groups[order[:30]], groups[order[-19:]], groups[order[30:130]] = FEW, FEWER, 0
    found, entries = by_name(groups, rows)
    assert (found["lowest"], found["highest"]) == ("b", "a")
    assert [name for name, one in entries.items() if one["judged"]] == ["a", "b"]
    assert entries["few"]["impact_ratio"] > 1
    assert entries["fewer"].keys() == entries["a"].keys()
    shown = {name for name, value in entries["fewer"].items() if value is not None}
    assert shown == {"group", "rows", "judged", "cutoffs"}


def test_repeating_a_clients_rows_narrows_no_interval():
    once, repeated = (by_name(*scored(600, each=each))[1]["b"] for each in (1, 6))
    ends = [name for name in once if name.endswith(("_low", "_high"))]
    assert [repeated[n] for n in ends] == pytest.approx([once[n] for n in ends], abs=0.002)
    assert repeated["clients"] == once["rows"]


def test_the_ratios_interval_covers_the_truth():
    def lowest(groups, rows):
        return Members.of(GROUPING, groups, rows).impact(accepted(rows, 0.3, 1), rows).lowest

    truth = lowest(*scored(200_000, 0.8)).value
    found = [lowest(*scored(400, 0.8, seed)) for seed in range(200)]
    assert 0.91 < np.mean([one.low < truth < one.high for one in found]) < 0.99


def ranked(margins, codes, groups):
    model = SimpleNamespace(fields=[Field(name, "number") for name in "xyz"], margins=margins)
    worse, better = (np.flatnonzero(groups == at) for at in (1, 0))
    return proxies.ranked(model, Rows(codes, groups), worse, better, 1)


def test_the_fields_of_an_additive_model_carry_exactly_their_terms_gaps():
    groups = np.arange(4000) % 2
    codes = np.random.default_rng(0).integers(0, 9, (4000, 3)) + np.outer(groups, [0, 3, 1])
    slopes = np.array([5, 0.5, 1])
    gap, found = ranked(lambda rows: rows @ slopes, codes, groups)
    terms = slopes * (codes[groups == 1].mean(axis=0) - codes[groups == 0].mean(axis=0))
    assert {one["field"]: one["gap"] for one in found} == pytest.approx(
        dict(zip("xyz", terms, strict=True))
    )
    assert (found[0]["field"], gap) == ("y", pytest.approx(terms.sum()))


def test_a_pair_carries_a_gap_that_neither_field_shows_alone():
    codes = np.random.default_rng(0).integers(0, 2, (4000, 3))
    _, found = ranked(lambda c: (c[:, 0] ^ c[:, 2]) + c[:, 1], codes, codes[:, 0] ^ codes[:, 2])
    shares = {one["field"]: one["share"] for one in found if len(one["fields"]) == 2}
    assert [sorted(name.split(" × ")) for name in shares] == [["x", "z"]]
    assert [*shares.values()] == pytest.approx([1], abs=0.15)


def checked(seed, widened, rows=1000, each=1, **given):
    groups, truth = scored(rows, seed=seed, each=each)
    noise = np.random.default_rng([seed, 1]).normal(0, 0.3, (2, rows)).repeat(each, axis=1)
    new, old = (truth._replace(scores=truth.scores + one) for one in noise)
    new = new._replace(scores=new.scores + widened * (groups == B))
    return gate.check(GROUPING, groups, new, old, 0.6, Settings(label="y", gate=given))


def test_the_gate_refuses_only_a_clearly_less_fair_challenger():
    assert sum(not checked(seed, 0, 500, each=4).passed for seed in range(60)) <= 4
    assert not any(checked(seed, 0.5).passed for seed in range(10))
    assert "so it is less fair" in checked(0, 0.5).finding
    assert checked(0, -0.3).passed
    assert checked(0, 0.5, impact_fall=0.5).passed
    assert checked(0, 0.5, rows=60) is None


def test_monitoring_finds_the_period_in_which_the_ratio_fell_however_rows_are_divided():
    stored = Protected(
        groupings=[GROUPING], accepted=0.5, adverse_sign=1, cutoff=0.5, lowest={"g": (0.97, 0.02)}
    )
    totals = {}
    for month, gap, seed in [(0, 0, 0), (0, 0, 1), (1, 1, 2)]:
        groups, rows = scored(2000, gap, seed)
        cells = {"g": pa.array(np.where(groups == A, "A", "b"))}
        when = of_time.of_rows(np.full(2000, 1.7e9 + month * 3e6), "month", seed)
        given = cells, when, expit(rows.scores), np.ones(2000), None, InputSettings()
        for key, tally in periods.tallies(stored, *given):
            totals[key] = totals[key] + tally if key in totals else tally
    content, findings = periods.assessed(stored, totals, "month", 1)
    first, second = content["g"]["periods"]
    assert sum(one["rows"] for one in first["groups"]) == 4000
    rates = [(rows.scores <= 0)[groups == at].mean() for at in (B, A)]
    assert (second["lowest"], second["impact_ratio"]) == ("b", pytest.approx(rates[0] / rates[1]))
    assert [own[0].p < 0.001 for own in findings.values()] == [False, True]
