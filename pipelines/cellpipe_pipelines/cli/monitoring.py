"""The command that monitors a model."""

from typing import Annotated, Any, Literal

import typer

from cellpipe_pipelines.cli.options import (
    Engine,
    InputSet,
    Model,
    TrackingUri,
    WorkRoot,
    console,
    given,
    messages,
    option,
)

app = typer.Typer()

ALERT_STATUS = 3
_SHOWN = 12


@app.command()
def monitor(
    model: Model,
    data: Annotated[
        str, typer.Argument(help="Rows that it scored, or its prediction log.", metavar="DATA")
    ],
    time_column: Annotated[str, option("When each row was scored. The log's is time.", "COL")],
    out: Annotated[str, option("The folder for monitor.html and monitor.json.", "DIR")],
    every: Annotated[Literal["day", "week", "month"], typer.Option(help="A period.")] = "month",
    labels: Annotated[str, option("The keys and the label, unless DATA has it.", "DATA")] = "",
    keys: Annotated[list[str] | None, option("The columns that join the labels.", "A,B")] = None,
    by: Annotated[str, option("Also give the figures for each value of this column.", "COL")] = "",
    since: Annotated[str, option("Leave out the rows before this date.", "DATE")] = "",
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help=f"Then end with status {ALERT_STATUS}.")
    ] = False,
    engine: Engine = "",
    assignments: InputSet = None,
    work_root: WorkRoot = "",
    tracking_uri: TrackingUri = "",
) -> None:
    """Find drift and lost performance in each period, with late labels or none.

    Example: cellpipe monitor runs/first scored.csv --time-column day --every week --out runs/drift
    """
    from cellpipe import progress
    from cellpipe_components.monitor import publishing
    from cellpipe_components.monitor.monitoring import Asked
    from cellpipe_serving.batch import key_names

    asked = Asked(data, time_column, every, labels, key_names(",".join(keys or [])), by, since)
    values = given("", assignments, engine=engine)
    with progress.shown(messages, "monitor"):
        content = publishing.monitor(model, asked, out, values, work_root, tracking_uri)
    _summarise(content)
    console.print(f"\nFiles       {out} ({publishing.PAGE}, {publishing.FIGURES})")
    if fail_on_alert and content["alerts"]:
        raise typer.Exit(ALERT_STATUS)


def _summarise(content: dict[str, Any]) -> None:
    for warning in content["warnings"]:
        messages.print(f"Warning: {warning}", style="yellow")
    periods, episodes = content["periods"], content["episodes"]
    labelled = sum(entry["labelled"] for entry in periods)
    console.print(
        f"Rows        {content['rows']:,}, from {periods[0]['period']} to {periods[-1]['period']}; "
        f"{labelled:,} have a label"
    )
    alerted = len({alert["period"] for alert in content["alerts"]})
    console.print(f"Alerts      in {alerted} of {len(periods)} periods", style="bold")
    for one in episodes[:_SHOWN]:
        when = " to ".join(dict.fromkeys([one["since"], one["until"]]))
        where = f" where {content['by']} is {one['segment']}" * (one["segment"] is not None)
        console.print(f"{'Open' if one['open'] else 'Ended':<11} {when}{where}: {one['message']}")
    if len(episodes) > _SHOWN:
        console.print(f"{'':<11} and {len(episodes) - _SHOWN} more")
