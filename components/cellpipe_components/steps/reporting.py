"""A run's report. Its plots are drawn once, and the page is made again with the gate's verdict."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from cellpipe import storage
from cellpipe.errors import redact
from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Scored
from cellpipe.fields import iv
from cellpipe.fields.field import Field, spans
from cellpipe.fields.recoding import Recoding
from cellpipe.labels.weights import mean
from cellpipe.models.blend import Blend
from cellpipe.preparation import funnel
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.table import Table
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.report import curves, drawing, field_effects, gene_map, heat_maps, shown_bins
from cellpipe.report.curves import Plot
from cellpipe.report.page import render
from cellpipe.report.shown_bins import ShownBins
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.ingesting import forms
from cellpipe_components.work import Work

_PLOTS = "plots.json"
_PAIRS, _FIELDS = 6, 72
_ROWS, _CELLS, _HELD_OUT_ROWS = 200_000, 20_000_000, 2000


def draw(
    work: Work,
    trained: Fitted,
    entries: Sequence[funnel.Entry],
    scored: Scored,
) -> list[str]:
    """Store the plots in the evaluate step's folder. Returns the main ones' PNG files."""
    stages = [name for name in work.request.steps[:-1] if "history" in work.manifest(name)]
    learnt = {name: work.result(name, "history", LearningCurve) for name in stages}
    (_, labels, weights), objective = scored, trained.table.objective
    guess = metrics.of_guessing(scored, objective)["logloss" if objective.has_classes else "rmse"]
    plots: dict[str, Any] = {"mean": mean(labels, weights), "guess": guess, "genes": None}
    with drawing.styled():
        quality = list(curves.of_quality(scored, objective))
        maps = list(_heat_maps(work, trained.table, trained.genome))
        plots["pairs"], plots["pair_classes"] = [one for one, _ in maps], [name for _, name in maps]
        main = {plot.name: plot.axes for plot in quality}
        main |= {f"pair-{at}": heat_maps.draw(one) for at, one in enumerate(plots["pairs"], 1)}
        if "genome" in stages:
            searched = work.manifest("screen")["fields"]
            plots["genes"] = gene_map.frames(searched, learnt, trained.genome)
            main["gene-map"] = gene_map.draw(plots["genes"])
            plots["gene_map"] = drawing.as_svg(main["gene-map"])
        plots["quality"] = _stored(quality)
        plots["learning"] = _stored(curves.of_training(learnt))
        plots["fields"] = list(_fields(work, trained, entries))
        for name, axes in main.items():
            storage.write(work.path("evaluate", f"{name}.png"), drawing.as_png(axes))
    # The fields in the model come first in the page's list.
    listed = sorted(entries, key=lambda entry: entry.status != funnel.KEPT)
    ingested = work.result("ingest", "table", Table)
    content = {
        "plots": plots,
        "entries": funnel.as_table(listed).to_pylist(),
        "threshold": getattr(objective, "threshold", None),
        "data": {role: redact(uri) for role, uri in work.request.data.items()},
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "positive": [text for text, meaning in ingested.classes.items() if meaning],
        "classes": objective.names,
        "table_columns": ingested.columns,
        "scorecard": trained.card and trained.card.model_dump(exclude={"columns"}),
        "columns": [field.name for field in trained.coarse],
    }
    storage.write_json(work.path("evaluate", _PLOTS), content)
    return [f"{name}.png" for name in main]


def page(work: Work, verdict: dict[str, Any] | None = None) -> str:
    content = storage.read_json(work.path("evaluate", _PLOTS))
    content["figures"] = run_folder.read_metrics(work.path("evaluate"))
    content["genome"] = Genome.read(work.path("evaluate", "genome.json"))
    return render(content, work.settings, verdict)


def _heat_maps(
    work: Work, table: EncodedTable, genome: Genome
) -> Iterator[tuple[dict[str, Any], str]]:
    """Each with the one of many classes that it shows."""
    objective = table.objective
    for pair in genome.interactions[:_PAIRS]:
        shown = _binned(work, table.named([pair.left, pair.right]), heat_maps.MOST_BINS)
        codes, labels, weights, *_ = table.side("train", [one.field for one in shown]).first(_ROWS)
        views = {name: (labels == at) * 1.0 for at, name in enumerate(objective.names)}
        name = max(
            views, key=lambda one: heat_maps.interaction(shown, codes, views[one]), default=""
        )
        values = views[name] if views else objective.restored(labels.astype(float))
        yield heat_maps.of(shown, codes, values, objective.has_classes, weights), name


def _binned(work: Work, fields: Sequence[Field], most: int) -> list[ShownBins]:
    written = forms(work, fields)
    special = work.settings.special
    return [shown_bins.of_field(f, most, written.get(f.name, ""), special(f.name)) for f in fields]


def _fields(
    work: Work, trained: Fitted, entries: Sequence[funnel.Entry]
) -> Iterator[dict[str, Any]]:
    """The fields of highest IV, and all of a scorecard's."""
    model, table, card = trained.model, trained.table, trained.card
    kept = [entry for entry in entries if entry.status == funnel.KEPT][: None if card else _FIELDS]
    place = {field.name: at for at, field in enumerate(model.fields)}
    places = [place[entry.field] for entry in kept]
    fine, coarse = ([fields[at] for at in places] for fields in (model.fields, trained.coarse))
    if card:
        own = (card.tables[at].bins[0] for at in places)
        binned = [
            shown_bins.of_scorecard(field, bins, work.settings.special(field.name))
            for field, bins in zip(coarse, own, strict=True)
        ]
    else:
        binned = _binned(work, coarse, field_effects.MOST_BINS)

    most = min(_ROWS, _CELLS // spans(fine)[-1].stop)
    codes, labels, weights, *_ = table.side("train", fine).first(most)
    labels = table.objective.restored(labels.astype(np.float64))
    held_out = table.side("valid", model.fields).first(_HELD_OUT_ROWS)
    bins = sum(len(shown.names) for shown in binned)
    trial = field_effects.Trial.of(
        model.margins, held_out.codes, table.objective, bins, held_out.weights
    )
    for entry, at, shown, span in zip(kept, places, binned, spans(fine), strict=True):
        in_bins = Recoding.between([model.fields[at]], [shown.field])(codes[:, span])
        slot = spans(model.fields)[at].start
        values, tried, caption = labels, trial, _caption(work, trained, entry)
        if names := table.objective.names:
            told = int(np.argmax(iv.by_class(shown.field)))
            values, tried = (labels == told) * 1.0, trial.of_class(told)
            caption += f"; for the class {names[told]}"
        effects = field_effects.of_field(
            shown, in_bins, codes[:, span], values, slot, tried, weights, bool(card)
        )
        yield {
            "name": entry.field,
            "place": at,
            "caption": caption,
            **effects,
        }


def _caption(work: Work, trained: Fitted, entry: funnel.Entry) -> str:
    parts, searched = [f"IV {entry.iv or 0:.3f}"], trained.genome.searched
    alone = {field.name: field.relevance for field in searched.fields}
    network = trained.model.members.get("network") if isinstance(trained.model, Blend) else None
    is_idle = network is not None and not network.share
    if work.settings.spec.searches and work.settings.spec.network and not is_idle:
        if entry.field in alone:
            parts.append(f"relevance {alone[entry.field]:.3f}")
        else:
            parts.append(
                "only in a pair" if entry.field in searched.inputs else "only in the trees"
            )
    if way := work.settings.monotone.get(entry.field):
        parts.append(f"the score can only go {way} with it")
    return "; ".join(parts)


def _stored(plots: Iterable[Plot]) -> list[dict[str, str]]:
    return [
        {"name": name, "svg": drawing.as_svg(axes), "caption": text} for name, axes, text in plots
    ]
