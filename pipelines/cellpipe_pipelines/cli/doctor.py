"""The command that checks a set-up."""

from typing import Annotated, Any

import typer

from cellpipe import settings
from cellpipe_pipelines.cli import options
from cellpipe_pipelines.cli.options import console, option, taking

app = typer.Typer()


@app.command()
@taking(f"{options.RUN_FLAGS} tracking_uri")
def doctor(
    data: Annotated[str, typer.Argument(help="A table to look for.", metavar="[DATA]")] = "",
    out: Annotated[str, option("A run's folder to check too.", "DIR")] = "",
    **flags: Any,
) -> None:
    """Check storage, MLflow, Spark and the GPU from this machine, and say how to mend each fault.

    For a cluster: cellpipe submit --pipeline doctor
    """
    from cellpipe_components.doctor import examination
    from cellpipe_pipelines import local

    run_settings = settings.validate(options.settings_in(**flags), {"label": ""})
    places = local.root(flags["work_root"]), flags["tracking_uri"], data, out
    checks = {
        **examination.of_preparing(run_settings, *places),
        **examination.of_training(run_settings),
    }
    found = []
    for finding in examination.findings(checks):
        console.print(str(finding), style="" if finding.has_passed else "red")
        found.append(finding)
    examination.conclude(found)
    console.print("Every check passed.")
