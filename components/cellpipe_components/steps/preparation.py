"""The steps from raw files to an encoded table. They need no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cellpipe import storage
from cellpipe.data import cells, views
from cellpipe.data.fields import read_fields, write_fields
from cellpipe.errors import CellpipeError, listing
from cellpipe.preparation import encoded, funnel, rescue
from cellpipe.preparation import ingest as ingesting
from cellpipe.preparation.profile import fit_fields
from cellpipe.preparation.split import SplitPlan, split
from cellpipe.preparation.table import Table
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
    inputs, inherited = (reuse.genome.inputs, reuse.named) if reuse else ([], [])
    return {"table": ingesting.ingest(data, work.settings, folder, inputs, inherited)}


@step
def profile(work: Work, folder: str) -> Mapping[str, object]:
    table, settings = work.result("ingest", "table", Table), work.settings
    name, notes = engines.choose(settings, table.rows * len(table.fields))
    with engines.start(name, settings) as engine:
        sides = split(table, settings, engine, folder)
        if work.request.reuse:
            table, settings = _narrowed(table, settings, work.request.reuse)
        fitted, doubts = fit_fields(table, sides, settings, engine)
        entries = funnel.rank(fitted, table.left_out, settings)
        fields = {one.field.name: one.field for one in fitted}
        funnel.cut(entries, fields, settings, partial(rescue.pairs, table, sides, settings, engine))
    kept = [fields[entry.field] for entry in entries if entry.status == funnel.KEPT]
    views.inputs(settings, kept)  # A model's unmet need is told before the long steps.
    write_fields(f"{folder}/fields.parquet", kept)
    storage.write_table(f"{folder}/iv.parquet", funnel.as_table(entries))
    warnings = [*funnel.warnings(entries, settings), *notes, *sides.warnings, *doubts]
    return {"engine": name, "split": sides, "warnings": warnings}


def _narrowed(table: Table, settings: Settings, reuse: Reuse) -> tuple[Table, Settings]:
    """The champion's fields alone. The split has used them all, so a row keeps its side."""
    inputs = reuse.genome.inputs
    if absent := [name for name in inputs if name not in table.fields]:
        raise CellpipeError(
            f"The champion needs {listing(absent)}, which this data lacks or drops. "
            "Search again with cellpipe run, or the train pipeline."
        )
    others = dict.fromkeys(set(table.fields) - set(inputs), funnel.NOT_REUSED)
    forced = settings.model_copy(update={"keep": inputs, "categorical": reuse.categorical})
    return replace(table, fields=inputs, left_out=table.left_out | others), forced


@step
def encode(work: Work, folder: str) -> Mapping[str, object]:
    table, sides = work.result("ingest", "table", Table), work.result("profile", "split", SplitPlan)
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


def forms(work: Work, names: Sequence[str]) -> dict[str, cells.Form]:
    """How each plain field is written, going by the chunks at the table's ends and its middle."""
    chunks, options = work.result("ingest", "table", Table).chunks, work.settings.input
    seen: dict[str, set[cells.Form]] = {name: set() for name in names}
    for at in {0, len(chunks) // 2, len(chunks) - 1}:
        for name, column in chunks[at].read(names):
            seen[name].add(cells.form(name, column, options))
    return {name: cells.common_form(seen[name]) for name in names}


def iv_table(work: Work) -> list[funnel.Entry]:
    rows = storage.read_table(work.path("profile", "iv.parquet")).to_pylist()
    return [funnel.Entry(**row) for row in rows]
