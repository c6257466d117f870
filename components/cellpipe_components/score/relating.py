"""The files that are to be scored, with the model's aggregates as further columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.preparation import ingest
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import given
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe.sources.table_files import DataFile
from cellpipe.values.schema import Schema
from cellpipe_components.work import aggregates


def with_aggregates(
    relations: Relations, parts: list[DataFile], settings: Settings, folder: str
) -> list[DataFile]:
    """Files that have a table's aggregates already, as a prediction log has, can do without it."""
    places, at_hand = given.places(settings), {name for part in parts for name in part.names}
    anew = places if at_hand.issuperset(relations.columns) else {}
    wanted = [a.name for a in relations.aggregates if a.table in anew or a.name not in at_hand]
    if not wanted:
        return parts
    given.require(relations := relations.only(wanted), places)
    parts = [part.knowing(relations.columns) for part in parts]
    for part in parts:
        part.require(relations.columns, "by which the related tables are read")
    by_part = [
        ingest.as_chunks([("data", part)], attrgetter("names"), f"{folder}/rows-{at}")
        for at, part in enumerate(parts)
    ]
    chunks = [replace(one, number=at) for at, one in enumerate(chain(*by_part))]
    if not chunks:
        return [
            replace(part, partition=part.partition | dict.fromkeys(wanted, "")) for part in parts
        ]
    table = aggregates.added(
        relations, Table(chunks, [], {}, {}, []), settings, f"{folder}/related"
    )
    widened, files = iter(table.read_by(Schema()).chunks), []
    for at, (part, own) in enumerate(zip(parts, by_part, strict=True)):
        names = list(dict.fromkeys([*part.names, *wanted]))
        if own:
            files.append(DataFile(f"{folder}/joined-{at}.parquet", part.source, columns=names))
            _write(files[-1], [next(widened) for _ in own])
    return files


def _write(file: DataFile, chunks: Sequence[Chunk]) -> None:
    tables = (pa.table(dict(chunk.read(file.columns))) for chunk in chunks)
    first = next(tables)
    with storage.new_file(file.uri) as out, pq.ParquetWriter(out, first.schema) as writer:
        for table in chain([first], tables):
            writer.write(table.cast(first.schema))
