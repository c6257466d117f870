"""Where each side begins and ends: in a hash, in time, and among the clients."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import (
    clients,
    gathering,
    marking,
    notes,
    young,
)
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.splitting.sides import (
    GAP,
    OLD,
    SIDES,
    TEST,
    TRAIN,
    VALID,
    Splitter,
)
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values import cells

# Of the rows, the share that gaps must leave to train, and that of a later side's that is enough.
_LEAST_SHARE, _ENOUGH_NEW = 1 / 3, 0.5


def _shares(sides: Collection[int], settings: Settings) -> tuple[list[float], list[int]]:
    """(the share of the rows before each side but the first, the sides). Training is the first."""
    shares = {VALID: settings.split.valid, TEST: settings.split.test}
    shares = {side: share for side, share in shares.items() if share and side in sides}
    return [1 - sum([*shares.values()][at:]) for at in range(len(shares))], [TRAIN, *shares]


def by_hash_or_time(
    table: Table,
    marked: marking.Marked,
    found: Clients | None,
    fall: young.Young | None,
    settings: Settings,
    folder: str,
) -> Splitter:
    given = {chunk.role for chunk in table.chunks}
    wanted = [] if "valid" in given else [VALID] if "test" in given else [VALID, TEST]
    shares, sides = _shares(wanted, settings)
    if not (name := settings.time_column):
        return Splitter(folder, shares, sides)
    gap, (_, latest) = settings.wait, marked.spans["data"]
    young_from = fall.start if fall else np.nextafter(marked.newest - gap, np.inf)
    start = np.nextafter(min(latest, young_from) - settings.split.span, np.inf)
    # A side that is given may lie later too.
    held_out = min((first for first, _ in marked.spans.values() if first > latest), default=np.inf)
    end = min(young_from, held_out - gap)
    times = marked.times[(marked.times >= start) & (marked.times < end)]
    cuts = _periods(times, shares, gap)
    # Other clients' rows tell nothing of a client's outcome, so they can do without the gaps.
    if (
        found
        and found.repeats
        and (cuts is None or np.mean(times < [*cuts, end][0]) < _LEAST_SHARE)
    ):
        cuts, gap = _periods(times, shares, 0), 0
    if cuts is None or not len(times):
        raise CellpipeError(notes.too_short(name, len(np.unique(times)), fall, settings))
    cut_sides = [OLD, *chain.from_iterable((side, GAP) for side in sides)]
    far = float(np.finfo(np.float64).max)  # JSON has no infinity.
    cuts = np.clip([start, *cuts, end, young_from], -far, far).tolist()
    return Splitter(folder, cuts[:-1], cut_sides, young_from=cuts[-1], gap=gap)


def by_clients(
    splitter: Splitter, found: Clients, table: Table, settings: Settings, engine: Engine
) -> Splitter:
    """Where too few new clients come later, some are kept out of training for the later sides."""
    splitter = replace(splitter, clients=found)
    new = gathering.gather(table, partial(_to_gather, splitter), engine, splitter.folder)
    if not found.repeats or new >= _ENOUGH_NEW:
        return splitter
    given = {SIDES.index(chunk.role) for chunk in table.chunks if chunk.role != "data"}
    later = given.union(splitter.cut_sides if settings.time_column else [])
    return replace(splitter, reserved=_shares(later, settings))


def _to_gather(splitter: Splitter, chunk: Chunk) -> marking.Stored:
    assert splitter.clients
    marks = marking.stored(splitter.folder, chunk.number)
    marks["client"] = clients.of_chunk(chunk, splitter.clients, marks["hash"])
    marks["side"] = splitter.places(chunk, marks).astype(np.int8)
    return {name: column for name, column in marks.items() if name not in ("total", "weight")}


def _periods(times: cells.Numbers, shares: list[float], gap: float) -> list[float] | None:
    """For each side but the first, the end of the one before it and then its own start.

    `shares` say how many of the `times` should lie before each. No moment is divided, no side is
    empty, and a side's last moment is more than `gap` before the next. None, if that cannot be.
    """
    moments, rows = np.unique(times, return_counts=True)
    before = np.append(0, np.cumsum(rows)) / max(len(times), 1)
    # The earliest moment at which each side can begin.
    earliest = [0]
    for _ in shares:
        reach = moments[earliest[-1] :][:1] + gap
        earliest.append(int(np.searchsorted(moments, reach, side="right").sum() or len(moments)))
    if shares and earliest[-1] >= len(moments):
        return None
    cuts: list[float] = []
    end, skipped = len(moments), 0.0
    for share, first in zip(shares[::-1], earliest[:0:-1], strict=True):
        start = first + int(np.abs(before[first:end] - (share - skipped)).argmin())
        end = int(np.searchsorted(moments, moments[start] - gap))
        skipped += before[start] - before[end]
        cuts = [float(moments[start] - gap), float(moments[start]), *cuts]
    return cuts
