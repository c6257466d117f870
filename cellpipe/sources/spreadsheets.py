"""Small tables that people open in a spreadsheet, where their own text must stay text."""

import csv
import io
import re
from collections.abc import Iterable

FORMULA = r"^([\t\r]|\s*[=@+-])"
# A text such as -5 or +4930123 is no formula, and must stay as it is, to be joined on.
NUMBER = r"^ *[+-](\d*[.,]?\d*|\d+[.,]?\d*[eE][+-]?\d+|inf) *$"


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_guarded, row) for row in rows)
    return text.getvalue()


def _guarded(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(FORMULA, cell) and not re.match(NUMBER, cell)
    return f"'{cell}" if is_formula else cell
