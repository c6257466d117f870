"""The steps from raw files to an encoded table. They need no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cellpipe import storage
from cellpipe.data import cells, views
from cellpipe.data.fields import Field, read_fields, write_fields
from cellpipe.errors import CellpipeError, listing
from cellpipe.preparation import deriving, encoded, funnel, rescue
from cellpipe.preparation import ingest as ingesting
from cellpipe.preparation.profile import fit_fields
from cellpipe.preparation.split import SplitPlan, split
from cellpipe.preparation.survey import Champion, Survey, survey
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe_components.work import engines, locations
from cellpipe_components.work.folder import Work, step
from cellpipe_components.work.request import Reuse


@step
def ingest(work: Work, folder: str) -> Mapping[str, object]:
    data = {
        role: locations.as_files(uri, work.settings, f"{folder}/{role}")
        for role, uri in work.request.data.items()
    }
    reuse = work.request.reuse
    inputs, inherited = (reuse.columns, reuse.named) if reuse else ([], [])
    table = ingesting.ingest(data, work.settings, folder, inputs, inherited)
    champion = Champion(reuse.notations, reuse.categorical, inputs) if reuse else None
    return {"table": table, "survey": survey(table, work.settings, champion)}


def raw_table(work: Work) -> Table:
    """Its chunks give what the cells mean, however they are written."""
    table = work.result("ingest", "table", Table)
    return table.surveyed(_survey(work).notations, work.settings.input)


def _survey(work: Work) -> Survey:
    """A run that an earlier release began has none."""
    is_there = "survey" in work.manifest("ingest")
    return work.result("ingest", "survey", Survey) if is_there else Survey()


@step
def profile(work: Work, folder: str) -> Mapping[str, object]:
    table, settings, surveyed = raw_table(work), work.settings, _survey(work)
    name, notes = engines.choose(settings, table.rows * len(table.fields))
    with engines.start(name, settings) as engine:
        sides = split(table, settings, engine, folder)
        if reuse := work.request.reuse:
            table, settings = _narrowed(table, settings, reuse)
            fitted, doubts = fit_fields(table, sides, settings, engine, reuse.transforms)
        else:
            table = deriving.without_texts(table, settings)
            fitted, doubts = deriving.fit(table, surveyed.transforms, sides, settings, engine)
        entries = funnel.rank(fitted, table.left_out, settings)
        fields = {one.field.name: one.field for one in fitted}
        deriving.judge(entries, fields, settings)
        funnel.cut(entries, fields, settings, partial(rescue.pairs, table, sides, settings, engine))
    kept = [fields[entry.field] for entry in entries if entry.status == funnel.KEPT]
    views.inputs(settings, kept)  # A model's unmet need is told before the long steps.
    write_fields(f"{folder}/fields.parquet", kept)
    storage.write_table(f"{folder}/iv.parquet", funnel.as_table(entries))
    warnings = [*funnel.warnings(entries, settings), *notes, *sides.warnings]
    warnings += [*surveyed.warnings, *doubts]
    return {"engine": name, "split": sides, "warnings": warnings}


def _narrowed(table: Table, settings: Settings, reuse: Reuse) -> tuple[Table, Settings]:
    """The champion's fields alone. The split has used them all, so a row keeps its side."""
    inputs, derived = reuse.genome.inputs, {one.name for one in reuse.transforms}
    plain = [name for name in inputs if name not in derived]
    # The time column is no field, but one may be derived from it.
    present = {*table.fields, *({settings.time_column} - {*plain})}
    if absent := [name for name in reuse.columns if name not in present]:
        raise CellpipeError(
            f"The champion needs {listing(absent)}, which this data lacks or drops. "
            "Search again with cellpipe run, or the train pipeline."
        )
    others = dict.fromkeys(set(table.fields) - set(inputs), funnel.NOT_REUSED)
    forced = settings.model_copy(update={"keep": inputs, "categorical": reuse.categorical})
    return replace(table, fields=plain, left_out=table.left_out | others), forced


@step
def encode(work: Work, folder: str) -> Mapping[str, object]:
    table, sides = raw_table(work), work.result("profile", "split", SplitPlan)
    fields = work.path("profile", "fields.parquet")
    with engines.start(work.manifest("profile")["engine"], work.settings) as engine:
        return {"shards": encoded.write(table, sides, fields, work.settings.input, engine, folder)}


def encoded_table(work: Work) -> encoded.EncodedTable:
    return encoded.EncodedTable(
        work.path("encode"),
        read_fields(work.path("profile", "fields.parquet")),
        work.manifest("encode")["shards"],
        work.result("profile", "split", SplitPlan),
    )


def forms(work: Work, fields: Sequence[Field]) -> dict[str, cells.Form]:
    """How each field but a list is written."""
    derived = {field.name: field.transform.form for field in fields if field.transform}
    names = [field.name for field in fields if not (field.length or field.transform)]
    seen: dict[str, set[cells.Form]] = {name: set() for name in names}
    for chunk in _ends_and_middle(raw_table(work)):
        for name, column in chunk.read(names):
            seen[name].add(cells.form(name, column, work.settings.input))
    return derived | {name: cells.common_form(seen[name]) for name in names}


def spellings(work: Work, fields: Sequence[Field]) -> dict[str, dict[str, str]]:
    """For each category, the raw texts that are read as others. ONNX alone must know them too."""
    notations = _survey(work).notations
    categories = (field.name for field in fields if field.kind == "category")
    found: dict[str, dict[str, str]] = {name: {} for name in categories if name in notations}
    for chunk in _ends_and_middle(work.result("ingest", "table", Table)):
        for name, column in chunk.read(list(found)):
            found[name] |= notations[name].spellings(name, column, work.settings.input)
    known = {field.name: {"", *field.values} for field in fields if found.get(field.name)}
    return {
        name: {raw: text for raw, text in found[name].items() if text in values}
        for name, values in known.items()
    }


def _ends_and_middle(table: Table) -> list[Chunk]:
    last = len(table.chunks) - 1
    return [table.chunks[at] for at in sorted({0, (last + 1) // 2, last})]


def iv_table(work: Work) -> list[funnel.Entry]:
    rows = storage.read_table(work.path("profile", "iv.parquet")).to_pylist()
    return [funnel.Entry(**row) for row in rows]
