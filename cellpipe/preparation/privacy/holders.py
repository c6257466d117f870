"""Which values seem common by their counts, and yet are few clients' alone.

Where there are no clients, each row is one. Only a list can then hold a value many times over.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cellpipe.fields import vocabularies
from cellpipe.fields.field import OTHER, Field
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.profile import Fitted
from cellpipe.preparation.splitting.sides import TRAIN, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings
from cellpipe.values.hashing import Hashes
from cellpipe.values.pseudonyms import FEWEST_HOLDERS

# A *holding* is a value's code above so many bits of a client's hash.
_CLIENT_BITS = np.uint64(36)


def counted(
    fitted: Sequence[Fitted],
    table: Table,
    splitter: Splitter,
    options: InputSettings,
    engine: Engine,
) -> list[Fitted]:
    """The same fields, with their `of_few`. It takes a pass over those that may have any."""
    doubtful = {
        at: vocabularies.shortened(one.fine, int(common[-1]) + 1)
        for at, one in enumerate(fitted)
        if one.fine.kind != "number"
        and (splitter.clients or one.fine.length)
        and len(common := np.flatnonzero(~one.fine.is_rare))
    }
    result = list(fitted)
    if doubtful:
        emit = partial(_holdings, doubtful, splitter, options)
        for at, shared in engine.shuffle(emit, _shared, table.chunks, "counting holders").items():
            coarse, fine = fitted[at].field, fitted[at].fine
            few = np.setdiff1d(np.flatnonzero(~fine.is_rare), shared)
            result[at] = fitted[at]._replace(
                field=replace(coarse, of_few=few[few < len(coarse.values)].tolist()),
                fine=replace(fine, of_few=few.tolist()),
            )
    return result


def shuffled(fitted: Fitted) -> Fitted:
    """So that a rare value's code tells nothing of it."""
    if (fine := vocabularies.shuffled(fitted.fine)) is fitted.fine:
        return fitted
    return fitted._replace(field=vocabularies.shortened(fine, len(fitted.field.values)), fine=fine)


def _holdings(
    fields: dict[int, Field], splitter: Splitter, options: InputSettings, chunk: Chunk
) -> Iterator[tuple[int, Hashes]]:
    marks = splitter.marks(chunk)
    if not (is_training := marks.sides == TRAIN).any():
        return
    clients = (marks.hashes if marks.clients is None else marks.clients)[is_training, None]
    columns = chunk.values([*fields.values()], options)
    for (at, field), (_, column) in zip(fields.items(), columns, strict=True):
        codes = field.encode(column, options).reshape(chunk.rows, -1)[is_training]
        holdings = (codes.astype(np.uint64) << _CLIENT_BITS) | (clients >> (64 - _CLIENT_BITS))
        holdings = np.unique(holdings[codes > OTHER])
        # More of one value's clients would tell nothing more.
        held = holdings >> _CLIENT_BITS
        yield at, holdings[np.arange(len(held)) - held.searchsorted(held) < FEWEST_HOLDERS]


def _shared(_: int, pieces: list[Hashes]) -> np.ndarray:
    """The places of the values that enough clients hold."""
    codes = (np.unique(np.concatenate(pieces)) >> _CLIENT_BITS).astype(np.intp)
    return np.flatnonzero(np.bincount(codes)[OTHER + 1 :] >= FEWEST_HOLDERS)
