"""The rows to monitor, a batch at a time, from files that need not all have the same columns."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.preparation.ingest import in_chunks
from cellpipe.records.predictions import DAY
from cellpipe.sources.table_files import DataFile
from cellpipe.values.hashing import Hashes
from cellpipe_serving import data_files

_SPARK_TASKS, ROW_BITS = 256, 36


class Piece(NamedTuple):
    file: DataFile
    start: int
    """The place of its first row."""


class Task(NamedTuple):
    number: int
    pieces: Sequence[Piece]


class Batch(NamedTuple):
    places: Hashes
    """Of each row among all the rows."""
    rows: dict[str, pa.Array]
    """A column that a file lacks is all missing."""
    is_logged: bool


def tasks(files: Sequence[DataFile], engine: str) -> list[Task]:
    """Few, since each keeps counts of its own for every group."""
    pieces = [piece for number, file in enumerate(files) for piece in _pieces(number, file, engine)]
    step = -(-len(pieces) // (_SPARK_TASKS if engine == "spark" else 1))
    return [Task(at, pieces[at : at + step]) for at in range(0, len(pieces), step)]


def batches(task: Task, names: Sequence[str]) -> Iterator[Batch]:
    names = list(dict.fromkeys(names))
    for is_logged, pieces in groupby(task.pieces, lambda one: DAY in one.file.partition):
        small = (rows for piece in pieces for rows in _batches(piece, names))
        # A log has many short files.
        for _, alike in groupby(small, attrgetter("schema")):
            for table in in_chunks(alike):
                places, *columns = (column.combine_chunks() for column in table.columns)
                yield Batch(places.to_numpy(), dict(zip(names, columns, strict=True)), is_logged)


def _pieces(number: int, file: DataFile, engine: str) -> Iterator[Piece]:
    for piece in data_files.pieces(file) if engine == "spark" else [file]:
        yield Piece(piece, (number << ROW_BITS) + data_files.rows_before(piece))


def _batches(piece: Piece, names: list[str]) -> Iterator[pa.RecordBatch]:
    start, present = piece.start, [name for name in names if name in piece.file.names]
    for rows in piece.file.batches(present) if present else []:
        if count := len(rows[present[0]]):
            columns = [rows[name] if name in rows else pa.nulls(count) for name in names]
            places = pa.array(np.arange(start, start := start + count, dtype=np.uint64))
            yield pa.record_batch([places, *columns], ["", *names])
