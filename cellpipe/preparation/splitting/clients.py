"""Whose rows recur in a table. A *client* is whatever they are of: a person, a claim, a user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.preparation.splitting import marking
from cellpipe.preparation.table import Chunk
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
    rows: float = 1.0
    """Of a client, on average."""
    repeats: bool = False
    """Whether a client's rows repeat one outcome, so that neither time nor a file may part them."""
    is_id: bool = True
    """Whether the columns name the client. If not, they are fields that betray it."""
    placeholders: tuple[int, ...] = ()
    """The hashes of keys that so many rows have that they name no one."""

    def crowding(self, rows: Any) -> Any:
        """How many of a client's so many rows are worth one independent row (the design effect)."""
        return 1 + (rows - 1) * self.agreement


def hashes(
    columns: Iterable[tuple[str, pa.Array]], unnamed: hashing.Hashes, options: InputSettings
) -> hashing.Hashes:
    """Of each row's client. A row whose key is all missing is no one's, and gets its `unnamed`."""
    key = dict(columns)
    found = hashing.of_rows(key.items(), len(unnamed), options)
    nobody = hashing.of_rows(((name, pa.array([np.nan])) for name in key), 1, options)
    return np.where(found == nobody, unnamed, found)


def of_chunk(chunk: Chunk, clients: Clients, unnamed: hashing.Hashes) -> hashing.Hashes:
    found = hashes(marking.readable(chunk, clients.columns), unnamed, chunk.schema.options)
    return np.where(np.isin(found, np.array(clients.placeholders, np.uint64)), unnamed, found)
