"""The real pairs among all the fields, so that IV drops none that matters only in a pair."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import Codes, Field, against_rest
from cellpipe.fields.vocabularies import shortened
from cellpipe.preparation.engine import Engine, Strip, strips
from cellpipe.preparation.splitting.sides import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Table
from cellpipe.scan import wide
from cellpipe.scan.levels import OWN_LEVELS
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import hashing
from cellpipe.values.cells import Numbers

_SAMPLE_SALT = 8


class _Rows(NamedTuple):
    hashes: hashing.Hashes
    classes: NDArray[np.int8]
    codes: Codes
    """(fields, rows)."""


def pairs(
    table: Table, split: SplitPlan, settings: Settings, engine: Engine, fields: Sequence[Field]
) -> list[tuple[str, str]]:
    """Of the plain `fields`, best first. It takes one pass over the rows for each contrast."""
    # Tasks get the commonest values alone, since a vocabulary may be large.
    fields = [field if field.kind == "number" else shortened(field, OWN_LEVELS) for field in fields]
    found = [
        _of_contrast(table, split, settings, engine, fields, contrast)
        for contrast in split.splitter.objective.contrasts
    ]
    in_turn = (pair for place in zip_longest(*found) for pair in place if pair)
    return list(dict.fromkeys(in_turn))


def _of_contrast(
    table: Table,
    split: SplitPlan,
    settings: Settings,
    engine: Engine,
    fields: Sequence[Field],
    contrast: int | None,
) -> list[tuple[str, str]]:
    fields = [field.drawn(contrast) for field in fields]
    class_rows = against_rest(np.array([split.drawn_rows("train")]), contrast)[0].tolist()
    shares = wide.sampled_shares(class_rows, len(fields))
    sample = partial(_sample, fields, split.splitter, shares, contrast, settings.input)
    tasks = strips(table.chunks, len(fields))
    parts, width = engine.map(sample, tasks, "sampling for pairs"), len(tasks) // len(table.chunks)
    hashes = np.concatenate([part.hashes for part in parts[::width]])
    classes = np.concatenate([part.classes for part in parts[::width]])
    codes = np.block([[part.codes for part in parts[at::width]] for at in range(width)])
    del parts
    order = np.lexsort((classes, hashes))
    codes = codes.take(order, axis=1)
    real = wide.strengths(fields, codes.T, classes[order].astype(np.float64), engine.map)
    return [(fields[left].name, fields[right].name) for left, right in real]


def _sample(
    fields: Sequence[Field],
    splitter: Splitter,
    shares: Numbers,
    contrast: int | None,
    options: InputSettings,
    strip: Strip,
) -> _Rows:
    chunk, span = strip
    fields = fields[span.start : span.stop]
    marks = splitter.marks(chunk)
    classes = marks.labels if contrast is None else (marks.labels == contrast).astype(np.int8)
    is_drawn = marks.is_drawn & (hashing.uniform(marks.hashes, _SAMPLE_SALT) < shares[classes])
    rows = np.flatnonzero((marks.sides == TRAIN) & is_drawn)
    codes = np.empty((len(fields), len(rows)), np.min_scalar_type(max(f.size for f in fields)))
    columns = chunk.values(fields if len(rows) else [], options)
    for at, (_, column) in enumerate(columns):
        codes[at] = fields[at].encode(column.take(rows), options)
    return _Rows(marks.hashes[rows], classes[rows], codes)
