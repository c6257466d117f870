"""A scorecard as a model, and how it is fitted: tables, merged bins, and then whole points."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto, helper

from cellpipe import storage
from cellpipe.evaluation import losses, significance
from cellpipe.evaluation.calibration import calibrate
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.significance import Gain
from cellpipe.fields import bins
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding, coarsening
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.labels.weights import mean, spread
from cellpipe.models.interface import CODES
from cellpipe.models.nodes import Nodes
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records import scorecard as stored
from cellpipe.records.scorecard import FORMAT, METADATA_KEY, Scorecard
from cellpipe.scan.levels import Pair
from cellpipe.scorecard import fitting, merging, monotone, revision, tables, unseen
from cellpipe.scorecard.tables import Table
from cellpipe.settings import Settings
from cellpipe.values.cells import Form

MOST_CELLS = 20_000_000
"""Rows times tables."""
# In log likelihood. A field that gives less is left out.
_LEAST_GAIN = 1
# A pair must save this share of the loss, or a large table would have evidence for many trifles.
_LEAST_SAVING = 0.0015
_FILE = "scorecard.json"


@dataclass(frozen=True)
class ScorecardModel:
    card: Scorecard
    fields: Sequence[Field]
    """Those of the card's columns, with all their values."""
    objective: Objective
    evidence: Mapping[tuple[str, ...], Gain] = dataclasses.field(default_factory=dict)
    """Of the pairs that have just had to earn their place."""

    @staticmethod
    def of(card: Scorecard, known: Sequence[Field], objective: Objective) -> "ScorecardModel":
        """An unseen special value keeps its own code, since the card gives it its own points."""
        by_name = {one.name: one for one in known}
        fields = [replace(by_name[column.name], as_missing=()) for column in card.columns]
        return ScorecardModel(card, fields, objective)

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
    """These fields stay even if they add nothing."""
    forms: Mapping[str, Form]
    true_shares: Vector
    """For each class, from the weights of the rows that it learns from to their true ones."""
    objective: Objective
    settings: Settings
    trusts_pairs: bool = False
    """Whether they have earned their place before."""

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

    def given(self, card: Scorecard, rows: Side) -> ScorecardModel:
        """With the card's bins and points, and these rows' counts. The fields are its columns."""
        shown = [tables.told_apart(one, self.fields) for one in self.fields]
        card = revision.laid_on(card, shown)
        train = self._truly_weighted(rows.first(MOST_CELLS // len(card.tables)))
        codes = list(Recoding.between(self.fields, shown)(train.codes).T)
        for table in card.tables:
            table.rows, table.totals = self._counted(table.cells(codes), len(table.units), train)
        return ScorecardModel.of(card, self.fields, self.objective)

    def _fitted(
        self,
        every: list[Table],
        train: Rows,
        valid: Rows,
        crowding: float,
        used: Sequence[int] = (),
    ) -> ScorecardModel:
        """`used` are the tables that stay. By default, their gains and evidence decide."""
        fields, settings, objective = self.fields, self.settings, self.objective
        signs = {
            at: settings.signs[f.name] for at, f in enumerate(fields) if f.name in settings.signs
        }
        plain, (codes, labels, weights, *_) = OBJECTIVES[objective.name], train
        alone, is_kept = len(fields), [field.name in self.kept for field in fields]

        def fit(every: list[Table]) -> list[tuple[Table, Vector, Vector, Vector]]:
            """Each table with its cells' values, rows and information."""
            fitted, information = fitting.fit(
                every, codes, labels.astype(float), plain, signs, weights, crowding
            )
            return [
                (table, one, table.sums(codes, weights), table.sums(codes, information))
                for table, one in zip(every, fitted, strict=True)
            ]

        every = [t for at, t in enumerate(every) if at < alone or at in used or not used]
        found, evidence = fit(every), dict[Table, Gain]()
        if pairs := [merging.coarser(*one) for one in found[alone:]]:
            found = fit(every[:alone] + pairs)
            if not (used or self.trusts_pairs):
                evidence = self._evidence([one[:2] for one in found], Rows.joined([train, valid]))
                if len(evidence) < len(pairs):
                    found = fit(every[:alone] + list(evidence))
        every = [table for table, *_ in found]
        values = [merging.merged(*one) for one in found[:alone]] + [one[1] for one in found[alone:]]
        gains = [(one[3] * own**2).sum() / 2 for one, own in zip(found, values, strict=True)]
        used = [at for at in used if at < alone] + [*range(alone, len(every))] if used else []
        used = used or _used(every, gains, is_kept)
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
        unseen.set_apart(card, [fields[at] for at in places])
        unseen.penalise(card, settings.adverse_sign)
        named = {tuple(fields[a.place].name for a in t.axes): evidence[t] for t in evidence}
        return replace(ScorecardModel.of(card, fields, objective), evidence=named)

    def _evidence(self, fitted: Sequence[tuple[Table, Vector]], rows: Rows) -> dict[Table, Gain]:
        """Of the pairs that have enough: the rise in loss without one, less what its free cells
        would give by chance.
        """
        plain, labels = OBJECTIVES[self.objective.name], rows.labels.astype(float)
        terms = {table: values.ravel()[table.cells(rows.codes)] for table, values in fitted}
        total, weights = np.sum(list(terms.values()), axis=0), rows.weights
        scale, shift = calibrate(total, labels, plain, weights)
        margins, found = scale * total + shift, {}
        figure = "logloss" if plain.has_classes else "rmse"
        unit = 1 if plain.has_classes else spread(labels - margins, weights)
        loss = mean(losses.of_logits(margins, labels), weights) if plain.has_classes else unit
        counted = significance.counted(np.ones(rows.size, bool), weights, rows.clients)
        for table in list(terms)[len(self.fields) :]:
            without = margins - scale * terms[table]
            rise = significance.gain(
                [margins], [without], labels, plain, figure, weights, rows.clients
            )
            free = math.prod(axis.basis.shape[1] - 1 for axis in table.axes)
            rise = Gain(rise.gain - unit * free / counted, rise.error)
            if rise.low > 0 and rise.gain > _LEAST_SAVING * loss:
                found[table] = rise
        return found

    def _counted(self, cells: np.ndarray, size: int, train: Rows) -> tuple[list[int], list[float]]:
        """Each cell's rows and labels' total. Weighted rows are rounded, and keep their rate."""
        weights = np.ones(train.size) if train.weights is None else train.weights
        amounts = self.objective.restored(train.labels * 1.0) * weights
        rows, totals = (np.bincount(cells, one, size) for one in (weights, amounts))
        whole = np.maximum(np.ceil(rows.round(6)), rows > 0)
        return whole.astype(int).tolist(), (totals * (whole / rows.clip(min=1e-300))).tolist()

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
        described, in_bins = [], []
        for side, axis in enumerate(table.axes):
            groups = merging.equal_bins(axis, np.moveaxis(units, side, 0))
            units = units.take(np.unique(groups, return_index=True)[1], side)
            in_bins.append(groups[axis.of_code][train.codes[:, axis.place]])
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
        rows, totals = self._counted(np.ravel_multi_index(in_bins, units.shape), units.size, train)
        return stored.Table(bins=described, units=units.ravel().tolist(), rows=rows, totals=totals)


def _used(every: Sequence[Table], gains: Sequence[float], is_kept: Sequence[bool]) -> list[int]:
    """The tables that stay. A field in a pair keeps its own, and a model needs one input."""
    used = {
        at
        for at, table in enumerate(every)
        if len(table.axes) > 1 or gains[at] >= _LEAST_GAIN or is_kept[at]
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
    return ScorecardModel.of(card, known, objective)
