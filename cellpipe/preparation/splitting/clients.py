"""Whose rows recur in a table. A *client* is whatever they are of: a person, a claim, a user."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cellpipe.settings import InputSettings
from cellpipe.values import hashing


@dataclass(frozen=True)
class Clients:
    columns: list[str]
    """Rows that are equal in these are one client's."""
    is_together: bool = True
    """Whether a client has one side and one fold. If not, its rows are separate events, from whose
    history the model may learn."""
    agreement: float = 0.0
    """How far the labels of one client's rows agree: 0 is chance, and 1 is one repeated outcome."""


def hashes(
    columns: Iterable[tuple[str, pa.Array]], unnamed: hashing.Hashes, options: InputSettings
) -> hashing.Hashes:
    """Of each row's client. A row whose key is all missing is no one's, and gets its `unnamed`."""
    key = dict(columns)
    found = hashing.of_rows(key.items(), len(unnamed), options)
    nobody = hashing.of_rows(((name, pa.array([np.nan])) for name in key), 1, options)
    return np.where(found == nobody, unnamed, found)
