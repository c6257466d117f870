"""The prediction log: what a model was sent and what it answered, as Parquet in a folder a day."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Inputs
from cellpipe.versions import Format

FORMAT = Format("prediction logs")
TIME, VERSION = "time", "version"
DAY = "log_day"
_MOST_DAYS = 36_500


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


@dataclass(frozen=True)
class PredictionLog:
    uri: str
    days: int = 0
    """How many whole days are kept before today. 0 keeps them all."""

    @staticmethod
    def of(uri: str, days: int) -> "PredictionLog | None":
        """From the user's flags. No URI gives no log."""
        if days < 0 or days > _MOST_DAYS or (days and not uri):
            raise CellpipeError(f"--log-days needs --log, and goes from 1 to {_MOST_DAYS:,}.")
        return PredictionLog(storage.absolute(uri), days) if uri else None

    def append(self, name: str, table: pa.Table) -> None:
        """`table` is from `as_table`. A second write under one name replaces the first."""
        days = table.column(0).cast(pa.date32())
        for day in pc.unique(days).to_pylist():
            uri = f"{self.uri}/{DAY}={day}/{name}.parquet"
            storage.write_table(uri, table.filter(pc.equal(days, day)), FORMAT)

    def expire(self) -> None:
        """Only the log's own folders are ever removed."""
        if not self.days:
            return
        oldest = f"{DAY}={datetime.now(UTC).date() - timedelta(self.days)}"
        for name in storage.names_in(self.uri):
            if re.fullmatch(rf"{DAY}=\d{{4}}-\d\d-\d\d", name) and name < oldest:
                storage.remove(f"{self.uri}/{name}")
