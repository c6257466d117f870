"""The trees' table: fine fields, crosses and their history. This step needs no torch."""

from collections.abc import Mapping

from cellpipe.fields import rates
from cellpipe.fields.buckets import default_min_count
from cellpipe.fields.field import Field, read_fields, write_fields
from cellpipe.preparation import counting, crosses, encoded, funnel, rare_values
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.refine import refine
from cellpipe.preparation.split import SplitPlan
from cellpipe.preparation.table import Table
from cellpipe.records.genome import Genome
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import encoded_table, iv_table
from cellpipe_components.steps.searched import network_genome, screened
from cellpipe_components.work import Work, engines
from cellpipe_components.work.folder import step

FINE, COARSE, RATES = "fields.parquet", "coarse.parquet", "rates.parquet"


@step
def history(work: Work, folder: str) -> Mapping[str, object]:
    """The trees read the `narrow` fields, and may take some of the `others`."""
    raw, table, settings = raw_table(work), encoded_table(work), work.settings
    genome = network_genome(work, table)
    with engines.start(engines.at_hand(work.manifest("profile")["engine"]), settings) as engine:
        fine, coarse = _fields(work, raw, table, engine)
        write_fields(uri := f"{folder}/{FINE}", fine)
        write_fields(f"{folder}/{COARSE}", coarse)
        width = sum(field.slots for field in table.fields)
        shards = encoded.write(raw, table.split, uri, settings.input, engine, folder, width)
        refined = EncodedTable(folder, fine, shards, table.split)

        needed, first = _first_inputs(work, genome, fine, coarse)
        plain = [field for field in fine if not field.length]
        pairs = [(pair.left, pair.right) for pair in genome.interactions]
        # A cross's label rate can go either way along a number.
        crossed = [f for f in plain if f.name in first and f.name not in settings.monotone]
        grown = crosses.grow(refined, crossed, pairs, settings.trees)
        needed.update(*grown)
        usable = [f for f in plain if f.name in needed or not rare_values.is_noise(f)] or plain[:1]
        singles = [(field.name,) for field in usable if field.kind != "number"]
        train, min_count = refined.learning("train", usable), settings.trees.min_count
        tables = counting.count(
            train, usable, [*singles, *grown], min_count, engine, table.objective
        )
    rates.write_tables(f"{folder}/{RATES}", tables)
    names = [field.name for field in usable]
    narrow = [name for name in names if name in first] or names[:1]
    others = [name for name in names if name not in narrow]
    return {"shards": shards, "crosses": grown, "narrow": narrow, "others": others}


def fine_table(work: Work) -> EncodedTable:
    return EncodedTable(
        work.path("history"),
        read_fields(work.path("history", FINE)),
        work.manifest("history")["shards"],
        work.result("profile", "split", SplitPlan),
    )


def _fields(
    work: Work, raw: Table, table: EncodedTable, engine: Engine
) -> tuple[list[Field], list[Field]]:
    """(fine, coarse): the fields that IV kept, and the ids that it dropped too soon."""
    dropped = [
        Field(entry.field, "category" if entry.kind == "category" else "id")
        for entry in iv_table(work)
        if entry.field in raw.fields
        and (
            entry.status == funnel.UNIQUE
            or (entry.status == funnel.LOW_IV and entry.kind != "number")
        )
    ]
    refined = refine(raw, table.split, [*table.fields, *dropped], work.settings, engine)
    fine, coarse = refined[: len(table.fields)], list(table.fields)
    min_count = work.settings.profile.min_count or default_min_count(table.split.effective_rows)
    for field in refined[len(table.fields) :]:
        if not field.counts.size:
            continue
        if rare_values.matter(field, frequent := rare_values.coarsened(field, min_count)):
            fine.append(field)
            coarse.append(frequent)
    return fine, coarse


def _first_inputs(
    work: Work, genome: Genome, fine: list[Field], coarse: list[Field]
) -> tuple[set[str], set[str]]:
    """(the fields that are inputs in any case, those and the next that fit `trees.max_fields`)."""
    settings = work.settings
    needed = settings.forced.union(genome.inputs if settings.spec.network else [])
    needed.update(screened(work) if work.request.reuse else [])
    rescued = [f.name for f, was in zip(fine, coarse, strict=True) if rare_values.matter(f, was)]
    more = [name for name in dict.fromkeys([*rescued, *screened(work)]) if name not in needed]
    cap = settings.trees.max_fields
    return needed, needed.union(more[: max(cap - len(needed), 0)] if cap else more)
