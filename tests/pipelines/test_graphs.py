"""The compiled pipelines, run by KFP's own local runner against an MLflow server."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest
import yaml

from cellpipe import settings, synthetic_events
from cellpipe_components.registry import tracking
from helpers import (
    QUICK,
    champion,
    clients,
    predictions,
    read_json,
    runs_of,
    saved,
    succeeds,
    versions,
)
from kubeflow_runner import run_pipeline
from tiers import TIERS, tiers

COMPILED = Path(__file__).parents[2] / "pipelines/compiled"
SETTINGS = settings.given("", [*QUICK, "dna.steps=150", "seed=3"])


def table(rows):
    frame = clients(8000)[:rows]
    return frame.assign(y=frame.y ^ ((frame.city == "Lyon") & (frame.age > 45)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kfp")


@pytest.fixture(scope="module")
def pipeline(mlflow_server, folder):
    def run(kind, outputs=folder / "outputs", **parameters):
        parameters |= {"work_root": folder / "work", "tracking_uri": mlflow_server}
        run_pipeline(COMPILED / f"{kind}.yaml", outputs, **parameters)

    return run


@pytest.fixture(scope="module")
def first(pipeline, folder, java):
    """The parameters of a finished run, on Spark, whose model is version 1 of "piped"."""
    parameters = {
        "data": saved(table(3000), folder / "t.csv"),
        "label": "y",
        "name": "piped",
        "settings": yaml.safe_dump(SETTINGS | {"engine": "spark"}),
        "out": folder / "first",
    }
    pipeline("train", apart=False, **parameters)
    return parameters


def test_the_pipeline_on_spark_finds_what_the_command_line_does(first, mlflow_server, tmp_path):
    assert read_json(first["out"] / "metrics.json")["engine"] == "spark"
    flags = "--config", first["out"] / "settings.yaml", "--engine", "local"
    succeeds("run", first["data"], "--out", tmp_path, *flags)
    assert read_json(first["out"] / "genome.json") == read_json(tmp_path / "genome.json")
    assert read_json(tmp_path / "genome.json")["interactions"]
    with tracking.connected(mlflow_server):
        model = mlflow.pyfunc.load_model("models:/piped/1")
    scores = model.predict(table(3000).drop(columns="y"))["probability"].to_numpy()
    assert scores == pytest.approx(predictions(tmp_path, first["data"], tmp_path), abs=1e-5)


@pytest.mark.heavy
def test_a_process_for_each_task_trains_the_same_model(first, pipeline, tmp_path):
    pipeline("train", apart=True, **first | {"name": "apart", "out": tmp_path / "run"})
    assert read_json(tmp_path / "run/genome.json") == read_json(first["out"] / "genome.json")
    together = predictions(first["out"], first["data"], tmp_path)
    assert predictions(tmp_path / "run", first["data"], tmp_path) == pytest.approx(
        together, abs=1e-5
    )


def test_one_mlflow_run_holds_the_pipelines_run(first, mlflow_server):
    run = runs_of("piped", mlflow_server)[0]
    with tracking.connected(mlflow_server):
        client = mlflow.MlflowClient()
        assert client.get_model_version("piped", "1").run_id == run.info.run_id
        files = {entry.path for entry in client.list_artifacts(run.info.run_id)}
        curve = client.get_metric_history(run.info.run_id, "dna.loss")
    assert {"genome.json", "iv.csv", "report.html", "verdict.json"} <= files
    assert (run.info.status, run.data.params["seed"], len(curve)) == ("FINISHED", "3", 50)
    assert run.data.metrics["test.auc"] > 0.6
    assert {"cellpipe.fingerprint", "cellpipe.version", "kubeflow.run"} <= run.data.tags.keys()


def test_the_ui_gets_the_figures_the_curve_the_report_and_the_verdict(first, folder):
    outputs = min((folder / "outputs").iterdir())
    (evaluated,) = outputs.rglob("evaluate/executor_output.json")
    artifacts = {k: v["artifacts"][0] for k, v in read_json(evaluated)["artifacts"].items()}
    assert artifacts["metrics"]["metadata"]["test_auc"] > 0.6
    assert len(artifacts["roc"]["metadata"]["confidenceMetrics"]) > 20
    assert "The gene map" in Path(artifacts["report"]["uri"]).read_text()
    final = next(outputs.rglob("promote/report")).read_text()
    assert final == (first["out"] / "report.html").read_text()
    assert "Version 1 is the new champion" in next(outputs.rglob("promote/verdict")).read_text()
    assert next(outputs.rglob("promote/verdict")).read_text().startswith("# Passed\n")
    (promoted,) = outputs.rglob("promote/executor_output.json")
    assert read_json(promoted)["artifacts"]["metrics"]["artifacts"][0]["metadata"]["refused"] == 0


def test_a_repeated_run_does_nothing(first, pipeline, apart, mlflow_server):
    before = len(runs_of("piped", mlflow_server)), versions("piped", mlflow_server)
    pipeline("train", apart=apart, **first)
    pipeline("retrain", apart=apart, data=first["data"], name="piped")
    assert (len(runs_of("piped", mlflow_server)), versions("piped", mlflow_server)) == before


@pytest.mark.heavy
def test_a_worse_model_is_refused_a_better_promoted_and_rollback_undoes_that(
    first, pipeline, folder, mlflow_server
):
    assert champion("piped", mlflow_server) == "1"
    more = {"data": saved(table(8000), folder / "more.csv"), "name": "piped", "apart": True}

    worse = "{engine: local, model: cell-network, retrain: {steps: 1}}"
    pipeline("retrain", **more, settings=worse, out=folder / "worse")
    verdict = read_json(folder / "worse/verdict.json")
    assert not verdict["passed"]
    assert verdict["figures"]["auc_difference"]["high"] < 0
    assert champion("piped", mlflow_server) == "1"
    outcome = runs_of("piped", mlflow_server)[-1].data.tags["cellpipe.outcome"]
    assert outcome.startswith("Version 2 is refused:")
    assert "so it is worse" in outcome

    better = "{engine: local, retrain: {steps: 600}, trees: {rounds: 300}}"
    pipeline("retrain", **more, settings=better, out=folder / "better")
    assert champion("piped", mlflow_server) == "3"
    assert read_json(folder / "better/genome.json") == read_json(first["out"] / "genome.json")
    assert "dna" not in read_json(folder / "better/metrics.json")["stages"]

    succeeds("rollback", "piped", "--tracking-uri", mlflow_server)
    assert champion("piped", mlflow_server) == "1"


def test_the_score_pipeline_copies_keys_beside_the_scores(first, pipeline, tmp_path):
    out = tmp_path / "scores.parquet"
    pipeline(
        "score",
        apart=True,
        data=first["data"],
        scores=out,
        model="models:/piped/1",
        keys="city",
        with_version=True,
        log=tmp_path / "log",
    )
    assert pd.read_parquet(tmp_path / "log").version.tolist() == ["1"] * 3000
    scores = pd.read_parquet(out)
    assert scores.city.tolist() == table(3000).city.tolist()
    expected = predictions(first["out"], first["data"], tmp_path)
    assert scores.probability.to_numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.heavy
def test_an_open_alert_starts_retraining_and_the_gate_decides(
    first, pipeline, apart, mlflow_server, tmp_path
):
    name = f"monitored-{apart}"
    flags = "--config", first["out"] / "settings.yaml", "--engine", "local", "--name", name
    flags += "--model", "trees", "--tracking-uri", mlflow_server
    succeeds("run", first["data"], "--out", tmp_path / "run", *flags)
    calm = clients(4000, seed=5).assign(time="2025-01-15")
    calm = calm.assign(y=calm.y ^ ((calm.city == "Lyon") & (calm.age > 45)))
    turned = clients(4000, seed=6).assign(time="2025-02-15", y=lambda rows: 1 - rows.y)
    fresh = saved(turned.drop(columns="time"), tmp_path / "fresh.csv")

    def alerts(title, rows):
        given = {"data": saved(rows, tmp_path / f"{title}.csv"), "out": tmp_path / title}
        given |= {"model": f"models:/{name}@champion", "retrain_data": fresh}
        pipeline("monitor", tmp_path / f"{title}-outputs", apart=apart, **given)
        return read_json(tmp_path / title / "monitor.json")["alerts"]

    assert (alerts("calm", calm), versions(name, mlflow_server)) == ([], 1)
    assert "auc" in {alert["kind"] for alert in alerts("turned", pd.concat([calm, turned]))}
    assert champion(name, mlflow_server) == "2"
    outputs = tmp_path / "turned-outputs"
    page = next(outputs.rglob("monitor/report")).read_text()
    assert page == (tmp_path / "turned/monitor.html").read_text()
    assert "it passed the gate" in next(outputs.rglob("promote/verdict")).read_text()


def test_the_compare_pipeline_trains_each_model_in_a_task_of_its_own(
    pipeline, apart, mlflow_server, tmp_path
):
    data, name = saved(table(2000), tmp_path / "t.csv"), f"fan-{apart}"
    contest = {
        "models": "lightgbm",
        "seeds": 1,
        "settings": yaml.safe_dump(SETTINGS | {"name": name}),
    }
    pipeline(
        "compare", tmp_path / "outputs", apart=apart, data=data, label="y", out=tmp_path, **contest
    )
    models = read_json(tmp_path / "compare.json")["models"]
    assert min(models[model]["auc"] for model in ("cell", "lightgbm")) > 0.6
    assert runs_of(name, mlflow_server)[0].info.status == "FINISHED"
    assert "| lightgbm |" in next((tmp_path / "outputs").rglob("summarise/table")).read_text()


@pytest.mark.heavy
def test_the_pipeline_trains_a_monotone_scorecard(pipeline, tmp_path):
    rows = table(3000)
    chosen = SETTINGS | {"model": "scorecard", "monotone": {"age": "up"}, "engine": "local"}
    given = {"data": saved(rows, tmp_path / "t.csv"), "label": "y", "out": tmp_path / "run"}
    pipeline("train", apart=True, name="carded", settings=yaml.safe_dump(chosen), **given)
    assert "age" in set(pd.read_csv(tmp_path / "run/scorecard.csv").field)
    ageing = rows.loc[[0] * 60].assign(age=range(20, 80), city="Lyon")
    scores = predictions(tmp_path / "run", saved(ageing, tmp_path / "ageing.csv"), tmp_path)
    assert pd.Series(scores).is_monotonic_increasing
    assert min(scores) < max(scores)


@pytest.mark.heavy
def test_the_pipelines_train_and_score_weighted_rows_of_many_classes(pipeline, java, tmp_path):
    rows = tiers().assign(w=lambda frame: 1 + 4 * (frame.y == "none"))
    data, chosen = saved(rows, tmp_path / "t.csv"), yaml.safe_dump(SETTINGS | {"engine": "spark"})
    given = {"label": "y", "objective": "multiclass", "weight": "w", "settings": chosen}
    pipeline("train", apart=False, data=data, name="tiered", **given)
    given = {"scores": tmp_path / "s.parquet", "settings": "{engine: spark}"}
    pipeline("score", apart=False, data=data, model="models:/tiered@champion", **given)
    scores = pd.read_parquet(tmp_path / "s.parquet")
    assert set(scores.prediction) == set(TIERS)
    share = rows.w[rows.y == "none"].sum() / rows.w.sum()
    assert scores.probability_none @ rows.w / rows.w.sum() == pytest.approx(share, abs=0.04)


def test_a_failed_run_is_marked_in_mlflow(pipeline, apart, mlflow_server, tmp_path):
    data, name = saved(table(500), tmp_path / "t.csv"), f"failing-{apart}"
    with pytest.raises(RuntimeError, match="ingest"):
        pipeline("train", apart=apart, data=data, label="z", name=name)
    assert [run.info.status for run in runs_of(name, mlflow_server)] == ["FAILED"]


@pytest.mark.heavy
def test_related_tables_pass_through_training_and_scoring(pipeline, apart, java, tmp_path):
    loans, payments = (one.to_pandas() for one in synthetic_events.tables(3000, each=14)[:2])
    data, paid = saved(loans, tmp_path / "l.parquet"), saved(payments, tmp_path / "p.parquet")
    both = {"data": data, "related": f"payments={paid}", "apart": apart}
    told = {"label": "bad", "key": "client_id", "time_column": "applied", "name": f"paid-{apart}"}
    told["settings"] = yaml.safe_dump(SETTINGS | {"engine": "spark"})
    pipeline("train", out=tmp_path / "run", **both, **told)
    assert read_json(tmp_path / "run/metrics.json")["related"]["payments"]["kept"]
    pipeline("score", model=f"models:/paid-{apart}@champion", scores=tmp_path / "s.csv", **both)
    expected = predictions(tmp_path / "run", data, tmp_path, "--related", both["related"])
    assert pd.read_csv(tmp_path / "s.csv").probability.to_numpy() == pytest.approx(expected)
