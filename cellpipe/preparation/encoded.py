"""The one encoding of a table: written by the engine, and read a shard at a time by every model.

Rows go to a shard by their hash and are sorted by it there. So each shard is a random sample,
and the table is the same however the input was ordered or divided into files. Shards hold the
fine fields' codes, from which a coarse field's are looked up as they are read.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.fields import recoding
from cellpipe.fields.field import Field, spans
from cellpipe.fields.tally import UNITS, effective
from cellpipe.labels.objective import Objective
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.rows import FOLDS, Rows, Side
from cellpipe.preparation.splitting.sides import NO_SIDE, SIDES, TRAIN, Marks, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings
from cellpipe.values import hashing

_SHARD_CELLS, _SHARD_ROWS, _KEPT_CELLS = 2**24, 2**18, 2**26
_FEWEST_DRAWN, _FOLD_SALT = 20, 6
_CLEARLY = 6  # As a chi-squared.
# Rows are sorted by the first, and where that is equal by the next.
_ORDER = "hash", "value", "units", "time", "client", "drawn"

_Columns = dict[str, NDArray[Any]]
"""By name. The rows lie along the last axis."""


def write(
    table: Table,
    split: SplitPlan,
    fine: Sequence[Field],
    width: int,
    options: InputSettings,
    engine: Engine,
    folder: str,
    groups_of: Callable[[Chunk], NDArray[Any]] | None = None,
) -> dict[str, list[int]]:
    """Returns the numbers of each side's shards, whose size suits rows of `width` slots.

    `groups_of` gives a chunk's groups in each protected column.
    """
    size = min(_SHARD_ROWS, _SHARD_CELLS // width)
    shards = np.array([math.ceil(split.rows(side) / size) for side in SIDES])
    written = engine.shuffle(
        partial(_encode, fine, split.splitter, shards, options, groups_of),
        partial(_write_shard, folder, split.splitter),
        table.chunks,
        "encoding",
    )
    side_of = np.repeat(SIDES, shards)
    return {side: [at for at in sorted(written) if side_of[at] == side] for side in SIDES}


def _encode(
    fields: Sequence[Field],
    splitter: Splitter,
    shards: NDArray[np.int64],
    options: InputSettings,
    groups_of: Callable[[Chunk], NDArray[Any]] | None,
    chunk: Chunk,
) -> Iterator[tuple[int, _Columns]]:
    marks = splitter.marks(chunk)
    within = marks.hashes % np.maximum(shards, 1).astype(np.uint64)[marks.sides]
    shard = (np.cumsum(shards) - shards)[marks.sides] + within.astype(np.int64)
    codes, numbers = [], [np.empty((0, chunk.rows))]
    small = np.min_scalar_type(max(field.size for field in fields))
    for field, (_, column) in zip(fields, chunk.values(fields, options), strict=True):
        if field.kind == "number":
            numbers.append(field.numbers(column, options).T)
            codes.append(field.of_numbers(numbers[-1]).astype(small))
        else:
            codes.append(field.encode(column, options).T.astype(small))
    columns = _of_marks(marks) | {"code": np.vstack(codes), "number": np.vstack(numbers)}
    columns |= {"group": groups_of(chunk)} if groups_of else {}
    for number in np.unique(shard[marks.sides != NO_SIDE]).tolist():
        rows = np.flatnonzero((shard == number) & (marks.sides != NO_SIDE))
        yield number, {name: column.take(rows, axis=-1) for name, column in columns.items()}


def _of_marks(marks: Marks) -> _Columns:
    columns: _Columns = {"hash": marks.hashes, "value": marks.values, "label": marks.labels}
    if marks.units is not None:
        columns |= {"units": marks.units, "drawn": marks.is_drawn}
    optional = {"time": marks.times, "client": marks.clients}
    return columns | {name: column for name, column in optional.items() if column is not None}


def _order(columns: _Columns) -> NDArray[np.intp]:
    keys = [columns[name] for name in reversed(_ORDER) if name in columns]
    return np.lexsort([*columns.get("group", ()), *keys])


def _write_shard(folder: str, splitter: Splitter, number: int, pieces: list[_Columns]) -> None:
    columns = {name: np.concatenate([one[name] for one in pieces], axis=-1) for name in pieces[0]}
    order = _order(columns)
    for name in ("code", "number", "group"):
        columns |= {f"{name} {at}": column for at, column in enumerate(columns.pop(name, ()))}
    del columns["hash"]
    values = columns.pop("value")
    if not (objective := splitter.objective).has_classes:
        columns["target"] = objective.standardised(values).astype(np.float32)
    columns = {name: column[order] for name, column in columns.items()}
    # Not by the row's hash: an id's rows may all be alike, and must still see each other.
    groups = columns["client"] if splitter.is_together else np.arange(len(order), dtype=np.uint64)
    columns["fold"] = (hashing.uniform(groups, _FOLD_SALT) * FOLDS).astype(np.uint16)
    storage.write_table(_shard_uri(folder, number), pa.table(columns))


def _shard_uri(folder: str, number: int) -> str:
    return f"{folder}/shard-{number:06}.parquet"


@dataclass(frozen=True)
class EncodedTable:
    folder: str
    fields: list[Field]
    """The coarse fields that IV kept, best first."""
    spare: list[Field]
    """Coarse too: ids that IV dropped but whose rare values are of use, and combined fields."""
    fine: list[Field]
    """One for each of those two lists' fields."""
    shards: dict[str, list[int]]
    split: SplitPlan
    protected: int = 0
    """How many columns of groups the shards have."""
    factors: Sequence[NDArray[np.float64]] = ()
    """For each of those, (groups, classes): what a row's weight is multiplied by in `learning`.

    So it is in `calibrating`, or the least fair member and epoch would seem the best.
    """

    def named(self, names: Sequence[str], fine: bool = False) -> list[Field]:
        by_name = {field.name: field for field in (self.fine if fine else self.fields + self.spare)}
        return [by_name[name] for name in names]

    @property
    def objective(self) -> Objective:
        return self.split.splitter.objective

    def order(self, side: str, marks: Sequence[Marks]) -> NDArray[np.intp]:
        """Where the side's rows are among all that have these marks, in the order of the shards."""
        parts = [_of_marks(one) | {"side": one.sides} for one in marks]
        columns = {name: np.concatenate([one[name] for one in parts]) for name in parts[0]}
        order = _order(columns)
        order = order[columns["side"][order] == SIDES.index(side)]
        shard = columns["hash"][order] % np.uint64(len(self.shards[side]))
        return order[np.argsort(shard, kind="stable")]

    def side(self, side: str, fields: Sequence[Field], with_numbers: bool = False) -> Side:
        """Of fine or coarse fields, with weights that average 1 in training."""
        return self._side(side, fields, partial(_weighted, self._unit), with_numbers)

    def learning(self, side: str, fields: Sequence[Field]) -> Side:
        """As `side`, but two classes each keep their own rows' share, and so their information.

        That moves only the logits' constant, which calibration on the true weights puts right.
        """
        return self._side(
            side, fields, partial(_reweighed, self.factors, self._learning_unit(side))
        )

    def calibrating(
        self, fields: Sequence[Field], side: str = "valid", stops: bool = False
    ) -> Side:
        """A held-out side. Few clients give its classes' shares by chance, so those are moved
        to the shares of it and training together, unless they clearly differ.

        Rows that also say when training `stops` are reweighed for fairness, as training's are.
        """
        unit = self._unit
        if self.split.splitter.counts_clients:
            train, valid = (np.array(self.split.planes[one]) for one in ("train", side))
            own, both = (one[UNITS] / one[UNITS].sum() for one in (valid, train + valid))
            surprise = effective(valid[None])[0] * (np.square(own - both) / both).sum()
            kept = max(1 - _CLEARLY * (len(own) - 1) / max(surprise, 1e-9), 0)
            unit = unit * own.clip(min=1e-9) / (both + kept * (own - both)).clip(min=1e-9)
        return self._side(side, fields, partial(_reweighed, self.factors if stops else [], unit))

    @property
    def true_shares(self) -> NDArray[np.float64]:
        """For each class, its training rows' weight in `side` over that in `learning`."""
        return self._learning_unit("train") / self._unit

    def drawn(
        self,
        side: str,
        fields: Sequence[Field],
        contrast: int | None = None,
        as_classes: bool = False,
    ) -> Side:
        """For choosing fields and pairs: rows drawn by weight and client, with one margin.

        `Field.drawn` gives the fields that go with these rows.
        """
        # Validation rows that happen to be light may leave too few.
        is_thinned = bool(self.split.planes) and sum(self.split.drawn_rows(side)) >= _FEWEST_DRAWN
        whole = self._side(side, fields, partial(_drawn, is_thinned, contrast, as_classes))
        rows = sum(self.split.drawn_rows(side))
        return replace(whole, rows=rows, crowding=1) if is_thinned else whole

    @property
    def _unit(self) -> NDArray[np.float64]:
        """For each class, the units that make a weight of 1."""
        planes = self.split.planes
        mean = sum(planes["train"][UNITS]) / self.split.rows("train") if planes else 1.0
        return np.full(self.objective.class_count, mean)

    def _learning_unit(self, side: str) -> NDArray[np.float64]:
        weighing = self.split.splitter.weighing
        if not weighing or self.objective.loss != "logistic":
            return self._unit
        of_class = weighing.of_class
        return np.array(of_class[SIDES.index(side)]) / of_class[TRAIN] * weighing.means

    def _side(
        self, side: str, fields: Sequence[Field], view: "_View", with_numbers: bool = False
    ) -> Side:
        codes = recoding.Recoding.between(self.fine, fields)
        numbers = [field for field in self.fine if field.kind == "number"]
        place = dict(zip((field.name for field in numbers), spans(numbers), strict=True))
        slots = [at for f in fields if f.kind == "number" for at in np.r_[place[f.name]]]
        uris = [_shard_uri(self.folder, number) for number in self.shards[side]]
        is_short = self.split.rows(side) * len(codes.slots) <= _KEPT_CELLS and not with_numbers
        reader = _Reader(
            uris,
            codes,
            slots if with_numbers else None,
            self.protected,
            view,
            {} if is_short else None,
        )
        return Side(
            self.split.rows(side),
            len(uris),
            reader,
            self.split.crowding,
            self.split.splitter.is_together,
        )


_View = Callable[[Rows, _Columns], Rows]
"""What is made of a shard's rows, given all the columns that were read."""


def _weighted(unit: NDArray[np.float64], rows: Rows, stored: _Columns) -> Rows:
    if "units" not in stored:
        return rows
    return rows._replace(weights=stored["units"] / unit[stored["label"]])


def _reweighed(
    factors: Sequence[NDArray[np.float64]], unit: NDArray[np.float64], rows: Rows, stored: _Columns
) -> Rows:
    rows = _weighted(unit, rows, stored)
    for at, table in enumerate(factors):
        own = table[stored[f"group {at}"], stored["label"]]
        rows = rows._replace(weights=own if rows.weights is None else rows.weights * own)
    return rows


def _drawn(
    is_thinned: bool, contrast: int | None, as_classes: bool, rows: Rows, stored: _Columns
) -> Rows:
    labels = stored["label"] if as_classes else rows.labels
    rows = rows._replace(labels=labels if contrast is None else (labels == contrast).view(np.int8))
    return rows.take(stored["drawn"]) if is_thinned else rows


@dataclass
class _Reader:
    """It reads only the columns that are asked for, and a short side only once."""

    uris: list[str]
    codes: recoding.Recoding
    numbers: list[int] | None
    protected: int
    view: _View
    kept: dict[int, Rows] | None

    def __call__(self, number: int) -> Rows:
        if self.kept and number in self.kept:
            return self.kept[number]
        of_codes = [f"code {at}" for at in self.codes.slots]
        of_numbers = [f"number {at}" for at in self.numbers or []]
        of_groups = [f"group {at}" for at in range(self.protected)]
        # Parquet passes over a column that the table lacks.
        others = ["label", "target", "units", "drawn", "fold", "client", "time", *of_groups]
        table = storage.read_table(self.uris[number], [*others, *of_codes, *of_numbers])
        stored = {name: table[name].to_numpy() for name in table.column_names}
        paired = zip(self.codes.tables, of_codes, strict=True)
        codes = np.stack([new.astype(np.int32).take(stored[name]) for new, name in paired])
        numbers = np.reshape([stored[name] for name in of_numbers], (-1, len(table))).T
        rows = Rows(
            np.ascontiguousarray(codes.T),
            stored.get("target", stored["label"]).copy(),
            folds=stored["fold"],
            clients=stored.get("client"),
            times=stored.get("time"),
            numbers=None if self.numbers is None else numbers,
            groups=np.column_stack([stored[name] for name in of_groups]) if of_groups else None,
        )
        rows = self.view(rows, stored)
        if self.kept is not None:
            self.kept[number] = rows
        return rows
