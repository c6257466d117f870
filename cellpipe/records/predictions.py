"""The prediction log: what a model was sent and what it answered, as Parquet in a folder a day."""

import re
import uuid
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.labels.objective import Objective
from cellpipe.onnx_inputs import Inputs
from cellpipe.versions import Format

FORMAT = Format("prediction logs")
TIME, VERSION = "time", "version"
DAY = "log_day"
SHADOW = "shadow_"
"""With this begin the names of the columns that hold a shadow's version and scores."""
_MOST_DAYS, _DAYS_SWEPT = 36_500, 3


def own_name(name: str, taken: Container[str]) -> str:
    """The log's own columns give way to the user's."""
    return own_name(f"{name}_", taken) if name in taken else name


def as_table(
    described: Inputs,
    version: str,
    seconds: np.ndarray,
    keys: Mapping[str, pa.Array],
    feed: Mapping[str, np.ndarray],
    scores: np.ndarray,
) -> pa.Table:
    """`feed` holds the inputs as the ONNX graph took them, and so they score the same again."""
    columns = dict(keys)
    for one in described.inputs:
        kind = pa.string() if one.type == "string" else pa.float64()
        cells = pa.array(feed[one.name].ravel(), kind, from_pandas=True)
        columns[one.column] = (
            pa.FixedSizeListArray.from_arrays(cells, one.length) if one.length else cells
        )
    times = pa.array((seconds * 1e6).astype(np.int64), pa.timestamp("us", "UTC"))
    first = {TIME: times, VERSION: pa.repeat(version, len(scores))}
    scored = described.fitted_objective.columns(scores)
    last = {own_name(name, columns): scored[name] for name in scored}
    return pa.table({own_name(name, columns): first[name] for name in first} | columns | last)


class Shadowed(NamedTuple):
    """The scores that one version of the shadow gave to some of a table's rows."""

    version: str
    objective: Objective
    rows: Sequence[int]
    scores: np.ndarray


def with_shadow(table: pa.Table, objective: Objective, shadows: Sequence[Shadowed]) -> pa.Table:
    """`table` is from `as_table`. The new columns follow the `objective` of the model in it.

    So a class that the shadow does not know has a probability of 0.
    """
    shape = (0, objective.width) if objective.names else (0,)
    none = objective.columns(np.empty(shape, objective.dtype))
    kinds = {name: pa.from_numpy_dtype(column.dtype) for name, column in none.items()}
    schema = pa.schema({VERSION: pa.string()} | kinds)
    parts, places = [schema.empty_table()], np.full(len(table), -1)
    for version, its_objective, rows, scores in shadows:
        its = {name.casefold(): one for name, one in its_objective.columns(scores).items()}
        columns = {name: its.get(name.casefold(), np.zeros(len(rows))) for name in kinds}
        places[rows] = sum(map(len, parts)) + np.arange(len(rows))
        parts.append(pa.table({VERSION: pa.repeat(version, len(rows))} | columns).cast(schema))
    added = pa.concat_tables(parts).take(pa.array(places, mask=places < 0))
    for name in schema.names:
        table = table.append_column(own_name(SHADOW + name, table.column_names), added[name])
    return table


@dataclass(frozen=True)
class PredictionLog:
    uri: str
    days: int = 0
    """How many whole days are kept before today. 0 keeps them all."""

    @staticmethod
    def of(uri: str, days: int) -> "PredictionLog | None":
        """From the user's flags, and seen to take a file. No URI gives no log."""
        if days < 0 or days > _MOST_DAYS or (days and not uri):
            raise CellpipeError(f"--log-days needs --log, and goes from 1 to {_MOST_DAYS:,}.")
        if not uri:
            return None
        log = PredictionLog(storage.absolute(uri), days)
        trial = f"{log.uri}/{DAY}={datetime.now(UTC).date()}/.{uuid.uuid4().hex}"
        try:
            storage.write(trial, b"trial")
            storage.remove(trial)
        except OSError as error:
            raise CellpipeError(
                f"The prediction log cannot be written in {log.uri}. Give --log a folder that "
                f"can be. {error}"
            ) from None
        return log

    def append(self, name: str, table: pa.Table) -> None:
        """`table` is from `as_table`. A second write under one name replaces the first."""
        days = table.column(0).cast(pa.date32())
        for day in pc.unique(days).to_pylist():
            uri = f"{self.uri}/{DAY}={day}/{name}.parquet"
            storage.write_table(uri, table.filter(pc.equal(days, day)), FORMAT)

    def expire(self) -> None:
        """Only the log's own folders are ever removed, and the drafts of killed writers."""
        is_day = re.compile(rf"{DAY}=\d{{4}}-\d\d-\d\d").fullmatch
        names = list(filter(is_day, storage.names_in(self.uri)))
        for name in names[-_DAYS_SWEPT:]:
            storage.sweep(f"{self.uri}/{name}")
        oldest = f"{DAY}={datetime.now(UTC).date() - timedelta(self.days)}"
        for name in names:
            if self.days and name < oldest:
                storage.remove(f"{self.uri}/{name}")
