"""Score files, a batch at a time and in their order."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.records import predictions
from cellpipe.records.predictions import PredictionLog
from cellpipe.settings import InputSettings
from cellpipe.sources.table_files import DataFile
from cellpipe.values import cells
from cellpipe_serving import reasons
from cellpipe_serving.coverage import Coverage, Seen
from cellpipe_serving.predictor import POINTS, REFER, Predictor
from cellpipe_serving.referral import Referral


@dataclass(frozen=True)
class Wanted:
    """What is written beside the scores, and to the log."""

    keys: list[str]
    reasons: reasons.Asked
    version: str
    with_version: bool
    log: PredictionLog | None
    job: str

    def schema(self, predictor: Predictor) -> pa.Schema:
        """As in a CSV file, where every key is text."""
        outputs = {name: pa.from_numpy_dtype(kind) for name, kind in predictor.outputs.items()}
        outputs |= {POINTS: pa.float64()} if predictor.has_points else {}
        outputs |= {REFER: pa.string()} | self.reasons.schema(predictor)
        outputs |= {predictions.VERSION: pa.string()} if self.with_version else {}
        if taken := [key for key in self.keys if key in outputs]:
            raise CellpipeError(f"A key cannot be named {taken[0]!r}: the scores have that name.")
        return pa.schema(dict.fromkeys(self.keys, pa.string()) | outputs)


def key_names(keys: str) -> list[str]:
    return list(dict.fromkeys(key.strip() for key in keys.split(",") if key))


class Scorer:
    """It keeps count of what it has `seen`."""

    def __init__(self, model: bytes, threads: int = 0) -> None:
        self.predictor, self.seen = Predictor(model, threads=threads), Seen()
        self.coverage = Coverage(self.predictor)
        self._referral = Referral(self.predictor)

    def scored(
        self, number: int, part: DataFile, wanted: Wanted, row: int = 1
    ) -> Iterator[pa.Table]:
        """`number` names the part's files in the log, so that a retried task logs no row twice.

        `row` is the number of its first row in the file.
        """
        predictor, options = self.predictor, self.predictor.schema.options
        names = list(dict.fromkeys([*predictor.columns, *wanted.keys]))
        for at, batch in enumerate(part.batches(names)):
            try:
                feed = predictor.feed(batch, row)
            except CellpipeError as error:
                raise CellpipeError(f"{part.source}: {error}") from None
            keys, scores = {key: undone(batch[key]) for key in wanted.keys}, predictor.run(feed)
            row += len(scores)
            self.seen += self.coverage.seen(feed, scores)
            if wanted.log:
                logged = {key: _as_logged(key, keys[key], options) for key in keys}
                times = np.full(len(scores), time.time())
                table = predictions.as_table(
                    predictor.inputs, wanted.version, times, logged, feed, scores
                )
                wanted.log.append(f"{wanted.job}-{number:06}-{at:06}", table)
            columns = keys | predictor.objective.columns(scores) | predictor.points(feed)
            columns[REFER] = pa.array(self._referral.marks(feed), pa.string())
            columns |= reasons.strongest(predictor, feed, wanted.reasons, scores)
            if wanted.with_version:
                columns[predictions.VERSION] = pa.repeat(wanted.version, len(scores))
            yield pa.table(columns)


def undone(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _as_logged(name: str, array: pa.Array, options: InputSettings) -> pa.Array:
    """As text, like a server's keys, but a time stays one."""
    if pa.types.is_temporal(array.type):
        return array
    values, index = cells.texts(name, array, options)
    return values.take(index)
