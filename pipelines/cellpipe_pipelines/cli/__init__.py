"""The command line. Heavy libraries load inside the commands, so that --help is quick."""

import os
import sys

import typer

from cellpipe.errors import CellpipeError, redact
from cellpipe_pipelines.cli import cluster, models, monitoring, rivals, tables
from cellpipe_pipelines.cli.options import messages

app = typer.Typer(
    help="Find the fields and field pairs that matter in a table, and ship an ONNX model.\n\n"
    "Start with: cellpipe demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (tables, rivals, models, monitoring, cluster):
    app.add_typer(commands.app)


def main() -> None:
    try:
        if sys.argv[1:2] in (["run"], ["retrain"], ["compare"]) and "RANK" in os.environ:
            from cellpipe_components.steps import torchrun

            torchrun.lead(app)
        else:
            app()
    except (CellpipeError, OSError) as error:
        messages.print(redact(f"Error: {error}"), style="red")
        sys.exit(1)
