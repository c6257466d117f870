"""The command line. Heavy libraries load inside the commands, so that --help is quick."""

import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from cellpipe.errors import CellpipeError, may_hold_password, redact
from cellpipe_pipelines.cli import (
    cluster,
    doctor,
    models,
    monitoring,
    registry,
    revising,
    rivals,
    tables,
)
from cellpipe_pipelines.cli.options import messages


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer quotes a word that is out of place, and a shell may have cut it from a password."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if not hasattr(error, "format_message") or not any(map(may_hold_password, sys.argv)):
                raise
            raise typer.BadParameter(
                "A word is missing or out of place, and is not shown as the command may hold a "
                "password. Put an address in quotes, and see --help."
            ) from None


app = typer.Typer(
    cls=_Commands,
    help="Find the fields and field pairs that matter in a table, and ship an ONNX model.\n\n"
    "Start with: cellpipe demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (tables, revising, rivals, models, registry, monitoring, cluster, doctor):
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
