"""A scorecard as a model, and how it is fitted: tables, merged bins, and then whole points."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto, helper

from cellpipe import storage
from cellpipe.evaluation.calibration import calibrate
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields import bins
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding, coarsening
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.models.interface import CODES
from cellpipe.models.nodes import Nodes
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records import scorecard as stored
from cellpipe.records.scorecard import FORMAT, METADATA_KEY, Scorecard
from cellpipe.scan.levels import Pair
from cellpipe.scorecard import fitting, merging, monotone, tables
from cellpipe.scorecard.tables import Table
from cellpipe.settings import Settings
from cellpipe.values.cells import Form

MOST_CELLS = 20_000_000
"""Rows times tables."""
# In log likelihood. A table that gives less is left out.
_LEAST_GAIN = 1
_FILE = "scorecard.json"


@dataclass(frozen=True)
class ScorecardModel:
    card: Scorecard
    fields: Sequence[Field]
    """Those of the card's columns, with all their values."""
    objective: Objective

    def margins(self, codes: Codes) -> Vector:
        total = self.card.total(list(self._recoding(codes).T))
        return self.objective.standardised(self.card.unlinked(total))

    def to_onnx(self) -> onnx.ModelProto:
        """A table's cell is its rows' bin times its width, plus its columns' bin."""
        nodes, card, tables = Nodes(), self.card, self.card.tables
        codes = nodes.recoded(CODES, self._recoding)
        cells = nodes.constant(np.cumsum([0, *(len(table.units) for table in tables[:-1])]))
        for side in (0, -1):
            # A field's own table has one side, which counts once.
            strides = [1 if side else np.prod(t.shape[1:]) * (len(t.bins) - 1) for t in tables]
            of_codes = [
                np.multiply(t.bins[side].of_code, s) for t, s in zip(tables, strides, strict=True)
            ]
            recoding = Recoding([table.bins[side].column for table in tables], of_codes)
            cells = nodes.add("Add", cells, nodes.recoded(codes, recoding))
        units = np.concatenate([table.units for table in tables]).astype(np.float64)
        terms = nodes.add("Gather", nodes.constant(units), cells)
        total = nodes.add("ReduceSum", terms, nodes.constant(np.array([1])), keepdims=0)
        start = self.objective.standardised(card.unlinked(card.base))
        scaled = nodes.add(
            "Mul", total, nodes.constant(np.array(card.slope / self.objective.scale))
        )
        margins = nodes.add("Add", scaled, nodes.constant(np.array(start)))
        proto = nodes.model(len(self.fields), nodes.add("Cast", margins, to=TensorProto.FLOAT))
        helper.set_model_props(proto, {METADATA_KEY: card.model_dump_json()})
        return proto

    def save(self, folder: str) -> None:
        storage.write_json(f"{folder}/{_FILE}", self.card.model_dump(exclude={"format"}), FORMAT)

    @cached_property
    def _recoding(self) -> Recoding:
        paired = zip(self.fields, self.card.columns, strict=True)
        shortened = [coarsening(field, column.field) for field, column in paired]
        return Recoding(list(range(len(shortened))), shortened)


@dataclass(frozen=True)
class ScorecardLearner:
    fields: Sequence[Field]
    """Plain ones."""
    pairs: Sequence[Pair]
    kept: Collection[str]
    """These fields stay even if they add nothing, and so do pairs of them."""
    forms: Mapping[str, Form]
    true_shares: Vector
    """For each class, from the weights of the rows that it learns from to their true ones."""
    objective: Objective
    settings: Settings

    def fit(self, rows: Side, stop_on: Side) -> ScorecardModel:
        every = tables.of(self.fields, self.pairs, self.settings.special)
        most = MOST_CELLS // len(every)
        return self._fitted(every, rows.first(most), stop_on.first(most), rows.crowding)

    def refit(self, rows: Side, like: ScorecardModel) -> ScorecardModel:
        """With the same tables. They are shrunk so far that their own rows can calibrate them."""
        every = tables.of(self.fields, self.pairs, self.settings.special)
        train = rows.first(MOST_CELLS // len(every))
        names = [[self.fields[axis.place].name for axis in table.axes] for table in every]
        used = [names.index(like.card.names(table)) for table in like.card.tables]
        return self._fitted(every, train, self._truly_weighted(train), rows.crowding, used)

    def _fitted(
        self,
        every: list[Table],
        train: Rows,
        valid: Rows,
        crowding: float,
        used: Sequence[int] = (),
    ) -> ScorecardModel:
        """`used` are the tables that stay. By default, their gains decide."""
        fields, settings, objective = self.fields, self.settings, self.objective
        signs = {
            at: settings.signs[f.name] for at, f in enumerate(fields) if f.name in settings.signs
        }
        plain, (codes, labels, weights, *_) = OBJECTIVES[objective.name], train
        fitted, information = fitting.fit(
            every, codes, labels.astype(float), plain, signs, weights, crowding
        )

        values, gains = [], []
        for table, smooth in zip(every, fitted, strict=True):
            rows, settled = table.sums(codes, weights), table.sums(codes, information)
            values.append(merging.merged(table, smooth, rows, settled))
            gains.append((settled * values[-1] ** 2).sum() / 2)
        used = used or _used(every, gains, [field.name in self.kept for field in fields])
        values = [one * (at in used) for at, one in enumerate(values)]

        codes, labels, weights, *_ = valid
        margins = np.sum([v.ravel()[t.cells(codes)] for t, v in zip(every, values, strict=True)], 0)
        scale, shift = calibrate(margins, labels.astype(float), plain, weights)
        decimals, slope, intercept = _scaling(objective, settings)
        units = [np.rint(one * scale * objective.scale / slope).astype(np.int64) for one in values]
        monotone.mend(every, units, {at: sign * int(np.sign(slope)) for at, sign in signs.items()})

        places, train = [at for at in used if at < len(fields)], self._truly_weighted(train)
        card = Scorecard(
            columns=[self._column(fields[at]) for at in places],
            tables=[self._stored(every[at], units[at], places, train) for at in used],
            base=round((objective.restored(np.array(shift)).item() - intercept) / slope),
            decimals=decimals,
            slope=slope,
            intercept=intercept,
        )
        return ScorecardModel(card, [fields[at] for at in places], objective)

    def _truly_weighted(self, rows: Rows) -> Rows:
        if rows.weights is None or not self.objective.has_classes:
            return rows
        return rows._replace(weights=rows.weights * self.true_shares[rows.labels])

    def _column(self, field: Field) -> stored.Column:
        name, values = field.name, tables.told_apart(field, self.fields).values
        return stored.Column(
            name=name, kind=field.kind, edges=field.edges, values=values, form=self.forms[name]
        )

    def _stored(
        self, table: Table, units: np.ndarray, places: list[int], train: Rows
    ) -> stored.Table:
        """With the bins that have the same points as one."""
        codes, labels, weights, *_ = train
        amounts = self.objective.restored(labels * 1.0)
        rows = table.sums(codes, weights)
        totals = table.sums(codes, amounts if weights is None else amounts * weights)
        described = []
        for side, axis in enumerate(table.axes):
            groups = merging.equal_bins(axis, np.moveaxis(units, side, 0))
            units = units.take(np.unique(groups, return_index=True)[1], side)
            rows, totals = (merging.summed(one, groups, side) for one in (rows, totals))
            field = tables.told_apart(whole_field := self.fields[axis.place], self.fields)
            special, of_code = self.settings.special(field.name), np.empty(field.size, np.intp)
            of_code[coarsening(whole_field, field)] = groups[axis.of_code]
            described.append(
                stored.Bins(
                    column=places.index(axis.place),
                    of_code=of_code.tolist(),
                    names=bins.names(field, of_code, self.forms[field.name], special),
                )
            )
        whole = np.ceil(rows.round(6))  # Weighted rows are rounded, and keep their rate.
        return stored.Table(
            bins=described,
            units=units.ravel().tolist(),
            rows=whole.astype(int).ravel().tolist(),
            totals=(totals * (whole / rows.clip(min=1e-300))).ravel().tolist(),
        )


def _used(every: Sequence[Table], gains: Sequence[float], is_kept: Sequence[bool]) -> list[int]:
    """The tables that stay. A field in a pair keeps its own, and a model needs one input."""
    used = {
        at
        for at, table in enumerate(every)
        if gains[at] >= _LEAST_GAIN or all(is_kept[axis.place] for axis in table.axes)
    } or {int(np.argmax(gains))}
    return sorted(used | {axis.place for at in used for axis in every[at].axes})


def _scaling(objective: Objective, settings: Settings) -> tuple[int, float, float]:
    """(the points' decimals, the slope and the intercept from units to the unlinked score)."""
    if not objective.has_classes:
        decimals = math.ceil(math.log10(1000 / objective.scale))
        return decimals, 10.0**-decimals, 0.0
    points = settings.points
    decimals = max(math.ceil(math.log10(200 / points.to_double)), 0)
    # More points are better for the client, so they lower a score that is adverse when high.
    per_point = -settings.adverse_sign * math.log(2) / points.to_double
    at_the_base = -settings.adverse_sign * math.log(points.base_odds)
    return decimals, per_point / 10**decimals, at_the_base - per_point * points.base_score


def load(folder: str, known: Sequence[Field], objective: Objective) -> ScorecardModel:
    card = Scorecard.model_validate(storage.read_json(f"{folder}/{_FILE}", FORMAT))
    by_name = {field.name: field for field in known}
    return ScorecardModel(card, [by_name[column.name] for column in card.columns], objective)
