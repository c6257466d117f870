"""The files that are to be scored, with the model's aggregates as further columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.preparation import ingest
from cellpipe.preparation.relating import joining, linking, partitions
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import given
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe.sources.table_files import DataFile
from cellpipe.values.schema import Schema
from cellpipe_components.work import engines, locations

# If training's share of rows with a match gives so many, none at all is no chance.
_EXPECTED_MATCHES = 20


def with_aggregates(
    relations: Relations, parts: list[DataFile], settings: Settings, folder: str
) -> list[DataFile]:
    """Files that have a table's aggregates already, as a prediction log has, can do without it."""
    places = given.places(settings)
    at_hand = set.intersection(*(set(part.names) for part in parts))
    wanted = [
        one.name for one in relations.aggregates if one.table in places or one.name not in at_hand
    ]
    if not wanted:
        return parts
    relations = given.overruled(relations.only(wanted), settings)
    given.require(relations, places)
    for part in parts:
        part.require(relations.columns, "by which the related tables are read")
    own = {name: number for number, name in enumerate(relations.links)}
    tables = {
        name: linking.chunks_of(
            given.files(
                relations, name, locations.as_files(places[name], settings, f"{folder}/{at}")
            ),
            relations.columns_of(name),
            f"{folder}/{at}-text",
        )
        for name, at in own.items()
    }
    by_part = [
        ingest.as_chunks([("data", one)], _names, f"{folder}/rows-{at}")
        for at, one in enumerate(parts)
    ]
    chunks = [replace(one, number=at) for at, one in enumerate(c for some in by_part for c in some)]
    if not chunks:
        return [
            replace(part, partition=part.partition | dict.fromkeys(wanted, "")) for part in parts
        ]
    table = Table(chunks, [], {}, {}, []).read_by(given.main_schema(relations, settings))
    cells = sum(one.rows * len(relations.columns_of(name)) for name in own for one in tables[name])

    with engines.start(engines.choose(settings, cells)[0], settings) as engine:
        staged = partitions.partition(relations, tables, table.rows, engine, f"{folder}/events")
        for name in filter(relations.of_table, own):
            ends = engine.map(partial(_ends, relations, name), table.chunks, "reading times")
            link, age = relations.links[name], settings.related[name].age
            staged[name][1].check(link, np.concatenate(ends), relations.reach(name), age)
        stored = {name: one for name, (one, _) in staged.items()}
        beside, matched = joining.computed(relations, stored, table.chunks, engine, folder)
        for name, rows in matched.items():
            if not rows and table.rows * relations.links[name].matched >= _EXPECTED_MATCHES:
                raise CellpipeError(joining.unmatched(relations, name))
        widened, tasks = iter(table.widened(beside, Schema()).chunks), []
        for at, (part, some) in enumerate(zip(parts, by_part, strict=True)):
            names = list(dict.fromkeys([*part.names, *beside]))
            file = DataFile(f"{folder}/joined-{at}.parquet", part.source, columns=names)
            tasks += [(file, [next(widened) for _ in some])] * bool(some)
        return engine.map(_joined, tasks, "joining")


def _names(part: DataFile) -> list[str]:
    return part.names


def _ends(relations: Relations, name: str, chunk: Chunk) -> np.ndarray:
    times = joining.rows_of(relations, name, chunk)["time"]
    if len(unknown := np.flatnonzero(np.isnan(times))):
        raise CellpipeError(
            f"Row {chunk.first_row + unknown[0] + 1:,} has no {relations.time_column!r}, up to "
            f"which the related table {name} is read. Fill it in."
        )
    return np.array([times.min(), times.max()])


def _joined(task: tuple[DataFile, Sequence[Chunk]]) -> DataFile:
    file, chunks = task
    tables = (pa.table(dict(chunk.read(file.columns))) for chunk in chunks)
    with (
        storage.new_file(file.uri) as out,
        pq.ParquetWriter(out, (first := next(tables)).schema) as writer,
    ):
        writer.write(first)
        for table in tables:
            writer.write(table.cast(first.schema))
    return file
