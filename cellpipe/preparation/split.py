"""Which rows train, validate and test. One pass marks each row; later passes read the marks."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.errors import CellpipeError, TooFewRowsError, listing
from cellpipe.fields import tally
from cellpipe.fields.tally import Labels
from cellpipe.labels import targets, weights
from cellpipe.labels.objective import BINARY, OBJECTIVES, AnyObjective, LabelFacts, MultiClass
from cellpipe.labels.weights import Units, Weighing, Weights
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import clients
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.table import Chunk, Role, Table
from cellpipe.settings import Settings
from cellpipe.values import cells, hashing

SIDES = ("train", "valid", "test")
TRAIN, VALID, TEST = range(len(SIDES))
NO_SIDE = -1

_SPLIT_SALT, _SAMPLE_SALT, _DRAW_SALT = 1, 2, 12
_SAMPLE = 200_000
_FEW_DISTINCT_ROWS, _FEWEST_TO_JUDGE = 1000, 10
_TWO = "negative", "positive"


class Marks(NamedTuple):
    hashes: hashing.Hashes
    labels: NDArray[np.int8]
    sides: NDArray[np.intp]
    values: cells.Numbers
    """What is predicted: the class again, or a regression's number."""
    counted: Labels
    """The classes again, with the weights."""
    clients: hashing.Hashes | None
    times: cells.Numbers | None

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
    clients: Clients | None = None

    def marks(self, chunk: Chunk) -> Marks:
        stored = _stored(self.folder, chunk)
        hashes, values, position = stored["hash"], stored["label"], stored["position"]
        if chunk.role == "data":
            sides = np.array(self.cut_sides)[np.searchsorted(self.cuts, position, side="right")]
        else:
            sides = np.full(chunk.rows, SIDES.index(chunk.role))
        absent = np.isnan(values)
        classes = np.where(absent, targets.UNLABELLED, self.objective.classes(values)).astype(
            np.int8
        )
        sides, counted = (
            np.where(absent, NO_SIDE, sides),
            Labels(classes, self.objective.class_count),
        )
        if self.weighing:
            units = self.weighing.units(stored.get("weight", np.ones(chunk.rows)), sides, classes)
            is_drawn = self.weighing.is_drawn(units, classes, hashing.uniform(hashes, _DRAW_SALT))
            counted = Labels.weighted(classes, counted.class_count, units, is_drawn)
        return Marks(
            hashes, classes, sides, values, counted, stored.get("client"), stored.get("time")
        )


@dataclass(frozen=True)
class SplitPlan:
    splitter: Splitter
    counts: dict[str, list[int]]
    """The rows of each class on each side."""
    warnings: list[str]
    by_row_number: bool
    """Whether so few rows differ that each is known by its place."""
    planes: dict[str, list[list[int]]] = field(default_factory=dict)
    """In a weighted table, all that `tally` counts on each side."""

    def rows(self, side: str) -> int:
        return sum(self.counts[side])

    def drawn_rows(self, side: str) -> list[int]:
        """Of each class."""
        return self.planes[side][tally.DRAWN] if self.planes else self.counts[side]

    @property
    def effective_rows(self) -> int:
        """Of training."""
        return int(tally.effective(np.array([(self.planes or self.counts)["train"]]))[0])


class _Marked(NamedTuple):
    lowest_hashes: hashing.Hashes
    times: cells.Numbers
    """A sample."""
    latest: float
    lightest: float
    heaviest: float
    weightless: int
    """Rows with a label and a weight of 0, which then count as having no label."""


def split(table: Table, settings: Settings, engine: Engine, folder: str) -> SplitPlan:
    warnings = []
    starts = {chunk.role: chunk.first_row for chunk in reversed(table.chunks)}
    mark = partial(_mark, table.fields, table.classes, table.rows, starts, settings, folder)
    marked = engine.map(partial(mark, False), table.chunks, "hashing rows")
    distinct = len(np.unique(np.concatenate([one.lowest_hashes for one in marked])))
    by_row_number = distinct < min(_FEW_DISTINCT_ROWS, table.rows / 10)
    if by_row_number:
        marked = engine.map(partial(mark, True), table.chunks, "hashing rows")
        warnings.append(f"Only {distinct} rows differ, so equal rows are not kept on one side.")

    weightless = sum(one.weightless for one in marked)
    if weightless and not max(one.heaviest for one in marked):
        raise CellpipeError(f"Every weight in {settings.weight!r} is zero, so no row counts.")

    given = {chunk.role for chunk in table.chunks}
    shares = {TRAIN: 1.0, VALID: settings.split.valid, TEST: settings.split.test}
    if "valid" in given:
        shares = {TRAIN: 1.0}
    elif "test" in given or not shares[TEST]:
        del shares[TEST]
    cuts = [1 - sum(list(shares.values())[at:]) for at in range(1, len(shares))]
    cut_sides = list(shares)
    if settings.time_column:
        times = np.concatenate([one.times for one in marked])
        start = np.nextafter(max(one.latest for one in marked) - settings.split.span, np.inf)
        cuts = _time_cuts(times[times >= start], cuts, settings.time_column) if cuts else []
        cuts, cut_sides = [float(start), *cuts], [NO_SIDE, *cut_sides]
    named = Clients(settings.split.key) if settings.split.key else None
    splitter = Splitter(folder, cuts, cut_sides, clients=named)

    def sample() -> tuple[cells.Numbers, cells.Numbers]:
        sampled = engine.map(partial(_values, splitter, table.rows), table.chunks, "reading labels")
        values, given = map(np.concatenate, zip(*sampled, strict=True))
        return values[order := np.lexsort((given, values))], given[order]

    objective = OBJECTIVES[settings.objective].fitted(
        LabelFacts(settings.label, table.classes, sample)
    )
    splitter = replace(splitter, objective=objective)

    totals = sum(engine.map(partial(_count, splitter), table.chunks, "splitting"))
    *used, too_old = np.asarray(totals).tolist()
    counts = dict(zip(SIDES, used, strict=True))
    if settings.split.window and not sum(too_old):
        warnings.append(f"split.window ({settings.split.window}) leaves out no row.")
    _check_rows(counts, objective)
    warnings += _too_few_to_judge(counts, objective)
    if weightless:
        warnings.append(f"{weightless:,} rows have a weight of 0 and were left out.")
    if unlabelled := table.rows - int(np.sum(totals)) - weightless:
        warnings.append(f"{unlabelled:,} rows have no label and were left out.")
    plan = SplitPlan(splitter, counts, warnings, by_row_number)
    lightest, heaviest = min(one.lightest for one in marked), max(one.heaviest for one in marked)
    if lightest == heaviest and not settings.base_rate:
        return plan
    return _weighted(plan, (lightest, heaviest), settings.base_rate, table, engine)


def _check_rows(counts: dict[str, list[int]], objective: AnyObjective) -> None:
    advice = "Bring more rows, or change split.valid."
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

    def counted(weighing: Weighing) -> tuple[Splitter, tally.Counts, cells.Numbers]:
        splitter = replace(plan.splitter, weighing=weighing)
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
    splitter, totals, _ = counted(replace(weighing, means=means, caps=list(map(float, caps))))
    planes = dict(zip(SIDES, totals.tolist(), strict=False))
    return replace(plan, splitter=splitter, planes=planes)


def _weigh(splitter: Splitter, chunk: Chunk) -> tuple[tally.Counts, cells.Numbers]:
    """(the counts of each side, each class's most units in a training row)."""
    marks, largest = splitter.marks(chunk), np.zeros(splitter.objective.class_count)
    assert marks.weights is not None
    is_training = marks.sides == TRAIN
    np.maximum.at(largest, marks.labels[is_training], marks.weights[is_training])
    return _counted(marks), largest


def _stored(folder: str, chunk: Chunk) -> dict[str, NDArray[Any]]:
    table = storage.read_table(_marks_uri(folder, chunk))
    return {name: table[name].to_numpy() for name in table.column_names}


def _marks_uri(folder: str, chunk: Chunk) -> str:
    return f"{folder}/marks/{chunk.number:06}.parquet"


def _mark(
    fields: list[str],
    classes: dict[str, int],
    all_rows: int,
    role_starts: dict[Role, int],
    settings: Settings,
    folder: str,
    by_row_number: bool,
    chunk: Chunk,
) -> _Marked:
    """Store the chunk's marks."""
    ((_, label_column),) = chunk.read([settings.label])
    values = targets.encode(label_column, classes, settings)
    labelled, given = ~np.isnan(values), np.ones(chunk.rows)
    if settings.weight:
        ((_, column),) = chunk.read([settings.weight])
        before = chunk.first_row - role_starts[chunk.role]
        given = weights.read(settings.weight, column, settings.input, labelled, before)
    weightless, labelled = int(np.sum(labelled & (given == 0))), labelled & (given > 0)
    values = np.where(labelled, values, np.nan)
    # The label stays out of the hash: equal rows with different labels belong together.
    hashes = hashing.of_rows(chunk.read(fields), chunk.rows, settings.input)
    if by_row_number:
        hashes = hashing.mix(hashes + (chunk.first_row + np.arange(chunk.rows)).astype(np.uint64))
    marks: dict[str, NDArray[Any]] = {"hash": hashes, "label": values}
    if settings.weight:
        marks["weight"] = given
    if key := settings.split.key:
        marks["client"] = clients.hashes(chunk.read(key), hashes, settings.input)
    marks["position"] = hashing.uniform(marks.get("client", hashes), _SPLIT_SALT)
    times, latest = np.empty(0), -np.inf
    if settings.time_column:
        marks["time"] = _times(chunk, settings.time_column, labelled, settings)
    if settings.time_column and chunk.role == "data":
        marks["position"] = position = marks["time"]
        sampled = _in_sample(hashes, all_rows)
        times, latest = position[sampled & labelled], position[labelled].max(initial=-np.inf)
    storage.write_table(_marks_uri(folder, chunk), pa.table(marks))
    extremes = given[labelled].min(initial=np.inf), given[labelled].max(initial=0)
    return _Marked(np.unique(hashes)[:_FEW_DISTINCT_ROWS], times, latest, *extremes, weightless)


def _in_sample(hashes: hashing.Hashes, all_rows: int) -> cells.Mask:
    return hashing.uniform(hashes, _SAMPLE_SALT) < _SAMPLE / all_rows


def _values(splitter: Splitter, all_rows: int, chunk: Chunk) -> tuple[cells.Numbers, cells.Numbers]:
    """The label and the weight in a sample of the training rows."""
    marks, stored = splitter.marks(chunk), _stored(splitter.folder, chunk)
    sampled = (marks.sides == TRAIN) & _in_sample(marks.hashes, all_rows)
    return marks.values[sampled], stored.get("weight", np.ones(chunk.rows))[sampled]


def _times(chunk: Chunk, name: str, labelled: cells.Mask, settings: Settings) -> cells.Numbers:
    """Rows that are given as a side need none."""
    if chunk.role != "data" and name not in chunk.columns():
        return np.full(chunk.rows, np.nan)
    ((_, column),) = chunk.read([name])
    try:
        times = cells.numbers(name, column, settings.input)
    except CellpipeError as error:
        raise CellpipeError(
            f"The time column needs numbers or dates, such as 2024-01-31. {error}"
        ) from None
    if chunk.role == "data" and not np.isfinite(times[labelled]).all():
        raise CellpipeError(f"The time column {name!r} is missing in some rows. Fill or drop them.")
    return times


def _time_cuts(times: cells.Numbers, shares: list[float], name: str) -> list[float]:
    """The times nearest to the shares, such that no moment is divided and no side is empty."""
    moments, rows = np.unique(times, return_counts=True)
    if len(moments) <= len(shares):
        raise CellpipeError(
            f"The time column {name!r} has {len(moments)} distinct values in the rows to use, "
            "too few to split by."
        )
    before = (np.cumsum(rows) - rows) / len(times)
    cuts: list[float] = []
    end = len(moments)
    for place in reversed(range(len(shares))):
        start = place + 1
        end = start + int(np.abs(before[start:end] - shares[place]).argmin())
        cuts.insert(0, float(moments[end]))
    return cuts


def _count(splitter: Splitter, chunk: Chunk) -> tally.Counts:
    return _counted(splitter.marks(chunk))


def _counted(marks: Marks) -> tally.Counts:
    """Each side's labels, and then those of the rows before the window."""
    labelled = marks.labels != targets.UNLABELLED
    places = np.where(marks.sides == NO_SIDE, len(SIDES), marks.sides)
    return tally.count(places[labelled], marks.counted.take(labelled), len(SIDES) + 1)
