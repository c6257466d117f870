"""The notations of a table's columns. One that is in doubt follows the others, or training."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import examining, numerals
from cellpipe.values.examining import FEW_VALUES, Column, Doubt, Finding
from cellpipe.values.notation import Notation, Notations

_NOTHING = ColumnSettings()


class AmbiguousError(CellpipeError):
    """More rows might settle it."""


def settle(
    findings: Mapping[str, Finding], earlier: Notations
) -> Iterator[tuple[str, Notation, str]]:
    """(name, notation, why it stays in doubt or nothing). `earlier` are a trained model's."""
    shown = [one.notation for one in findings.values() if not one.doubt]
    for name, (found, doubt, _) in findings.items():
        if not doubt:
            yield name, found, ""
            continue
        habits = {getattr(one, doubt.setting) for one in shown} & {*doubt.choices}
        habit = habits.pop() if len(habits) == 1 else ""
        choice = _choice(doubt, habit, earlier.get(name))
        if doubt.setting == "date_format":
            found = replace(found, date_format=choice)
        else:
            found = replace(found, decimal=choice, is_grouped=choice not in doubt.example)
        yield name, found, "" if choice else _question(name, doubt)


def is_open(trained: Notation, array: pa.Array) -> bool:
    """Whether new cells have a notation to settle."""
    return trained.holds in ("number", "time") and not examining.content_of(array.type)


def of_arrays(
    trained: Notations, arrays: Mapping[str, pa.Array], options: InputSettings
) -> dict[str, Notation]:
    names = [name for name in trained if name in arrays and is_open(trained[name], arrays[name])]
    return of_new_rows(trained, [Column.of(name, arrays[name], options) for name in names], options)


def of_new_rows(
    trained: Notations,
    columns: Iterable[Column],
    options: InputSettings,
    given: Mapping[str, ColumnSettings] | None = None,
) -> dict[str, Notation]:
    """Each column holds what it did in training, but may be written in another way."""
    findings = {
        one.name: _again(one, trained[one.name], (given or {}).get(one.name, _NOTHING), options)
        for one in columns
    }
    notations = dict(trained)
    for name, found, question in settle(findings, trained):
        if question and not found.is_category:
            raise AmbiguousError(question)
        notations[name] = trained[name] if question else found
    return notations


def _again(
    column: Column, trained: Notation, given: ColumnSettings, options: InputSettings
) -> Finding:
    """A few cells that contradict training are more likely slips than a new notation."""
    is_short = len(column.texts) < FEW_VALUES
    if trained.holds == "time":
        is_enough = "%" in trained.date_format and not trained.numbers(column.texts)[1].any()
        found, doubt, _ = examining.of_dates(column, given)
        is_unsure = not doubt and (not found.date_format or (is_short and trained.date_format))
        if not found.is_given and (is_enough or is_unsure):
            return Finding(trained)
        return Finding(replace(found, is_category=trained.is_category), doubt)
    found, doubt, _ = examining.of_numbers(column, given, options)
    if trained.is_category:
        return Finding(replace(trained, decimal=found.decimal))
    if trained.unit or found.unit in numerals.MULTIPLES:
        found = replace(found, unit=trained.unit)
    if not (doubt or found.decimal):
        found = replace(found, decimal=trained.decimal if trained.is_grouped else "")
    return Finding(found, doubt)


def _choice(doubt: Doubt, habit: str, trained: Notation | None) -> str:
    """Nothing, where training and the table's other columns disagree."""
    before = getattr(trained, doubt.setting, "")
    if not trained or before not in doubt.choices:
        return habit or doubt.likeliest
    if trained.is_given:
        return before
    # A mark that training never had between thousands is no proof of them now.
    if doubt.setting == "decimal" and before not in doubt.example and not trained.is_grouped:
        return habit or (doubt.likeliest if doubt.likeliest == "." else "")
    return before if habit in ("", before) else ""


def _question(name: str, doubt: Doubt) -> str:
    if doubt.setting == "decimal":
        readings = "whose mark may stand before decimals or between thousands"
        remedy = f"Name the decimal mark, as in --set 'columns.{name}.decimal=,' or with a point."
    else:
        readings = f"which may be {' or '.join(doubt.choices)}"
        remedy = f"Say which, as in --set 'columns.{name}.date_format={doubt.choices[0]}'."
    return f"Column {name!r} holds {doubt.example[:60]!r}, {readings}. {remedy}"
