"""Weak spots, from scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from rich.console import Console
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import phone
from cellpipe import CellClassifier, CellRegressor
from cellpipe.evaluation import weak_spots
from cellpipe.evaluation.metrics import Scored
from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY, MultiClass, Regression
from cellpipe.preparation.rows import Rows, Side
from cellpipe.settings import InputSettings
from cellpipe_pipelines.cli import summary
from helpers import QUICK_FLAGS, read_json, saved, succeeds
from weak_slices import applications

EDGES = (np.arange(-10, 11) / 5).tolist()
FIELDS = [Field(f"x{at}", "number", EDGES) for at in range(3)]
FIELDS += [Field("region", "category", values=[*"ABCDE"])]
FIELDS += [Field("channel", "category", values=["phone", "web", "branch"])]
ROWS = applications(12_000, 0)


def found(frame, outputs, objective=BINARY, weights=None, clients=None, fields=FIELDS, tested=0):
    """The last `tested` rows are the test rows, and by default all."""
    codes = {one.name: one.encode(pa.array(frame[one.name]), InputSettings()) for one in fields}
    counts = [np.bincount(codes[one.name], minlength=one.size) for one in fields]
    counted = [
        replace(one, counts=np.column_stack([own, 0 * own]))
        for one, own in zip(fields, counts, strict=True)
    ]
    scored = Scored(np.asarray(outputs), frame.y.to_numpy(float), weights)
    sides = {"valid": slice(-tested)} if tested else {}
    sides["test"] = slice(-tested, None)

    def read(side, shown):
        own = [one.encode(pa.array(frame[one.name]), InputSettings()) for one in shown]
        rows = Rows(np.column_stack(own), scored.labels, weights, clients=clients)
        return Side.of(rows.take(sides[side]))

    by_side = {side: scored.take(rows) for side, rows in sides.items()}
    forms = dict.fromkeys(codes, "")
    return weak_spots.find(by_side, read, counted, objective, lambda _: (), lambda _: forms)


def relabelled(frame, logits, seed=1):
    return frame.assign(y=np.random.default_rng(seed).logistic(logits) > 0)


def test_a_miscalibrated_slice_is_named_once_with_its_own_figures():
    rows = applications(12_000, 0, "shift")
    (spot,), part = found(rows, rows.true), rows[rows.slice]
    assert (spot["fields"], spot["kind"]) == (["region", "channel"], "calibration")
    assert spot["message"] == (
        "Where region is A and channel is phone, the model scores too low: "
        f"{expit(part.true).mean():.1%} on average, against an observed {part.y.mean():.1%}. "
        f"That is {len(part)} of the test rows ({rows.slice.mean():.1%})."
    )


@pytest.mark.parametrize("is_learnt", [False, True])
def test_a_slice_of_noise_ranks_badly_even_if_the_model_knows_it(is_learnt):
    rows = applications(12_000, 0, "noise")
    outputs = rows.true.mask(rows.slice & is_learnt, -1 + rows.x5 / 100)
    (spot,) = found(rows, outputs)
    assert (spot["values"], spot["kind"]) == (["A", "phone"], "ranking")
    assert spot["auc"] == pytest.approx(roc_auc_score(rows.y[rows.slice], outputs[rows.slice]))
    assert spot["expected_auc"] > 0.75


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2, -4), (0.3, 0)])
def test_true_scores_have_none_nor_have_those_that_are_off_everywhere(scale, shift):
    rows = relabelled(ROWS, true := scale * ROWS.true + shift)
    assert found(rows, true) == found(rows, 2 * true + 1) == []


def test_a_range_and_missing_values_are_two_spots():
    rows = ROWS.assign(x2=ROWS.x2.mask((ROWS.x6 > 1.7) & (ROWS.x1 > -1.6)))
    rows = relabelled(rows, rows.true + 2 * rows.x2.isna() - 2 * (rows.x1 < -1.6))
    spots = {(*one["fields"], *one["values"]): one["message"] for one in found(rows, rows.true)}
    assert set(spots) == {("x2", "missing"), ("x1", "< -1.6")}
    assert "too high" in spots["x1", "< -1.6"]


def test_a_weakness_of_the_test_rows_alone_is_not_blurred_by_validation():
    rows = relabelled(ROWS, ROWS.true + 2.5 * (ROWS.slice & (ROWS.index >= 9000)))
    (spot,) = found(rows, rows.true, tested=3000)
    assert (spot["values"], spot["rows"]) == (["A", "phone"], rows.slice[9000:].sum())


def test_a_clients_repeated_rows_and_heavy_rows_are_no_further_evidence():
    rows = ROWS[:1000].loc[np.arange(1000).repeat(12)]
    assert found(rows, rows.true)
    assert found(rows, rows.true, clients=rows.index.to_numpy(np.uint64)) == []
    weights = np.random.default_rng(0).lognormal(0, 2, len(ROWS))
    assert found(ROWS, ROWS.true, weights=weights) == []


def test_rows_count_by_their_weights():
    rows = ROWS[(ROWS.y == 1) | (ROWS.region != "B") | (ROWS.index % 4 == 0)]
    assert found(rows, rows.true)[0]["values"] == ["B"]
    weights = np.where((rows.y == 0) & (rows.region == "B"), 4.0, 1)
    assert found(rows, rows.true, weights=weights) == []


def test_a_value_that_few_clients_hold_is_not_named():
    rows = applications(12_000, 0, "shift")
    fields = [*FIELDS[:3], replace(FIELDS[3], of_few=[0]), FIELDS[4]]
    assert found(rows, rows.true, fields=fields)[0]["values"] == ["(other)", "phone"]


def test_a_regression_is_told_in_its_own_units_and_skewed_noise_is_no_weakness():
    expected = 100 * np.exp(ROWS.true / 3)
    amounts = expected * np.random.default_rng(0).exponential(size=len(ROWS))
    objective = Regression(amounts.mean(), amounts.std())
    assert found(ROWS.assign(y=amounts), expected, objective) == []
    rows = ROWS.assign(y=amounts + 60 * ROWS.slice)
    (spot,) = found(rows, expected, objective)
    assert spot["mean_label"] == pytest.approx(rows.y[rows.slice].mean())
    assert spot["mean_score"] == pytest.approx(expected[rows.slice].mean())


def test_of_many_classes_the_one_that_is_off_is_named():
    margins = np.column_stack([ROWS.x0, ROWS.x1, ROWS.x2])
    drawn = margins + np.random.default_rng(0).gumbel(size=margins.shape)
    objective = MultiClass(("a", "b", "c"))
    assert found(ROWS.assign(y=drawn.argmax(axis=1)), margins, objective) == []
    drawn[ROWS.slice, 1] += 2
    (spot,) = found(ROWS.assign(y=drawn.argmax(axis=1)), margins, objective)
    assert "phone, the model scores too low for the class b" in spot["message"]


@pytest.mark.heavy
def test_a_run_tells_of_it_in_its_figures_its_summary_and_its_page(browser, tmp_path):
    names = {"region": "<i>Region</i>" + "OfTheBranchThatTookTheApplication" * 2}
    train, test = (
        saved(
            applications(12_000, at, fault).drop(columns=["true", "slice"]).rename(columns=names),
            tmp_path / f"{at}.parquet",
        )
        for at, fault in enumerate(["", "shift"])
    )
    flags = "--label", "y", "--test", test, "--name", tmp_path.name
    said = succeeds("run", train, *flags, "--out", out := tmp_path / "run", *QUICK_FLAGS)
    (spot, *_), console = (
        read_json(out / "metrics.json")["weak_spots"],
        Console(width=400, record=True),
    )
    assert set(spot["fields"]) == {"channel", names["region"]}
    summary.of_run(str(out), "", "", "", console)
    assert f"Weak spots  {spot['message']}" in console.export_text()
    assert "Weak spots" in said
    page = browser.new_page()
    page.goto((out / "report.html").as_uri())
    for width, media in [(390, "screen"), (718, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        note = page.locator("#weak-spots .note").first
        assert note.inner_text() == spot["message"]
        assert note.evaluate("one => one.scrollWidth <= one.clientWidth")
        assert media == "print" or phone.faults(page) == []
    page.get_by_role("link", name="weak spot").click()
    assert 0 <= page.locator("#weak-spots").bounding_box()["y"] < 800


@pytest.mark.heavy
@pytest.mark.parametrize("estimator", [CellClassifier, CellRegressor])
def test_an_estimator_has_them_with_clients_and_weights(estimator):
    rows = applications(40_000, 0)
    random = np.random.default_rng(1)
    amounts = rows.true.mask(rows.region == "A", -1.0) + random.logistic(size=len(rows))
    X, y = (
        rows.drop(columns=["true", "slice", "y"]),
        amounts if estimator is CellRegressor else amounts > 0,
    )
    model = estimator("scorecard", effort=0.1)
    model.fit(X, y, random.integers(1, 3, len(X)), groups=rows.index // 2)
    spot = model.metrics_["weak_spots"][0]
    assert (spot["values"], spot["kind"]) == (["A"], "ranking")
    assert spot["message"] in model.report_
