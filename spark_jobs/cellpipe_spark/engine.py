"""The preparation tasks on Spark.

Spark schedules, retries and shuffles. Wide rows never cross the JVM: a task reads its row groups
with pyarrow and sends on counts or codes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from pyspark import RDD, SparkContext

from cellpipe import versions
from cellpipe.errors import CellpipeError
from cellpipe.progress import track

Task = TypeVar("Task")
Piece = TypeVar("Piece")
Result = TypeVar("Result")

_MISTAKE = -1


class SparkEngine:
    def __init__(self, context: SparkContext) -> None:
        self._context = context

    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], description: str
    ) -> list[Result]:
        numbered = self._spread(list(enumerate(tasks)))
        guarded = partial(_guarded, versions.code(), partial(_one, work))
        results = self._collect(numbered.flatMap(guarded), description)
        return [results[number] for number in range(len(tasks))]

    def shuffle(
        self,
        emit: Callable[[Task], Iterable[tuple[int, Piece]]],
        combine: Callable[[int, list[Piece]], Result],
        tasks: Sequence[Task],
        description: str,
    ) -> dict[int, Result]:
        pieces = self._spread(tasks).flatMap(partial(_guarded, versions.code(), emit))
        # As many reducers as tasks, so that what one holds does not grow with the table.
        groups = pieces.groupByKey(max(len(tasks), self._context.defaultParallelism), int)
        return self._collect(groups.map(partial(_combined, combine)), description)

    def _spread(self, tasks: Sequence[Any]) -> "RDD[Any]":
        return self._context.parallelize(tasks, len(tasks))

    def _collect(self, job: "RDD[tuple[int, Any]]", description: str) -> dict[int, Any]:
        self._context.setJobDescription(description)
        (results,) = (dict(one.collect()) for one in track([job], f"{description} on Spark"))
        if _MISTAKE in results:
            raise results[_MISTAKE]
        return results


def _one(work: Callable[[Any], Any], numbered: tuple[int, Any]) -> Iterator[tuple[int, Any]]:
    yield numbered[0], work(numbered[1])


def _guarded(
    code: str, emit: Callable[[Any], Iterable[tuple[int, Any]]], task: Any
) -> Iterator[tuple[int, Any]]:
    """A mistake in the data travels as a value: Spark would retry it, and bury it in a trace."""
    try:
        if versions.code() != code:
            raise CellpipeError(
                f"An executor has cellpipe {versions.code()}, and Spark's driver has {code}. "
                "Install the same build on both."
            )
        yield from emit(task)
    except CellpipeError as mistake:
        yield _MISTAKE, mistake


def _combined(
    combine: Callable[[int, list[Any]], Any], group: tuple[int, Iterable[Any]]
) -> tuple[int, Any]:
    key, pieces = group
    try:
        return key, min(pieces, key=str) if key == _MISTAKE else combine(key, list(pieces))
    except CellpipeError as mistake:
        return _MISTAKE, mistake
