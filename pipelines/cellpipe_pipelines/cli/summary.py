"""What the command line prints when it is done."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from cellpipe import storage
from cellpipe.data import funnel
from cellpipe.errors import redact
from cellpipe.genome import Genome
from cellpipe_components import tracking

TOP_PAIRS, TOP_FIELDS = 8, 20


def of_run(out: str, model: str, tracking_uri: str, console: Console) -> None:
    figures, genome = storage.read_json(f"{out}/metrics.json"), Genome.read(f"{out}/genome.json")
    console.print()
    for side, title in (("valid", "Validation"), ("test", "Test")):
        if own := figures.get(side):
            auc = "undefined (one class)" if own["auc"] is None else f"{own['auc']:.4f}"
            rows = figures["rows"][side]
            line = f"{title:<11} AUC {auc}, log loss {own['logloss']:.4f} ({rows:,} rows)"
            console.print(line, style="bold")
    console.print(
        "Fields      {raw} raw, {after_iv} after IV, {after_screen} after screening, "
        "{final} in the model".format(**figures["fields"])
    )
    console.print(f"Pairs       {len(genome.interactions)} kept")
    if genome.interactions:
        table = _table("Top pairs", "", "operation", "relevance", "log loss saved")
        for pair in genome.interactions[:TOP_PAIRS]:
            sizes = f"{pair.relevance:.3f}", pair.evidence_text
            table.add_row(pair.left, pair.right, pair.operation, *sizes)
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


def _table(*headers: str) -> Table:
    return Table(*headers, box=None, pad_edge=False)
