"""What people pass as X, y and weights, as a table for the steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from cellpipe.errors import CellpipeError, listing
from cellpipe.sources.arrow_types import from_pandas


class BadValueError(CellpipeError, ValueError):
    """scikit-learn, and code written for it, expect a mistake to be a ValueError."""


@contextmanager
def as_value_errors() -> Iterator[None]:
    try:
        yield
    except CellpipeError as error:
        if isinstance(error, OSError | ValueError):
            raise
        raise BadValueError(str(error)) from None


def has_names(X: Any) -> bool:
    return hasattr(X, "columns")


def as_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise BadValueError("X is a sparse matrix. Give the raw columns: they need no encoding.")
    if hasattr(X, "to_pandas"):
        # Beside a null, pandas' own types would make floats of long ids.
        exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        is_table = has_names(X) and hasattr(X, "__arrow_c_stream__")
        X = pa.table(X).to_pandas(types_mapper=exact.get) if is_table else X.to_pandas()
    elif hasattr(X, "__array__") and not isinstance(X, pd.DataFrame | pd.Series):
        X = np.asarray(X)
    frame = pd.DataFrame(X)
    frame = frame.set_axis(list(map(str, frame.columns)), axis="columns")
    if twice := list(frame.columns[frame.columns.duplicated()]):
        raise BadValueError(f"X has more than one column named {listing(twice)}. Rename them.")
    if any(kind.kind == "c" for kind in frame.dtypes):
        raise BadValueError("Complex data not supported. Give real numbers, or text.")
    return frame


def by_place(frame: pd.DataFrame, names: Any, owner: object) -> pd.DataFrame:
    """An array's columns, under the names that they had in `fit`."""
    if frame.shape[1] != len(names):
        raise BadValueError(
            f"X has {frame.shape[1]} features, but {type(owner).__name__} is expecting "
            f"{len(names)} features as input. Reshape your data, or give a frame."
        )
    return frame.set_axis(names, axis="columns")


def one_a_row(frame: pd.DataFrame, values: Any, name: str) -> Any:
    if np.ndim(values) != 1 or len(values) != len(frame):
        size = f"{len(values):,}" if np.ndim(values) == 1 else f"the shape {np.shape(values)}"
        raise BadValueError(f"X has {len(frame):,} rows and {name} has {size}.")
    return values


def weights(frame: pd.DataFrame, given: Any, name: str) -> pa.Array:
    """None, or one number, makes all rows alike."""
    values = np.asarray(1.0 if given is None else given)
    values = one_a_row(frame, np.full(len(frame), values) if not values.ndim else values, name)
    return from_pandas(pd.Series(values))


def groups(frame: pd.DataFrame, given: Any) -> pa.Array:
    """Without any, each row is its own client."""
    if given is None:
        return pa.nulls(len(frame), pa.string())
    values = given if isinstance(given, pd.Series) else np.asarray(given)
    return from_pandas(pd.Series(one_a_row(frame, values, "groups")))


def spare_name(wanted: str, frame: pd.DataFrame) -> str:
    return spare_name(f"{wanted}_", frame) if wanted in frame else wanted


def write(frame: pd.DataFrame, added: Mapping[str, pa.Array], path: str) -> str:
    columns = {name: from_pandas(column) for name, column in frame.items()}
    pq.write_table(pa.table({**columns, **added}), path, row_group_size=2**16)
    return path
