"""The commands for Kubeflow."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from cellpipe.errors import CellpipeError
from cellpipe_pipelines.cli.options import Data, console, given, option, taking

if TYPE_CHECKING:
    from cellpipe_pipelines.kubeflow import Job, Server

app = typer.Typer()
schedule = typer.Typer(help="Recurring runs in Kubeflow.", no_args_is_help=True)
app.add_typer(schedule, name="schedule")

Pipeline = Annotated[
    str, typer.Option(help="train, retrain, compare, score, monitor or doctor.", metavar="NAME")
]
Host = Annotated[
    str, typer.Option(help="Kubeflow Pipelines.", metavar="URL", envvar="KF_PIPELINES_ENDPOINT")
]
Schedule = Annotated[str, typer.Argument(help="The schedule's name.", metavar="SCHEDULE")]
Cron = Annotated[str, option("Five fields, such as '30 2 * * *' for 02:30 every day.", "LINE")]
KfpVersion = Annotated[
    str, option("Such as 2.18. Default: the server's, or else any from 2.15.", "VERSION")
]
_JOB_FLAGS = (
    "label name key time_column horizon related window time_limit config assignments param",
    "registry pull_secret namespace service_account",
)


@app.command(name="compile")
@taking("registry pull_secret")
def compile_pipeline(
    out: Annotated[str, option("The YAML file to write.", "FILE")],
    pipeline: Pipeline = "train",
    kfp_version: KfpVersion = "",
    **images: str,
) -> None:
    """Write a pipeline as YAML, to upload in the Kubeflow UI."""
    from cellpipe import storage
    from cellpipe_components.kubeflow.cluster import refuse_credentials
    from cellpipe_pipelines import graphs

    refuse_credentials(f"oci://{images['registry']}")
    storage.write(out, graphs.to_yaml(pipeline, kfp_version=kfp_version, **images).encode())
    console.print(f"The pipeline is in {out}")


@app.command()
@taking(*_JOB_FLAGS)
def submit(
    host: Host,
    data: Data = "",
    pipeline: Pipeline = "train",
    kfp_version: KfpVersion = "",
    **flags: Any,
) -> None:
    """Upload a pipeline if the server lacks it, and start a run."""
    job = _job(pipeline, kfp_version, data=data, **flags)
    with _connected(host, **flags) as server:
        console.print(f"Started the run {server.submit(job, flags['service_account'])}")


@schedule.command()
@taking(*_JOB_FLAGS)
def create(
    title: Schedule,
    data: Data,
    cron: Cron,
    host: Host,
    pipeline: Pipeline = "retrain",
    kfp_version: KfpVersion = "",
    **flags: Any,
) -> None:
    """Run a pipeline at set times. Training does nothing while the data is unchanged."""
    job = _job(pipeline, kfp_version, data=data, **flags)
    with _connected(host, **flags) as server:
        _show([server.create(title, job, cron, flags["service_account"])])


@schedule.command()
@taking("param registry pull_secret namespace")
def update(
    title: Schedule,
    host: Host,
    cron: Cron = "",
    registry: Annotated[
        str | None, option("Move to this version of cellpipe, with images from here.", "PREFIX")
    ] = None,
    kfp_version: KfpVersion = "",
    **flags: Any,
) -> None:
    """Change a schedule's times or parameters, and keep the rest."""
    changes = _assigned(flags["param"])
    with _connected(host, **flags) as server:
        _show([server.update(title, cron, changes, registry, flags["pull_secret"], kfp_version)])


@schedule.command(name="list")
@taking("namespace")
def list_schedules(host: Host, **flags: Any) -> None:
    """Show the schedules that cellpipe made."""
    with _connected(host, **flags) as server:
        _show(server.schedules())


@schedule.command()
@taking("namespace")
def disable(title: Schedule, host: Host, **flags: Any) -> None:
    """Start no more runs. One that is under way goes on."""
    with _connected(host, **flags) as server:
        server.switch(title, on=False)
    console.print(f"{title} is disabled.")


@schedule.command()
@taking("namespace")
def enable(title: Schedule, host: Host, **flags: Any) -> None:
    """Start a disabled schedule again."""
    with _connected(host, **flags) as server:
        server.switch(title, on=True)
    console.print(f"{title} is enabled.")


def _connected(host: str, namespace: str, **_: Any) -> "AbstractContextManager[Server]":
    from cellpipe_pipelines import kubeflow

    return kubeflow.connected(host, namespace)


def _job(pipeline: str, kfp_version: str, registry: str, pull_secret: str, **flags: Any) -> "Job":
    import yaml

    from cellpipe_pipelines.kubeflow import Job
    from cellpipe_pipelines.pod import Target

    names = "data", "label", "name", "time_column", "horizon", "window", "time_limit"
    named = {name: flags[name] for name in names} | {"key": ",".join(flags["key"] or [])}
    named["related"] = ",".join(flags["related"] or [])
    if values := given(flags["config"], flags["assignments"]):
        named["settings"] = yaml.safe_dump(values, allow_unicode=True)
        if pipeline in ("train", "compare"):
            named["label"] = named["label"] or values.get("label", "")
    arguments = {key: text for key, text in named.items() if text} | _assigned(flags["param"])
    return Job.of(pipeline, Target(registry, pull_secret, kfp_version), arguments)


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
        pipeline, data = one.description.split()[-1], one.runtime_config.parameters.get("data")
        table.add_row(one.display_name, pipeline, line.removeprefix("0 "), due, data)
    console.print(table if schedules else "There are no schedules.")
