"""The parts of a run's folder that describe and measure its model."""

from typing import Any

from cellpipe import storage
from cellpipe.evaluation import metrics
from cellpipe.evaluation.metrics import Scored
from cellpipe.fields.field import write_fields
from cellpipe.labels.objective import BINARY
from cellpipe.models.blend import Blend
from cellpipe.preparation import funnel
from cellpipe.records import run_folder
from cellpipe.scan import crosses, levels
from cellpipe.scorecard import sheet
from cellpipe_components.steps import breakdowns
from cellpipe_components.steps.fitted import Fitted
from cellpipe_components.steps.preparation import encoded_table, iv_table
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
    table, run_settings = encoded_table(work), work.settings
    genome, entries, objective = trained.genome, iv_table(work), table.objective
    funnel.narrow(entries, screened(work), "screened out")
    unused = "pruned by the search" if run_settings.spec.searches else "not read by this model"
    funnel.narrow(entries, genome.inputs, unused)
    funnel.restore(entries, genome.inputs)
    sides = [side for side in ("valid", "test") if table.split.rows(side)]
    scored, members = _scored(trained, sides)
    figures: dict[str, Any] = {side: metrics.all_figures(scored[side], objective) for side in sides}
    figures["members"] = members
    figures["rows"] = {side: table.split.rows(side) for side in table.split.counts}
    figures["fields"] = {
        "raw": sum(entry.status not in (funnel.DROPPED, funnel.WEIGHT) for entry in entries),
        "after_iv": len(table.fields),
        "after_screen": len(screened(work)),
        "final": len(trained.coarse),
    }
    figures["stages"] = {name: _stage(work.manifest(name)) for name in work.request.steps[:-1]}
    profiled = work.manifest("profile")
    figures |= {
        "model": run_settings.model,
        "engine": profiled["engine"],
        "warnings": profiled["warnings"],
    }
    if objective.names:
        figures["classes"] = metrics.by_class(scored[sides[-1]], objective.names)
    elif objective.has_classes:
        figures["cutoffs"] = breakdowns.by_cutoff(work, trained, scored[sides[-1]])
    if segment := run_settings.segment:
        figures["segments"] = breakdowns.by_segment(work, trained, sides[-1], segment)
        if not figures["segments"]:
            figures["warnings"].append(f"The table has no plain column {segment!r} for --segment.")
    if "history" in work.request.steps:
        figures["crosses"] = work.manifest("history")["crosses"]
    storage.write_json(f"{folder}/{run_folder.METRICS}", figures, run_folder.METRICS_FORMAT)
    storage.write(f"{folder}/iv.csv", funnel.as_csv(entries).encode())
    return [*describe(trained, folder), run_folder.METRICS, "iv.csv"], entries, scored[sides[-1]]


def write_crosses(work: Work, trained: Fitted, folder: str) -> list[str]:
    """Of the pairs without a list. Returns the file's name, if there are any."""
    table, genome = encoded_table(work), trained.genome.searched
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
        codes, labels = table.drawn("train", plain, contrast).first(levels.ROWS)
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
    model, table, objective = trained.model, trained.table, trained.table.objective
    if not isinstance(model, Blend):
        return {side: trained.outputs(side) for side in sides}, {}
    members: dict[str, Any] = {name: {"share": one.share} for name, one in model.members.items()}
    scored = {}
    for side in sides:
        by_member = model.by_member(table.side(side, model.fields))
        for name, alone in by_member.items():
            members[name][side] = metrics.main_figures(alone.restored(objective), objective)
        mixed = model.mixed({name: one.outputs for name, one in by_member.items()})
        scored[side] = alone._replace(outputs=mixed).restored(objective)
    return scored, members


def _stage(manifest: dict[str, Any]) -> dict[str, float]:
    rows_seen = manifest["history"]["rows_seen"] if "history" in manifest else 0
    return {"seconds": manifest["seconds"], "rows_seen": rows_seen}
