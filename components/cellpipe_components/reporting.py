"""A run's report. Its plots are drawn once, and the page is made again with the gate's verdict."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from matplotlib.axes import Axes
from scipy import special

from cellpipe import storage
from cellpipe.batches import first_rows
from cellpipe.data import funnel
from cellpipe.data.encoded import EncodedTable
from cellpipe.genome import Genome, Interaction
from cellpipe.history import History
from cellpipe.metrics import Vector
from cellpipe.report import curves, drawing, effects, gene_map
from cellpipe.report.curves import Plot
from cellpipe.report.page import render
from cellpipe_components.work import Work

_PLOTS = "plots.json"
_TRAINING = ["dna", "genome", "retrain"]
_PAIRS, _FIELDS, _ROWS = 6, 72, 200_000


def draw(
    work: Work,
    table: EncodedTable,
    genome: Genome,
    entries: Sequence[funnel.Entry],
    outputs: Vector,
    labels: Vector,
) -> list[str]:
    """Store the plots in the evaluate step's folder. Returns the main ones' PNG files."""
    stages = [name for name in work.request.steps if name in _TRAINING]
    histories = {name: work.result(name, "history", History) for name in stages}
    mean = labels.mean()
    guess = labels.std() if table.target else special.entr([mean, 1 - mean]).sum()
    plots: dict[str, Any] = {"mean": mean, "guess": guess, "genes": None}
    with drawing.styled():
        quality = list((curves.of_numbers if table.target else curves.of_classes)(outputs, labels))
        pairs = [_heat_map(table, pair) for pair in genome.interactions[:_PAIRS]]
        main = {plot.name: plot.axes for plot in quality}
        main |= {f"pair-{place}": axes for place, axes in enumerate(pairs, 1)}
        if "genome" in stages:
            plots["genes"] = gene_map.frames(work.manifest("screen")["fields"], histories, genome)
            main["gene-map"] = gene_map.draw(plots["genes"])
            plots["gene_map"] = drawing.as_svg(main["gene-map"])
        plots["pairs"], plots["quality"] = list(map(drawing.as_svg, pairs)), _stored(quality)
        plots["learning"] = _stored(curves.of_training(histories))
        plots["fields"] = _stored(_fields(work, table, genome, entries))
        for name, axes in main.items():
            storage.write(work.path("evaluate", f"{name}.png"), drawing.as_png(axes))
    # The fields in the model come first in the page's list.
    listed = sorted(entries, key=lambda entry: entry.status != funnel.KEPT)
    content = {"plots": plots, "entries": funnel.as_table(listed).to_pylist()}
    content |= {"label": work.settings.label, "threshold": table.target and table.target.threshold}
    storage.write_json(work.path("evaluate", _PLOTS), content)
    return [f"{name}.png" for name in main]


def page(work: Work, verdict: dict[str, Any] | None = None) -> str:
    content = storage.read_json(work.path("evaluate", _PLOTS))
    content["figures"] = storage.read_json(work.path("evaluate", "metrics.json"))
    return render(content | {"genome": Genome.read(work.path("evaluate", "genome.json"))}, verdict)


def _heat_map(table: EncodedTable, pair: Interaction) -> Axes:
    fields = table.named([pair.left, pair.right])
    codes, labels = first_rows(table.side("train", fields), torch.device("cpu"), _ROWS)
    values = labels.double().numpy()
    values = table.target.restored(values) if table.target else values
    return effects.heat_map(fields, codes.numpy(), values, is_rate=not table.target)


def _fields(
    work: Work, table: EncodedTable, genome: Genome, entries: Sequence[funnel.Entry]
) -> Iterable[Plot]:
    alone = {field.name: field.relevance for field in genome.fields}
    kept = [entry for entry in entries if entry.status == funnel.KEPT][:_FIELDS]
    for entry, field in zip(kept, table.named([entry.field for entry in kept]), strict=True):
        caption = f"IV {entry.iv or 0:.3f}"
        if work.settings.model == "cell":
            caption += (
                f"; relevance {alone[field.name]:.3f}"
                if field.name in alone
                else "; only in a pair"
            )
        yield Plot(field.name, effects.weight_of_evidence(field), caption)


def _stored(plots: Iterable[Plot]) -> list[dict[str, str]]:
    return [
        {"name": name, "svg": drawing.as_svg(axes), "caption": text} for name, axes, text in plots
    ]
