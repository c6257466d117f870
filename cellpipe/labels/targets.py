"""The label column: which values are positive and which negative, or a regression's numbers."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError, listing
from cellpipe.labels.objective import MOST_CLASSES, OBJECTIVES
from cellpipe.settings import InputSettings, Settings
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.values import cells

UNLABELLED = -1

_POSITIVE_OF = {
    frozenset(pair): pair[1]
    for pair in [("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]
}
_MOST_SPELLINGS = 100
# Its square must still be a number.
_LARGEST = 1e100


def find_classes(columns: Iterable[pa.Array], settings: Settings) -> dict[str, int]:
    """The class of each spelling in the label column. Letter case and 1 against 1.0 don't count."""
    if not OBJECTIVES[settings.objective].has_classes:
        return {}
    spellings: set[str] = set()
    for column in columns:
        values, index = cells.texts(settings.label, column, settings.input)
        spellings.update(values.take(np.unique(index)[: _MOST_SPELLINGS + 2]).to_pylist())
        if len(spellings) > _MOST_SPELLINGS:
            break
    meanings = {text: _meaning(text, settings.input) for text in sorted(spellings) if text.strip()}
    if settings.objective == "multiclass":
        return _of_many(settings.label, meanings)
    positive = None if settings.positive is None else _meaning(settings.positive, settings.input)
    if positive is None or len(set(meanings.values())) > 2:
        meanings = {
            text: meaning
            for text, meaning in meanings.items()
            if meaning not in NO_NUMBER or meaning == positive
        }
    distinct = frozenset(meanings.values())
    label_has = f"The label {settings.label!r} has"
    shown = listing({meaning: text for text, meaning in meanings.items()}.values())
    if not distinct:
        raise CellpipeError(f"{label_has} no values. Training needs rows of two classes.")
    if len(distinct) == 1:
        raise CellpipeError(f"{label_has} only one class, {shown}. Training needs rows of two.")
    if len(distinct) > 2:
        raise CellpipeError(
            f"{label_has} more than two values: {shown}. If one is a typing error, correct it. "
            "Otherwise give --objective multiclass, or --objective regression for a number."
        )
    positive = _POSITIVE_OF.get(distinct) if positive is None else positive
    if positive is None:
        raise CellpipeError(
            f"{label_has} the values {shown}. Say which one counts with --positive."
        )
    if positive not in distinct:
        raise CellpipeError(
            f"{label_has} the values {shown}, so --positive cannot be {positive!r}."
        )
    return {text: int(meaning == positive) for text, meaning in meanings.items()}


def _of_many(label: str, meanings: dict[str, str]) -> dict[str, int]:
    """In order. "none" or "NA" is a class among words, and a missing label among numbers."""
    distinct = set(meanings.values())
    present = sorted(distinct - set(NO_NUMBER))
    numbers, _ = cells.parse(pa.array(present, pa.string()), InputSettings())
    ordered = (
        sorted(distinct) if np.isnan(numbers).any() else [present[at] for at in numbers.argsort()]
    )
    if not 2 <= len(ordered) <= MOST_CLASSES:
        how_many = f"over {MOST_CLASSES} values" if len(ordered) > 2 else "fewer than two values"
        raise CellpipeError(
            f"The label {label!r} has {how_many} ({listing(ordered) or 'none'}), and multiclass "
            f"takes 2 to {MOST_CLASSES}. Merge rare classes, or for a number use regression."
        )
    return {text: ordered.index(one) for text, one in meanings.items() if one in ordered}


def encode(column: pa.Array, classes: dict[str, int], settings: Settings) -> cells.Numbers:
    """Each row's class or number; NaN where it has no label."""
    if not OBJECTIVES[settings.objective].has_classes:
        return amounts(settings.label, column, settings.input)
    values, index = cells.texts(settings.label, column, settings.input)
    return np.array([classes.get(text, np.nan) for text in values.to_pylist()], float)[index]


def amounts(name: str, column: pa.Array, options: InputSettings) -> cells.Numbers:
    numbers = cells.numbers(name, column, options)
    if (np.abs(numbers) > _LARGEST).any():
        raise CellpipeError(f"The label {name!r} is infinite or huge in some rows.")
    return numbers


def of_new_rows(
    name: str, column: pa.Array, classes: dict[str, int], options: InputSettings
) -> cells.Numbers:
    """As `encode`, for a trained model's `classes`. They may now be spelt in another usual way.

    If only the positive class is known, any other value is negative.
    """
    known = {_meaning(text, options): number for text, number in classes.items()}
    usual = {text: int(text == one) for pair, one in _POSITIVE_OF.items() for text in pair}
    meanings = usual if all(usual.get(text) == known[text] for text in known) else known
    otherwise = 0 if set(known.values()) == {1} else None

    def number(text: str) -> float:
        meaning = _meaning(text, options)
        found = meanings.get(meaning, np.nan if meaning in NO_NUMBER else otherwise)
        if found is None:
            raise CellpipeError(
                f"The label {name!r} holds {text[:60]!r}, where training had "
                f"{listing(classes or '01')}. Correct it, or leave the cell empty."
            )
        return found

    values, index = cells.texts(name, column, options)
    used, places = np.unique(index, return_inverse=True)
    return np.array([number(text) for text in values.take(used).to_pylist()], float)[places]


def _meaning(text: str, options: InputSettings) -> str:
    number, _ = cells.parse(pa.array([text]), options)
    return cells.as_text(number)[0].as_py() or text.strip().casefold()
