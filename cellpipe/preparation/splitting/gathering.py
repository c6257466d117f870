"""What only all of a client's rows together can tell each of them, on either engine."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cellpipe import storage
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import marking
from cellpipe.preparation.splitting.marking import Stored
from cellpipe.preparation.table import Chunk, Table
from cellpipe.values import hashing

KIND = "clients"
_PART_ROWS, _PARTS = 2**20, "parts"


def gather(table: Table, rows_of: Callable[[Chunk], Stored], engine: Engine, folder: str) -> float:
    """Returns the share of the rows that lie on their client's first side, on the worst side.

    `rows_of` gives each row's `client`, `hash`, `label` and `side`, which is negative for none.
    Each chunk gets a file with the `client`, its `first` side, its `rows` on this row's side, and
    this row's `rank` among those.
    """
    parts = math.ceil(table.rows / _PART_ROWS)
    emit, combine = partial(_by_client, rows_of, parts), partial(_of_part, folder)
    totals = engine.shuffle(emit, combine, table.chunks, "gathering clients")
    by_chunk(folder, sorted(totals), partial(marking.store, folder, kind=KIND), engine)
    rows, at_home = np.sum(list(totals.values()), axis=0)
    return float((at_home[rows > 0] / rows[rows > 0]).min(initial=1))


def _by_client(
    rows_of: Callable[[Chunk], Stored], parts: int, chunk: Chunk
) -> Iterator[tuple[int, Stored]]:
    columns = placed(rows_of, chunk)
    for part, rows in hashing.grouped(columns["client"], parts):
        yield part, taken(columns, rows)


def _of_part(folder: str, part: int, pieces: list[Stored]) -> list[np.ndarray]:
    """Returns, for each side, its rows and those whose client has no earlier side."""
    columns = in_order(pieces, "client", "side", "hash", "label", "time", "chunk", "row")
    client, side = columns["client"], columns["side"].astype(np.int8)
    is_new_client = np.append(True, client[1:] != client[:-1])
    starts = np.flatnonzero(is_new_client | np.append(True, side[1:] != side[:-1]))
    sizes = np.diff(starts, append=len(side))
    # As unsigned, the rows without a side come after all others.
    firsts = np.minimum.reduceat(side.view(np.uint8), np.flatnonzero(is_new_client)).view(np.int8)
    first = firsts[np.cumsum(is_new_client) - 1]
    found = {"first": first, "rows": sizes.repeat(sizes)}
    found["rank"] = np.arange(len(side)) - starts.repeat(sizes)
    store_part(folder, part, found | {n: columns[n] for n in ("client", "chunk", "row")})
    return [np.bincount(side[used & (side >= 0)], minlength=3) for used in (True, side == first)]


def placed(rows_of: Callable[[Chunk], Stored], chunk: Chunk) -> Stored:
    """With each row's `chunk` and `row`, by which `by_chunk` brings it back."""
    columns = rows_of(chunk)
    columns["chunk"], columns["row"] = np.full(chunk.rows, chunk.number), np.arange(chunk.rows)
    return columns


def store_part(folder: str, part: int, columns: Stored) -> None:
    marking.store(folder, part, columns, _PARTS)


def by_chunk(
    folder: str, parts: list[int], write: Callable[[int, Stored], None], engine: Engine
) -> None:
    """`write` gets each chunk's number, and its rows of the stored parts in their order."""
    engine.shuffle(partial(_of_chunks, folder), partial(_write, write), parts, "putting rows back")
    storage.remove(f"{folder}/{_PARTS}")


def in_order(pieces: list[Stored], *by: str) -> Stored:
    columns = {name: np.concatenate([one[name] for one in pieces]) for name in pieces[0]}
    return taken(columns, np.lexsort([columns[name] for name in by[::-1] if name in columns]))


def taken(columns: Stored, rows: np.ndarray | slice) -> Stored:
    return {name: column[rows] for name, column in columns.items()}


def _of_chunks(folder: str, part: int) -> Iterator[tuple[int, Stored]]:
    columns = in_order([marking.stored(folder, part, _PARTS)], "chunk")
    numbers, starts = np.unique(columns.pop("chunk"), return_index=True)
    for number, start, end in zip(numbers.tolist(), starts, [*starts[1:], None], strict=True):
        yield number, taken(columns, slice(start, end))


def _write(write: Callable[[int, Stored], None], number: int, pieces: list[Stored]) -> None:
    columns = in_order(pieces, "row")
    del columns["row"]
    write(number, columns)
