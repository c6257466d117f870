"""The history fields' tables, from every training row, on either engine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from cellpipe.fields import vocabularies
from cellpipe.fields.field import Field
from cellpipe.fields.rates import Cross, Integers, Keys, RateTable, amounts, summed
from cellpipe.labels.objective import BINARY, Objective
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.rows import Side
from cellpipe.values import hashing

CROSSED_VALUES = 2_000_000
"""The crosses share this many entries, which bounds memory and the size of the ONNX file."""

_Totals = tuple[Integers, ...]
"""Keys, rows and sums."""


def count(
    train: Side,
    fields: Sequence[Field],
    crosses: Sequence[Cross],
    min_count: int,
    engine: Engine,
    objective: Objective = BINARY,
) -> list[RateTable]:
    """`train` holds the plain `fields`. A single field's values are bounded by its vocabulary."""
    if not crosses:
        return []
    parts, sizes = vocabularies.parts_for(train.rows), {f.name: f.size for f in fields}
    share = CROSSED_VALUES // max(sum(len(cross) > 1 for cross in crosses), 1) // parts
    most = [share if len(cross) > 1 else sizes[cross[0]] for cross in crosses]
    totals = engine.shuffle(
        partial(_count, train, Keys(fields, crosses), objective.width, parts),
        partial(_total, parts, most, min_count),
        range(train.shards),
        "counting history",
    )
    by_cross = defaultdict(list)
    for key, total in totals.items():
        by_cross[key // parts].append(total)
    return [_joined(cross, by_cross[number]) for number, cross in enumerate(crosses)]


def _count(
    train: Side, keys: Keys, width: int, parts: int, shard: int
) -> Iterator[tuple[int, _Totals]]:
    codes, labels, weights, *_ = train.read(shard)
    cells, sums = keys.cells(codes), amounts(labels, weights, width)
    for number in range(len(keys.places)):
        totals = summed(keys.of(cells, number), np.ones(len(sums), np.int64), sums)
        for part, places in hashing.grouped(totals[0].astype(np.uint64), parts):
            yield number * parts + part, tuple(column[places] for column in totals)


def _total(
    parts: int, most: list[int], min_count: int, key: int, pieces: list[_Totals]
) -> tuple[_Totals, int]:
    """(the part's values, the fewest rows with which they fit their share of the entries)."""
    keys, rows, sums = summed(*map(np.concatenate, zip(*pieces, strict=True)))
    left_out = np.sort(rows)[::-1][most[key // parts] :]
    floor = max(int(left_out.max(initial=0)) + 1, min_count)
    return tuple(column[rows >= floor] for column in (keys, rows, sums)), floor


def _joined(cross: Cross, parts: list[tuple[_Totals, int]]) -> RateTable:
    totals, floors = zip(*parts, strict=True)
    keys, rows, sums = map(np.concatenate, zip(*totals, strict=True))
    order = np.argsort(keys)
    order = order[rows[order] >= max(floors)]
    return RateTable(cross, keys[order], rows[order], sums[order], max(floors))
