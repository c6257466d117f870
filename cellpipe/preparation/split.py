"""Which rows train, validate and test. One pass marks each row; later passes read the marks."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError, TooFewRowsError, listing
from cellpipe.fields import tally
from cellpipe.fields.tally import Labels
from cellpipe.labels import targets, weights
from cellpipe.labels.objective import BINARY, OBJECTIVES, AnyObjective, LabelFacts, MultiClass
from cellpipe.labels.weights import Units, Weighing, Weights
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import (
    clients,
    finding,
    gathering,
    marking,
    notes,
    periods,
    sample,
    young,
)
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values import cells, hashing

SIDES = ("train", "valid", "test")
TRAIN, VALID, TEST = range(len(SIDES))
NO_SIDE = -1
OLD, YOUNG, GAP, ELSEWHERE = range(-2, -2 - len(notes.REASONS), -1)

_SPLIT_SALT, _DRAW_SALT, _RESERVE_SALT = 1, 12, 13
_FEWEST_TO_JUDGE = 10
# Of the rows, the share that gaps must leave to train, and that of a later side's that are enough.
_LEAST_SHARE, _ENOUGH_NEW = 1 / 3, 0.5
_CROWDED = 1.1
_TWO = "negative", "positive"


class Marks(NamedTuple):
    hashes: hashing.Hashes
    labels: NDArray[np.int8]
    sides: NDArray[np.intp]
    values: cells.Numbers
    """What is predicted: the class again, or a regression's number."""
    counted: Labels
    """The classes again, with the weights."""
    places: NDArray[np.intp]
    """The sides again, but with the reason for a labelled row that has none."""
    clients: hashing.Hashes | None = None
    times: cells.Numbers | None = None
    first_sides: NDArray[np.int8] | None = None
    """The earliest on which the row's client has a row."""

    def take(self, rows: cells.Mask) -> "Marks":
        return Marks._make(
            part.take(rows) if isinstance(part, Labels) else None if part is None else part[rows]
            for part in self
        )

    @property
    def units(self) -> Units | None:
        return None if self.counted.planes is None else self.counted.planes[:, tally.UNITS]

    @property
    def weights(self) -> Weights:
        return None if self.units is None else self.units.astype(np.float64)

    @property
    def is_drawn(self) -> cells.Mask:
        planes = self.counted.planes
        return np.ones(len(self.hashes), bool) if planes is None else planes[:, tally.DRAWN] > 0


@dataclass(frozen=True)
class Splitter:
    folder: str
    cuts: list[float]
    """Where each of `cut_sides` but the first begins: a hash's draw, or a time."""
    cut_sides: list[int]
    objective: AnyObjective = BINARY
    weighing: Weighing | None = None
    young_from: float = 0.0
    gap: float = 0.0
    """In time, between two sides."""
    clients: Clients | None = None
    reserved: tuple[list[float], list[int]] = field(default_factory=lambda: ([], [TRAIN]))
    """The cuts of a client's draw, and the earliest side that it may then have."""
    counts_clients: bool = False
    """Whether a client's rows count for less than as many rows of different clients."""

    def places(self, chunk: Chunk, stored: marking.Stored) -> NDArray[np.intp]:
        """Each row's side by its time, its hash or its file, or else why it has none."""
        times = stored.get("time")
        if chunk.role == "data":
            by = "client" if self.clients and self.clients.is_together else "hash"
            position = hashing.uniform(stored[by], _SPLIT_SALT) if times is None else times
            places = _drawn_sides(self.cuts, self.cut_sides, position)
        else:
            places = np.full(chunk.rows, SIDES.index(chunk.role))
        if times is not None:
            places[times >= self.young_from] = YOUNG
        return np.where(np.isnan(stored["label"]), NO_SIDE, places)

    def marks(self, chunk: Chunk) -> Marks:
        stored = marking.stored(self.folder, chunk.number)
        if self.clients:
            stored |= marking.stored(self.folder, chunk.number, gathering.KIND)
        hashes, values, places = stored["hash"], stored["label"], self.places(chunk, stored)
        if self.clients and self.clients.repeats:
            # It goes by a client's first rows alone, as how long it stays may tell its outcome.
            draws = hashing.uniform(stored["client"], _RESERVE_SALT)
            own = np.maximum(stored["first"], _drawn_sides(*self.reserved, draws))
            places[(places >= 0) & (places != own)] = ELSEWHERE
        sides, is_labelled = places.clip(min=NO_SIDE), ~np.isnan(values)
        classes = np.where(is_labelled, self.objective.classes(values), targets.UNLABELLED)
        counted = Labels(classes := classes.astype(np.int8), self.objective.class_count)
        if self.weighing:
            units = self.weighing.units(stored.get("weight", np.ones(chunk.rows)), sides, classes)
            is_drawn = self.weighing.is_drawn(units, classes, hashing.uniform(hashes, _DRAW_SALT))
            crowding = 1
            if self.clients and self.counts_clients:
                crowding = self.clients.crowding(stored["rows"])
                draws = hashing.uniform(stored["client"], _DRAW_SALT)
                is_drawn &= stored["rank"] + draws < stored["rows"] / crowding
            counted = Labels.weighted(classes, counted.class_count, units, is_drawn, crowding)
        optional = map(stored.get, ("client", "time", "first"))
        return Marks(hashes, classes, sides, values, counted, places, *optional)


def _drawn_sides(cuts: list[float], sides: list[int], position: cells.Numbers) -> NDArray[np.intp]:
    return np.array(sides)[np.searchsorted(cuts, position, side="right")]


@dataclass(frozen=True)
class SplitPlan:
    splitter: Splitter
    counts: dict[str, list[int]]
    """The rows of each class on each side."""
    warnings: list[str]
    by_row_number: bool
    """Whether so few rows differ that each is known by its place."""
    left_out: dict[str, int]
    """The labelled rows that have no side, by `notes.REASONS`."""
    planes: dict[str, list[list[int]]] = field(default_factory=dict)
    """Where rows are weighted or clients are counted, all that `tally` counts on each side."""

    def rows(self, side: str) -> int:
        return sum(self.counts[side])

    def drawn_rows(self, side: str) -> list[int]:
        """Of each class."""
        return self.planes[side][tally.DRAWN] if self.planes else self.counts[side]

    @property
    def effective_rows(self) -> int:
        """Of training."""
        return int(tally.effective(np.array([(self.planes or self.counts)["train"]]))[0])

    @property
    def crowding(self) -> float:
        """How many training rows are worth one, for being one client's."""
        found = self.splitter.clients
        return found.crowding(found.rows) if found and self.splitter.counts_clients else 1.0


def split(
    table: Table, settings: Settings, engine: Engine, folder: str, by_fields: bool = False
) -> SplitPlan:
    marked, warnings = marking.mark(table, settings, engine, folder, by_fields), []
    if marked.alike:
        warnings.append(f"Only {marked.alike} rows differ, so equal rows are not kept on one side.")
    if marked.weightless and not marked.heaviest:
        raise CellpipeError(f"Every weight in {settings.weight!r} is zero, so no row counts.")
    drawn = cache(partial(sample.draw, table, settings, engine, folder))
    found = finding.find(table, drawn, settings, engine, folder)
    fall = None
    if settings.time_column and not settings.horizon and settings.objective != "regression":
        fall = young.find(table, drawn, found.crowding(found.rows) if found else 1, engine, folder)
    splitter = _cut(table, marked, found, fall, settings, folder)
    if found:
        splitter = _by_clients(splitter, found, table, settings, engine)

    def labels() -> tuple[cells.Numbers, cells.Numbers]:
        sampled = engine.map(partial(_values, splitter, table.rows), table.chunks, "reading labels")
        values, given = map(np.concatenate, zip(*sampled, strict=True))
        return values[order := np.lexsort((given, values))], given[order]

    objective = OBJECTIVES[settings.objective].fitted(
        LabelFacts(settings.label, table.classes, labels)
    )
    splitter = replace(splitter, objective=objective)

    totals = np.sum(engine.map(partial(_count, splitter), table.chunks, "splitting"), axis=0)
    counts = dict(zip(SIDES, totals.tolist(), strict=False))
    left_out = dict(zip(notes.REASONS, totals[len(SIDES) :].sum(axis=1).tolist(), strict=True))
    warnings += notes.of_split(found, fall, left_out, splitter.gap, settings)
    _check_rows(counts, objective, warnings)
    warnings += _too_few_to_judge(counts, objective)
    if marked.weightless:
        warnings.append(f"{marked.weightless:,} rows have a weight of 0 and were left out.")
    if unlabelled := table.rows - int(totals.sum()) - marked.weightless:
        warnings.append(f"{unlabelled:,} rows have no label and were left out.")
    plan = SplitPlan(splitter, counts, warnings, bool(marked.alike), left_out)
    is_counted = found and (found.is_together or settings.split.key)
    is_crowded = bool(found and is_counted and found.crowding(found.rows) >= _CROWDED)
    if marked.lightest == marked.heaviest and not settings.base_rate and not is_crowded:
        return plan
    extremes = marked.lightest, marked.heaviest
    return _weighted(plan, extremes, settings.base_rate, is_crowded, table, engine)


def _shares(sides: Collection[int], settings: Settings) -> tuple[list[float], list[int]]:
    """(the share of the rows before each side but the first, the sides). Training is the first."""
    shares = {VALID: settings.split.valid, TEST: settings.split.test}
    shares = {side: share for side, share in shares.items() if share and side in sides}
    return [1 - sum([*shares.values()][at:]) for at in range(len(shares))], [TRAIN, *shares]


def _cut(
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
    cuts = periods.of_sides(times, shares, gap)
    # Other clients' rows tell nothing of a client's outcome, so they can do without the gaps.
    if (
        found
        and found.repeats
        and (cuts is None or np.mean(times < [*cuts, end][0]) < _LEAST_SHARE)
    ):
        cuts, gap = periods.of_sides(times, shares, 0), 0
    if cuts is None or not len(times):
        raise CellpipeError(notes.too_short(name, len(np.unique(times)), fall, settings))
    cut_sides = [OLD, *chain.from_iterable((side, GAP) for side in sides)]
    far = float(np.finfo(np.float64).max)  # JSON has no infinity.
    cuts = np.clip([start, *cuts, end, young_from], -far, far).tolist()
    return Splitter(folder, cuts[:-1], cut_sides, young_from=cuts[-1], gap=gap)


def _by_clients(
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


def _check_rows(counts: dict[str, list[int]], objective: AnyObjective, causes: list[str]) -> None:
    advice = " ".join(["Bring more rows, or change split.valid.", *causes])
    if isinstance(objective, MultiClass):
        if absent := [
            name for name, rows in zip(objective.names, counts["train"], strict=True) if not rows
        ]:
            raise TooFewRowsError(f"No training row is of the class {listing(absent)}. {advice}")
    elif objective.has_classes:
        for side, rows in (("training", counts["train"]), ("validation", counts["valid"])):
            if not min(rows):
                raise TooFewRowsError(
                    f"The {side} rows hold {rows[1]} positives and {rows[0]} negatives, and both "
                    f"classes are needed. {advice}"
                )
    if sum(counts["valid"]) < 2:
        raise TooFewRowsError(f"Too few rows validate. {advice}")


def _too_few_to_judge(counts: dict[str, list[int]], objective: AnyObjective) -> list[str]:
    """A warning, if a held-out side has next to no rows of a class."""
    held_out = {"validation": counts["valid"], "test": counts["test"]}
    fewest, side, rarest = min(
        (min(rows), side, int(np.argmin(rows))) for side, rows in held_out.items() if sum(rows)
    )
    if not objective.has_classes or fewest >= _FEWEST_TO_JUDGE:
        return []
    what = f"of the class {objective.names[rarest]!r}" if objective.names else _TWO[rarest]
    return [
        f"Only {fewest} of the {side} rows are {what}, too few to judge or calibrate a model by. "
        "Its figures will owe much to chance. Bring more rows, or raise split.valid and split.test."
    ]


def _weighted(
    plan: SplitPlan,
    extremes: tuple[float, float],
    base_rate: float | None,
    counts_clients: bool,
    table: Table,
    engine: Engine,
) -> SplitPlan:
    """Two more passes over the marks: one to find the weights' sizes, and one to draw by them."""
    rows = np.array([plan.counts[side] for side in SIDES])
    of_class: cells.Numbers = np.ones(rows.shape)
    if base_rate:
        shares = rows.clip(min=1) / rows.clip(min=1).sum(axis=1, keepdims=True)
        of_class = np.array([1 - base_rate, base_rate]) / shares
    ones = [1.0] * rows.shape[1]
    lightest, heaviest = extremes[0] * float(of_class[TRAIN].min()), extremes[1] * of_class.max()
    weighing = Weighing(weights.unit_for(heaviest), lightest, of_class.tolist(), ones, ones)

    def counted(
        weighing: Weighing, counts_clients: bool = False
    ) -> tuple[Splitter, tally.Counts, cells.Numbers]:
        splitter = replace(plan.splitter, weighing=weighing, counts_clients=counts_clients)
        totals, largest = zip(
            *engine.map(partial(_weigh, splitter), table.chunks, "weighing"), strict=True
        )
        return splitter, np.sum(totals, axis=0), np.max(largest, axis=0)

    _, totals, largest = counted(weighing)
    train = totals[TRAIN].astype(np.float64)
    if not plan.splitter.objective.has_classes:  # A number's high and low rows are no classes.
        train, largest = train.sum(axis=1, keepdims=True).repeat(2, axis=1), largest.max().repeat(2)
    units, squares = train[tally.UNITS], train[tally.SQUARES] * tally.SQUARE_UNIT
    means, caps = (
        (units / train[tally.ROWS]).tolist(),
        list(map(weights.cap, units, squares, largest)),
    )
    weighing = replace(weighing, means=means, caps=list(map(float, caps)))
    splitter, totals, _ = counted(weighing, counts_clients)
    planes = dict(zip(SIDES, totals.tolist(), strict=False))
    return replace(plan, splitter=splitter, planes=planes)


def _weigh(splitter: Splitter, chunk: Chunk) -> tuple[tally.Counts, cells.Numbers]:
    """(the counts of each side, each class's most units in a training row)."""
    marks, largest = splitter.marks(chunk), np.zeros(splitter.objective.class_count)
    assert marks.weights is not None
    is_training = marks.sides == TRAIN
    np.maximum.at(largest, marks.labels[is_training], marks.weights[is_training])
    return _counted(marks), largest


def _values(splitter: Splitter, all_rows: int, chunk: Chunk) -> tuple[cells.Numbers, cells.Numbers]:
    """The label and the weight in a sample of the training rows."""
    marks, stored = splitter.marks(chunk), marking.stored(splitter.folder, chunk.number)
    sampled = (marks.sides == TRAIN) & marking.in_sample(marks.hashes, all_rows)
    return marks.values[sampled], stored.get("weight", np.ones(chunk.rows))[sampled]


def _count(splitter: Splitter, chunk: Chunk) -> tally.Counts:
    return _counted(splitter.marks(chunk))


def _counted(marks: Marks) -> tally.Counts:
    """Each side's labels, and then those of the rows left out for each reason."""
    labelled = marks.labels != targets.UNLABELLED
    places = np.where(marks.places < 0, len(SIDES) + OLD - marks.places, marks.places)[labelled]
    return tally.count(places, marks.counted.take(labelled), len(SIDES) + len(notes.REASONS))
