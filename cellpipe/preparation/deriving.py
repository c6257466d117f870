"""Which derived fields go on to compete with the columns, and which dates they replace."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cellpipe.errors import CellpipeError, suggestion
from cellpipe.fields.field import OTHER, Field
from cellpipe.fields.iv import held_out_gain
from cellpipe.fields.transforms import DaysBetween, HasWord, Transform, Words
from cellpipe.preparation import funnel
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.funnel import Entry
from cellpipe.preparation.privacy import holders
from cellpipe.preparation.profile import Fitted, fit_fields
from cellpipe.preparation.splitting.sides import SplitPlan
from cellpipe.preparation.table import Table
from cellpipe.settings import Settings

MOST_WORDS = 20
"""Of one column, that become fields of their own."""
TOO_WEAK, FREE_TEXT, REPLACED = "no clear signal", "free text", "replaced by days"

_FALSE_WORDS = 0.01
# In log likelihood. A text's words are not independent, so they need more.
_LEAST_GAIN, _LEAST_GAIN_OF_WORDS = 4, 15
_NEARLY = 0.8
_WORD = re.compile(r"word '([^']+)' in (.+)", re.DOTALL)


def could_name_one(name: str, columns: Sequence[str]) -> bool:
    """Before the cells are seen. `fit` then checks it."""
    is_alike = re.match(r"(hour|weekday|day of the month|month|words) of |days from |word '", name)
    is_combined = any(name.startswith((f"{column} / ", f"{column} - ")) for column in columns)
    return bool(is_alike or is_combined) and any(name.endswith(f" {column}") for column in columns)


def without_texts(table: Table, settings: Settings) -> Table:
    """A column that is said to be free text counts by its words alone."""
    texts = [name for name in table.fields if settings.of_column(name).kind == "text"]
    fields = [name for name in table.fields if name not in texts]
    return replace(table, fields=fields, left_out=table.left_out | dict.fromkeys(texts, FREE_TEXT))


def fit(
    table: Table,
    transforms: Sequence[Transform],
    split: SplitPlan,
    settings: Settings,
    engine: Engine,
) -> tuple[list[Fitted], list[str]]:
    """As `fit_fields`. Telling words show only once counted, so they take two more passes."""
    columns = [*table.fields, *table.left_out, settings.label]
    offered = _offered(transforms, columns, settings)
    if not table.fields and not offered:
        raise CellpipeError("No field is usable: free text needs derive=true.")
    fitted, warnings = fit_fields(table, split, settings, engine, offered)
    fitted = holders.counted(fitted, table, split.splitter, settings.input, engine)
    taken = {*columns, *settings.drop, *(one.name for one in offered)}
    words = [word for one in fitted for word in _telling_words(one.field) if word.name not in taken]
    if words:
        fitted += fit_fields(replace(table, fields=[]), split, settings, engine, words)[0]
    return fitted, warnings


def _offered(
    transforms: Sequence[Transform], columns: Sequence[str], settings: Settings
) -> list[Transform]:
    """With the words that the settings name, and without what they drop or the table has."""
    texts = [one.source for one in transforms if isinstance(one, Words)]
    every = {one.name: one for one in transforms}
    for name in sorted({*settings.drop, *settings.forced, *settings.columns} - {*columns, *every}):
        if (match := _WORD.fullmatch(name)) and match[2] in texts:
            every[name] = HasWord(match[2], match[1])
        elif could_name_one(name, columns) and name not in settings.drop:
            raise CellpipeError(f"This table gives no field {name!r}.{suggestion(name, every)}")
    return [one for name, one in every.items() if name not in columns and name not in settings.drop]


def _telling_words(field: Field) -> Iterator[HasWord]:
    """Those of a list of words whose rows' classes are clearly unlike the other words'."""
    if not isinstance(field.transform, Words) or not field.values:
        return
    counts = field.drawn().counts
    counts = counts[:, counts.any(axis=0)].astype(np.float64)
    shares = counts.sum(axis=0) / counts.sum()

    def surprise(rows: np.ndarray) -> np.ndarray:
        expected = rows.sum(axis=1, keepdims=True) * shares
        return (rows * np.log(np.maximum(rows, 1) / np.maximum(expected, 1e-9))).sum(axis=1)

    own = counts[OTHER + 1 :]
    gains = surprise(own) + surprise(counts.sum(axis=0) - own)
    gains[field.is_rare] = 0  # A field's name shows its word.
    least = math.log(len(own) / _FALSE_WORDS) + len(shares) - 2
    for at in np.argsort(-gains, kind="stable")[:MOST_WORDS]:
        if gains[at] > least:
            yield HasWord(field.transform.source, field.values[at])


def judge(entries: Sequence[Entry], fields: Mapping[str, Field], settings: Settings) -> None:
    """One that would make the model need another column must clearly say something.

    A date gives way to its days before the time column, unless it says clearly more itself.
    """
    by_name = {entry.field: entry for entry in entries}
    for name, field in fields.items():
        transform, entry = field.transform, by_name[name]
        if not transform or entry.status != funnel.KEPT or name in settings.forced:
            continue
        if transform.is_list or settings.time_column in transform.sources:
            counts = field.drawn().counts
            least = _LEAST_GAIN_OF_WORDS if transform.is_list else _LEAST_GAIN
            if held_out_gain(counts[:, counts.any(axis=0)]) < least:
                entry.status = TOO_WEAK
                continue
        if isinstance(transform, DaysBetween) and transform.source not in settings.forced:
            date = by_name[transform.source]
            is_as_good = (entry.iv_corrected or 0) >= _NEARLY * (date.iv_corrected or 0)
            if date.status == funnel.KEPT and is_as_good:
                date.status = REPLACED
