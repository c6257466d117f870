"""List-valued fields, in batch scoring and in the server."""

import json

import numpy as np
import pandas as pd
import pytest
import requests
import tritonclient.http as triton
from sklearn.metrics import roc_auc_score

import shop
from helpers import QUICK_FLAGS, command, predictions, saved, succeeds
from servers import model_server


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    data = saved(shop.visits(4000), folder / "t.parquet")
    flags = "--drop", "spent", "--name", "lists", *shop.LAYOUT_FLAGS, *QUICK_FLAGS
    keep_all = "--set", "genome.sparsity=0", "--set", "retrain.steps=200", "--keep", "age"
    succeeds("run", data, "--label", "y", "--out", folder / "run", *flags, *keep_all)
    return folder / "run"


@pytest.fixture(scope="module")
def url(trained):
    with model_server(trained.parent, trained, "--name", "lists") as server:
        yield server.url


def test_cell_learns_from_a_list_and_scores_text_or_parquet_alike(trained, tmp_path):
    rows = shop.visits(500, seed=1)
    scores = predictions(trained, saved(rows, tmp_path / "t.parquet"), tmp_path)
    assert roc_auc_score(rows.y, scores) > 0.72
    text = saved(shop.as_text(rows), tmp_path / "t.csv")
    assert predictions(trained, text, tmp_path, "--set", *shop.AS_TEXT) == pytest.approx(scores)
    outcome = command("predict", trained, text, "--out", tmp_path / "s.csv")
    assert "must hold lists. If they are text, name the separator" in outcome.text


def test_a_list_where_single_values_were_learnt_is_refused_by_name(trained, tmp_path):
    rows = shop.visits(5)
    data = saved(rows.assign(age=rows.pulse), tmp_path / "t.parquet")
    outcome = command("predict", trained, data, "--out", tmp_path / "s.csv")
    assert "'age' cannot be read as single values" in outcome.text


def test_both_routes_take_lists(trained, url, tmp_path):
    rows = shop.visits(20, seed=1).drop(columns=["y", "spent"])
    expected = predictions(trained, saved(rows, tmp_path / "t.parquet"), tmp_path)
    sent = json.loads(rows.to_json(orient="records"))
    assert requests.post(f"{url}/predict", json={"rows": sent}).json()[
        "probability"
    ] == pytest.approx(expected)

    tensors = []
    for name, column in rows.items():
        if name in ("seen", "pulse"):
            array = np.array([[*items, *[np.nan] * (9 - len(items))] for items in column])
        else:
            array = column.to_numpy(float if pd.api.types.is_numeric_dtype(column) else object)
        tensor = triton.InferInput(
            name, list(array.shape), "BYTES" if array.dtype == object else "FP64"
        )
        tensors.append(tensor.set_data_from_numpy(array))
    answer = triton.InferenceServerClient(url.removeprefix("http://")).infer("lists", tensors)
    assert answer.as_numpy("probability") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seen": "1^2"}, "Row 1, field 'seen': a value must be a list"),
        ({"seen": [[1]]}, "Row 1, field 'seen': a value must be a number"),
        ({"pulse": [1, "x"]}, "Row 1, field 'pulse': 'x' is not a number"),
    ],
)
def test_a_bad_list_names_its_row_and_field(url, change, message):
    first, second = json.loads(shop.visits(2).to_json(orient="records"))
    answer = requests.post(f"{url}/predict", json={"rows": [first, second | change]})
    assert answer.status_code == 422
    assert message in answer.json()["error"]


def test_only_the_end_of_a_very_long_text_is_read(url):
    (row,) = json.loads(shop.visits(1).to_json(orient="records"))
    rows = [row | {"tags": "a|" * repeats + "b|c|d"} for repeats in (0, 2**19)]
    short, long = requests.post(f"{url}/predict", json={"rows": rows}).json()["probability"]
    assert short == long


def test_a_list_far_longer_than_the_model_reads_is_refused_from_its_shape(url):
    inputs = [{"name": "seen", "shape": [2, 2**20], "datatype": "INT8"}]
    answer = requests.post(f"{url}/v2/models/lists/infer", json={"inputs": inputs})
    assert answer.status_code == 413
    assert "list items beyond those that the model reads" in answer.json()["error"]
