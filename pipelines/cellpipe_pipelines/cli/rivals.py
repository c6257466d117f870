"""The commands that list the models and compare them."""

from typing import Annotated

import typer

from cellpipe import settings
from cellpipe.catalog import MODELS
from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli.options import (
    BaseRate,
    Categorical,
    Config,
    Data,
    Drop,
    Engine,
    Fresh,
    Keep,
    Label,
    Objective,
    Positive,
    Seed,
    Set,
    Test,
    TimeColumn,
    TrackingUri,
    Valid,
    Weight,
    WorkRoot,
    console,
    given,
    messages,
    option,
)

app = typer.Typer()


@app.command(name="models")
def list_models() -> None:
    """List the names that --model and --models take."""
    console.print("\n".join(MODELS))


@app.command()
def compare(
    data: Data,
    out: Annotated[str, option("The folder for compare.json and compare.md.", "DIR")],
    label: Label = "",
    models: Annotated[
        list[str] | None,
        option("Beside cell; 'ablations' adds CELL's. Default: 26 models and those.", "A,B"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each model.", metavar="N")] = 3,
    positive: Positive = "",
    objective: Objective = "",
    weight: Weight = "",
    base_rate: BaseRate = None,
    valid: Valid = "",
    test: Test = "",
    drop: Drop = None,
    keep: Keep = None,
    categorical: Categorical = None,
    time_column: TimeColumn = "",
    seed: Seed = None,
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
    fresh: Fresh = False,
) -> None:
    """Prepare a table once, train several models on it, and test each against CELL.

    Example: cellpipe compare clients.csv --label bought --models fm,lightgbm --out runs/compare
    """
    from cellpipe_components.compare import comparison
    from cellpipe_components.work.request import Request
    from cellpipe_pipelines import local
    from cellpipe_pipelines.cli import summary

    values = given(
        config,
        assignments,
        label=label,
        positive=positive,
        objective=objective,
        weight=weight,
        base_rate=base_rate,
        drop=drop,
        keep=keep,
        categorical=categorical,
        time_column=time_column,
        seed=seed,
        engine=engine,
        model="cell",
    )
    base = settings.validate(values)
    entrants = comparison.entrants(",".join(models or []), seeds, base)
    with local.workplace(work_root, Request.of(base, data, valid, test, out), fresh) as work:
        standings = local.compare(work, entrants, tracking_uri, messages)
    summary.of_comparison(standings, work.out, console)
    if not standings["rows"]:
        raise CellpipeError("Every model failed.")
