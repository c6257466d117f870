"""The commands that use a trained model."""

import gc
import os
from functools import partial
from typing import Annotated, Literal

import typer

from cellpipe import settings
from cellpipe_pipelines.cli.options import (
    Data,
    Engine,
    InputSet,
    Model,
    Related,
    TrackingUri,
    WorkRoot,
    console,
    given,
    messages,
    option,
)

app = typer.Typer()
# Some commands are little but MLflow's imports, whose objects the collector would walk in vain.
_RARE_COLLECTIONS = 10**6

Registered = Annotated[str, typer.Argument(help="The registered model.", metavar="NAME")]
Keys = Annotated[list[str] | None, option("Columns to copy beside the scores.", "A,B")]
ReasonCodes = Annotated[str, option("Your wording of reasons: CSV with field,code,text.", "FILE")]
Log = Annotated[str, option("Keep each row's inputs and score in this folder, by day.", "URI")]
LogDays = Annotated[int, option("Remove the log's older days. Default: keep all.", "N")]


@app.command()
def predict(
    model: Model,
    data: Data,
    out: Annotated[str, option("A .csv or .parquet file for the scores.", "FILE")],
    keys: Keys = None,
    explain: Annotated[int, option("Add the K fields that moved each score most.", "K")] = 0,
    adverse: Annotated[
        bool, typer.Option("--adverse", help="Only reasons against the client.")
    ] = False,
    reason_codes: ReasonCodes = "",
    with_version: Annotated[
        bool, typer.Option("--with-version", help="Add the model's version to each row.")
    ] = False,
    log: Log = "",
    log_days: LogDays = 0,
    related: Related = None,
    engine: Engine = "",
    assignments: InputSet = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
) -> None:
    """Score a table: one score a row, in the table's order."""
    from cellpipe import progress
    from cellpipe_components.score import scoring

    values = given("", assignments, related, engine=engine)
    with progress.shown(messages, "predict"):
        rows = scoring.score(
            model,
            data,
            out,
            ",".join(keys or []),
            values,
            work_root,
            tracking_uri,
            explain,
            adverse,
            reason_codes,
            with_version,
            log,
            log_days,
        )
    console.print(f"Scored {rows:,} rows into {out}")


@app.command()
def features(
    model: Model,
    data: Data,
    out: Annotated[str, option("A .csv or .parquet file for the fields.", "FILE")],
    related: Related = None,
    keys: Keys = None,
    engine: Engine = "",
    assignments: InputSet = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
) -> None:
    """Write a model's inputs for a table, with those from related tables, for other tools."""
    from cellpipe import progress
    from cellpipe_components.score import scoring

    values, copied = given("", assignments, related, engine=engine), ",".join(keys or [])
    with progress.shown(messages, "features"):
        rows = scoring.features(model, data, out, copied, values, work_root, tracking_uri)
    console.print(f"Wrote the fields of {rows:,} rows into {out}")


@app.command()
def export(
    model: Model,
    out: Annotated[str, option("The file to write.", "FILE")],
    to: Annotated[Literal["sql", "pmml"], typer.Option(help="What to write.")] = "sql",
    table: Annotated[str, option("The table that SQL scores, such as bank.clients.", "NAME")] = "",
    dialect: Annotated[
        Literal["duckdb", "postgres", "sqlite", "spark"], typer.Option(help="The database.")
    ] = "duckdb",
    related: Annotated[
        list[str] | None, option("A related table's name in the database.", "NAME=TABLE")
    ] = None,
    keys: Keys = None,
    tracking_uri: TrackingUri = "",
) -> None:
    """Write a scorecard as one SELECT for a database, or as PMML for a decision engine."""
    from cellpipe import storage
    from cellpipe.errors import CellpipeError
    from cellpipe_components.registry import models
    from cellpipe_serving import pmml, sql
    from cellpipe_serving.batch import key_names
    from cellpipe_serving.predictor import Predictor

    if to == "sql" and not table:
        raise CellpipeError("SQL needs the table to score. Name it, as in --table clients.")
    if to == "pmml" and (table or keys or related):
        raise CellpipeError("--table, --keys and --related are for SQL. Leave them out for PMML.")
    with models.opened(model, tracking_uri) as file:
        predictor = Predictor(file.onnx)
    if to == "pmml":
        storage.write(out, pmml.document(predictor).encode())
        console.print(f"The scorecard is in {out}")
        if predictor.inputs.relations.aggregates:
            console.print("Its aggregates are inputs. `cellpipe features` computes them.")
        return
    places = {name: one["data"] for name, one in given("", [], related).get("related", {}).items()}
    query = sql.select(predictor, dialect, table, key_names(",".join(keys or [])), places)
    storage.write(out, query.encode())
    console.print(f"The query is in {out}")


@app.command()
def serve(
    model: Model,
    shadow: Annotated[str, option("Also score with this model, for the log alone.", "MODEL")] = "",
    port: Annotated[int, typer.Option(help="The port.", metavar="N", min=0, max=65535)] = 8080,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 admits other machines.", metavar="ADDRESS")
    ] = "127.0.0.1",
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="cuda fails without a GPU.")
    ] = "auto",
    name: Annotated[str, option("The model's name in /v2 routes. Default: its own.", "NAME")] = "",
    poll_seconds: Annotated[float, typer.Option(help="Between looks at the alias.", min=0.1)] = 2,
    max_rows: Annotated[int, typer.Option(help="In one request.", min=1)] = 10_000,
    max_body_mb: Annotated[int, typer.Option(help="In one request.", min=1)] = 16,
    max_waiting: Annotated[int, typer.Option(help="Requests under way, a worker.", min=1)] = 64,
    workers: Annotated[int, typer.Option(help="Processes, each with the model.", min=1)] = 1,
    reason_codes: ReasonCodes = "",
    log: Log = "",
    log_days: LogDays = 0,
    log_seconds: Annotated[float, typer.Option(help="A log file takes rows so long.", min=0)] = 60,
    keys: Annotated[
        list[str] | None, option("Columns to log beside the inputs. Default: id.", "A,B")
    ] = None,
    related: Related = None,
    assignments: InputSet = None,
    tracking_uri: TrackingUri = "",
) -> None:
    """Answer POST /predict and the Open Inference routes, and follow models:/NAME@champion.

    With CELLPIPE_TOKEN set, callers must send it as a bearer token.
    """
    from cellpipe.records.predictions import PredictionLog
    from cellpipe_components.score import following, shadowing
    from cellpipe_serving import reasons
    from cellpipe_serving.batch import key_names
    from cellpipe_serving.server import app as routes
    from cellpipe_serving.server import running
    from cellpipe_serving.server.admission import Limits
    from cellpipe_serving.server.log_writer import LogWriter
    from cellpipe_serving.server.recorder import Recorder

    kept, logged_keys = PredictionLog.of(log, log_days), key_names(",".join(keys or ["id"]))
    start_log = partial(LogWriter, kept, logged_keys, log_seconds) if kept else None
    if shadow and not kept:
        messages.print("Without --log, the shadow's scores are counted but not kept.")
    start_shadow = partial(shadowing.start, shadow, device, poll_seconds, tracking_uri)
    recorder = partial(Recorder.start, start_log, start_shadow if shadow else None)
    limits = Limits(max_body_mb * 2**20, max_rows, max_waiting)
    token = os.environ.get("CELLPIPE_TOKEN", "").strip()
    tables = settings.validate(given("", assignments, related), {"label": ""})
    wording = reasons.read_wording(reason_codes)
    build = partial(routes.build, limits, token, wording, recorder, tables)
    load = partial(following.load, model, name, device, poll_seconds, tracking_uri)
    running.run(load, build, host, port, workers)


@app.command()
def promote(
    name: Registered = "cellpipe",
    version: Annotated[int | None, option("Default: the challenger.", "N")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overrule the gate.")] = False,
    tracking_uri: TrackingUri = "",
) -> None:
    """Make a version that passed the gate the champion."""
    gc.set_threshold(_RARE_COLLECTIONS)
    from cellpipe_components.registry import promotion

    console.print(promotion.promote(name, version, force, tracking_uri))


@app.command()
def rollback(name: Registered = "cellpipe", tracking_uri: TrackingUri = "") -> None:
    """Restore the champion that the present one replaced."""
    gc.set_threshold(_RARE_COLLECTIONS)
    from cellpipe_components.registry import promotion

    console.print(promotion.rollback(name, tracking_uri))
