"""Ratios, differences and numbers against their groups are found, and only where they are real."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit

from cellpipe.fields.transforms import AgainstGroup, Arithmetic
from cellpipe.settings import InputSettings
from cellpipe_components.steps import fitted
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_serving.predictor import Predictor
from helpers import QUICK, prepare, saved
from planted import with_ratios


def combined(folder, frame, *assignments):
    work = prepare(folder, saved(frame, folder / "t.parquet"), *assignments)
    return {field.name for field in encoded_table(work).spare}


@pytest.mark.parametrize("objective", ["binary", "regression", "multiclass"])
def test_two_planted_ratios_are_found_and_no_other(objective, tmp_path):
    frame, logits = with_ratios(8000)
    noisy = logits + np.random.default_rng(1).logistic(size=len(frame))
    labels = {"binary": frame.y, "regression": noisy, "multiclass": np.digitize(noisy, [-2, 0])}
    found = combined(tmp_path, frame.assign(y=labels[objective]), f"objective={objective}")
    assert found == {"debt / income", "balance / limit"}


def salaries(rows=8000):
    random = np.random.default_rng(0)
    job, paid, late = (
        random.integers(12, size=rows),
        random.normal(0, 100, rows),
        random.normal(size=rows),
    )
    relative = random.lognormal(0, 0.3, rows)
    frame = pd.DataFrame({"paid": paid, "due": paid + 10 * late, "pay": relative * 1.4**job})
    logits = 3 * (late > 0.5) + 3 * (relative < 0.8) - 2
    return frame.assign(job=[f"j{one}" for one in job], y=random.logistic(logits) > 0)


def test_a_difference_and_a_number_against_its_group_are_found(tmp_path):
    found = {name.replace("paid - due", "due - paid") for name in combined(tmp_path, salaries())}
    assert found == {"due - paid", "pay / its mean by job"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("frame", [salaries(), with_ratios(8000)[0]], ids=["groups", "ratios"])
def test_the_onnx_file_works_them_out_as_training_does(frame, tmp_path):
    """Also with missing numbers, divisors of 0 and a group that is new."""
    odd, random = frame[:400].copy(), np.random.default_rng(0)
    for name in odd.select_dtypes("float"):
        odd.loc[random.random(400) < 0.1, name] = np.nan
        odd.loc[random.random(400) < 0.1, name] = 0
    odd = odd.replace({"j1": "pilot", "j2": None})
    data, test = saved(frame[400:], tmp_path / "t.parquet"), saved(odd, tmp_path / "odd.parquet")
    work = prepare(tmp_path, data, "model=trees", *QUICK, test=test, last="export")
    loaded, predictor = fitted.load(work), Predictor(work.path("export", "model.onnx"))
    assert sum(bool(field.transform) for field in loaded.model.fields) == 2
    expected = np.sort(expit(loaded.outputs("test").outputs))
    assert np.sort(predictor.predict(predictor.of_frame(odd))) == pytest.approx(expected, abs=1e-5)


def test_effects_that_only_add_up_give_none(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.lognormal(size=(8000, 8)), columns=list("abcdefgh"))
    logits = np.log(frame.a) + 2 * (frame.b > 1) - np.abs(np.log(frame.c)) + frame.d.clip(0, 3) / 2
    assert not combined(tmp_path, frame.assign(y=random.logistic(logits - 1) > 0))


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("derive=false", set()),
        ("drop=debt / income,limit", set()),
        ("monotone=debt=up", {"balance / limit"}),
    ],
)
def test_settings_keep_one_out(setting, left, tmp_path):
    found = combined(tmp_path, with_ratios(4000)[0], setting)
    assert found & {"debt / income", "balance / limit"} == left


def test_what_cannot_be_worked_out_is_missing():
    columns = {"a": pa.array([6, 1, 0, None, 4.0]), "b": pa.array([3, 0, 0, 2, None])}
    columns["job"] = pa.array(["x", "y", "new", "x", None])
    ratio = Arithmetic("a", "/", "b").apply(columns, InputSettings())
    np.testing.assert_array_equal(ratio, [2, *[np.nan] * 4])
    against = AgainstGroup("a", "-", "job", ("x", "y"), (1.0, 3.0)).apply(columns, InputSettings())
    np.testing.assert_array_equal(against, [5, -2, *[np.nan] * 3])
