"""A trained model's aggregates for other rows, from the related tables that the settings give."""

from dataclasses import replace
from functools import partial

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.preparation.relating import joining, linking, partitions
from cellpipe.preparation.relating.joining import Related
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import given
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe_components.work import engines, locations

# If training's share of rows with a match would give so many, none at all is no chance.
_EXPECTED_MATCHES = 20


def added(relations: Relations, table: Table, settings: Settings, folder: str) -> Table:
    """They stand beside the table's columns, and are none of its fields."""
    if not relations.aggregates:
        return table
    given.require(relations, places := given.places(settings))
    relations, tables = given.overruled(relations, settings), {}
    for at, name in enumerate(relations.links):
        data = locations.as_files(places[name], settings, f"{folder}/{at}")
        files, names = given.files(relations, name, data), relations.columns_of(name)
        tables[name] = linking.chunks_of(files, names, f"{folder}/{at}-text")
    cells = sum(one.rows * len(relations.columns_of(n)) for n in tables for one in tables[n])
    chunks = table.read_by(given.main_schema(relations, settings)).chunks
    with engines.start(engines.choose(settings, cells)[0], settings) as engine:
        staged = partitions.partition(relations, tables, table.rows, engine, f"{folder}/events")
        for name in filter(relations.of_table, tables):
            ends = np.concatenate(
                engine.map(partial(_ends, relations, name), chunks, "reading times")
            )
            link, (_, span) = relations.links[name], staged[name]
            span.check(link, ends, relations.reach(name), settings.related[name].age)
        parts = {name: one for name, (one, _) in staged.items()}
        beside, matched = joining.computed(relations, parts, chunks, engine, folder)
    for name, rows in matched.items():
        if not rows and table.rows * relations.links[name].matched >= _EXPECTED_MATCHES:
            raise CellpipeError(joining.unmatched(relations, name))
    return replace(Related(relations, beside=beside).added_to(table), fields=table.fields)


def _ends(relations: Relations, name: str, chunk: Chunk) -> np.ndarray:
    times = joining.rows_of(relations, name, chunk)["time"]
    if len(unknown := np.flatnonzero(np.isnan(times))):
        raise CellpipeError(
            f"Row {chunk.first_row + unknown[0] + 1:,} has no {relations.time_column!r}, up to "
            f"which the related table {name} is read. Fill it in."
        )
    return np.array([times.min(), times.max()])
