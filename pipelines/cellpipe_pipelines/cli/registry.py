"""The commands that add to the registry and show it."""

import textwrap
from typing import Annotated, Any

import typer

from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli import options
from cellpipe_pipelines.cli.models import Registered
from cellpipe_pipelines.cli.options import Data, TrackingUri, console, messages, taking

app = typer.Typer()


@app.command()
@taking("name label weight base_rate key time_column horizon related keep assignments tracking_uri")
def register(
    folder: Annotated[
        str, typer.Argument(help="What an estimator's save or a run wrote.", metavar="FOLDER")
    ],
    data: Data,
    **flags: Any,
) -> None:
    """Register a saved model, and put it through the gate on the labelled rows in DATA.

    Example: cellpipe register saved/ later.csv --name clicks
    """
    from cellpipe import progress
    from cellpipe_components.promotion import saved_model

    given = options.settings_in("", **flags)
    with progress.shown(messages, "register"):
        outcome = saved_model.register(folder, data, given, flags["tracking_uri"])
    console.print(outcome)


@app.command()
def versions(name: Registered = "cellpipe", tracking_uri: TrackingUri = "") -> None:
    """List a registered model's versions, newest first, with their aliases and verdicts."""
    from cellpipe_components.registry import timeline, tracking

    with tracking.connected(tracking_uri):
        found = timeline.of(name)
    if not found:
        raise CellpipeError(f"The model {name!r} has no version. Check the name, or train it.")
    for one in found:
        verdict = (one["verdict"] or "not judged") + ", rolled back" * one["rolled_back"]
        day, aliases = one["registered"][:16].replace("T", " "), [f"@{a}" for a in one["aliases"]]
        console.print("  ".join([f"{one['version']:<4}{day} UTC", verdict, *aliases]))
        if one["reason"]:
            console.print(textwrap.indent(textwrap.fill(one["reason"], 92), "    "), style="dim")
