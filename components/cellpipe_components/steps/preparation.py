"""The steps from a raw table to an encoded table. They need no torch."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import views
from cellpipe.fields.field import read_fields, write_fields
from cellpipe.preparation import deriving, encoded, funnel, rescue
from cellpipe.preparation.profile import fit_fields
from cellpipe.preparation.split import SplitPlan, split
from cellpipe.preparation.table import Table
from cellpipe.settings import Settings
from cellpipe_components.steps.ingesting import raw_table, surveyed
from cellpipe_components.work import engines
from cellpipe_components.work.folder import Work, step
from cellpipe_components.work.reuse import Reuse


@step
def profile(work: Work, folder: str) -> Mapping[str, object]:
    table, settings, survey = raw_table(work), work.settings, surveyed(work)
    name, notes = engines.choose(settings, table.rows * len(table.fields))
    with engines.start(name, settings) as engine:
        sides = split(table, settings, engine, folder)
        if reuse := work.request.reuse:
            table, settings = _narrowed(table, settings, reuse)
            fitted, doubts = fit_fields(table, sides, settings, engine, reuse.transforms)
        else:
            table = deriving.without_texts(table, settings)
            fitted, doubts = deriving.fit(table, survey.transforms, sides, settings, engine)
        entries = funnel.rank(fitted, table.left_out, settings)
        fields = {one.field.name: one.field for one in fitted}
        deriving.judge(entries, fields, settings)
        funnel.cut(entries, fields, settings, partial(rescue.pairs, table, sides, settings, engine))
    kept = [fields[entry.field] for entry in entries if entry.status == funnel.KEPT]
    views.inputs(settings, kept)  # A model's unmet need is told before the long steps.
    write_fields(f"{folder}/fields.parquet", kept)
    storage.write_table(f"{folder}/iv.parquet", funnel.as_table(entries))
    warnings = [*funnel.warnings(entries, settings), *notes, *sides.warnings]
    warnings += [*survey.warnings, *doubts]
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


def iv_table(work: Work) -> list[funnel.Entry]:
    rows = storage.read_table(work.path("profile", "iv.parquet")).to_pylist()
    return [funnel.Entry(**row) for row in rows]
