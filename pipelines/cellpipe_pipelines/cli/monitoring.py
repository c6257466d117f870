"""The command that monitors a model."""

from typing import Annotated, Any, Literal

import typer
from rich.table import Column, Table

from cellpipe_pipelines.cli.options import (
    Engine,
    Model,
    Related,
    Texts,
    TrackingUri,
    WorkRoot,
    console,
    given,
    messages,
    option,
)

app = typer.Typer()

ALERT_STATUS = 3
_SHOWN, _SHOWN_PERIODS = 12, 6


@app.command()
def monitor(
    model: Model,
    data: Annotated[
        str, typer.Argument(help="Rows that it scored, or its prediction log.", metavar="DATA")
    ],
    time_column: Annotated[str, option("When each row was scored. The log's is time.", "COL")],
    out: Annotated[str, option("The folder for monitor.html and monitor.json.", "DIR")],
    every: Annotated[
        Literal["day", "week", "month", "quarter"], typer.Option(help="A period.")
    ] = "month",
    labels: Annotated[str, option("The keys and the label, unless DATA has it.", "DATA")] = "",
    keys: Annotated[list[str] | None, option("The columns that join the labels.", "A,B")] = None,
    by: Annotated[str, option("Also give the figures for each value of this column.", "COL")] = "",
    since: Annotated[str, option("Leave out the rows before this date.", "DATE")] = "",
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help=f"Then end with status {ALERT_STATUS}.")
    ] = False,
    related: Related = None,
    engine: Engine = "",
    config: Annotated[str, option("Settings as YAML, such as your thresholds.", "FILE")] = "",
    assignments: Annotated[
        Texts,
        option("A threshold, as in alert.psi=0.25, or an input setting.", "KEY=VALUE", "--set"),
    ] = None,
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
    values = given(config, assignments, related, engine=engine)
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
    console.print("", _figures(content), "", sep="\n")
    alerted = len({alert["period"] for alert in content["alerts"]})
    console.print(f"Alerts      in {alerted} of {len(periods)} periods", style="bold")
    told = [("Open", one) for one in episodes if one["open"]]
    told += [("Watch", one) for one in content["watch_episodes"] if one["open"]]
    told += [("Ended", one) for one in episodes if not one["open"]]
    for title, one in told[:_SHOWN]:
        when = " to ".join(dict.fromkeys([one["since"], one["until"]]))
        where = f" where {content['by']} is {one['segment']}" * (one["segment"] is not None)
        console.print(f"{title:<11} {when}{where}: {one['message']}")
    if len(told) > _SHOWN:
        console.print(f"{'':<11} and {len(told) - _SHOWN} more")
    shadow = content["shadow"]
    for one in [shadow, *shadow["earlier"]] if shadow else []:
        console.print(f"Shadow      Version {one['version']} {one['message']}")
        if one["command"]:
            console.print(f"{'':<11} {one['command']}")


def _figures(content: dict[str, Any]) -> Table:
    """Of the latest periods, and of the latest that have labels, which may be long before."""
    from cellpipe.report.monitor_page import TITLES

    periods, main = content["periods"], content["figures"][0]
    labelled = [entry for entry in periods if entry["labelled"]][-_SHOWN_PERIODS:]
    names = {main: TITLES[main], f"estimated_{main}": "Estimated"}
    names |= {"mean_label": "Mean label", "labelled_mean_score": "Its score"}
    names |= {name: TITLES[name] for name in ("calibration", "bias") if name in content["figures"]}
    headers = (Column(title, justify="right") for title in ("Labelled", *names.values()))
    table = Table("Period", *headers, box=None, pad_edge=False)
    form = ".4g" if content["objective"] == "regression" else ".3f"
    for entry in periods:
        if entry in labelled or entry in periods[-_SHOWN_PERIODS:]:
            figures = ("–" if entry[name] is None else f"{entry[name]:{form}}" for name in names)
            table.add_row(entry["period"], f"{entry['labelled']:,}", *figures)
    return table
