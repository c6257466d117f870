"""The parts of a run's folder that describe and measure its model."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.evaluation import cutoffs, metrics, segments, significance, weak_spots
from cellpipe.evaluation.metrics import Scored
from cellpipe.fairness import audit
from cellpipe.fields.field import write_fields
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.models.blend import Blend
from cellpipe.preparation import funnel
from cellpipe.preparation.splitting.sides import SIDES, TRAIN
from cellpipe.records import run_folder
from cellpipe.scan import crosses, levels
from cellpipe.scorecard import sheet
from cellpipe.values.hashing import Hashes
from cellpipe_components.steps.fitted import Fitted, as_scores
from cellpipe_components.steps.ingesting import forms, raw_table, related, surveyed
from cellpipe_components.steps.preparation import groupings, iv_table
from cellpipe_components.steps.searched import screened
from cellpipe_components.work.folder import Work


def describe(trained: Fitted, folder: str) -> list[str]:
    """Write what the model holds, which takes no scoring. Returns the files' names."""
    trained.genome.write(f"{folder}/genome.json")
    write_fields(f"{folder}/fields.parquet", trained.coarse)
    if trained.card:
        written = sheet.as_csv(trained.card, trained.table.objective.has_classes)
        storage.write(f"{folder}/{sheet.FILE}", written.encode())
    return ["genome.json", "fields.parquet", *[sheet.FILE] * bool(trained.card)]


def measure(
    work: Work, trained: Fitted, folder: str
) -> tuple[list[str], list[funnel.Entry], Scored]:
    """Write the figures. Returns (the files' names, the funnel, the last side's outputs)."""
    table, run_settings = trained.table, work.settings
    genome, entries, objective = trained.genome, iv_table(work), table.objective
    funnel.narrow(entries, screened(work), "screened out")
    unused = "pruned by the search" if run_settings.spec.searches else funnel.NOT_TAKEN
    funnel.narrow(entries, genome.inputs, unused)
    funnel.restore(entries, genome.inputs)
    sides = [side for side in ("valid", "test") if table.split.rows(side)]
    scored, members = _scored(trained, sides)
    figures: dict[str, Any] = {side: metrics.all_figures(scored[side], objective) for side in sides}
    figures["members"] = members
    figures["guessing"] = metrics.of_guessing(scored[sides[-1]], objective)
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    if tables := related(work).figures:
        figures["related"] = tables
    figures["refitted_on"] = trained.refitted_on
    figures["left_out"] = table.split.left_out
    figures |= _by_client(work, trained, sides[-1], scored[sides[-1]])
    aside = funnel.DROPPED, funnel.WEIGHT, funnel.PROTECTED
    figures["fields"] = {
        "raw": sum(entry.status not in aside for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened(work)),
        "final": len(trained.coarse),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in work.request.steps[:-1]}
    profiled = work.manifest("profile")
    figures |= {
        "model": run_settings.model,
        "engine": profiled["engine"],
        "warnings": surveyed(work).without_cells(profiled["warnings"]),
    }
    if objective.names:
        figures["classes"] = metrics.by_class(scored[sides[-1]], objective.names)
    elif objective.has_classes:
        figures["cutoffs"] = _by_cutoff(work, trained, scored[sides[-1]])
    if segment := run_settings.segment:
        figures["segments"] = _by_segment(work, trained, sides[-1], scored[sides[-1]], segment)
        if not figures["segments"]:
            figures["warnings"].append(f"The table has no plain column {segment!r} for --segment.")
    figures["weak_spots"] = weak_spots_of(work, trained, scored)
    if protected := groupings(work):
        figures["fairness"] = audit.of_model(trained.model, table, protected, scored, run_settings)
        figures["warnings"] += audit.warnings(figures["fairness"])
    if "history" in work.request.steps:
        figures["crosses"] = work.manifest("history")["crosses"]
    storage.write_json(f"{folder}/{run_folder.METRICS}", figures, run_folder.METRICS_FORMAT)
    storage.write(f"{folder}/iv.csv", funnel.as_csv(entries).encode())
    return [*describe(trained, folder), run_folder.METRICS, "iv.csv"], entries, scored[sides[-1]]


def write_crosses(work: Work, trained: Fitted, folder: str) -> list[str]:
    """Of the pairs without a list. Returns the file's name, if there are any."""
    table, genome = trained.table, trained.genome.searched
    if not genome.interactions:
        return []
    plain = [field for field in table.named(genome.inputs) if not field.length]
    place = {field.name: at for at, field in enumerate(plain)}
    pairs = [
        (place[pair.left], place[pair.right])
        for pair in genome.interactions
        if pair.left in place and pair.right in place
    ]
    if not pairs:
        return []
    learnt = []
    for contrast in table.objective.contrasts:
        codes, labels, *_ = table.drawn("train", plain, contrast).first(levels.ROWS)
        objective = table.objective if contrast is None else BINARY
        learnt.append(
            crosses.fit([field.drawn(contrast) for field in plain], codes, labels, pairs, objective)
        )
    # A pair has one column, which is for the class that it moves most.
    strongest = [max(each, key=lambda one: one.values.std()) for each in zip(*learnt, strict=True)]
    crosses.write(f"{folder}/{crosses.FILE}", strongest)
    return [crosses.FILE]


def _scored(trained: Fitted, sides: list[str]) -> tuple[dict[str, Scored], dict[str, Any]]:
    """(each side's outputs, the share and the figures of each member of a blend)."""
    scored, members = {}, dict[str, Any]()
    if isinstance(trained.model, Blend):
        members = {name: {"share": one.share} for name, one in trained.model.members.items()}
    for side in sides:
        scored[side], by_member = trained.with_members(side)
        for name, alone in by_member.items():
            members[name][side] = metrics.main_figures(alone, trained.table.objective)
    return scored, members


def _by_cutoff(work: Work, trained: Fitted, scored: Scored) -> list[dict[str, float]]:
    objective, card = trained.table.objective, trained.card
    rows = cutoffs.table(scored, work.settings.adverse_sign)
    for row in rows:
        logit = row.pop("logit")
        row["probability"] = float(objective.scores(np.array(logit)))
        if card:
            row["points"] = card.points([round((logit - card.intercept) / card.slope)]).item()
    return rows


def _by_client(work: Work, trained: Fitted, side: str, scored: Scored) -> dict[str, Any]:
    """The first figure's interval, and the figures of the known and of the new clients."""
    table, splitter = trained.table, trained.table.split.splitter
    if not splitter.clients:
        return _interval(scored, table.objective, None)
    every = map(splitter.marks, raw_table(work).chunks)
    marks = [one.take(one.sides == SIDES.index(side)) for one in every]
    order = table.order(side, marks)
    clients, first_sides = (
        np.concatenate([getattr(one, name) for one in marks])[order]
        for name in ("clients", "first_sides")
    )
    is_known = (first_sides == TRAIN) & (not splitter.clients.repeats)
    found: dict[str, Any] = {
        "columns": splitter.clients.columns,
        "together": splitter.clients.is_together,
    }
    for name, rows in (("known", is_known), ("new", ~is_known)):
        if rows.any():
            found[name] = metrics.main_figures(scored.take(rows), table.objective)
            found[name] |= {"rows": int(rows.sum()), "clients": len(np.unique(clients[rows]))}
    return {"clients": found} | _interval(scored, table.objective, clients)


def _interval(scored: Scored, objective: Objective, clients: Hashes | None) -> dict[str, Any]:
    outputs, labels, weights = scored
    if labels.min() == labels.max():
        return {}
    level = significance.level(outputs, labels, objective, weights, clients)
    most = 1 if objective.figures[0] == "auc" else np.inf
    return {"interval": [max(level.low, 0), min(level.high, most)]}


def _by_segment(
    work: Work, trained: Fitted, side: str, scored: Scored, name: str
) -> list[dict[str, Any]]:
    """The column need not be a field, so it comes from the raw rows. Nothing, if they lack it."""
    raw, table, columns, marks = raw_table(work), trained.table, [], []
    for chunk in raw.chunks:
        own = table.split.splitter.marks(chunk)
        if (own.sides == SIDES.index(side)).any():
            if raw.left_out.get(name) == funnel.UNSUPPORTED or name not in chunk.columns():
                return []
            columns += [column for _, column in chunk.read([name])]
            marks.append(own)
    if any(pa.types.is_nested(column.type) for column in columns):
        return []
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    column = pa.concat_arrays(columns).take(order := table.order(side, marks))
    clients = [one.clients for one in marks if one.clients is not None]
    grouping = segments.grouped(
        name, column, work.settings.input, np.concatenate(clients)[order] if clients else None
    )
    return segments.figures(*grouping, as_scores(scored, table.objective), table.objective)


def weak_spots_of(work: Work, trained: Fitted, scored: dict[str, Scored]) -> list[dict[str, Any]]:
    """The model's own fields come first, but it may also be weak for lack of another."""
    table, special = trained.table, work.settings.special
    fields = table.named(list(dict.fromkeys(one.name for one in trained.coarse + table.fields)))
    written = partial(forms, work)
    return weak_spots.find(scored, table.side, fields, table.objective, special, written)


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}
