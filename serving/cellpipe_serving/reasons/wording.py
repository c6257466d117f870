"""The user's own codes and texts for reasons, and the fields that may never be one."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.onnx_inputs import Input
from cellpipe.values.numbers import TRUTHS
from cellpipe_serving.predictor import Predictor

_COLUMNS = ("field", "code", "text")
_MISSING = "(missing)"
_ANSWERS = TRUTHS | {"": 0, "0": 0, "1": 1, "x": 1}


class Line(NamedTuple):
    """It words all of a field's values, or those of a `bin`, or those of a range."""

    code: str
    text: str
    bin: str = ""
    start: float = -math.inf
    below: float = math.inf
    is_barred: bool = False

    @property
    def is_general(self) -> bool:
        return self[2:5] == ("", -math.inf, math.inf)


Wording = Mapping[str, Sequence[Line]]
"""By field."""


def read_wording(uri: str) -> Wording:
    """From a CSV file. No URI gives none."""
    if not uri:
        return {}
    try:
        text = storage.read(uri).decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise CellpipeError(f"The reason codes in {uri} must be CSV in UTF-8: {error}") from None
    return parsed(text, uri)


def parsed(text: str, source: str) -> Wording:
    try:
        reader = csv.reader(io.StringIO(text, ""), strict=True)
        lines = [[cell.strip() for cell in line] for line in reader]
    except csv.Error as error:
        raise CellpipeError(f"The reason codes in {source} must be CSV in UTF-8: {error}") from None
    header, *rows = [line for line in lines if any(line)] or [[]]
    header = [name.casefold() for name in header]
    if not set(header) >= set(_COLUMNS) or not rows:
        raise CellpipeError(
            f"{source} needs a first line field,code,text with commas between them, and a line "
            f"for each field. It begins with {listing(header) or 'nothing'}."
        )
    wording: dict[str, list[Line]] = {}
    for row in rows:
        if len(row) <= max(map(header.index, _COLUMNS)) or any(row[len(header) :]):
            raise CellpipeError(
                f"The line of {row[0]!r} in {source} has {len(row)} cells, not {len(header)}. "
                "Put quotes around a text that holds a comma."
            )
        cells = dict(zip(header, row, strict=False))
        line, own = _line(cells, source), wording.setdefault(cells["field"], [])
        if any(one[2:5] == line[2:5] and one != line for one in own):
            raise CellpipeError(
                f"{source} has two lines for the field {cells['field']!r}. Keep one, or tell "
                "them apart by the columns bin, or from and below."
            )
        own.append(line)
    return wording


def _line(cells: Mapping[str, str], source: str) -> Line:
    try:
        ends = float(cells.get("from") or "-inf"), float(cells.get("below") or "inf")
        is_barred = bool(_ANSWERS[cells.get("barred", "").lower()])
    except (ValueError, KeyError):
        raise CellpipeError(
            f"In the line of {cells['field']!r} in {source}, from and below must be numbers, and "
            "barred yes or no. Any may be empty."
        ) from None
    return Line(cells["code"], cells["text"], cells.get("bin", ""), *ends, is_barred)


def lines_of(given: Input, wording: Wording) -> list[Line]:
    """The first that fits a value words it, and the last fits all.

    A derived field without words of its own has its column's general ones, and is barred with it.
    """
    sources = given.transform.sources if given.transform else ()
    inherited = [line for name in sources for line in wording.get(name, ()) if line.is_general]
    own = sorted(wording.get(given.column, ()), key=lambda line: line.is_general)
    barring = [line for line in inherited if line.is_barred]
    return [*barring, *own, *inherited, Line("", given.column)]


def fitting(predictor: Predictor, at: int, lines: Sequence[Line], cells: np.ndarray) -> np.ndarray:
    """For each of a field's cells, the place of its line."""
    places = np.empty(len(cells), np.intp)
    for place, line in reversed(list(enumerate(lines))):
        if line.is_general:
            places[:] = place
        elif (fits := _fits(predictor, at, line, cells)) is not None:
            places[fits] = place
    return places


def _fits(predictor: Predictor, at: int, line: Line, cells: np.ndarray) -> np.ndarray | None:
    """None if the line names nothing that the field can hold."""
    is_text, card = cells.dtype == object, predictor.scorecard
    if cells.ndim > 1:
        return None
    if not line.bin:
        return None if is_text else (cells >= line.start) & (cells < line.below)
    if line.bin == _MISSING:
        return np.isin(cells, predictor.markers) if is_text else np.isnan(cells)
    if card and line.bin in (binned := card.tables[at].bins[0]).names:
        codes = card.columns[at].codes(cells, predictor.markers)
        return np.take(binned.of_code, codes) == binned.names.index(line.bin)
    if is_text:
        known = predictor.vocabularies[predictor.fields[at]]
        return cells == line.bin if known.of_values([line.bin])[0] > 1 else None
    try:
        return cells == float(TRUTHS.get(line.bin.lower(), line.bin))
    except ValueError:
        return None


def unworded(predictor: Predictor, wording: Wording) -> str:
    """A warning about the fields that the wording lacks and its lines that fit nothing, or ""."""
    lacking, idle = [], []
    for at, one in enumerate(predictor.inputs.fields if wording else ()):
        *lines, _ = lines_of(one, wording)
        lacking += [one.column] * (not any(line.is_general for line in lines))
        none = np.empty((0, 1) if one.length else 0, object if one.type == "string" else float)
        special = (line for line in lines if not line.is_general)
        idle += [
            f"{one.column}: {line.bin or 'a range'}"
            for line in special
            if _fits(predictor, at, line, none) is None
        ]
    warnings: Iterable[tuple[list[str], str]] = [
        (lacking, "The reason codes lack {}, which get no code and their name as text."),
        (idle, "The reason codes name bins that this model lacks: {}."),
    ]
    return " ".join(text.format(listing(names)) for names, text in warnings if names)
