"""Whose rows recur, and whether they repeat one outcome or are separate events."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import clients, marking, suspects
from cellpipe.preparation.splitting.agreement import Groups, commonest
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.splitting.sample import Sample
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values.cells import Numbers

# The agreement from which rows count as one outcome. Fields that may only betray a client need
# more. So does a category of few values or very many rows, which may be a strong field or a leak.
_REPEATED, _REPEATED_WITHOUT_ID, _SURELY_REPEATED = 0.4, 0.6, 0.9
_RUNS = 0.25
_MANY_VALUES, _MANY_ROWS = 200, 100
# Of the rows, this share must be further rows of a client.
_RECURRING = 0.15
_FEWEST_PAIRS, _GLANCE = 30, 5000


class _Measured(NamedTuple):
    """On all the rows of some clients."""

    clients: Clients
    evidence: float = 0
    repetition: float = 0
    """How far the very labels agree, among a client's rows or between one time and the next."""
    is_unsure: bool = True


def find(
    table: Table, sample: Callable[[], Sample], settings: Settings, engine: Engine, folder: str
) -> Clients | None:
    def measure(asked: Clients) -> _Measured:
        work = partial(_of_some_clients, asked, table.rows, folder)
        parts = engine.map(work, table.chunks, "looking for clients")
        glance, is_named, hashes, keys, labels, times = map(
            np.concatenate, zip(*parts, strict=True)
        )
        values, rows = np.unique(glance, return_counts=True)
        common = values[rows > suspects.COMMON * len(glance)]
        if len(common) and not (asked.placeholders or settings.split.key):
            return measure(replace(asked, placeholders=tuple(common.tolist())))
        order = np.lexsort((times, labels, hashes, keys))
        order = order[np.random.default_rng(0).permutation(len(order))]
        # Equal rows that are no one's are no client's either.
        keys = np.where(is_named[order], keys[order], np.arange(len(order), dtype=np.uint64))
        return _measured(asked, keys, labels[order], times[order], settings)

    wish, is_timed = settings.split.recurring, bool(settings.time_column)
    if settings.split.key:
        named, _, repetition, is_unsure = measure(Clients(settings.split.key))
        repeats = repetition >= _REPEATED or (
            is_unsure and is_timed and named.rows > 1 + _RECURRING
        )
        repeats = wish == "together" or (wish == "auto" and repeats)
        is_together = repeats or (wish == "auto" and not is_timed)
        return replace(named, is_together=is_together, repeats=repeats)
    if wish == "apart":
        return None
    drawn, events = sample(), list[Clients]()
    for one in suspects.find(drawn, _classes(drawn.labels, settings), table.dropped):
        found, evidence, repetition, _ = measure(Clients(one.names, is_id=one.is_id))
        if found.rows * (1 - _RECURRING) < 1:
            continue
        has_many_values = table.rows / found.rows >= _MANY_VALUES
        is_client_sized = has_many_values and found.rows <= _MANY_ROWS
        least = _REPEATED if one.is_id else _REPEATED_WITHOUT_ID
        repeats = repetition - one.agreement.beside >= least
        is_named = has_many_values or one.fixes_fields or one.names[0] in table.dropped
        repeats &= is_client_sized or (is_named and repetition >= _SURELY_REPEATED)
        is_clear = evidence >= suspects.CLEAR
        if is_clear and repeats:
            return replace(found, repeats=True)
        # With no id to look its history up by, a model could only learn the client by heart.
        has_history = one.is_id and one.names[0] not in table.dropped
        is_betrayed = one.is_betrayed and is_client_sized
        if is_clear and is_betrayed and not (has_history or is_timed or events):
            return found
        if has_many_values and (is_betrayed or has_history) and (is_clear or one.fixes_fields):
            events.append(found)
    finest = min(events, key=lambda found: (not found.is_id, found.rows), default=None)
    if wish == "auto":
        return finest and replace(finest, is_together=False)
    if not finest:
        raise CellpipeError("split.recurring is together, but no client was found. Give --key.")
    return replace(finest, repeats=True)


def _classes(labels: Numbers, settings: Settings) -> NDArray[Any]:
    if settings.objective != "regression":
        return labels
    middle = np.median(labels)
    return labels > middle if (labels > middle).any() else labels < middle


def _of_some_clients(
    asked: Clients, all_rows: int, folder: str, chunk: Chunk
) -> tuple[NDArray[Any], ...]:
    """The keys of a few random rows, and then the marks of some clients' rows."""
    marks = marking.stored(folder, chunk.number)
    keys = clients.of_chunk(chunk, asked, unnamed := ~marks["hash"])
    is_used = marking.in_sample(keys, all_rows) & ~np.isnan(marks["label"])
    times = marks.get("time", np.zeros(chunk.rows))
    own = keys != unnamed, marks["hash"], keys, marks["label"], times
    return keys[marking.in_sample(marks["hash"], all_rows, _GLANCE)], *(one[is_used] for one in own)


def _measured(
    asked: Clients, keys: NDArray[Any], labels: Numbers, times: Numbers, settings: Settings
) -> _Measured:
    if not len(keys):
        return _Measured(asked)
    groups, classes = Groups(keys), _classes(labels, settings)
    agreement, _, evidence = groups.agreement(classes, commonest(classes))
    found = replace(asked, agreement=min(max(agreement, 0), 1), rows=float(groups.sizes.mean()))
    # One row for each of a client's times, in their order, in which overlapping windows show.
    in_time, usual = np.lexsort((times, keys)), commonest(labels)
    is_another = (np.diff(keys[in_time]) != 0) | (np.diff(times[in_time]) != 0)
    in_time = in_time[np.append(True, is_another)]
    runs = Groups(keys[in_time]).agreement(labels[in_time], usual)
    repetition = groups.agreement(labels, usual).within
    # A tendency that drifts also makes neighbouring times a little more alike than the others.
    if runs.evidence > 3 and runs.within > min(repetition + _RUNS, _REPEATED_WITHOUT_ID):
        repetition = max(repetition, runs.within)
    is_unsure = int(np.sum(labels[groups.pairs[0]] != usual)) < _FEWEST_PAIRS
    return _Measured(found, max(evidence, runs.evidence), repetition, is_unsure)
