"""From the user's files to a checked `Table`. Text is staged as Parquet, once."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa

from cellpipe import limits, storage
from cellpipe.errors import CellpipeError
from cellpipe.labels import targets
from cellpipe.preparation import funnel, roles
from cellpipe.preparation.table import Chunk, Role, Table
from cellpipe.progress import track
from cellpipe.settings import Settings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile

CHUNK_ROWS = 2**16
_STAGED_BYTES, _READER_BYTES = 2**27, 2**29


def ingest(
    data: Mapping[Role, str],
    settings: Settings,
    folder: str,
    inputs: Collection[str] = (),
    inherited: Collection[str] = (),
) -> Table:
    """Retraining needs only the champion's `inputs` in every file.

    `inherited` are the columns that the champion's settings name. They are no typing mistakes, so
    they may have left the table.
    """
    known = settings.input.columns or [settings.label]
    found = [
        (role, part)
        for role, uri in data.items()
        for part in table_files.find(uri, settings.input, known)
    ]
    named = chain([settings.label], inputs, *roles.named(settings).values())
    first = found[0][1].knowing(named)
    parts = [(role, part.knowing(first.names)) for role, part in found]
    roles.check(first, settings, inherited)
    left_out = roles.left_out(first, settings)
    # As fields, they would change each row's hash, and so its side.
    margins = first.margins()
    for _, part in parts[1:] if margins else []:
        margins -= {*part.names} - part.margins()
    left_out = dict.fromkeys(sorted(margins - {*inputs}), "empty") | left_out
    if inputs:
        everywhere = set.intersection(*(set(part.names) for _, part in parts))
        patchy = [name for name in first.names if name not in everywhere and name not in inputs]
        left_out = dict.fromkeys(patchy, funnel.NOT_REUSED) | left_out
    fields = [name for name in first.names if name != settings.label and name not in left_out]
    if not fields and not settings.related:
        raise CellpipeError(f"{first.source} has no column to learn from beside the label.")
    splitters = [*settings.split.key, *filter(None, [settings.time_column, settings.weight])]
    wanted = list(dict.fromkeys([settings.label, *fields, *splitters]))
    for _, part in parts:
        part.require(wanted, f"which {first.source} has")

    readable = [name for name, reason in left_out.items() if reason != funnel.UNSUPPORTED]

    def names_of(part: DataFile) -> list[str]:
        # The gate may have to score a champion that reads a column which is now dropped.
        return wanted + [name for name in readable if name in part.names and name not in wanted]

    chunks = as_chunks(parts, names_of, folder)
    for role in data:
        if not any(chunk.role == role for chunk in chunks):
            empty = [part.source for other, part in parts if other == role]
            others = f" or the {len(empty) - 1} other files" * (len(empty) > 1)
            raise CellpipeError(f"There are no rows in {empty[0]}{others}.")
    label_columns = (array for chunk in chunks for _, array in chunk.read([settings.label]))
    classes = targets.find_classes(label_columns, settings)
    dropped = [
        name
        for name, reason in left_out.items()
        if reason in (funnel.DROPPED, funnel.PROTECTED)
        and name not in splitters
        and all(name in part.names for _, part in parts)
    ]
    headerless = first.columns if first.is_headerless else []
    return Table(chunks, fields, left_out, classes, headerless, first.names, dropped)


def as_chunks(
    parts: Sequence[tuple[Role, DataFile]], names_of: Callable[[DataFile], list[str]], folder: str
) -> list[Chunk]:
    """Those columns of a text file are staged in the folder."""

    def as_parquet(number: int) -> list[DataFile]:
        part, staged = parts[number][1], list[DataFile]()
        if part.dialect is None:
            return [part]
        names = names_of(part)
        for rows in in_chunks(map(pa.record_batch, part.batches(names))):
            storage.write_table(uri := f"{folder}/part-{number:05}-{len(staged):05}.parquet", rows)
            staged.append(DataFile(uri, part.source, columns=names))
        return staged

    chunks: list[Chunk] = []
    with ThreadPoolExecutor(min(8, limits.workers(_READER_BYTES, limits.GIB))) as pool:
        staged = track(pool.map(as_parquet, range(len(parts))), "reading files", len(parts))
        for (role, _), pieces in zip(parts, staged, strict=True):
            for piece in pieces:
                _add_chunks(chunks, role, piece)
    return chunks


def in_chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Batches gathered into tables that are each worth a task."""
    group: list[pa.RecordBatch] = []
    for batch in batches:
        group.append(batch)
        if sum(map(len, group)) >= CHUNK_ROWS or sum(b.nbytes for b in group) >= _STAGED_BYTES:
            yield pa.Table.from_batches(group)
            group = []
    if group:
        yield pa.Table.from_batches(group)


def _add_chunks(chunks: list[Chunk], role: Role, part: DataFile) -> None:
    file = table_files.open_parquet(part.uri)
    stored = zip(part.columns, file.schema_arrow.names, strict=True)
    renamed = {name: was for name, was in stored if name != was}
    groups, rows = [], 0
    for group in range(file.num_row_groups):
        groups.append(group)
        rows += file.metadata.row_group(group).num_rows
        if rows >= CHUNK_ROWS or (rows and group == file.num_row_groups - 1):
            first_row = chunks[-1].first_row + chunks[-1].rows if chunks else 0
            chunks.append(
                Chunk(len(chunks), role, part.uri, groups, first_row, rows, part.partition, renamed)
            )
            groups, rows = [], 0
