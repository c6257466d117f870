"""The aggregates that stand beside a table's own columns: tried, chosen and computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cellpipe.errors import CellpipeError, listing, suggestion
from cellpipe.preparation import funnel
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.funnel import Entry
from cellpipe.preparation.relating import candidates, choosing, partitions
from cellpipe.preparation.relating.linking import Source
from cellpipe.preparation.relating.partitions import Parts
from cellpipe.preparation.splitting import marking
from cellpipe.preparation.splitting.marking import Stored
from cellpipe.preparation.splitting.sides import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import events
from cellpipe.related.computing import Computation
from cellpipe.related.definitions import Aggregate, Link, Relations
from cellpipe.related.primitives import PRIMITIVES
from cellpipe.related.spans import Span
from cellpipe.settings import Settings
from cellpipe.values import cells
from cellpipe.values.categories import Category
from cellpipe.values.schema import Schema

_SAMPLE_CELLS, _FEWEST_ROWS, _MOST_ROWS, _WINDOW_ROWS = 30_000_000, 5000, 50_000, 5000
# The share of the rows that may be later than a table in training.
_STALE = 0.2


@dataclass(frozen=True)
class Related:
    """What a run has made of its related tables."""

    relations: Relations = field(default_factory=Relations)
    parts: dict[str, Parts] = field(default_factory=dict)
    beside: dict[str, str] = field(default_factory=dict)
    """For each aggregate, the folder with its values."""
    figures: dict[str, dict[str, int | float]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def added_to(self, table: Table) -> Table:
        categories = dict.fromkeys(self.relations.categories, Category())
        schema = replace(table.schema, columns=table.schema.columns | categories)
        return table.widened(self.beside, schema)

    def leaks(self, entries: Sequence[Entry], settings: Settings) -> list[str]:
        """The funnel's warnings, with one for the most suspect aggregate of each table."""
        by_name, first = {one.name: one for one in self.relations.aggregates}, dict[str, Entry]()
        for entry in sorted(entries, key=lambda entry: not entry.leaks):
            if entry.field in by_name and funnel.warnings([entry], settings):
                first.setdefault(by_name[entry.field].table, entry)
        found = funnel.warnings([one for one in entries if one.field not in by_name], settings)
        for name, entry in first.items():
            columns = [f"{name}.{column}" for column in by_name[entry.field].series.columns]
            advice = f" If {listing(columns)} changes after its event, drop that." * bool(columns)
            advice += f" If events are written late, set related.{name}.known_after."
            found.append(funnel.warnings([entry], settings)[0] + advice)
        return found

    def told(self, settings: Settings) -> Settings:
        """That its numbers are amounts, however they recur."""
        numbers = {*self.beside} - {*self.relations.categories}
        given = {
            name: settings.of_column(name).model_copy(update={"kind": "number"}) for name in numbers
        }
        return settings.model_copy(update={"columns": settings.columns | given})


def train(
    table: Table,
    sources: Sequence[Source],
    split: SplitPlan,
    settings: Settings,
    engine: Engine,
    folder: str,
    reused: Sequence[Aggregate] | None = None,
) -> Related:
    """With `reused` aggregates, no others are tried."""
    time, links = settings.time_column, {one.link.name: one.link for one in sources}
    relations = Relations(links, [], time, table.schema.columns.get(time or ""))
    chunks = {one.link.name: one.chunks for one in sources}
    staged = partitions.partition(relations, chunks, table.rows, engine, f"{folder}/events")
    figures, warnings, offered = dict[str, dict[str, float]](), list[str](), list[Aggregate]()

    def tried(
        link: Link, aggregates: Sequence[Aggregate], rows: int, is_any: bool = False
    ) -> Stored:
        share = rows / (table.rows if is_any else sum(split.drawn_rows("train")))
        some = partial(_some_rows, relations, link.name, split.splitter, share, is_any)
        computation = Computation(link, aggregates)
        return partitions.computed(computation, staged[link.name][0], some, table.chunks, engine)

    for source in sources:
        link, (_, span) = source.link, staged[source.link.name]
        sample = tried(link, counts := candidates.counts(link), _WINDOW_ROWS, is_any=True)
        max_age = settings.related[link.name].age
        links[link.name] = link = _measured(relations, link, span, sample, max_age, warnings)
        if reused is not None:
            own = relations.able_to_give(reused).of_table(link.name)
        elif sample["numbers"][:, -1].max() <= 1:
            own = candidates.of_facts(link)
        else:
            windows = candidates.windows(counts, sample["numbers"])
            own = candidates.of_events(link, source.filters, windows)
        offered += [one for one in own if one.name not in (*settings.drop, *table.columns)]
        figures[link.name] = {"events": span.events, "candidates": len(own)}
        warnings += [f"In {link.name}: {warning}" for warning in source.warnings]
        if lost := max(sum(chunk.rows for chunk in source.chunks) - span.events, 0):
            warnings.append(f"{lost:,} rows of {link.name} lack a key, a time or a parent.")

    if reused is None:
        rows = min(max(_SAMPLE_CELLS // max(len(offered), 1), _FEWEST_ROWS), _MOST_ROWS)
        by_table = {name: [one for one in offered if one.table == name] for name in links}
        samples = {name: tried(links[name], own, rows) for name, own in by_table.items() if own}
        offered = _chosen(by_table, samples, links, split, settings)
    if not offered and not table.fields:
        raise CellpipeError(
            "No aggregate of the related tables tells of the label, and there is no other field."
        )
    related = Related(
        replace(relations, aggregates=offered), {n: p for n, (p, _) in staged.items()}
    )
    beside, matched = computed(related.relations, related.parts, table.chunks, engine, folder)
    for name, own_figures in figures.items():
        rows_matched = matched.get(name, round(links[name].matched * table.rows))
        own_figures |= {
            "matched": rows_matched / table.rows,
            "kept": len(related.relations.of_table(name)),
        }
    return replace(related, beside=beside, figures=figures, warnings=warnings)


def computed(
    relations: Relations,
    parts: Mapping[str, Parts],
    chunks: Sequence[Chunk],
    engine: Engine,
    folder: str,
) -> tuple[dict[str, str], dict[str, int]]:
    """(the folder of each aggregate's values, the rows whose key each table has)."""
    beside, matched = dict[str, str](), {}
    for number, (name, link) in enumerate(relations.links.items()):
        if own := relations.of_table(name):
            rows, place = partial(rows_of, relations, name), f"{folder}/aggregates/{number}"
            matched[name] = partitions.write(
                Computation(link, own), parts[name], rows, chunks, engine, place
            )
            beside |= dict.fromkeys((one.name for one in own), place)
    return beside, matched


def rows_of(relations: Relations, name: str, chunk: Chunk) -> Stored:
    """Each row's key for that table, and its time."""
    names, options = [*relations.lineage(name)[0].key], chunk.schema.options
    keys = events.keys_of(dict(replace(chunk, schema=Schema()).read(names)), names, options)
    times = np.zeros(chunk.rows)
    if relations.links[name].is_timed and relations.time_column:
        ((_, column),) = chunk.read([relations.time_column])
        times = cells.numbers(relations.time_column, column, options)
    return {"key": keys, "time": np.where(np.isfinite(times), times, np.nan)}


def unmatched(relations: Relations, name: str) -> str:
    root = relations.lineage(name)[0]
    return (
        f"No row's {listing(root.key)} is in the related table {name}. Check that its keys are "
        f"written alike, and that related.{name}.key names the right column."
    )


def _some_rows(
    relations: Relations, name: str, splitter: Splitter, share: float, is_any: bool, chunk: Chunk
) -> Stored:
    """Training rows, unless `is_any`, for which no label is used."""
    marks = splitter.marks(chunk)
    is_used = marks.sides >= 0 if is_any else (marks.sides == TRAIN) & marks.is_drawn
    is_used &= marking.in_sample(marks.hashes, 1, share)
    rows = rows_of(relations, name, chunk) | {"hash": marks.hashes, "label": marks.values}
    return {part: column[is_used] for part, column in rows.items()}


def _measured(
    relations: Relations,
    link: Link,
    span: Span,
    sample: Stored,
    max_age: float | None,
    warnings: list[str],
) -> Link:
    """With what scoring needs to tell a table that falls short."""
    if not sample["is_matched"].any():
        raise CellpipeError(unmatched(relations, link.name))
    if not (sample["numbers"][:, -1] > 0).any():
        raise CellpipeError(
            f"The events of {link.name} all come too late for their rows to see. Check "
            f"related.{link.name}.time and related.{link.name}.known_after."
        )
    link, times = replace(link, matched=float(sample["is_matched"].mean())), sample["time"]
    if not link.is_timed:
        return link
    if stale := np.mean(times > span.until(link, max_age)):
        if stale > _STALE:
            raise CellpipeError(span.too_old(link, np.nanmax(times)))
        warnings.append(span.too_old(link, np.nanmax(times)))
    first, silence = float(span.usual_days[0]), max(span.silence, max_age or 0)
    return replace(link, first=first, depth=float(np.nanmedian(times)) - first, silence=silence)


def _chosen(
    by_table: Mapping[str, list[Aggregate]],
    samples: Mapping[str, Stored],
    links: Mapping[str, Link],
    split: SplitPlan,
    settings: Settings,
) -> list[Aggregate]:
    every = {one.name: one for own in by_table.values() for one in own}
    asked = [name for name in sorted(settings.forced) if settings.names_a_related(name)]
    if unknown := [name for name in asked if name not in every]:
        raise CellpipeError(
            f"The related tables give no field {unknown[0]!r}.{suggestion(unknown[0], every)}"
        )
    usable, columns = [], []
    for name, sample in samples.items():
        link, times = links[name], sample["time"]
        for one, column in zip(by_table[name], sample["numbers"].T, strict=True):
            # The first rows of a table that begins on some day have too short a history.
            is_cut = link.is_timed and np.mean(times - link.first < (one.window or np.inf)) > 0.05
            if not (is_cut and PRIMITIVES[one.how].grows and choosing.is_clock(column, times)):
                usable.append(one)
                columns.append(column)
    if not usable:
        return [every[name] for name in asked]
    objective, values = split.splitter.objective, next(iter(samples.values()))["label"]
    if not objective.has_classes:
        values = values.clip(*np.quantile(values, [0.005, 0.995]))
    labels = [values if at is None else (values == at) * 1.0 for at in objective.contrasts]
    labels = [one for one in labels if one.min() < one.max()]
    is_category = np.isin([one.name for one in usable], Relations(dict(links), usable).categories)
    best = choosing.best(columns, is_category, labels, settings.profile.aggregates)
    return [every[name] for name in dict.fromkeys([*asked, *(usable[at].name for at in best)])]
