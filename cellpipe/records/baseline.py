"""What a model has seen, kept beside it so that a later gate can compare fairly with it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from cellpipe import storage
from cellpipe.fields.field import Field, read_fields, write_fields
from cellpipe.preparation.splitting import clients
from cellpipe.preparation.splitting.sides import TEST, TRAIN, VALID, SplitPlan
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings
from cellpipe.values import hashing
from cellpipe.values.cells import Mask
from cellpipe.versions import Format

FILES = SUMMARY, FIELDS, ROWS = "baseline.json", "baseline-fields.parquet", "baseline-rows.parquet"
_OF_FIRST_FORMAT = {"is_first_format": True, "is_split_by_fields": True}
SUMMARY_FORMAT = Format("baselines", (lambda summary: summary | _OF_FIRST_FORMAT,))
ROWS_FORMAT = Format("baselines' rows")
MOST_ROWS, MOST_SPARE_ROWS = 2_000_000, 250_000
_SAMPLE_SALT, _CLIENT_SALT, _TEST_SALT, _TOLD_APART = 4, 14, 17, 0.8


class Identity(BaseModel):
    """How a row is recognised, whatever the split or the other columns of a later run."""

    columns: list[str]
    by_row_number: bool
    share: float
    """Of a large table only this share, picked by hash, is remembered."""


class KnownClients(BaseModel):
    """How the clients that a model has learnt from are recognised."""

    columns: list[str]
    is_together: bool
    share: float
    """Of very many only this share, picked by hash, is remembered."""


class Summary(BaseModel):
    positive: list[str]
    """The spellings of the positive label."""
    identity: Identity
    score_edges: list[float]
    score_counts: list[int]
    spares: list[Identity] = []
    """Of fewer columns, for a table that has lost some."""
    clients: KnownClients | None = None
    is_first_format: bool = False
    """That format stored its hashes as they were, and knew nothing of clients."""
    is_split_by_fields: bool = False
    """Without the dropped columns. Retraining inherits it, so that each row keeps its side."""

    def identity_among(self, columns: Collection[str]) -> Identity | None:
        """The best one that needs no other columns."""
        every = (self.identity, *self.spares)
        return next((one for one in every if set(one.columns).issubset(columns)), None)


@dataclass(frozen=True)
class Baseline:
    summary: Summary
    fields: list[Field]
    """The model's fields, with their training rows in each bucket."""
    seen: hashing.Hashes
    """Training and validation rows by each identity, and their clients. One-way, and sorted.

    Test rows that the shipped model has learnt from are among them under another hash.
    """
    is_of_shipped: bool = False
    """Whether those count too. The gate judges the model as it was before it learnt them."""

    def write(self, folder: str) -> None:
        storage.write_json(f"{folder}/{SUMMARY}", self.summary.model_dump(), SUMMARY_FORMAT)
        write_fields(f"{folder}/{FIELDS}", self.fields)
        storage.write_table(f"{folder}/{ROWS}", pa.table({"hash": self.seen}), ROWS_FORMAT)

    @staticmethod
    def read(folder: str, is_of_shipped: bool = False) -> "Baseline":
        return Baseline(
            Summary.model_validate(storage.read_json(f"{folder}/{SUMMARY}", SUMMARY_FORMAT)),
            read_fields(f"{folder}/{FIELDS}"),
            storage.read_table(f"{folder}/{ROWS}", format=ROWS_FORMAT)["hash"].to_numpy(),
            is_of_shipped,
        )

    def is_new(self, chunk: Chunk, identity: Identity, options: InputSettings) -> np.ndarray:
        """The rows that the model has certainly not learnt from. `identity` is the summary's."""
        ((hashes, remembered),) = _hashed(chunk, [identity], options)
        return remembered & ~self._holds(hashes, remembered)

    def has_learnt(self, chunk: Chunk, identity: Identity, options: InputSettings) -> Mask:
        """The rows that it certainly has."""
        ((hashes, remembered),) = _hashed(chunk, [identity], options)
        return self._holds(hashes, remembered)

    def is_new_client(self, hashes: hashing.Hashes) -> Mask:
        """As `is_new`, for `clients.hashes` of the columns of the summary's clients."""
        assert self.summary.clients
        hashes = hashing.mix(hashes, _CLIENT_SALT)
        remembered = hashing.uniform(hashes, _SAMPLE_SALT) < self.summary.clients.share
        return remembered & ~self._holds(hashes, remembered)

    def _holds(self, hashes: hashing.Hashes, remembered: Mask) -> Mask:
        asked, is_held = hashes[remembered], remembered.copy()
        forms = [asked, hashing.mix(asked, _TEST_SALT)] if self.is_of_shipped else [asked]
        stored = np.array(forms if self.summary.is_first_format else [*map(_one_way, forms)])
        found = self.seen.take(self.seen.searchsorted(stored), mode="clip") == stored
        is_held[remembered] = found.any(axis=0)
        return is_held


def remember(
    table: Table,
    split: SplitPlan,
    columns: Collection[str],
    inputs: Collection[str],
    options: InputSettings,
    with_test: bool = False,
) -> tuple[list[Identity], hashing.Hashes]:
    """(the identity and then its spares, the rows seen). Only columns of every file count."""
    rows = split.rows("train") + split.rows("valid")
    names = sorted(set(columns).intersection(*(chunk.columns() for chunk in table.chunks)))
    wanted = [(names, MOST_ROWS), *((fewer, MOST_SPARE_ROWS) for fewer in _fewer(names, inputs))]
    identities = [
        Identity(columns=some, by_row_number=split.by_row_number, share=min(most / rows, 1))
        for some, most in wanted
    ]
    pieces: list[list[hashing.Hashes]] = [[] for _ in identities]
    for chunk in table.chunks:
        sides = split.splitter.marks(chunk).sides
        if (learnt := np.isin(sides, _learnt(with_test))).any():
            for at, (hashes, remembered) in enumerate(_hashed(chunk, identities, options)):
                pieces[at].append(_as_stored(hashes, sides)[learnt & remembered])
    seen = [_distinct(np.concatenate(piece)) for piece in pieces]
    distinct = [len(hashes) / one.share for hashes, one in zip(seen, identities, strict=True)]
    # By columns in which many rows look alike, only a later table's odd rows would count as new.
    kept = [at for at, count in enumerate(distinct) if count >= _TOLD_APART * distinct[0]]
    stored = _one_way(np.concatenate([seen[at] for at in kept]))
    return [identities[at] for at in kept], _distinct(stored)


def with_clients(
    baseline: Baseline, table: Table, split: SplitPlan, options: InputSettings, with_test: bool
) -> Baseline:
    """It remembers the clients of the training and validation rows too, if clients recur."""
    if not (found := split.splitter.clients):
        return baseline
    pieces, tested = [], [np.empty(0, np.uint64)]
    for chunk in table.chunks:
        marks = split.splitter.marks(chunk)
        if (learnt := np.isin(marks.sides, _learnt(with_test))).any():
            hashes = clients.hashes(chunk.read(found.columns), marks.hashes, options)
            pieces.append(_distinct(hashes[learnt & (marks.sides != TEST)]))
            tested.append(_distinct(hashes[learnt & (marks.sides == TEST)]))
    every, later = (
        hashing.mix(_distinct(np.concatenate(p)), _CLIENT_SALT) for p in (pieces, tested)
    )
    share = min(MOST_ROWS / len(every), 1)
    known = KnownClients(columns=found.columns, is_together=found.is_together, share=share)
    every, later = (one[hashing.uniform(one, _SAMPLE_SALT) < share] for one in (every, later))
    stored = _one_way(np.concatenate([every, hashing.mix(later, _TEST_SALT)]))
    summary = baseline.summary.model_copy(update={"clients": known})
    return Baseline(summary, baseline.fields, _distinct(np.concatenate([baseline.seen, stored])))


def _learnt(with_test: bool) -> list[int]:
    return [TRAIN, VALID, *[TEST] * with_test]


def _as_stored(hashes: hashing.Hashes, sides: np.ndarray) -> hashing.Hashes:
    return np.where(sides == TEST, hashing.mix(hashes, _TEST_SALT), hashes)


def _one_way(hashes: hashing.Hashes) -> hashing.Hashes:
    """`hashing.mix` can be undone, which would turn the hash of one column back into its cell."""
    content = hashes.astype("<u8").tobytes()
    digests = (
        hashlib.blake2s(content[at : at + 8], digest_size=8).digest()
        for at in range(0, len(content), 8)
    )
    return np.fromiter(digests, "S8", len(hashes)).view("<u8")


def _distinct(hashes: hashing.Hashes) -> hashing.Hashes:
    """Sorted. For so many different values, `np.unique` takes ten times as long."""
    ordered = np.sort(hashes)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def _fewer(columns: list[str], inputs: Collection[str]) -> list[list[str]]:
    """Sets of which one outlasts the loss of any two columns, or of all but the model's inputs."""
    quarters = [columns[start::4] for start in range(4)]
    parts = [chain(*some) for size in (3, 2) for some in combinations(quarters, size)]
    distinct = dict.fromkeys(tuple(sorted(part)) for part in (*parts, inputs))
    fewer = [list(part) for part in distinct if part and list(part) != columns]
    return sorted(fewer, key=len, reverse=True)


def _hashed(
    chunk: Chunk, identities: Sequence[Identity], options: InputSettings
) -> list[tuple[hashing.Hashes, np.ndarray]]:
    """By each identity: each row's hash, and whether it falls in the share."""
    totals = np.zeros((len(identities), chunk.rows), np.uint64)
    for name, cells in chunk.read(sorted({name for one in identities for name in one.columns})):
        added = hashing.of_column(name, cells, options)
        for total, one in zip(totals, identities, strict=True):
            if name in one.columns:
                total += added
    places = hashing.mix((chunk.first_row + np.arange(chunk.rows)).astype(np.uint64))
    hashed = []
    for total, one in zip(totals, identities, strict=True):
        hashes = hashing.mix(total) + places if one.by_row_number else hashing.mix(total)
        hashed.append((hashes, hashing.uniform(hashes, _SAMPLE_SALT) < one.share))
    return hashed
