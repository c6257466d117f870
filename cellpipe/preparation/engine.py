"""Who runs the tasks. They know nothing of Spark, so one process can run them too."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Protocol, TypeVar

from cellpipe.preparation.table import Chunk
from cellpipe.progress import track

Task = TypeVar("Task")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
Strip = tuple[Chunk, range]
"""Some columns of a chunk, by their places."""

_ENOUGH_TASKS, _FEWEST_COLUMNS = 4, 500


class Engine(Protocol):
    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], description: str
    ) -> list[Result]:
        """`work` on each task, in the tasks' order."""
        ...

    def shuffle(
        self,
        emit: Callable[[Task], Iterable[tuple[int, Piece]]],
        combine: Callable[[int, list[Piece]], Result],
        tasks: Sequence[Task],
        description: str,
    ) -> dict[int, Result]:
        """Each task emits keyed pieces, and `combine` gets all of one key's, in any order."""
        ...


class LocalEngine:
    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], description: str
    ) -> list[Result]:
        return [work(task) for task in track(tasks, description, len(tasks))]

    def shuffle(
        self,
        emit: Callable[[Task], Iterable[tuple[int, Piece]]],
        combine: Callable[[int, list[Piece]], Result],
        tasks: Sequence[Task],
        description: str,
    ) -> dict[int, Result]:
        places = defaultdict(list)
        # Pieces wait in an unnamed scratch file, so memory does not grow with the rows.
        with tempfile.TemporaryFile() as spill:
            for task in track(tasks, description, len(tasks)):
                for key, piece in emit(task):
                    places[key].append(spill.tell())
                    pickle.dump(piece, spill, pickle.HIGHEST_PROTOCOL)

            def piece_at(place: int) -> Piece:
                spill.seek(place)
                return pickle.load(spill)

            return {
                key: combine(key, list(map(piece_at, places[key])))
                for key in track(sorted(places), description, len(places))
            }


def strips(chunks: Sequence[Chunk], columns: int) -> list[Strip]:
    """A wide table of few chunks is divided by its columns too, or one core would do it all."""
    count = max(min(_ENOUGH_TASKS // len(chunks), columns // _FEWEST_COLUMNS), 1)
    ends = [columns * at // count for at in range(count + 1)]
    return list(product(chunks, (range(*span) for span in pairwise(ends))))


def by_columns(
    engine: Engine,
    emit: Callable[[Strip], Iterable[tuple[int, Piece]]],
    combine: Callable[[int, list[Piece]], Result],
    tasks: Sequence[Strip],
    description: str,
) -> dict[int, Result]:
    """A shuffle in which no chunk has two pieces for a key, so a lone chunk's need not move."""
    if tasks[0][0] is not tasks[-1][0]:
        return engine.shuffle(emit, combine, tasks, description)
    parts = engine.map(partial(_in_place, emit, combine), tasks, description)
    return dict(sorted((one for part in parts for one in part.items()), key=lambda one: one[0]))


def _in_place(
    emit: Callable[[Strip], Iterable[tuple[int, Piece]]],
    combine: Callable[[int, list[Piece]], Result],
    strip: Strip,
) -> dict[int, Result]:
    return {key: combine(key, [piece]) for key, piece in emit(strip)}
