"""The commands that learn from a table on this machine."""

import tempfile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli import options
from cellpipe_pipelines.cli.options import Data, Out, console, messages, option, taking

if TYPE_CHECKING:
    from cellpipe_components.work.request import Request

app = typer.Typer()


@app.command()
@taking("assignments tracking_uri")
def demo(
    out: Annotated[str, typer.Option(help="The run's folder.", metavar="DIR")] = "runs/demo",
    rows: Annotated[int, typer.Option(help="Rows to generate.", min=2000)] = 50_000,
    related: Annotated[
        bool, typer.Option("--related", help="Use loans and their clients' payments instead.")
    ] = False,
    **flags: Any,
) -> None:
    """Run the whole job on a synthetic bank table with 2257 fields and five planted pairs."""
    from cellpipe import storage, synthetic
    from cellpipe.records.genome import Genome
    from cellpipe_components.work.engines import NO_JAVA
    from cellpipe_components.work.request import Request
    from cellpipe_pipelines import local
    from cellpipe_spark import java

    if related:
        _demo_of_related(out, rows, **flags)
        return
    if not java.is_available():
        messages.print(f"{NO_JAVA}, so the demo uses the local engine.", style="yellow")
    engine = "spark" if java.is_available() else "local"
    defaults = [f"label={synthetic.LABEL}", "name=cellpipe-demo", f"engine={engine}"]
    run_settings = settings.load("", [*defaults, *(flags["assignments"] or [])])
    console.print(
        f"A synthetic bank table: {rows:,} rows, {synthetic.FIELDS} fields; "
        f"engine: {run_settings.engine}"
    )
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        with local.announced("generate", messages):
            synthetic.write(f"{folder}/data", rows, run_settings.seed)
        _train(Request.of(run_settings, f"{folder}/data", out=out), folder, **flags)
    pairs = Genome.read(f"{storage.absolute(out)}/genome.json").interactions
    kept = {frozenset([pair.left, pair.right]) for pair in pairs}
    recovered = sum(frozenset(pair) in kept for pair in synthetic.PAIRS)
    console.print(
        f"\nFound {recovered} of the {len(synthetic.PAIRS)} planted pairs in this synthetic table, "
        f"and kept {len(kept) - recovered} others.",
        style="bold",
    )


@app.command()
@taking(
    f"label {options.LABEL_FLAGS} valid test drop keep categorical {options.SPLIT_FLAGS} window",
    f"model monotone protected segment seed time_limit {options.RUN_FLAGS}",
    "tracking_uri name fresh",
)
def run(data: Data, out: Out, **flags: Any) -> None:
    """Train on a raw table, export the model to ONNX and register it in MLflow.

    Example: cellpipe run clients.csv --label bought --key client_id --out runs/first
    """
    from cellpipe_components.work.request import Request

    run_settings = settings.validate(options.settings_in(**flags))
    _train(Request.of(run_settings, data, flags["valid"], flags["test"], out), **flags)


@app.command()
@taking(
    f"name valid test related horizon window time_limit force {options.RUN_FLAGS}",
    "tracking_uri fresh",
)
def retrain(
    data: Data,
    out: Out,
    force: Annotated[bool, typer.Option("--force", help="Even if the data is unchanged.")] = False,
    **flags: Any,
) -> None:
    """Train the champion's fields and genome on fresh data, with its settings and no search."""
    from cellpipe_components.promotion import retraining
    from cellpipe_components.work.request import Request

    tracking_uri = flags["tracking_uri"]
    run_settings, reuse = retraining.from_champion(options.settings_in(**flags), tracking_uri)
    request = Request.of(run_settings, data, flags["valid"], flags["test"], out, reuse)
    if not force and (reason := retraining.unchanged(request, tracking_uri)):
        console.print(f"{reason} --force trains anyway.")
        return
    _train(request, **flags)


@app.command()
@taking(
    f"label out {options.LABEL_FLAGS} drop categorical {options.SPLIT_FLAGS} {options.RUN_FLAGS}"
)
def profile(
    data: Data,
    out: Annotated[str, option("Write the whole table here, as its name says.", "FILE")] = "",
    **flags: Any,
) -> None:
    """Rank a table's fields by Information Value on its training rows, and train nothing."""
    from dataclasses import asdict

    import pyarrow as pa

    from cellpipe import storage
    from cellpipe.sources import writing
    from cellpipe_components.steps import preparation
    from cellpipe_components.work.request import Request
    from cellpipe_pipelines import local
    from cellpipe_pipelines.cli import summary

    writing.check(out)
    request = Request.of(settings.validate(options.settings_in(**flags)), data)
    if out and f"{request.data['data']}#".startswith(f"{storage.absolute(out)}#"):
        raise CellpipeError(f"--out would overwrite {out}, which is being profiled.")
    with (
        tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch,
        local.workplace(flags["work_root"] or scratch, request) as work,
    ):
        local.profile(work, messages)
        entries = preparation.iv_table(work)
        work.clear()
    summary.of_profile(entries, console)
    if out:
        table = pa.Table.from_pylist(list(map(asdict, entries)))
        writing.write([table], table.schema, out)
        console.print(f"The whole table is in {out}")


def _demo_of_related(out: str, rows: int, **flags: Any) -> None:
    import pyarrow.parquet as pq

    from cellpipe import storage
    from cellpipe import synthetic_events as planted
    from cellpipe.records.genome import Genome
    from cellpipe_components.work.request import Request

    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        told = [f"label={planted.LABEL}", f"split.key={planted.KEY}", f"time_column={planted.TIME}"]
        told += ["name=cellpipe-demo-related", f"related.{planted.PAYMENTS}.data={folder}/payments"]
        run_settings = settings.load("", [*told, *(flags["assignments"] or [])])
        loans, payments, _ = planted.tables(rows, run_settings.seed)
        console.print(f"Synthetic tables: {rows:,} loans, and {len(payments):,} payments")
        storage.write_table(f"{folder}/loans", loans)
        pq.write_table(payments, f"{folder}/payments", row_group_size=2**17)
        _train(Request.of(run_settings, f"{folder}/loans", out=out), folder, **flags)
    inputs = Genome.read(f"{storage.absolute(out)}/genome.json").inputs
    console.print("\nThe label follows these three aggregates:", style="bold")
    for name in planted.PLANTED:
        console.print(f"{'Found' if name in inputs else 'Missed':<11} {name}")


def _train(
    request: "Request", work_root: str, tracking_uri: str, fresh: bool = False, **_: Any
) -> None:
    from cellpipe_pipelines import local
    from cellpipe_pipelines.cli import summary

    with local.workplace(work_root, request, fresh) as work:
        model, outcome = local.train(work, tracking_uri, messages)
    summary.of_run(work.out, model, outcome, tracking_uri, console)
