"""What the commands share: consoles, flags, and settings made from flags."""

import inspect
from collections.abc import Callable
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
Model = Annotated[
    str, typer.Argument(help="A run's folder, or models:/NAME@champion.", metavar="MODEL")
]
Texts = list[str] | None
Out = Annotated[str, option("The run's folder: model, genome, figures, report.", "DIR")]
Engine = Annotated[str, option("auto (Spark for large tables), spark or local.", "NAME")]
InputSet = Annotated[
    Texts, option("An input setting that differs from training, or Spark's.", "KEY=VALUE", "--set")
]
Related = Annotated[
    Texts, option("A related table, such as payments=payments.parquet.", "NAME=DATA")
]
WorkRoot = Annotated[str, option("Keep work files here; a Spark cluster must see it.", "URI")]
TrackingUri = Annotated[
    str, option("MLflow. Default: MLFLOW_TRACKING_URI, or ~/.cellpipe/mlflow.db.", "URI")
]
_Fresh = Annotated[bool, typer.Option("--fresh", help="Do not go on from earlier work.")]
_Account = Annotated[str, typer.Option(help="The pods' service account.", metavar="NAME")]


def _flag(text: str, metavar: str, kind: Any = str, *names: str) -> tuple[Any, object]:
    return Annotated[kind, option(text, metavar, *names)], "" if kind is str else None


# Each flag's annotation and default. One that has the name of a setting sets it.
_SHARED: dict[str, tuple[Any, object]] = {
    "label": _flag("The column to predict. It has classes, or is a number.", "COL"),
    "positive": _flag("The positive label, unless it is 1, yes or true.", "VALUE"),
    "objective": _flag("binary (the default), multiclass or regression.", "NAME"),
    "weight": _flag("The column that says how much each row counts.", "COL"),
    "base_rate": _flag("The true share of positives, if DATA has another.", "P", float | None),
    "valid": _flag("Validation rows. All of DATA then trains.", "DATA"),
    "test": _flag("Test rows.", "DATA"),
    "drop": _flag("Columns to leave out.", "A,B", Texts),
    "keep": _flag("Columns that IV and screening must keep.", "A,B", Texts),
    "categorical": _flag("Number columns to treat as categories.", "A,B", Texts),
    "time_column": _flag("Validate and test on the latest rows by this column.", "COL"),
    "key": _flag("The column that names the client, where its rows recur.", "COL", Texts),
    "related": (Related, None),
    "horizon": _flag("How long a label takes to be known, such as 365d.", "SPAN"),
    "window": _flag("Use only the latest rows by the time column, such as 90d.", "SPAN"),
    "model": _flag("Default: cell. `cellpipe models` lists the others.", "NAME"),
    "monotone": _flag("Fields that may move the score one way only.", "A=up,B=down", Texts),
    "protected": _flag("Columns that are no inputs, and whose groups are compared.", "A,B", Texts),
    "segment": _flag("Also give the figures for each value of this column.", "COL"),
    "seed": _flag("Seeds the training, not the split.", "N", int | None),
    "time_limit": _flag("How long the run may take, such as 10m or 2h.", "SPAN"),
    "name": _flag("The registered model. Default: cellpipe.", "NAME"),
    "config": _flag("Settings as YAML. Flags and --set win over it.", "FILE"),
    "assignments": _flag("A setting, such as dna.steps=500.", "KEY=VALUE", Texts, "--set"),
    "engine": (Engine, ""),
    "work_root": (WorkRoot, ""),
    "tracking_uri": (TrackingUri, ""),
    "fresh": (_Fresh, False),
    "param": _flag("A pipeline parameter, such as gpu_count=0.", "KEY=VALUE", Texts),
    "registry": _flag("Where the cellpipe images were pushed.", "PREFIX"),
    "pull_secret": _flag("The Kubernetes secret that opens that registry.", "NAME"),
    "namespace": _flag("Your namespace, where Kubeflow has several users.", "NAME"),
    "service_account": (_Account, "cellpipe"),
}
LABEL_FLAGS = "positive objective weight base_rate"
SPLIT_FLAGS = "key time_column horizon related"
RUN_FLAGS = "engine config assignments work_root"


def taking(*groups: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these shared flags, in its `**flags`.

    Its help lists them after its own, unless one of its own is named among them.
    """
    names = " ".join(groups).split()

    def extended(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        known = {one.name: (one.annotation, one.default) for one in own}
        first, known = [name for name in known if name not in names], _SHARED | known
        kind = inspect.Parameter.KEYWORD_ONLY
        command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(name, kind, annotation=known[name][0], default=known[name][1])
                for name in (*first, *names)
            ]
        )
        return command

    return extended


def settings_in(config: str, assignments: Texts, window: str = "", **flags: Any) -> dict[str, Any]:
    named = {name: flags[name] for name in flags if name in settings.Settings.model_fields}
    split: dict[str, Any] = {"split.window": window, "split.key": flags.get("key")}
    return given(config, assignments, **named, **split)


def given(
    config: str, assignments: Texts, related: Texts = None, **flags: object
) -> dict[str, Any]:
    try:
        text = Path(config).read_text(encoding="utf-8-sig") if config else ""
    except (OSError, UnicodeError) as error:
        raise CellpipeError(f"The settings file {config} cannot be read: {error}") from None
    joined = {key: ",".join(v) if isinstance(v, list) else v for key, v in flags.items()}
    return settings.given(
        text, assignments or [], **joined, **settings.of_related_flags(related or [])
    )
