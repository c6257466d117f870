"""The commands for Kubeflow."""

from typing import Annotated, Any

import typer
from rich.table import Table

from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli.options import (
    Config,
    Data,
    Label,
    Name,
    Set,
    TimeColumn,
    Window,
    console,
    given,
    option,
)

app = typer.Typer()
schedule = typer.Typer(help="Recurring runs in Kubeflow.", no_args_is_help=True)
app.add_typer(schedule, name="schedule")

Pipeline = Annotated[
    str, typer.Option(help="train, retrain, compare, score or monitor.", metavar="NAME")
]
Registry = Annotated[str, option("Where the cellpipe images were pushed.", "PREFIX")]
PullSecret = Annotated[str, option("The Kubernetes secret that opens that registry.", "NAME")]
Host = Annotated[
    str, typer.Option(help="Kubeflow Pipelines.", metavar="URL", envvar="KF_PIPELINES_ENDPOINT")
]
Namespace = Annotated[str, option("Your namespace, where Kubeflow has several users.", "NAME")]
Account = Annotated[str, typer.Option(help="The pods' service account.", metavar="NAME")]
Parameters = Annotated[
    list[str] | None, option("A pipeline parameter, such as gpu_count=0.", "KEY=VALUE", "--param")
]
Schedule = Annotated[str, typer.Argument(help="The schedule's name.", metavar="SCHEDULE")]
Cron = Annotated[str, option("Five fields, such as '30 2 * * *' for 02:30 every day.", "LINE")]


@app.command(name="compile")
def compile_pipeline(
    out: Annotated[str, option("The YAML file to write.", "FILE")],
    pipeline: Pipeline = "train",
    registry: Registry = "",
    pull_secret: PullSecret = "",
) -> None:
    """Write a pipeline as YAML, to upload in the Kubeflow UI."""
    from cellpipe import storage
    from cellpipe_components.kubeflow.cluster import refuse_credentials
    from cellpipe_pipelines import graphs

    refuse_credentials(f"oci://{registry}")
    storage.write(out, graphs.to_yaml(pipeline, registry, pull_secret).encode())
    console.print(f"The pipeline is in {out}")


@app.command()
def submit(
    data: Data,
    host: Host,
    pipeline: Pipeline = "train",
    label: Label = "",
    name: Name = "",
    time_column: TimeColumn = "",
    window: Window = "",
    config: Config = "",
    assignments: Set = None,
    parameters: Parameters = None,
    registry: Registry = "",
    pull_secret: PullSecret = "",
    namespace: Namespace = "",
    service_account: Account = "cellpipe",
) -> None:
    """Upload a pipeline if the server lacks it, and start a run."""
    from cellpipe_pipelines import kubeflow

    flags = {"data": data, "label": label, "name": name, "time_column": time_column}
    arguments = _parameters(pipeline, config, assignments, parameters, window=window, **flags)
    job = kubeflow.Job.of(pipeline, registry, arguments, pull_secret)
    with kubeflow.connected(host, namespace) as server:
        console.print(f"Started the run {server.submit(job, service_account)}")


@schedule.command()
def create(
    title: Schedule,
    data: Data,
    cron: Cron,
    host: Host,
    pipeline: Pipeline = "retrain",
    label: Label = "",
    name: Name = "",
    time_column: TimeColumn = "",
    window: Window = "",
    config: Config = "",
    assignments: Set = None,
    parameters: Parameters = None,
    registry: Registry = "",
    pull_secret: PullSecret = "",
    namespace: Namespace = "",
    service_account: Account = "cellpipe",
) -> None:
    """Run a pipeline at set times. Training does nothing while the data is unchanged."""
    from cellpipe_pipelines import kubeflow

    flags = {"data": data, "label": label, "name": name, "time_column": time_column}
    arguments = _parameters(pipeline, config, assignments, parameters, window=window, **flags)
    job = kubeflow.Job.of(pipeline, registry, arguments, pull_secret)
    with kubeflow.connected(host, namespace) as server:
        _show([server.create(title, job, cron, service_account)])


@schedule.command()
def update(
    title: Schedule,
    host: Host,
    cron: Cron = "",
    parameters: Parameters = None,
    registry: Annotated[
        str | None, option("Move to this version of cellpipe, with images from here.", "PREFIX")
    ] = None,
    pull_secret: PullSecret = "",
    namespace: Namespace = "",
) -> None:
    """Change a schedule's times or parameters, and keep the rest."""
    from cellpipe_pipelines import kubeflow

    with kubeflow.connected(host, namespace) as server:
        _show([server.update(title, cron, _assigned(parameters), registry, pull_secret)])


@schedule.command(name="list")
def list_schedules(host: Host, namespace: Namespace = "") -> None:
    """Show the schedules that cellpipe made."""
    from cellpipe_pipelines import kubeflow

    with kubeflow.connected(host, namespace) as server:
        _show(server.schedules())


@schedule.command()
def disable(title: Schedule, host: Host, namespace: Namespace = "") -> None:
    """Start no more runs. One that is under way goes on."""
    from cellpipe_pipelines import kubeflow

    with kubeflow.connected(host, namespace) as server:
        server.switch(title, on=False)
    console.print(f"{title} is disabled.")


@schedule.command()
def enable(title: Schedule, host: Host, namespace: Namespace = "") -> None:
    """Start a disabled schedule again."""
    from cellpipe_pipelines import kubeflow

    with kubeflow.connected(host, namespace) as server:
        server.switch(title, on=True)
    console.print(f"{title} is enabled.")


def _parameters(
    pipeline: str, config: str, assignments: list[str] | None, texts: list[str] | None, **flags: str
) -> dict[str, Any]:
    import yaml

    if values := given(config, assignments):
        flags["settings"] = yaml.safe_dump(values, allow_unicode=True)
        if pipeline in ("train", "compare"):
            flags["label"] = flags["label"] or values.get("label", "")
    return {key: text for key, text in flags.items() if text} | _assigned(texts)


def _assigned(texts: list[str] | None) -> dict[str, Any]:
    if wrong := [text for text in texts or [] if "=" not in text]:
        raise CellpipeError(f"--param takes key=value, such as gpu_count=0, not {wrong[0]!r}.")
    return dict(text.split("=", 1) for text in texts or [])


def _show(schedules: list[Any]) -> None:
    from cellpipe_pipelines import cron

    table = Table("Schedule", "pipeline", "cron", "next run (UTC)", "data", box=None)
    for one in schedules:
        line = one.trigger.cron_schedule.cron
        due = "disabled" if one.status == "DISABLED" else f"{cron.next_time(line):%Y-%m-%d %H:%M}"
        pipeline, data = one.description.split()[-1], one.runtime_config.parameters["data"]
        table.add_row(one.display_name, pipeline, line.removeprefix("0 "), due, data)
    console.print(table if schedules else "There are no schedules.")
