import json
import os
import subprocess
import sys
from importlib import metadata

import mlflow
import pytest
import requests
from mlflow.pyfunc import scoring_server
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cellpipe_components.registry import tracking
from helpers import PROGRAM, QUICK_FLAGS, clients, predictions, runs_of, saved, succeeds
from servers import free_port, serving

ALONE = """
import json, sys
sys.modules |= dict.fromkeys(json.loads(sys.argv[1]))
import mlflow, pandas
rows = pandas.read_csv("rows.csv", dtype=str, keep_default_na=False)
print(mlflow.pyfunc.load_model("model").predict(rows)["probability"].tolist())
"""


def installed_with(requirements):
    """The names of the distributions that pip would install for these."""
    names, waiting = set(), [Requirement(one) for one in requirements]
    while waiting:
        one = waiting.pop()
        name = canonicalize_name(one.name)
        if name not in names and (not one.marker or one.marker.evaluate({"extra": ""})):
            names.add(name)
            waiting += map(Requirement, metadata.requires(name) or [])
    return names


def test_a_model_carries_what_scoring_needs_and_loads_on_its_requirements_alone(run, tmp_path):
    with tracking.connected(""):
        mlflow.artifacts.download_artifacts("models:/odd/1", dst_path=tmp_path / "model")
    (package,) = (tmp_path / "model/code").iterdir()
    assert package.name.startswith("_cellpipe_")
    assert not {"training", "search", "report", "server"} & {f.name for f in package.rglob("*")}

    listed = installed_with((tmp_path / "model/requirements.txt").read_text().split())
    absent = {"cellpipe", "cellpipe_serving", "cellpipe_components"} | {
        module
        for module, owners in metadata.packages_distributions().items()
        if not listed & set(map(canonicalize_name, owners))
    }
    assert "torch" in absent
    run.table[:200].to_pandas().to_csv(tmp_path / "rows.csv", index=False)
    words = [sys.executable, "-c", ALONE, json.dumps(list(absent - sys.stdlib_module_names))]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == pytest.approx(run.scores[:200], abs=1e-5)


@pytest.mark.usefixtures("run")
def test_the_main_plots_are_in_mlflow():
    with tracking.connected(""):
        files = tracking.client().list_artifacts(runs_of("odd")[0].info.run_id, "plots")
    assert {"plots/roc.png", "plots/gene-map.png"} <= {file.path for file in files}


def test_mlflows_server_reads_csv_as_training_did(run, monkeypatch):
    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)
    with tracking.connected(""):
        model = mlflow.pyfunc.load_model("models:/odd/1")
    schema = model.metadata.get_input_schema()
    assert not schema.optional_input_names()
    # Among these are the categories 00123 and 123, and "null".
    text = run.table[:200].to_pandas().to_csv(index=False)
    answer = scoring_server.invocations(text, "text/csv", model, schema)
    scores = [row["probability"] for row in json.loads(answer.response)["predictions"]]
    assert scores == pytest.approx(run.scores[:200], abs=1e-5)
    with pytest.raises(mlflow.MlflowException, match="The body is not CSV"):
        scoring_server.invocations("", "text/csv", model, schema)


@pytest.mark.heavy
def test_mlflow_models_serve_takes_csv_and_json(run, tmp_path):
    port, rows = free_port(), run.table[:200].to_pandas()
    words = [PROGRAM.with_name("mlflow"), "models", "serve", "-m", "models:/odd/1"]
    words += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    url, path = f"http://127.0.0.1:{port}", f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    records = rows.astype(str).to_json(orient="records")
    bodies = {
        "text/csv": rows.to_csv(index=False).encode(),
        "application/json": f'{{"dataframe_records": {records}}}',
    }
    store = tracking.resolve("")
    with serving(words, tmp_path, f"{url}/ping", MLFLOW_TRACKING_URI=store, PATH=path):
        for kind, body in bodies.items():
            answer = requests.post(f"{url}/invocations", body, headers={"Content-Type": kind})
            scores = [row["probability"] for row in answer.json()["predictions"]]
            assert scores == pytest.approx(run.scores[:200], abs=1e-5)


@pytest.mark.heavy
@pytest.mark.usefixtures("java")
def test_spark_udf_finds_its_columns_by_name(tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", str(PROGRAM.with_name("python")))
    data, out = saved(clients(), tmp_path / "t.parquet"), tmp_path / "run"
    succeeds("run", data, "--label", "y", "--name", "udf", "--out", out, *QUICK_FLAGS)
    with SparkSession.builder.master("local[1]").getOrCreate() as spark, tracking.connected(""):
        score = mlflow.pyfunc.spark_udf(spark, "models:/udf/1", "double")
        scores = spark.read.parquet(str(data)).select(score().alias("score")).toPandas().score
    assert scores.to_numpy() == pytest.approx(predictions(out, data, tmp_path), abs=1e-5)
