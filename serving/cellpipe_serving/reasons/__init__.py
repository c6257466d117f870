"""The fields that moved a row's score most, from the exported model alone.

An effect is in log-odds, or in a regression's own units.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.values.cells import Mask, Numbers
from cellpipe_serving.predictor import Predictor, Scores
from cellpipe_serving.probes import probes_of
from cellpipe_serving.reasons import of_cards, rescoring, shown
from cellpipe_serving.reasons.wording import (
    Line,
    Wording,
    fitting,
    lines_of,
    read_wording,
    unworded,
)

__all__ = ["BASE", "Asked", "Wording", "effects", "read_wording", "strongest", "unworded"]

BASE = "reason_base"
# An effect that is within this many of its errors might be favourable.
_SURE = 2


@dataclass(frozen=True)
class Asked:
    count: int = 0
    adverse: bool = False
    """Whether to give only what counts against the client."""
    wording: Wording = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.count < 0:
            raise CellpipeError(f"The number of reasons cannot be {self.count}.")
        if not self.count and (self.adverse or self.wording):
            raise CellpipeError(
                "Adverse reasons and their codes need a number of reasons: add --explain 3."
            )

    def schema(self, predictor: Predictor) -> dict[str, pa.DataType]:
        """The columns of `count` reasons, or of as many as the model has fields."""
        if self.adverse and predictor.objective.names:
            raise CellpipeError("Many classes have no adverse side. Leave that out.")
        number = pa.from_numpy_dtype(predictor.dtype)
        parts = {"": pa.string(), "_effect": number, "_value": pa.string()}
        parts |= {"_points": pa.float64()} if predictor.has_points else {}
        parts |= {"_code": pa.string(), "_text": pa.string()} if self.wording else {}
        places = range(1, min(self.count, len(predictor.fields)) + 1)
        columns = {f"reason_{at}{suffix}": kind for at in places for suffix, kind in parts.items()}
        return columns | ({BASE: number} if columns and predictor.scorecard else {})


def strongest(
    predictor: Predictor, feed: Mapping[str, np.ndarray], asked: Asked, scores: Scores | None = None
) -> dict[str, pa.Array]:
    """A row with too few reasons has nulls in place of the others. `scores` are the feed's."""
    if not (names := asked.schema(predictor)):
        return {}
    feed, inputs, card = predictor.by_field(feed), predictor.inputs, predictor.scorecard
    cells = [feed[one.name] for one in inputs.fields]
    sizes, units, is_best = _weighed(predictor, feed, asked, scores)
    is_out = np.isnan(sizes)
    if asked.adverse:
        doubts = [_SURE * one.typical_error for one in inputs.fields]
        is_out |= is_best | (inputs.adverse_sign * sizes <= doubts)
    lines: list[Line] = []
    if asked.wording:
        worded = np.empty(sizes.shape, np.intp)
        for at, one in enumerate(inputs.fields):
            own = lines_of(one, asked.wording)
            worded[:, at] = len(lines) + fitting(predictor, at, own, cells[at])
            lines += own
        is_out |= (is_barred := np.array([line.is_barred for line in lines])[worded])
        for places, is_member in _sharing_a_code(lines, worded):
            _merge(places, is_member & ~is_barred[:, places], sizes, units, is_out)
    strengths = inputs.adverse_sign * sizes if asked.adverse else np.abs(sizes)
    strengths[is_out | (asked.adverse & (strengths <= 0))] = -np.inf

    columns, rows = [], np.arange(len(sizes))
    for places in np.argsort(-strengths, axis=1, kind="stable")[:, : asked.count].T:
        is_none = strengths[rows, places] == -np.inf
        columns += [
            pa.array(predictor.fields).take(pa.array(places, mask=is_none)),
            pa.array(sizes[rows, places].astype(predictor.dtype), mask=is_none),
            _values(predictor, cells, places, is_none),
        ]
        if card and predictor.has_points:
            points = np.round(units[rows, places] / 10**card.decimals, card.decimals + 1)
            columns.append(pa.array(points, mask=is_none))
        if lines:
            chosen = pa.array(worded[rows, places], mask=is_none)
            columns += [pa.array([line[part] for line in lines]).take(chosen) for part in (0, 1)]
    if card:
        columns.append(pa.array(np.full(len(rows), of_cards.base(card), predictor.dtype)))
    return dict(zip(names, columns, strict=True))


def effects(predictor: Predictor, feed: Mapping[str, np.ndarray]) -> Numbers:
    """(rows, fields)."""
    return _weighed(predictor, predictor.by_field(feed), Asked(len(predictor.fields)), None)[0]


def _weighed(
    predictor: Predictor, feed: Mapping[str, np.ndarray], asked: Asked, scores: Scores | None
) -> tuple[Numbers, Numbers, Mask]:
    """(effects, a scorecard's units, whether the value is its field's best)."""
    sign, fields = predictor.inputs.adverse_sign, predictor.inputs.fields
    if card := predictor.scorecard:
        return of_cards.shares(card, predictor.scorecard_codes(feed), sign)
    scores = predictor.run(feed) if scores is None else scores
    probes, wanted = probes_of(predictor), None
    # Reasons for a letter weigh every field.
    if probes and not (asked.adverse or asked.wording) and asked.count < len(fields):
        wanted = rescoring.likeliest_fields(predictor, probes, feed, scores, asked.count)
    sizes = rescoring.effects(predictor, feed, scores, wanted)
    is_best = np.zeros(sizes.shape, bool)
    for at, one in enumerate(fields):
        if probes and asked.adverse:
            is_best[:, at] = probes.of(at).best(sign)[probes.bands(at, feed[one.name])]
    return sizes, np.zeros_like(sizes), is_best


def _sharing_a_code(lines: Sequence[Line], worded: np.ndarray) -> list[tuple[np.ndarray, Mask]]:
    """For each code of several fields: (their places, in which rows each has it)."""
    by_code, found = defaultdict(list), []
    for number, line in enumerate(lines):
        by_code[line.code].append(number)
    for numbers in (numbers for code, numbers in by_code.items() if code and len(numbers) > 1):
        has_it = np.isin(worded, numbers)
        places = np.flatnonzero(has_it.any(axis=0))
        found += [(places, has_it[:, places])] * (len(places) > 1)
    return found


def _merge(
    places: np.ndarray, is_member: Mask, sizes: Numbers, units: Numbers, is_out: Mask
) -> None:
    """In place: of those that may be named, the one that leads the sum's way stands for all."""
    totals = [(one[:, places] * is_member).sum(axis=1, keepdims=True) for one in (sizes, units)]
    may_lead = is_member & ~is_out[:, places]
    leading = np.where(may_lead, sizes[:, places] * np.sign(totals[0]), -np.inf).argmax(axis=1)
    leads = may_lead & (np.arange(len(places)) == leading[:, None])
    is_out[:, places] |= is_member & ~leads
    for one, total in zip((sizes, units), totals, strict=True):
        one[:, places] = np.where(leads, total, one[:, places])


def _values(
    predictor: Predictor, cells: Sequence[np.ndarray], places: np.ndarray, is_none: Mask
) -> pa.Array:
    """Each row's value in the field at its place."""
    parts = [shown.values(predictor, at, cells[at][places == at]) for at in np.unique(places)]
    order = np.argsort(np.argsort(places, kind="stable"))
    return pa.concat_arrays([*parts, pa.nulls(0, pa.string())]).take(pa.array(order, mask=is_none))
