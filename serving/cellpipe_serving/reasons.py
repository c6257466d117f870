"""The fields that moved a row's score most, from the exported model alone.

A field's effect is the row's score, less its mean score when that field takes typical values in
its place. It is in log-odds, or in a regression's own units. A scorecard's are in its tables.
With many classes, it is in the log-odds of the row's likeliest class.
"""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.onnx_inputs import Input
from cellpipe_serving.predictor import Predictor

Wording = Mapping[str, tuple[str, str]]
"""The user's own code and text for each field."""

BASE = "reason_base"
_WORDING_COLUMNS = ("field", "code", "text")
# An effect that is within this many of its errors might be favourable.
_SURE = 2


@dataclass(frozen=True)
class Asked:
    count: int = 0
    adverse: bool = False
    """Whether to give only what counts against the client."""
    wording: Wording = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.count < 0:
            raise CellpipeError(f"The number of reasons cannot be {self.count}.")
        if not self.count and (self.adverse or self.wording):
            raise CellpipeError(
                "Adverse reasons and their codes need a number of reasons: add --explain 3."
            )

    def schema(self, predictor: Predictor) -> dict[str, pa.DataType]:
        """The columns of `count` reasons, or of as many as the model has fields."""
        if self.adverse and predictor.objective.names:
            raise CellpipeError("Many classes have no adverse side. Leave that out.")
        number = pa.from_numpy_dtype(predictor.dtype)
        parts = {"": pa.string(), "_effect": number}
        parts |= {"_code": pa.string(), "_text": pa.string()} if self.wording else {}
        places = range(1, min(self.count, len(predictor.fields)) + 1)
        columns = {f"reason_{at}{suffix}": kind for at in places for suffix, kind in parts.items()}
        return columns | ({BASE: number} if columns and predictor.scorecard else {})


def strongest(
    predictor: Predictor, feed: Mapping[str, np.ndarray], asked: Asked
) -> dict[str, pa.Array]:
    """A row with too few adverse reasons has nulls in place of the others."""
    if not (names := asked.schema(predictor)):
        return {}
    sizes, inputs = effects(predictor, feed), predictor.inputs
    strengths = inputs.adverse_sign * sizes if asked.adverse else np.abs(sizes)
    if asked.adverse:
        strengths[strengths <= [_SURE * one.typical_error for one in inputs.fields]] = -np.inf
    texts = [pa.array(predictor.fields)]
    if asked.wording:
        worded = (_worded(one, asked.wording) or ("", one.column) for one in inputs.fields)
        texts += map(pa.array, zip(*worded, strict=True))
    columns, rows = [], np.arange(len(sizes))
    for places in np.argsort(-strengths, axis=1, kind="stable")[:, : asked.count].T:
        is_none = strengths[rows, places] == -np.inf
        name, *wording = (one.take(pa.array(places, mask=is_none)) for one in texts)
        size = pa.array(sizes[rows, places].astype(predictor.dtype), mask=is_none)
        columns += [name, size, *wording]
    if card := predictor.scorecard:
        columns.append(pa.array(np.full(len(rows), card.unlinked(card.base), predictor.dtype)))
    return dict(zip(names, columns, strict=True))


def effects(predictor: Predictor, feed: Mapping[str, np.ndarray]) -> np.ndarray:
    """(rows, fields)."""
    feed = predictor.by_field(feed)
    if predictor.scorecard:
        return predictor.scorecard.effects(predictor.scorecard_codes(feed))

    own = predictor.run(feed).astype(np.float64)

    def unlinked(scores: np.ndarray) -> np.ndarray:
        if own.ndim == 1:
            return predictor.objective.unlinked(scores)
        # The others' sum is exact where 1 less the likeliest has rounded to 0.
        is_likeliest = np.arange(own.shape[1]) == own.argmax(axis=1)[:, None]
        ours, others = ((scores * part).sum(axis=1) for part in (is_likeliest, ~is_likeliest))
        return predictor.objective.unlinked(ours) - predictor.objective.unlinked(others)

    def score(changed: Mapping[str, np.ndarray]) -> np.ndarray:
        return unlinked(predictor.run({**feed, **changed}).astype(np.float64))

    actual = unlinked(own)
    usual = [
        one.typical_offset
        + sum(
            share * score({one.name: _repeated(one, cell, len(actual))})
            for cell, share in one.typical
        )
        for one in predictor.inputs.fields
    ]
    return actual[:, None] - np.column_stack(usual)


def read_wording(uri: str) -> Wording:
    """From a CSV file with the columns field, code and text. No URI gives none."""
    if not uri:
        return {}
    try:
        text = storage.read(uri).decode("utf-8-sig")
        lines = [
            [cell.strip() for cell in line]
            for line in csv.reader(io.StringIO(text, ""), strict=True)
        ]
    except (OSError, UnicodeError, csv.Error) as error:
        raise CellpipeError(f"The reason codes in {uri} must be CSV in UTF-8: {error}") from None
    header, *rows = [line for line in lines if any(line)] or [[]]
    header = [name.casefold() for name in header]
    if not set(header) >= set(_WORDING_COLUMNS) or not rows:
        raise CellpipeError(
            f"{uri} needs a first line field,code,text with commas between them, and a line for "
            f"each field. It begins with {listing(header) or 'nothing'}."
        )
    wording: dict[str, tuple[str, str]] = {}
    for row in rows:
        if len(row) < len(header) or any(row[len(header) :]):
            raise CellpipeError(
                f"The line of {row[0]!r} in {uri} has {len(row)} cells, not {len(header)}. "
                "Put quotes around a text that holds a comma."
            )
        name, code, words = (row[header.index(column)] for column in _WORDING_COLUMNS)
        if wording.setdefault(name, (code, words)) != (code, words):
            raise CellpipeError(f"{uri} has two lines for the field {name!r}. Keep one.")
    return wording


def unworded(predictor: Predictor, wording: Wording) -> str:
    """A warning about the model's fields that the user's wording lacks, or nothing."""
    lacking = [
        one.column for one in predictor.inputs.fields if wording and not _worded(one, wording)
    ]
    if not lacking:
        return ""
    return f"The reason codes lack {listing(lacking)}, which get no code and their name as text."


def _worded(given: Input, wording: Wording) -> tuple[str, str] | None:
    """A derived field without words of its own has its column's."""
    source = given.transform.source if given.transform else given.column
    return wording.get(given.column) or wording.get(source)


def _repeated(given: Input, cell: list[str | float | None], rows: int) -> np.ndarray:
    padded = cell + [None] * (given.length - len(cell))
    if given.type == "string":
        row = np.array([value or "" for value in padded], object)
    else:
        row = np.array(padded, np.float64)
    return np.tile(row, (rows, 1) if given.length else rows)
