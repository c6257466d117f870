"""What the command line prints when it is done."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from cellpipe import storage
from cellpipe.errors import redact
from cellpipe.preparation import funnel
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe_components.compare import comparison
from cellpipe_components.registry import tracking

TOP_FIELDS, _TOP_OF_A_RUN = 20, 5
_Z = 1.96


def of_run(out: str, model: str, outcome: str, tracking_uri: str, console: Console) -> None:
    """`model` is the registered version's URI, and `outcome` the gate's."""
    from cellpipe.report import split_notes  # `profile` also runs where scikit-learn is absent.

    figures, folder = run_folder.read_metrics(out), shlex.quote(out)
    side = "test" if "test" in figures else "valid"
    tables = "".join(
        f" --related {name}=DATA" for name, own in figures.get("related", {}).items() if own["kept"]
    )
    sections: dict[str, Iterable[str]] = {
        {"test": "Test", "valid": "Validation"}[side]: _quality(figures, side),
        "Split": split_notes.of(figures),
        "Related": split_notes.of_related(figures),
        "Fields": _fields(out, figures),
        "Weak spots": _weak_spots(figures),
        "Fairness": _fairness(figures.get("fairness", {})),
        "Gate": re.split(r"(?<=\.) (?=[A-Z])|(?<=;) ", outcome),
        "Files": [f"{out} (model.onnx, report.html, ...)"],
        "Registered": [f"{model} in {redact(tracking.resolve(tracking_uri))}"],
        "Next": [
            f"Read {out}/{run_folder.REPORT}",
            f"cellpipe predict {folder} NEW_ROWS{tables} --out scores.csv",
            f"cellpipe serve {folder}",
        ],
    }
    console.print()
    for title, lines in sections.items():
        for at, line in enumerate(lines):
            console.print(f"{'' if at else title:<11} {line}")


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


def _quality(figures: Mapping[str, Any], side: str) -> Iterator[str]:
    from cellpipe.evaluation.metrics import TITLES

    rows, interval = figures["rows"][side], figures.get("interval")
    for at, (name, guess) in enumerate(figures["guessing"].items()):
        if (value := figures[side][name]) is None:
            yield f"{TITLES[name]} is undefined, since the rows are of one class"
            continue
        spread = " (95% interval {:.4f} to {:.4f})".format(*interval) if interval and not at else ""
        best = {"auc": "1 is perfect", "accuracy": "1 is perfect"}.get(name, "lower is better")
        yield f"{TITLES[name]} {value:.4f}{spread}, where guessing has {guess:.4f} and {best}"
    if side == "test":
        yield f"On {rows:,} rows that the model learnt nothing from"
    else:
        yield f"On {rows:,} rows that steered the model, so these are a little hopeful"
    if side in figures.get("refitted_on", []):
        yield "The shipped model was then fitted again with those rows too"


def _fields(out: str, figures: Mapping[str, Any]) -> Iterator[str]:
    from cellpipe.fields.field import read_fields
    from cellpipe_components.notebook import contributions
    from cellpipe_serving.predictor import Predictor

    predictor = Predictor(storage.read(f"{out}/model.onnx"))
    shares = Counter(contributions.of_columns(predictor, read_fields(f"{out}/fields.parquet")))
    yield "{final:,} of {raw:,} are in the model. These move its score most:".format(
        **figures["fields"]
    )
    yield from (f"{share:>4.0%} {name}" for name, share in shares.most_common(_TOP_OF_A_RUN))
    found = Genome.read(f"{out}/genome.json").interactions
    if pairs := [one for one in found if (one.evidence or 0) > _Z * (one.evidence_error or 0)]:
        named = ", ".join(f"{pair.left} × {pair.right}" for pair in pairs[:_TOP_OF_A_RUN])
        more = f", and {len(pairs) - _TOP_OF_A_RUN} more" * (len(pairs) > _TOP_OF_A_RUN)
        yield f"Pairs with clear evidence: {named}{more}"


def _weak_spots(figures: Mapping[str, Any]) -> Iterator[str]:
    if spots := figures.get("weak_spots"):
        yield spots[0]["message"] + f" The report has {len(spots) - 1} more." * (len(spots) > 1)
    elif spots is not None:
        yield "None found among the slices of one or two fields"


def _fairness(fairness: Mapping[str, Any]) -> Iterator[str]:
    for column, found in fairness.items():
        if found["impact_ratio"] is None:
            yield f"{column}: no two groups are large enough to compare"
            continue
        yield (
            "{0}: {lowest} is approved {impact_ratio:.2f} times as often as {highest} "
            "(95% interval {impact_ratio_low:.2f} to {impact_ratio_high:.2f}), "
            "with {accepted:.0%} accepted"
        ).format(column, **found)
        if count := len(found["alternatives"]):
            yield f"The report has its proxies, and {count} fairer alternative{'s' * (count > 1)}"


def _table(*headers: str) -> Table:
    """A long name folds, since names that are cut short can look the same."""
    return Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
