"""The steps that run on an engine: from a raw table to shards, and then its history fields."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.fairness import grouping
from cellpipe.fields import rates, views, vocabularies
from cellpipe.fields.field import read_fields, write_fields
from cellpipe.preparation import (
    combining,
    counting,
    crosses,
    deriving,
    encoded,
    funnel,
    rescue,
    roles,
)
from cellpipe.preparation.privacy import holders
from cellpipe.preparation.profile import Fitted, fit_fields
from cellpipe.preparation.relating import joining
from cellpipe.preparation.relating.joining import Related
from cellpipe.preparation.relating.linking import Source
from cellpipe.preparation.split import split
from cellpipe.preparation.splitting.sides import SplitPlan
from cellpipe.preparation.table import Table
from cellpipe.records.genome import Genome
from cellpipe.records.protected import Grouping
from cellpipe.related.definitions import Relations
from cellpipe.scan import directions
from cellpipe.settings import Settings
from cellpipe_components.steps.ingesting import main_table, raw_table, related, surveyed
from cellpipe_components.steps.searched import network_genome, screened
from cellpipe_components.work import checkpoints, engines, pacing
from cellpipe_components.work.folder import Work, step
from cellpipe_components.work.reuse import Reuse

RATES = "rates.parquet"
_COARSE, _FINE = "fields.parquet", "fine.parquet"


@step
def profile(work: Work, folder: str) -> Mapping[str, object]:
    table, settings, survey = main_table(work), work.settings, surveyed(work)
    sources, joined = work.result("ingest", "sources", list[Source]), Related()
    cells = table.rows * len(table.fields) + sum(source.cells for source in sources)
    name, notes = engines.choose(settings, cells)
    with engines.start(name, settings) as engine:
        sides = split(table, settings, engine, folder, is_split_by_fields(work))
        needed = settings.forced.union(reuse.columns if (reuse := work.request.reuse) else [])
        table = roles.with_clients(table, sides.splitter.clients, needed)
        if sources:
            reused = reuse.relations.aggregates if reuse else None
            joined = joining.train(table, sources, sides, settings, engine, folder, reused)
            table, settings = joined.added_to(table), joined.told(settings)
        if reuse:
            table, settings = _narrowed(table, settings, reuse)
            fitted, doubts = fit_fields(table, sides, settings, engine, reuse.transforms)
            fitted = holders.counted(fitted, table, sides.splitter, settings.input, engine)
        else:
            table = deriving.without_texts(table, settings)
            fitted, doubts = deriving.fit(table, survey.transforms, sides, settings, engine)
        entries = funnel.rank(fitted, table.left_out, settings)
        fields = {one.field.name: one.field for one in fitted}
        deriving.judge(entries, fields, settings)
        funnel.cut(entries, fields, settings, partial(rescue.pairs, table, sides, settings, engine))
        kept = [entry.field for entry in entries if entry.status == funnel.KEPT]
        combined: list[Fitted] = []
        if settings.derive and not reuse:
            found = combining.choose(table, sides, settings, engine, [fields[n] for n in kept])
            if found:
                combined, _ = fit_fields(replace(table, fields=[]), sides, settings, engine, found)
    entries = funnel.with_offered(entries, combined, settings)
    # A model's unmet need is told before the long steps.
    views.inputs(settings, [fields[name] for name in kept])
    by_name = {one.field.name: one for one in fitted}
    chosen = [by_name[name] for name in kept + funnel.spare(entries, by_name)]
    chosen += combined
    if not checkpoints.are_set_aside(work.uri):  # Those have learnt the codes in their old order.
        chosen = list(map(holders.shuffled, chosen))
    write_fields(f"{folder}/{_COARSE}", [one.field for one in chosen], hides=False)
    write_fields(f"{folder}/{_FINE}", [one.fine for one in chosen], hides=False)
    storage.write_table(f"{folder}/iv.parquet", funnel.as_table(entries))
    warnings = [*joined.leaks(entries, settings), *notes, *sides.warnings]
    warnings += [*survey.warnings, *doubts, *joined.warnings]
    return {
        "engine": name,
        "split": sides,
        "related": joined,
        "kept": len(kept),
        "warnings": warnings,
    }


def is_split_by_fields(work: Work) -> bool:
    """As the champion's rows were, or those that a checkpoint of an earlier release has learnt."""
    reuse = work.request.reuse
    return bool(reuse and reuse.is_split_by_fields) or checkpoints.are_set_aside(work.uri)


def _narrowed(table: Table, settings: Settings, reuse: Reuse) -> tuple[Table, Settings]:
    """The champion's fields alone. The split has used them all, so a row keeps its side."""
    inputs, derived = reuse.genome.inputs, {one.name for one in reuse.transforms}
    plain = [name for name in inputs if name not in derived]
    # The time column is no field, but one may be derived from it.
    present = {*table.fields, *({settings.time_column} - {*plain})}
    if absent := [name for name in [*reuse.columns, *reuse.relations.names] if name not in present]:
        raise CellpipeError(
            f"The champion needs {listing(absent)}, which this data lacks or drops. "
            "Search again with cellpipe run, or the train pipeline."
        )
    others = dict.fromkeys(set(table.fields) - set(inputs), funnel.NOT_REUSED)
    forced = settings.model_copy(update={"keep": inputs, "categorical": reuse.categorical})
    return replace(table, fields=plain, left_out=table.left_out | others), forced


@step
def encode(work: Work, folder: str) -> Mapping[str, object]:
    table, settings = _not_yet_encoded(work), work.settings
    width = sum(field.slots for field in table.fields)
    with engines.start(work.manifest("profile")["engine"], settings) as engine:
        groups = grouping.fit(raw := raw_table(work), table.split, settings, engine)
        groups_of = partial(grouping.of_chunk, groups, settings.input) if groups else None
        shards = encoded.write(
            raw, table.split, table.fine, width, settings.input, engine, folder, groups_of
        )
    if settings.monotone:
        plain = [field for field in table.fields if not field.length]
        fields = [
            f for at, f in enumerate(plain) if at < directions.FIELDS or f.name in settings.monotone
        ]
        rows = replace(table, shards=shards).drawn("train", fields).first(directions.ROWS)
        directions.check([field.drawn() for field in fields], rows.codes, rows.labels, settings)
    effort = pacing.effort(settings, table.split.rows("train"), width)
    return {"shards": shards, "groupings": groups, "effort": effort}


@step
def history(work: Work, folder: str) -> Mapping[str, object]:
    """The trees read the `narrow` fields, and may take some of the `others`."""
    table, settings = encoded_table(work), work.settings
    genome = network_genome(work, table)
    needed, first = _first_inputs(work, genome, table)
    plain = [field for field in table.fine if not field.length]
    pairs = [(pair.left, pair.right) for pair in genome.interactions]
    # A cross's label rate can go either way along a number.
    crossed = [f for f in plain if f.name in first and f.name not in settings.monotone]
    grown = crosses.grow(table, crossed, pairs, settings.trees)
    needed.update(*grown)
    usable = [f for f in plain if f.name in needed or not vocabularies.is_noise(f)] or plain[:1]
    counted = [*((field.name,) for field in usable if field.kind != "number"), *grown]
    train, least = table.learning("train", usable), settings.trees.min_count
    with engines.start(engines.at_hand(work.manifest("profile")["engine"]), settings) as engine:
        tables = counting.count(train, usable, counted, least, engine, table.objective)
    rates.write_tables(f"{folder}/{RATES}", tables)
    names = [field.name for field in usable]
    # These may matter only together with others, which quick trees will show.
    silent = {f.name for f in usable if f.name not in needed and vocabularies.is_silent(f)}
    narrow = [name for name in names if name in first and name not in silent] or names[:1]
    combined = [f.name for f in table.spare if f.kind == "number"]
    others = [name for name in names if name not in narrow and name not in combined]
    return {"crosses": grown, "narrow": narrow, "others": others, "combined": combined}


def _first_inputs(
    work: Work, genome: Genome, table: encoded.EncodedTable
) -> tuple[set[str], set[str]]:
    """(the fields that are inputs in any case, those and the next that fit `trees.max_fields`)."""
    settings = work.settings
    needed = settings.forced.union(Genome([], genome.interactions).inputs)
    needed.update(screened(work) if work.request.reuse else [])
    paired = zip(table.fine, table.fields + table.spare, strict=True)
    ids = [fine.name for fine, coarse in paired if vocabularies.rare_values_matter(fine, coarse)]
    more = [
        name
        for name in dict.fromkeys(
            [*genome.searched.inputs * settings.spec.searches, *ids, *screened(work)]
        )
        if name not in needed
    ]
    cap = settings.trees.max_fields
    return needed, needed.union(more[: max(cap - len(needed), 0)] if cap else more)


def with_aggregates(work: Work, wanted: Relations) -> Table:
    """The raw table with another model's aggregates too, as far as today's tables give them."""
    table, ours = raw_table(work), related(work)
    if not (lacking := ours.relations.able_to_give(wanted.aggregates)).aggregates:
        return table
    with engines.start(
        engines.at_hand(work.manifest("profile")["engine"]), work.settings
    ) as engine:
        folder = work.path("profile", "champion")
        beside, _ = joining.computed(lacking, ours.parts, table.chunks, engine, folder)
    return replace(Related(lacking, beside=beside).added_to(table), fields=table.fields)


def encoded_table(work: Work) -> encoded.EncodedTable:
    shards, groups = work.manifest("encode")["shards"], groupings(work)
    factors = grouping.factors(groups, work.settings.fairness.reweigh)
    return replace(_not_yet_encoded(work), shards=shards, protected=len(groups), factors=factors)


def groupings(work: Work) -> list[Grouping]:
    return work.result("encode", "groupings", list[Grouping]) if work.settings.protected else []


def _not_yet_encoded(work: Work) -> encoded.EncodedTable:
    coarse, fine = (read_fields(work.path("profile", name)) for name in (_COARSE, _FINE))
    kept, sides = work.manifest("profile")["kept"], work.result("profile", "split", SplitPlan)
    return encoded.EncodedTable(work.path("encode"), coarse[:kept], coarse[kept:], fine, {}, sides)


def iv_table(work: Work) -> list[funnel.Entry]:
    rows = storage.read_table(work.path("profile", "iv.parquet")).to_pylist()
    return [funnel.Entry(**row) for row in rows]
