"""What a run's figures say of its clients, the rows that it left out and its related tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from cellpipe.errors import listing
from cellpipe.evaluation.metrics import TITLES

_LEFT_OUT = {
    "young": "too young for their labels to be known (--horizon)",
    "gap": "within the horizon before the next side (--horizon)",
    "client": "of a client on another side",
    "old": "older than --window",
}


def of_refit(figures: Mapping[str, Any]) -> str:
    """Which model the figures describe."""
    sides = figures.get("refitted_on", [])
    if not sides:
        return ""
    if "test" in figures and "test" not in sides:
        return (
            "The test figures are those of model.onnx, which has also learnt from the validation "
            "rows. The rest describes the model before it did."
        )
    return (
        "This page describes the model as fitted on the training rows. model.onnx was then fitted "
        "in the same way with the held-out rows too, so no row is left to measure it."
    )


def of(figures: Mapping[str, Any]) -> Iterator[str]:
    """From metrics.json."""
    if clients := figures.get("clients"):
        by = listing(clients["columns"])
        if clients["together"]:
            yield f"Clients recur by {by}, and each is kept on one side."
        else:
            yield f"Rows with the same {by} count as separate events."
        for name in filter(clients.get, ("known", "new")):
            (figure, value), own = next(iter(clients[name].items())), clients[name]
            shown = "undefined" if value is None else f"{value:.4f}"
            yield (
                f"{TITLES[figure]} is {shown} on {own['rows']:,} rows of {own['clients']:,} {name} "
                f"{'clients' if clients['together'] else 'ids'}."
            )
        other = "apart" if clients["together"] else "together"
        yield f"To overrule this, name the client with --key, or use --set split.recurring={other}."
    for reason, rows in figures.get("left_out", {}).items():
        if rows:
            yield f"{rows:,} rows were left out as {_LEFT_OUT[reason]}."


def of_related(figures: Mapping[str, Any]) -> Iterator[str]:
    for name, own in figures.get("related", {}).items():
        yield (
            f"{name} has {own['events']:,.0f} events, and the key of {own['matched']:.1%} of the "
            f"rows. Of its {own['candidates']:,.0f} aggregates, {own['kept']:,.0f} were kept."
        )
