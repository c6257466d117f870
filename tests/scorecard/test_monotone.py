"""--monotone, swept through the ONNX file."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import loans
from cellpipe import CellRegressor, settings
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import Field, read_fields
from cellpipe.scan import directions
from cellpipe.scorecard import monotone, tables
from helpers import QUICK, command, prepare, read_json, saved

# A sweep makes rows unlike training's on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*(usual range|mean score)")

ROWS = loans.loans(500, seed=1)


@pytest.fixture(scope="module", params=["scorecard", "cell"])
def run(request, tmp_path_factory):
    if request.param == "scorecard":
        return request.getfixturevalue("card")
    return loans.trained(tmp_path_factory.mktemp("blend"))


def swept(run, row, name, values):
    rows = ROWS.iloc[[row] * len(values)].assign(**{name: values})
    return run.model.predict_proba(rows)[:, 1]


@given(
    st.integers(0, len(ROWS) - 1),
    st.sampled_from(list(loans.MONOTONE)),
    st.lists(st.floats(allow_nan=False), max_size=10),
)
def test_no_step_goes_the_wrong_way(run, row, name, extremes):
    (field,) = (f for f in read_fields(f"{run.out}/fields.parquet") if f.name == name)
    values = np.setdiff1d([*ROWS[name].dropna(), *field.edges, *extremes, 97, 99], loans.SPECIAL)
    steps = loans.MONOTONE[name] * np.diff(swept(run, row, name, values))
    assert steps.min() > -1e-7  # The last bit of a float32 sigmoid.
    assert steps.max() > 1e-4


@given(st.integers(0, 2**32), st.sampled_from([12, 40, 200]))
def test_mending_makes_any_tables_monotone_in_every_bucket(seed, buckets):
    """Also where buckets are empty, or more than a table has bins."""
    random = np.random.default_rng(seed)
    counts = random.integers(200, size=(3, buckets, 2)) * (random.random((3, buckets, 1)) < 0.7)
    fields = [
        Field(n, "number", list(range(buckets - 2)), counts=c)
        for n, c in zip("abc", counts, strict=True)
    ]
    every = tables.of(fields, [(0, 1), (2, 0)], lambda name: [])
    units = [random.integers(-50, 50, table.shape) for table in every]
    monotone.mend(every, units, {0: 1, 1: -1})
    for place, sign in ((0, 1), (1, -1)):
        codes = np.tile(random.integers(buckets, size=3), (buckets - 1, 1))
        codes[:, place] = np.arange(1, buckets)
        total = sum(one.take(table.cells(codes)) for table, one in zip(every, units, strict=True))
        assert (sign * np.diff(total)).min() >= 0


def test_a_special_value_stands_outside_the_order(run):
    none, special, above = swept(run, 0, "late", [0, loans.SPECIAL, loans.SPECIAL + 1])
    assert special < none < above


def test_the_model_keeps_its_pairs_and_its_accuracy(run):
    pairs = run.model.interactions_[["left", "right"]].to_numpy()
    assert {"late", "use"} in map(set, pairs)
    assert "network" not in read_json(run.out / "metrics.json")["members"]
    rows = loans.loans(3000, seed=2)
    assert roc_auc_score(rows.y, run.model.predict_proba(rows)[:, 1]) > 0.79


def test_a_regressions_scorecard_is_monotone_in_the_labels_units():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (3000, 2))
    y = 5000 + 1000 * (np.sin(2 * x[:, 0]) + x[:, 0] + x[:, 1] ** 2 + random.normal(size=3000) / 3)
    options = dict(one.split("=") for one in QUICK[:2]) | {"monotone": {"0": "up"}}
    model = CellRegressor("scorecard", settings=options).fit(x, y)
    assert model.score(x, y) > 0.88
    assert np.diff(model.predict(np.c_[np.linspace(-3, 3, 200), np.ones(200)])).min() >= 0
    reasons = model.explain(x[:50], 2)
    total = reasons.reason_base + reasons.reason_1_effect + reasons.reason_2_effect
    assert total.to_numpy() == pytest.approx(model.predict(x[:50]), abs=0.01)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["late=up", "--model", "deepfm"], "deepfm cannot obey --monotone"),
        (["late=up", "--set", "preset=paper"], "cell-network cannot obey"),
        (["lat=up"], "Did you mean 'late'"),
        (["late=higher"], "'up' or 'down'"),
        (["late"], "as in late=up,income=down"),
        (["late=up,late=down"], "name each column once"),
        (["region=up"], "'region' does not hold single numbers"),
        (["late=up", "--drop", "late"], "both --drop and --monotone"),
        (["late=up", "--segment", "regoin"], "Did you mean 'region'"),
    ],
)
def test_what_cannot_work_is_refused_before_training(flags, message, tmp_path):
    data = saved(ROWS, tmp_path / "t.csv")
    outcome = command("run", data, "--label", "y", "--out", tmp_path / "run", "--monotone", *flags)
    assert outcome.status == 1
    assert message in outcome.text
    assert "encode" not in outcome.text


@pytest.mark.parametrize("objective", ["binary", "regression"])
@pytest.mark.parametrize("model", ["scorecard", "trees", "cell"])
def test_a_direction_against_the_rows_is_refused_before_training(model, objective, tmp_path):
    data, given = saved(loans.loans(3000), tmp_path / "t.csv"), "monotone=use=down"
    with pytest.raises(CellpipeError, match=r"'use' count for nothing.* 'y' goes up .* use=up"):
        prepare(tmp_path, data, given, f"model={model}", f"objective={objective}")


@pytest.mark.parametrize(
    ("logit", "is_refused"),
    [
        (lambda x, z: -x, True),
        (lambda x, z: -2.0 * (x > 1), True),
        (lambda x, z: 2 * z - 1.4 * x, True),
        (lambda x, z: x, False),
        (lambda x, z: 0 * x, False),
        (lambda x, z: x**2 - x - 1, False),
        (lambda x, z: x - 3 * z, False),
    ],
    ids=["falls", "steps down", "falls given z", "rises", "noise", "turns", "rises given z"],
)
def test_only_rows_that_in_no_way_bear_a_direction_out_refuse_it(logit, is_refused):
    random, edges = np.random.default_rng(0), np.linspace(-2, 2, 31).tolist()
    x = random.normal(size=8000)
    z = 0.7 * x + 0.7 * random.normal(size=8000)
    fields = [Field(name, "number", edges, counts=np.ones((33, 2), int)) for name in "xz"]
    codes, labels = fields[0].of_numbers(np.c_[x, z]), random.logistic(logit(x, z)) > 0
    with pytest.raises(CellpipeError, match="x=down") if is_refused else nullcontext():
        directions.check(fields, codes, labels, settings.load("", ["monotone=x=up"], label="y"))
