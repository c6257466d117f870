"""The commands that learn from a table on this machine."""

import tempfile
from typing import TYPE_CHECKING, Annotated

import typer

from cellpipe import settings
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
    Monotone,
    Name,
    Objective,
    Out,
    Positive,
    Seed,
    Segment,
    Set,
    Test,
    TimeColumn,
    TrackingUri,
    Valid,
    Weight,
    Window,
    WorkRoot,
    console,
    given,
    messages,
    option,
)

if TYPE_CHECKING:
    from cellpipe_components.work.request import Request

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[str, typer.Option(help="The run's folder.", metavar="DIR")] = "runs/demo",
    rows: Annotated[int, typer.Option(help="Rows to generate.", min=2000)] = 50_000,
    assignments: Set = None,
    tracking_uri: TrackingUri = "",
) -> None:
    """Run the whole job on a synthetic bank table with 2257 fields and five planted pairs."""
    from cellpipe import storage, synthetic
    from cellpipe.records.genome import Genome
    from cellpipe_components.work.engines import NO_JAVA
    from cellpipe_components.work.request import Request
    from cellpipe_pipelines import local
    from cellpipe_spark import java

    if not java.is_available():
        messages.print(f"{NO_JAVA}, so the demo uses the local engine.", style="yellow")
    engine = "spark" if java.is_available() else "local"
    defaults = [f"label={synthetic.LABEL}", "name=cellpipe-demo", f"engine={engine}"]
    run_settings = settings.load("", [*defaults, *(assignments or [])])
    console.print(
        f"A synthetic bank table: {rows:,} rows, {synthetic.FIELDS} fields; "
        f"engine: {run_settings.engine}"
    )
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        with local.announced("generate", messages):
            synthetic.write(f"{folder}/data", rows, run_settings.seed)
        _train(Request.of(run_settings, f"{folder}/data", out=out), folder, False, tracking_uri)
    pairs = Genome.read(f"{storage.absolute(out)}/genome.json").interactions
    kept = {frozenset([pair.left, pair.right]) for pair in pairs}
    recovered = sum(frozenset(pair) in kept for pair in synthetic.PAIRS)
    console.print(
        f"\nFound {recovered} of the {len(synthetic.PAIRS)} planted pairs in this synthetic table, "
        f"and kept {len(kept) - recovered} others.",
        style="bold",
    )


@app.command()
def run(
    data: Data,
    out: Out,
    label: Label = "",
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
    window: Window = "",
    model: Annotated[
        str, option("Default: cell. `cellpipe models` lists the others.", "NAME")
    ] = "",
    monotone: Monotone = None,
    segment: Segment = "",
    seed: Seed = None,
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
    name: Name = "",
    fresh: Fresh = False,
) -> None:
    """Train on a raw table, export the model to ONNX and register it in MLflow.

    Example: cellpipe run clients.csv --label bought --drop client_id --out runs/first
    """
    from cellpipe_components.work.request import Request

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
        model=model,
        monotone=monotone,
        segment=segment,
        seed=seed,
        engine=engine,
        name=name,
        **{"split.window": window},
    )
    request = Request.of(settings.validate(values), data, valid, test, out)
    _train(request, work_root, fresh, tracking_uri)


@app.command()
def retrain(
    data: Data,
    out: Out,
    name: Name = "",
    valid: Valid = "",
    test: Test = "",
    window: Window = "",
    force: Annotated[bool, typer.Option("--force", help="Even if the data is unchanged.")] = False,
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
    fresh: Fresh = False,
) -> None:
    """Train the champion's fields and genome on fresh data, with its settings and no search."""
    from cellpipe_components.promotion import retraining
    from cellpipe_components.work.request import Request

    values = given(config, assignments, name=name, engine=engine, **{"split.window": window})
    run_settings, reuse = retraining.from_champion(values, tracking_uri)
    request = Request.of(run_settings, data, valid, test, out, reuse)
    if not force and (reason := retraining.unchanged(request, tracking_uri)):
        console.print(f"{reason} --force trains anyway.")
        return
    _train(request, work_root, fresh, tracking_uri)


@app.command()
def profile(
    data: Data,
    label: Label = "",
    out: Annotated[str, option("Write the whole table here, as its name says.", "FILE")] = "",
    positive: Positive = "",
    objective: Objective = "",
    weight: Weight = "",
    base_rate: BaseRate = None,
    drop: Drop = None,
    categorical: Categorical = None,
    time_column: TimeColumn = "",
    engine: Engine = "",
    config: Config = "",
    assignments: Set = None,
    work_root: WorkRoot = "",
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

    values = given(
        config,
        assignments,
        label=label,
        positive=positive,
        objective=objective,
        weight=weight,
        base_rate=base_rate,
        drop=drop,
        categorical=categorical,
        time_column=time_column,
        engine=engine,
    )
    writing.check(out)
    request = Request.of(settings.validate(values), data)
    if out and f"{request.data['data']}#".startswith(f"{storage.absolute(out)}#"):
        raise CellpipeError(f"--out would overwrite {out}, which is being profiled.")
    with (
        tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch,
        local.workplace(work_root or scratch, request) as work,
    ):
        local.profile(work, messages)
        entries = preparation.iv_table(work)
    summary.of_profile(entries, console)
    if out:
        table = pa.Table.from_pylist(list(map(asdict, entries)))
        writing.write([table], table.schema, out)
        console.print(f"The whole table is in {out}")


def _train(request: "Request", work_root: str, fresh: bool, tracking_uri: str) -> None:
    from cellpipe_pipelines import local
    from cellpipe_pipelines.cli import summary

    with local.workplace(work_root, request, fresh) as work:
        model, outcome = local.train(work, tracking_uri, messages)
    summary.of_run(work.out, model, tracking_uri, console)
    console.print(f"Gate        {outcome}")
