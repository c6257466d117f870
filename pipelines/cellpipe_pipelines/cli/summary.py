"""What the command line prints when it is done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from cellpipe.catalog import MODELS
from cellpipe.errors import listing, redact
from cellpipe.preparation import funnel
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe_components.compare import comparison
from cellpipe_components.registry import tracking

TOP_PAIRS, TOP_FIELDS = 8, 20


def of_run(out: str, model: str, tracking_uri: str, console: Console) -> None:
    from cellpipe.evaluation import metrics  # `profile` also runs where scikit-learn is absent.

    figures, genome = run_folder.read_metrics(out), Genome.read(f"{out}/genome.json")
    console.print()
    for side, title in (("valid", "Validation"), ("test", "Test")):
        if side_figures := figures.get(side):
            shown = ", ".join(
                f"{metrics.TITLES[name]} {_figure(value)}" for name, value in side_figures.items()
            )
            console.print(f"{title:<11} {shown} ({figures['rows'][side]:,} rows)", style="bold")
    if interval := figures.get("interval"):
        first = metrics.TITLES[next(iter(figures["valid"]))]
        console.print(f"{'':<11} {first}'s 95% interval is {interval[0]:.4f} to {interval[1]:.4f}")
    if clients := figures.get("clients"):
        console.print(f"{'Clients' if clients['together'] else 'Ids':<11} {_of_clients(clients)}")
    console.print(
        "Fields      {raw} raw, {after_iv} after IV, {after_screen} after screening, "
        "{final} in the model".format(**figures["fields"])
    )
    if members := figures.get("members"):
        shares = (f"{name} {member['share']:.0%}" for name, member in members.items())
        console.print(f"Blend       {', '.join(shares)}")
    if MODELS[figures["model"]].searches:
        console.print(f"Pairs       {len(genome.interactions)} kept")
    if genome.interactions:
        table = _table("Top pairs", "operation", "relevance", "stability", "evidence (95%)")
        for column in table.columns[1:]:
            column.no_wrap = True
        for pair in genome.interactions[:TOP_PAIRS]:
            sizes = f"{pair.relevance:.3f}", pair.stability_text, pair.evidence_text
            table.add_row(f"{pair.left} × {pair.right}", pair.operation, *sizes)
        console.print("", table)
    console.print(f"\nFiles       {out} (model.onnx, report.html, ...)")
    console.print(f"Registered  {model} in {redact(tracking.resolve(tracking_uri))}")


def of_profile(entries: Sequence[funnel.Entry], console: Console) -> None:
    table = _table("Field", "kind", "buckets", "missing", "IV", "corrected IV")
    for entry in [entry for entry in entries if entry.iv is not None][:TOP_FIELDS]:
        figures = f"{entry.missing_share:.0%}", f"{entry.iv:.4f}", f"{entry.iv_corrected:.4f}"
        table.add_row(entry.field, entry.kind, str(entry.buckets), *figures)
    reasons = Counter(entry.status.partition(" of ")[0] for entry in entries)
    counted = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    console.print("", table, f"\n{len(entries)} columns: {counted}", sep="\n")


def of_comparison(summary: Mapping[str, Any], out: str, console: Console) -> None:
    from cellpipe_components.compare import standings

    header, *rows = standings.as_rows(summary)
    table = _table(*header)
    for column in table.columns[:5]:
        column.no_wrap = True
    for row in rows:
        table.add_row(*row, style="bold" if row[0] == "cell" else "")
    console.print("", table, "", sep="\n")
    for name, standing in summary["models"].items():
        if "error" in standing:
            console.print(f"{name} failed: {standing['error']}", style="red")
    if summary["rows"]:
        side = {"valid": "validation", "test": "test"}[summary["side"]]
        console.print(
            f"Means over the seeds, on {summary['rows']:,} {side} rows. A lead with p above 0.05 "
            "may be luck.\nTo ship a model: cellpipe run ... --model NAME"
        )
    console.print(f"Files       {out} ({comparison.SUMMARY}, {comparison.TABLE})")


def _of_clients(clients: Mapping[str, Any]) -> str:
    from cellpipe.evaluation.metrics import TITLES

    by = listing(clients["columns"])
    if "known" not in clients:
        return f"these figures are for {clients['new']['clients']:,} new ones, told apart by {by}"
    parts = []
    for name in filter(clients.get, ("known", "new")):
        figure, value = next(iter(clients[name].items()))
        parts.append(
            f"{TITLES[figure]} {_figure(value)} on {clients[name]['rows']:,} rows of {name} ones"
        )
    return f"the rows of one {by} are separate events: {', and '.join(parts)}"


def _figure(value: float | None) -> str:
    return "undefined (one class)" if value is None else f"{value:.4f}"


def _table(*headers: str) -> Table:
    """A long name folds, since names that are cut short can look the same."""
    return Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
