"""The command line. Heavy libraries load inside the commands, so that --help is quick."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from cellpipe import settings
from cellpipe.errors import CellpipeError

app = typer.Typer(
    help="Find the fields and field pairs that matter in a table, and ship an ONNX model.\n\n"
    "Start with: cellpipe demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# Column names are the user's text: nothing in them is markup.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def _option(text: str, metavar: str, *names: str) -> object:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Data = Annotated[
    str,
    typer.Argument(
        help="A CSV, TSV or Parquet file, a folder or a quoted glob; local or s3://.",
        metavar="DATA",
    ),
]
Label = Annotated[str, _option("The column to predict. It has two values.", "COL")]
Positive = Annotated[str, _option("The positive label, unless it is 1, yes or true.", "VALUE")]
Drop = Annotated[list[str] | None, _option("Columns to leave out.", "A,B")]
Keep = Annotated[list[str] | None, _option("Columns that IV and screening must keep.", "A,B")]
Categorical = Annotated[list[str] | None, _option("Number columns to treat as categories.", "A,B")]
TimeColumn = Annotated[str, _option("Validate and test on the latest rows by this column.", "COL")]
Engine = Annotated[str, _option("auto (Spark for large tables), spark or local.", "NAME")]
Config = Annotated[str, _option("Settings as YAML. Flags and --set win over it.", "FILE")]
Set = Annotated[
    list[str] | None, _option("A setting, such as dna.steps=500.", "KEY=VALUE", "--set")
]
WorkRoot = Annotated[str, _option("Keep work files here; a Spark cluster must see it.", "URI")]
TrackingUri = Annotated[
    str, _option("MLflow. Default: MLFLOW_TRACKING_URI, or ~/.cellpipe/mlflow.db.", "URI")
]


@app.command()
def demo(
    out: Annotated[str, typer.Option(help="The run's folder.", metavar="DIR")] = "runs/demo",
    rows: Annotated[int, typer.Option(help="Rows to generate.", min=2000)] = 50_000,
    assignments: Set = None,
    tracking_uri: TrackingUri = "",
) -> None:
    """Run the whole job on a synthetic bank table with 2257 fields and five planted pairs."""
    from cellpipe import storage
    from cellpipe.data import synthetic
    from cellpipe.genome import Genome
    from cellpipe_components.engines import NO_JAVA
    from cellpipe_pipelines import local
    from cellpipe_spark import java

    if not java.is_available():
        messages.print(f"{NO_JAVA}, so the demo uses the local engine.", style="yellow")
    engine = "spark" if java.is_available() else "local"
    defaults = [f"label={synthetic.LABEL}", "name=cellpipe-demo", f"engine={engine}"]
    chosen = settings.load("", [*defaults, *(assignments or [])])
    console.print(
        f"A synthetic bank table: {rows:,} rows, {synthetic.FIELDS} fields; engine: {chosen.engine}"
    )
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as data:
        with local.announced("generate", messages):
            synthetic.write(data, rows, chosen.seed)
        _train(chosen, data, "", "", out, "", tracking_uri)
    pairs = Genome.read(f"{storage.absolute(out)}/genome.json").interactions
    kept = {frozenset([pair.left, pair.right]) for pair in pairs}
    found = sum(frozenset(pair) in kept for pair in synthetic.PAIRS)
    console.print(
        f"\nFound {found} of the {len(synthetic.PAIRS)} planted pairs in this synthetic table, "
        f"and kept {len(kept) - found} others.",
        style="bold",
    )


@app.command()
def run(
    data: Data,
    out: Annotated[str, _option("The run's folder: model, genome, figures, report.", "DIR")],
    label: Label = "",
    positive: Positive = "",
    valid: Annotated[str, _option("Validation rows. All of DATA then trains.", "DATA")] = "",
    test: Annotated[str, _option("Test rows.", "DATA")] = "",
    drop: Drop = None,
    keep: Keep = None,
    categorical: Categorical = None,
    time_column: TimeColumn = "",
    model: Annotated[str, _option("The model to train: cell.", "NAME")] = "",
    seed: Annotated[int | None, _option("Seeds the training, not the split.", "N")] = None,
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
    name: Annotated[str, _option("The registered model. Default: cellpipe.", "NAME")] = "",
) -> None:
    """Train on a raw table, export the model to ONNX and register it in MLflow.

    Example: cellpipe run clients.csv --label bought --drop client_id --out runs/first
    """
    chosen = _settings(
        config,
        assignments,
        label=label,
        positive=positive,
        drop=drop,
        keep=keep,
        categorical=categorical,
        time_column=time_column,
        model=model,
        seed=seed,
        engine=engine,
        name=name,
    )
    _train(chosen, data, valid, test, out, work_root, tracking_uri)


@app.command()
def profile(
    data: Data,
    label: Label = "",
    out: Annotated[str, _option("Write the whole table here, as CSV.", "FILE")] = "",
    positive: Positive = "",
    drop: Drop = None,
    categorical: Categorical = None,
    time_column: TimeColumn = "",
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
) -> None:
    """Rank a table's fields by Information Value on its training rows, and train nothing."""
    from cellpipe import storage
    from cellpipe.data import funnel
    from cellpipe_components import preparation
    from cellpipe_pipelines import local, summary

    chosen = _settings(
        config,
        assignments,
        label=label,
        positive=positive,
        drop=drop,
        categorical=categorical,
        time_column=time_column,
        engine=engine,
    )
    if out and storage.absolute(out) == storage.absolute(data):
        raise CellpipeError(f"--out would overwrite {data}, which is being profiled.")
    with local.workplace(work_root, chosen, data) as work:
        local.profile(work, messages)
        entries = preparation.iv_table(work)
    summary.of_profile(entries, console)
    if out:
        storage.write(out, funnel.as_csv(entries).encode())
        console.print(f"The whole table is in {out}")


@app.command()
def predict(
    model: Annotated[
        str, typer.Argument(help="A run's folder, or models:/NAME/1.", metavar="MODEL")
    ],
    data: Data,
    out: Annotated[str, _option("A .csv or .parquet file with the column probability.", "FILE")],
    assignments: Annotated[
        list[str] | None,
        _option("An input setting that differs from training.", "KEY=VALUE", "--set"),
    ] = None,
    tracking_uri: TrackingUri = "",
) -> None:
    """Score a table: one probability a row, in the table's order."""
    from cellpipe import progress
    from cellpipe_components import tracking
    from cellpipe_serving.batch import score_files

    predictor = tracking.load_predictor(model, tracking_uri)
    with progress.shown(messages, "predict"):
        rows = score_files(predictor, data, out, assignments or [])
    console.print(f"Scored {rows:,} rows into {out}")


@app.command(name="compile")
def compile_pipeline(
    out: Annotated[str, _option("The YAML file to write.", "FILE")],
    registry: Annotated[str, _option("Where the cellpipe images were pushed.", "PREFIX")] = "",
) -> None:
    """Write the training pipeline as YAML, to upload in the Kubeflow UI."""
    from cellpipe import storage
    from cellpipe_pipelines import train

    storage.write(out, train.to_yaml(registry).encode())
    console.print(f"The pipeline is in {out}")


def _settings(config: str, assignments: list[str] | None, **flags: object) -> settings.Settings:
    try:
        text = Path(config).read_text(encoding="utf-8-sig") if config else ""
    except (OSError, UnicodeError) as error:
        raise CellpipeError(f"The settings file {config} cannot be read: {error}") from None
    joined = {key: ",".join(v) if isinstance(v, list) else v for key, v in flags.items()}
    return settings.load(text, assignments or [], **joined)


def _train(
    chosen: settings.Settings,
    data: str,
    valid: str,
    test: str,
    out: str,
    work_root: str,
    tracking_uri: str,
) -> None:
    from cellpipe_pipelines import local, summary

    with local.workplace(work_root, chosen, data, valid, test, out) as work:
        model = local.train(work, tracking_uri, messages)
        summary.of_run(work.request.out, model, tracking_uri, console)


def main() -> None:
    try:
        app()
    except (CellpipeError, OSError) as error:
        messages.print(f"Error: {error}", style="red")
        sys.exit(1)
