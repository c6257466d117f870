"""The commands that list the models and compare them."""

from typing import Annotated, Any

import typer

from cellpipe import settings
from cellpipe.catalog import MODELS
from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli import options
from cellpipe_pipelines.cli.options import Data, console, messages, option, taking

app = typer.Typer()


@app.command(name="models")
def list_models() -> None:
    """List the names that --model and --models take."""
    console.print("\n".join(MODELS))


@app.command()
@taking(
    f"label models seeds {options.LABEL_FLAGS} valid test drop keep categorical",
    f"{options.SPLIT_FLAGS} seed",
    f"{options.RUN_FLAGS} tracking_uri fresh",
)
def compare(
    data: Data,
    out: Annotated[str, option("The folder for compare.json and compare.md.", "DIR")],
    models: Annotated[
        list[str] | None,
        option("Beside cell; 'ablations' adds CELL's. Default: 26 models and those.", "A,B"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each model.", metavar="N")] = 3,
    **flags: Any,
) -> None:
    """Prepare a table once, train several models on it, and test each against CELL.

    Example: cellpipe compare clients.csv --label bought --models fm,lightgbm --out runs/compare
    """
    from cellpipe_components.compare import comparison
    from cellpipe_components.work.request import Request
    from cellpipe_pipelines import local
    from cellpipe_pipelines.cli import summary

    base = settings.validate(options.settings_in(**flags, model="cell"))
    entrants = comparison.entrants(",".join(models or []), seeds, base)
    request = Request.of(base, data, flags["valid"], flags["test"], out)
    with local.workplace(flags["work_root"], request, flags["fresh"]) as work:
        standings = local.compare(work, entrants, flags["tracking_uri"], messages)
    summary.of_comparison(standings, work.out, console)
    if not standings["rows"]:
        raise CellpipeError("Every model failed.")
