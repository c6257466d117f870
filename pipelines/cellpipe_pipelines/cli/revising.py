"""The command that makes a version from an edited scorecard."""

from contextlib import ExitStack
from typing import Annotated, Any

import typer

from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli import options, tables
from cellpipe_pipelines.cli.options import Data, Model, Out, messages, option, taking

app = typer.Typer()


@app.command()
@taking(f"card name valid test related {options.RUN_FLAGS} tracking_uri")
def revise(
    model: Model,
    data: Data,
    out: Out,
    card: Annotated[str, option("The edited file. Default: MODEL's scorecard.csv.", "FILE")] = "",
    **flags: Any,
) -> None:
    """Measure an edited scorecard.csv on the table that trained it, and register it as a version.

    Example: cellpipe revise runs/credit clients.csv --out runs/credit-2
    """
    from cellpipe import storage
    from cellpipe.scorecard import sheet
    from cellpipe_components.promotion import revising
    from cellpipe_components.registry import models
    from cellpipe_components.work.request import Request

    card, folder = card or f"{model}/{sheet.FILE}", model
    if card.startswith(("models:/", "runs:/")) or not storage.info(card).is_file:
        raise CellpipeError(f"There is no {card}. Give a scorecard's folder, or --card FILE.")
    with ExitStack() as stack:
        if not storage.info(f"{model}/model.onnx").is_file:
            file = stack.enter_context(models.opened(model, flags["tracking_uri"]))
            folder = file.onnx.rpartition("/")[0]
        given = options.settings_in(**flags)
        run_settings, reuse, notes = revising.planned(folder, storage.read(card), card, given)
    for note in notes:
        messages.print(f"Note: {note}", style="yellow")
    tables._train(
        Request.of(run_settings, data, flags["valid"], flags["test"], out, reuse), **flags
    )
