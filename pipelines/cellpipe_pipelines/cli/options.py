"""What the commands share: consoles, flags, and settings made from flags."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from cellpipe import settings
from cellpipe.errors import CellpipeError

# Column names are the user's text: nothing in them is markup.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def option(text: str, metavar: str, *names: str) -> object:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Data = Annotated[
    str,
    typer.Argument(
        help="A CSV, Parquet, Excel, JSON, zip or SQLite file, a folder, a Delta table or a quoted "
        "glob; local or s3://. Or postgresql://user@host/db. Add #NAME for a sheet, member or "
        "table, or '#SELECT ...'.",
        metavar="DATA",
    ),
]
Label = Annotated[str, option("The column to predict. It has classes, or is a number.", "COL")]
Objective = Annotated[str, option("binary (the default), multiclass or regression.", "NAME")]
Weight = Annotated[str, option("The column that says how much each row counts.", "COL")]
BaseRate = Annotated[float | None, option("The true share of positives, if DATA has another.", "P")]
Seed = Annotated[int | None, option("Seeds the training, not the split.", "N")]
Positive = Annotated[str, option("The positive label, unless it is 1, yes or true.", "VALUE")]
Drop = Annotated[list[str] | None, option("Columns to leave out.", "A,B")]
Keep = Annotated[list[str] | None, option("Columns that IV and screening must keep.", "A,B")]
Categorical = Annotated[list[str] | None, option("Number columns to treat as categories.", "A,B")]
Monotone = Annotated[
    list[str] | None, option("Fields that may move the score one way only.", "A=up,B=down")
]
Segment = Annotated[str, option("Also give the figures for each value of this column.", "COL")]
TimeColumn = Annotated[str, option("Validate and test on the latest rows by this column.", "COL")]
Engine = Annotated[str, option("auto (Spark for large tables), spark or local.", "NAME")]
Config = Annotated[str, option("Settings as YAML. Flags and --set win over it.", "FILE")]
Set = Annotated[list[str] | None, option("A setting, such as dna.steps=500.", "KEY=VALUE", "--set")]
InputSet = Annotated[
    list[str] | None,
    option("An input setting that differs from training, or Spark's.", "KEY=VALUE", "--set"),
]
WorkRoot = Annotated[str, option("Keep work files here; a Spark cluster must see it.", "URI")]
TrackingUri = Annotated[
    str, option("MLflow. Default: MLFLOW_TRACKING_URI, or ~/.cellpipe/mlflow.db.", "URI")
]
Out = Annotated[str, option("The run's folder: model, genome, figures, report.", "DIR")]
Valid = Annotated[str, option("Validation rows. All of DATA then trains.", "DATA")]
Test = Annotated[str, option("Test rows.", "DATA")]
Name = Annotated[str, option("The registered model. Default: cellpipe.", "NAME")]
Window = Annotated[str, option("Use only the latest rows by the time column, such as 90d.", "SPAN")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Do not go on from earlier work.")]
Model = Annotated[
    str, typer.Argument(help="A run's folder, or models:/NAME@champion.", metavar="MODEL")
]


def given(config: str, assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    try:
        text = Path(config).read_text(encoding="utf-8-sig") if config else ""
    except (OSError, UnicodeError) as error:
        raise CellpipeError(f"The settings file {config} cannot be read: {error}") from None
    joined = {key: ",".join(v) if isinstance(v, list) else v for key, v in flags.items()}
    return settings.given(text, assignments or [], **joined)
