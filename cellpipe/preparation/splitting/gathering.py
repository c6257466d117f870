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
_PART_ROWS, _PARTS = 2**20, "client-parts"


def gather(table: Table, rows_of: Callable[[Chunk], Stored], engine: Engine, folder: str) -> float:
    """Returns the share of the rows that lie on their client's first side, on the worst side.

    `rows_of` gives each row's `client`, `hash`, `label` and `side`, which is negative for none.
    Each chunk gets a file with the `client`, its `first` side, its `rows` on this row's side, and
    this row's `rank` among those.
    """
    parts = math.ceil(table.rows / _PART_ROWS)
    emit, combine = partial(_by_client, rows_of, parts), partial(_of_part, folder)
    totals = engine.shuffle(emit, combine, table.chunks, "gathering clients")
    emit_again = partial(_by_chunk, folder)
    engine.shuffle(emit_again, partial(_of_chunk, folder), sorted(totals), "gathering clients")
    storage.remove(f"{folder}/{_PARTS}")
    rows, at_home = np.sum(list(totals.values()), axis=0)
    return float((at_home[rows > 0] / rows[rows > 0]).min(initial=1))


def _by_client(
    rows_of: Callable[[Chunk], Stored], parts: int, chunk: Chunk
) -> Iterator[tuple[int, Stored]]:
    columns = rows_of(chunk)
    columns["chunk"], columns["row"] = np.full(chunk.rows, chunk.number), np.arange(chunk.rows)
    for part, rows in hashing.grouped(columns["client"], parts):
        yield part, _taken(columns, rows)


def _of_part(folder: str, part: int, pieces: list[Stored]) -> list[np.ndarray]:
    """Returns, for each side, its rows and those whose client has no earlier side."""
    columns = _sorted(pieces, "client", "side", "hash", "label", "time", "chunk", "row")
    client, side = columns["client"], columns["side"].astype(np.int8)
    is_new_client = np.append(True, client[1:] != client[:-1])
    starts = np.flatnonzero(is_new_client | np.append(True, side[1:] != side[:-1]))
    sizes = np.diff(starts, append=len(side))
    # As unsigned, the rows without a side come after all others.
    firsts = np.minimum.reduceat(side.view(np.uint8), np.flatnonzero(is_new_client)).view(np.int8)
    first = firsts[np.cumsum(is_new_client) - 1]
    found = {"first": first, "rows": sizes.repeat(sizes)}
    found["rank"] = np.arange(len(side)) - starts.repeat(sizes)
    marking.store(folder, part, found | {n: columns[n] for n in ("client", "chunk", "row")}, _PARTS)
    return [np.bincount(side[used & (side >= 0)], minlength=3) for used in (True, side == first)]


def _by_chunk(folder: str, part: int) -> Iterator[tuple[int, Stored]]:
    columns = _sorted([marking.stored(folder, part, _PARTS)], "chunk")
    numbers, starts = np.unique(columns.pop("chunk"), return_index=True)
    for number, start, end in zip(numbers.tolist(), starts, [*starts[1:], None], strict=True):
        yield number, _taken(columns, slice(start, end))


def _of_chunk(folder: str, number: int, pieces: list[Stored]) -> None:
    columns = _sorted(pieces, "row")
    del columns["row"]
    marking.store(folder, number, columns, KIND)


def _sorted(pieces: list[Stored], *by: str) -> Stored:
    columns = {name: np.concatenate([one[name] for one in pieces]) for name in pieces[0]}
    return _taken(columns, np.lexsort([columns[name] for name in by[::-1] if name in columns]))


def _taken(columns: Stored, rows: np.ndarray | slice) -> Stored:
    return {name: column[rows] for name, column in columns.items()}
