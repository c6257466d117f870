"""Each row's side, from its marks and from where the table is cut."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields import tally
from cellpipe.fields.tally import Labels
from cellpipe.labels import targets
from cellpipe.labels.objective import BINARY, AnyObjective
from cellpipe.labels.weights import Units, Weighing, Weights
from cellpipe.preparation.splitting import (
    gathering,
    marking,
    notes,
)
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.table import Chunk
from cellpipe.values import cells, hashing

SIDES = ("train", "valid", "test")
TRAIN, VALID, TEST = range(len(SIDES))
NO_SIDE = -1
OLD, YOUNG, GAP, ELSEWHERE = range(-2, -2 - len(notes.REASONS), -1)

_SPLIT_SALT, _DRAW_SALT, _RESERVE_SALT = 1, 12, 13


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
    def tallied(self) -> tally.Counts:
        """Each side's labels, and then those of the rows left out for each reason."""
        labelled = self.labels != targets.UNLABELLED
        places = np.where(self.places < 0, len(SIDES) + OLD - self.places, self.places)[labelled]
        return tally.count(places, self.counted.take(labelled), len(SIDES) + len(notes.REASONS))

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

    @property
    def is_together(self) -> bool:
        return bool(self.clients and self.clients.is_together)

    def places(self, chunk: Chunk, stored: marking.Stored) -> NDArray[np.intp]:
        """Each row's side by its time, its hash or its file, or else why it has none."""
        times = stored.get("time")
        if chunk.role == "data":
            by = "client" if self.is_together else "hash"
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
