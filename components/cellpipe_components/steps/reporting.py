"""A run's report. Its plots are drawn once, and the page is made again with the gate's verdict."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from scipy import special

from cellpipe import storage
from cellpipe.data.fields import Field
from cellpipe.evaluation.metrics import Vector
from cellpipe.preparation import funnel
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome, Interaction
from cellpipe.records.history import History
from cellpipe.report import curves, drawing, effects, gene_map
from cellpipe.report.curves import Plot
from cellpipe.report.page import render
from cellpipe_components.work import Work

_PLOTS = "plots.json"
_PAIRS, _FIELDS, _ROWS = 6, 72, 200_000


def draw(
    work: Work,
    table: EncodedTable,
    fields: Sequence[Field],
    genome: Genome,
    entries: Sequence[funnel.Entry],
    outputs: Vector,
    labels: Vector,
) -> list[str]:
    """Store the plots in the evaluate step's folder. Returns the main ones' PNG files."""
    stages = [name for name in work.request.steps[:-1] if "history" in work.manifest(name)]
    histories = {name: work.result(name, "history", History) for name in stages}
    mean, objective = labels.mean(), table.objective
    guess = special.entr([mean, 1 - mean]).sum() if objective.has_classes else labels.std()
    plots: dict[str, Any] = {"mean": mean, "guess": guess, "genes": None}
    with drawing.styled():
        quality = list(curves.of_quality(outputs, labels, objective))
        pairs = [_heat_map(table, pair) for pair in genome.interactions[:_PAIRS]]
        main = {plot.name: plot.axes for plot in quality}
        main |= {f"pair-{place}": axes for place, axes in enumerate(pairs, 1)}
        if "genome" in stages:
            plots["genes"] = gene_map.frames(work.manifest("screen")["fields"], histories, genome)
            main["gene-map"] = gene_map.draw(plots["genes"])
            plots["gene_map"] = drawing.as_svg(main["gene-map"])
        plots["pairs"], plots["quality"] = list(map(drawing.as_svg, pairs)), _stored(quality)
        plots["learning"] = _stored(curves.of_training(histories))
        plots["fields"] = list(_fields(work, fields, genome, entries))
        for name, axes in main.items():
            storage.write(work.path("evaluate", f"{name}.png"), drawing.as_png(axes))
    # The fields in the model come first in the page's list.
    listed = sorted(entries, key=lambda entry: entry.status != funnel.KEPT)
    content = {"plots": plots, "entries": funnel.as_table(listed).to_pylist()}
    content |= {"label": work.settings.label, "threshold": getattr(objective, "threshold", None)}
    storage.write_json(work.path("evaluate", _PLOTS), content)
    return [f"{name}.png" for name in main]


def page(work: Work, verdict: dict[str, Any] | None = None) -> str:
    content = storage.read_json(work.path("evaluate", _PLOTS))
    content["figures"] = run_folder.read_metrics(work.path("evaluate"))
    content["fdr"] = work.settings.scan.fdr
    return render(content | {"genome": Genome.read(work.path("evaluate", "genome.json"))}, verdict)


def _heat_map(table: EncodedTable, pair: Interaction) -> Axes:
    fields = table.named([pair.left, pair.right])
    codes, labels = table.side("train", fields).first(_ROWS)
    values = table.objective.restored(labels.astype(float))
    return effects.heat_map(fields, codes, values, is_rate=table.objective.has_classes)


def _fields(
    work: Work, fields: Sequence[Field], genome: Genome, entries: Sequence[funnel.Entry]
) -> Iterable[dict[str, Any]]:
    alone = {field.name: field.relevance for field in genome.searched.fields}
    by_name, in_network = {field.name: field for field in fields}, genome.searched.inputs
    for entry in [entry for entry in entries if entry.status == funnel.KEPT][:_FIELDS]:
        caption = f"IV {entry.iv or 0:.3f}"
        if entry.field in alone and work.settings.spec.searches:
            caption += f"; relevance {alone[entry.field]:.3f}"
        elif work.settings.spec.searches:
            caption += "; only in a pair" if entry.field in in_network else "; only in the trees"
        bars = effects.weight_of_evidence(by_name[entry.field])
        yield {"name": entry.field, "caption": caption, "bars": bars}


def _stored(plots: Iterable[Plot]) -> list[dict[str, str]]:
    return [
        {"name": name, "svg": drawing.as_svg(axes), "caption": text} for name, axes, text in plots
    ]
