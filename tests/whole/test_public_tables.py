"""Public tables, as their publishers saved them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drifting
from cellpipe import CellClassifier
from helpers import QUICK_FLAGS, onnx_alone, predictions, saved, succeeds

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(folder, data, *flags):
    succeeds("run", data, "--out", folder / "run", *flags)
    return json.loads((folder / "run/metrics.json").read_text())


@pytest.mark.heavy
def test_bank_marketing(shared_data, tmp_path):
    data = shared_data / "bank_marketing/bank-additional-full.csv.gz"
    figures = run(tmp_path, data, "--label", "y", "--positive", "yes", "--drop", "duration")
    assert figures["test"]["auc"] >= 0.78
    alone = onnx_alone(tmp_path / "run", pd.read_csv(data, sep=";"))
    assert predictions(tmp_path / "run", data, tmp_path) == pytest.approx(alone, abs=1e-5)


@pytest.mark.heavy
@pytest.mark.parametrize("model", ["lr", "cell"])
def test_criteo_without_a_header(model, shared_data, tmp_path):
    flags = "--model", model, *QUICK_FLAGS, *["--set", "screen.keep=39"] * (model == "lr")
    data = shared_data / "criteo_10k/train.txt.gz"
    assert run(tmp_path, data, "--label", "column00", *flags)["test"]["auc"] > 0.65
    unlabelled = pd.read_csv(data, sep="\t", header=None, dtype=str).drop(columns=0)
    bare = saved(unlabelled, tmp_path / "bare.tsv", sep="\t", header=False)
    with_label, without = (predictions(tmp_path / "run", rows, tmp_path) for rows in (data, bare))
    assert with_label.tolist() == without.tolist()


@pytest.mark.parametrize(
    ("example", "data", "column"),
    [
        ("criteo", "criteo_10k/train.txt.gz", "C26"),
        ("avazu", "avazu_10k/train.csv.gz", "C21"),
        ("huawei", "huawei_digix_2pct/part-000?5*", "slot_id"),
    ],
)
def test_example_settings_fit_their_table(example, data, column, shared_data, tmp_path):
    # The sample of Avazu is all from one hour.
    by_hash = ["--set", "time_column=null"] if example == "avazu" else []
    flags = "--config", EXAMPLES / f"{example}.yaml", "--out", tmp_path / "iv.csv", *by_hash
    succeeds("profile", shared_data / data, *flags)
    table = pd.read_csv(tmp_path / "iv.csv", index_col="field")
    assert table.loc[column, ["status", "kind"]].tolist() == ["kept", "category"]


@pytest.mark.heavy
def test_madelon_whose_fields_matter_through_interactions(shared_data, tmp_path):
    def side(name):
        stem = shared_data / f"madelon/madelon_{name}"
        frame = pd.DataFrame(np.loadtxt(f"{stem}.data.gz")).add_prefix("f")
        return saved(frame.assign(y=np.loadtxt(f"{stem}.labels.gz")), tmp_path / f"{name}.csv")

    figures = run(tmp_path, side("train"), "--test", side("valid"), "--label", "y")
    assert figures["test"]["auc"] >= 0.85


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("data", "flags"),
    [
        ("santander_satisfaction/train.csv.gz", "--label TARGET --drop ID"),
        ("bioresponse/train.parquet", "--label Activity"),
    ],
)
def test_wide_tables_need_no_more_than_the_label(data, flags, shared_data, tmp_path):
    assert run(tmp_path, shared_data / data, *flags.split())["test"]["auc"] > 0.8


@pytest.mark.heavy
@pytest.mark.usefixtures("shared_data")
def test_four_faults_in_a_year_of_credit_are_told_in_their_months():
    train, later = drifting.sides()
    model = CellClassifier().fit(train.drop(columns=drifting.LABEL), train[drifting.LABEL])
    frame = drifting.year(later, drifting.SHUFFLED)
    alerts = model.monitor(frame, time_column="day").alerts
    assert set(alerts.period) == set(drifting.FAULTS.values())
    unit, category, pair, label = (alerts[alerts.period == one] for one in drifting.FAULTS.values())
    assert set(unit.field.dropna()) == {drifting.USE}
    assert list(category.field) == [drifting.HOUSEHOLD]
    assert set(pair.kind) >= {"pair"}
    assert all(drifting.SHUFFLED in names for names in pair.fields if names)
    assert list(label.kind) == ["auc"]
