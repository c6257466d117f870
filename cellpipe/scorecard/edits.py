"""A modeller's scorecard.csv, read against the card that it was written from.

Points may change, bins may be merged and a pair may go. The other figures are counted anew.
"""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import bins
from cellpipe.fields.bins import Places
from cellpipe.records.scorecard import SPECIAL, Bins, Scorecard, Table
from cellpipe.scorecard import merging, sheet
from cellpipe.sources import spreadsheets

_NEEDED = [*sheet.OF_A_BIN, *(f"{name}_2" for name in sheet.OF_A_BIN), "points"]
# A spreadsheet saves a number as it shows it, which may be six digits.
_ROUNDING = 1e-5


class _Bin(NamedTuple):
    name: str
    start: float
    below: float


_Lines = dict[tuple[_Bin, ...], int]
"""The units of a table's cells."""


class _Mistake(Exception):
    """In the sheet."""


def read(card: Scorecard, content: bytes, source: str) -> Scorecard:
    """The card as the sheet has it."""
    try:
        by_table = _lines(card, content)
        base = list(by_table.pop((sheet.BASE,), {}).values())
        if len(base) != 1:
            raise _Mistake(f"It needs one line {sheet.BASE}.")
        known = {tuple(map(_bare, card.names(table))): table for table in card.tables}
        if new := [" × ".join(names) for names in by_table if names not in known]:
            raise _Mistake(f"The card has no table {listing(new)}, and an edit cannot add one.")
        if gone := [names[0] for names in known if len(names) == 1 and names not in by_table]:
            raise _Mistake(f"It lacks {listing(gone)}. Keep a field's lines, with 0 points.")
        tables = [
            _table(card, known[names], by_table[names]) for names in known if names in by_table
        ]
    except _Mistake as mistake:
        raise CellpipeError(f"{source} cannot be read as an edit of this card. {mistake}") from None
    return card.model_copy(update={"base": base[0], "tables": tables})


def check_unedited(card: Scorecard | None, content: bytes, folder: str) -> None:
    """A sheet that a spreadsheet has only saved again is no edit."""
    try:
        if not card or read(card, content, sheet.FILE) == card:
            return
    except CellpipeError:
        pass  # Making the new version will say what is wrong with it.
    raise CellpipeError(
        f"{folder}/{sheet.FILE} has been edited, and model.onnx still holds the earlier card. "
        f"Make a version from it with: cellpipe revise {folder} DATA --out NEW_FOLDER. "
        "To use the earlier card, undo the edit or give its registered version."
    )


def _lines(card: Scorecard, content: bytes) -> dict[tuple[str, ...], _Lines]:
    try:
        text = content.decode("utf-8-sig")
        separator = ";" if ";" in text.partition("\n")[0] else ","
        reader = csv.DictReader(io.StringIO(text, ""), delimiter=separator, restval="", strict=True)
        rows = [(reader.line_num, row) for row in reader if any(row.values())]
    except (UnicodeError, csv.Error) as error:
        raise _Mistake(f"Save it as CSV in UTF-8: {error}") from None
    if absent := [name for name in _NEEDED if name not in (reader.fieldnames or [])]:
        raise _Mistake(f"It lacks the column {listing(absent)}.")
    by_table = defaultdict[tuple[str, ...], _Lines](dict)
    for number, row in rows:
        if any(row.get(None, "")):
            raise _Mistake(f"Line {number} has too many cells. Put quotes around a comma's text.")

        def value(column: str, blank: float, row: dict[str, str] = row, at: int = number) -> float:
            cell = row[column].strip()
            try:
                return (
                    float(cell.replace(",", ".") if separator == ";" else cell) if cell else blank
                )
            except ValueError:
                raise _Mistake(f"Line {at} has {cell!r} under {column}: give a number.") from None

        sides = ["", "_2"] if row["field_2"] else [""]
        cell = tuple(
            _Bin(row[f"bin{s}"], value(f"from{s}", -math.inf), value(f"below{s}", math.inf))
            for s in sides
        )
        units = value("points", math.nan) * 10.0**card.decimals
        if not (abs(units) < 2**40 and abs(units - round(units)) < 1e-3):
            raise _Mistake(f"Line {number} needs points in steps of {10.0**-card.decimals:g}.")
        lines = by_table[tuple(_bare(row[f"field{s}"]) for s in sides)]
        if cell in lines:
            raise _Mistake(f"Line {number} repeats a bin. Keep one line for each.")
        lines[cell] = round(units)
    return by_table


def _table(card: Scorecard, table: Table, lines: _Lines) -> Table:
    rows, totals = (np.reshape(one, table.shape) for one in (table.rows, table.totals))
    described, places, may_lack = [], [], np.zeros(table.shape, bool)
    for side, binned in enumerate(table.bins):
        is_optional = card.unseen_bins(binned) & (len(table.bins) > 1)
        written = list(dict.fromkeys(cell[side] for cell in lines))
        owners = _owners(card, binned, written, is_optional)
        order = list(dict.fromkeys(owners))
        groups = np.array([order.index(owner) for owner in owners])
        places.append({one: order.index(at) for at, one in enumerate(written)})
        described.append(_grouped(card, binned, groups))
        np.moveaxis(may_lack, side, 0)[is_optional] = True
        rows, totals, may_lack = (
            merging.summed(one, groups, side) for one in (rows, totals, may_lack)
        )
    units = np.where(may_lack, 0, np.nan)
    for cell, own in lines.items():
        units[tuple(place[one] for place, one in zip(places, cell, strict=True))] = own
    for gap in np.argwhere(np.isnan(units)):
        names = " × ".join(one.names[at] for one, at in zip(described, gap, strict=True))
        raise _Mistake(f"The pair {listing(card.names(table))} lacks a line for {names!r}.")
    return Table(
        bins=described,
        units=units.astype(int).ravel().tolist(),
        rows=rows.astype(int).ravel().tolist(),
        totals=totals.ravel().tolist(),
    )


def _owners(
    card: Scorecard, binned: Bins, written: Sequence[_Bin], is_optional: np.ndarray
) -> list[int]:
    """For each of the card's bins, the written one that holds it, or a number of its own."""
    column = card.columns[binned.column]
    own = [_Bin(*one) for one in sheet.described(column, binned)]
    is_range = [column.kind == "number" and not one.name.endswith(SPECIAL) for one in own[:-1]] + [
        False
    ]
    owners = []
    for at, one in enumerate(own):
        found = [n for n, line in enumerate(written) if _is_named(line, one)]
        if not found and at < len(own) - 1 and column.kind != "number":
            found = [n for n, line in enumerate(written) if _values(one) <= _values(line)]
        # A rounded end may seem to take in a neighbour, so the exact ends come first.
        for slack in (0, _ROUNDING) if is_range[at] else ():
            found = found or [n for n, line in enumerate(written) if _covers(line, one, slack)]
        if len(found) > 1 or not (found or is_optional[at]):
            how = "widen `from` or `below`" if is_range[at] else "list all their values in `bin`"
            raise _Mistake(
                f"{len(found)} lines hold the bin {one.name!r} of {column.name!r}, and one must. "
                f"To merge bins, keep one line and {how}. A missing or special value keeps its own."
            )
        owners.append(found[0] if found else -1 - at)
    for number, line in enumerate(written):
        held = [one for one, owner in zip(own, owners, strict=True) if owner == number]
        if not (held and _is_made_of(line, held, column.kind == "number")):
            raise _Mistake(
                f"The bin {line.name!r} of {column.name!r} is not one of the card's, nor several "
                "of them merged. An edit cannot rename, split or overlap bins."
            )
    return owners


def _is_made_of(line: _Bin, held: Sequence[_Bin], is_number: bool) -> bool:
    if len(held) == 1 and not _is_named(line, held[0]):
        return False
    if not is_number:
        return len(held) == 1 or _values(line) == set().union(*map(_values, held))
    ends = min(one.start for one in held), max(one.below for one in held)
    is_merged_range = len(held) == 1 or not line.name.endswith((SPECIAL, "(missing)"))
    return is_merged_range and bool(np.allclose(line[1:], ends, _ROUNDING, 1e-300))


def _is_named(line: _Bin, one: _Bin) -> bool:
    """A spreadsheet writes true as TRUE, and a number in its own way."""
    ours, theirs = _bare(one.name), _bare(line.name)
    if ours == theirs or (ours in ("true", "false") and ours == theirs.lower()):
        return True
    is_one_number = math.isfinite(one.start) and math.isfinite(one.below) and ours[-1:].isdigit()
    return is_one_number and ours.replace(".", ",") == theirs


def _covers(line: _Bin, one: _Bin, slack: float) -> bool:
    ends = min(line.start, one.start), max(line.below, one.below)
    is_apart = line.name.endswith((SPECIAL, "(missing)"))
    return not is_apart and bool(np.allclose(line[1:], ends, slack, slack * 1e-295))


def _values(one: _Bin) -> set[str]:
    return set(map(_bare, re.findall(r'(?:^|, )(".*?"(?=, |$)|.*?(?=, |$))', one.name)))


def _bare(text: str) -> str:
    """Without the mark that keeps a spreadsheet from running it."""
    return text[1:] if text[:1] == "'" and re.match(spreadsheets.FORMULA, text[1:]) else text


def _grouped(card: Scorecard, binned: Bins, groups: Places) -> Bins:
    column, of_code = card.columns[binned.column], groups[binned.of_code]
    names = bins.names(column.field, of_code, column.form)
    for group in np.flatnonzero(np.bincount(groups) == 1):
        names[group] = binned.names[np.argmax(groups == group)]
    return Bins(column=binned.column, of_code=of_code.tolist(), names=names)
