"""The columns that the settings name, and those that can be no field."""

from collections.abc import Collection
from dataclasses import replace

from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import views
from cellpipe.preparation import deriving, funnel
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.table import Table
from cellpipe.settings import Settings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile
from cellpipe.values import cells, lists

# Another split could leak the test rows into training, so only the user may give these up.
# Retraining needs these columns too. Each comes with the way to do without it.
_NEEDED = {
    "--time-column": "to split without it, --set time_column=null",
    "--key": "to split without it, --set split.key=",
    "--weight": "to count all rows alike, --set weight=null",
}
KEY = "split key"
_MAY_BE_DERIVED = ("--drop", "--keep", "--monotone", "columns")


def named(settings: Settings) -> dict[str, list[str]]:
    """The columns that each setting names."""
    return {
        "--drop": settings.drop,
        "--protected": settings.protected,
        "--keep": settings.keep,
        "--categorical": settings.categorical,
        "--time-column": [settings.time_column] if settings.time_column else [],
        "--weight": [settings.weight] if settings.weight else [],
        "--monotone": list(settings.monotone),
        "--segment": [settings.segment] if settings.segment else [],
        "--key": settings.split.key,
        "columns": list(settings.columns),
        "input.lists": list(settings.input.lists),
        "task or history": settings.role_columns,
    }


def check(part: DataFile, settings: Settings, inherited: Collection[str]) -> None:
    part.require([settings.label], "given as the label")
    by_setting = named(settings)
    for setting, names in by_setting.items():
        if without := _NEEDED.get(setting):
            part.require(names, f"named in {setting} ({without})")
        else:
            columns = (n for n in names if n not in inherited)
            if setting != "--protected":
                columns = (name for name in columns if not settings.names_a_related(name))
            if setting in _MAY_BE_DERIVED:
                columns = (
                    name for name in columns if not deriving.could_name_one(name, part.names)
                )
            part.require(list(columns), f"named in {setting}")
        if settings.label in names and setting not in ("--categorical", "columns"):
            raise CellpipeError(f"{settings.label!r} is the label; take it out of {setting}.")
    if both := sorted(set(settings.drop) & settings.forced):
        kept_by = next(
            s for s in ("--keep", "--monotone", "task or history") if both[0] in by_setting[s]
        )
        raise CellpipeError(f"{listing(both)} cannot be in both --drop and {kept_by}.")
    if settings.weight in settings.forced:
        raise CellpipeError(f"{settings.weight!r} is the weight, so it cannot be a field.")
    for name, one in settings.related.items():
        if not (key := one.joining([] if one.parent else settings.split.key)):
            by = f"--set related.{name}.key=COL" if one.parent else "--key"
            raise CellpipeError(f"Name the column that joins the related table {name}, with {by}.")
        part.require([*key] * (not one.parent), f"by which the related table {name} joins")
    views.check_columns(settings, [*part.names, *inherited])
    if settings.horizon and not settings.time_column:
        raise CellpipeError("--horizon needs --time-column, to tell the young rows by.")
    if settings.split.window and not settings.time_column:
        raise CellpipeError("split.window needs --time-column, to tell the latest rows by.")


def with_clients(table: Table, clients: Clients | None, needed: Collection[str]) -> Table:
    """An id is a field only where its rows are separate events, or where it is `needed`."""
    if not clients or not clients.is_id:
        return table
    fields, reasons = list(table.fields), dict(table.left_out)
    for name in clients.columns:
        is_field = name in needed or not clients.is_together
        if is_field and reasons.get(name) == KEY:
            fields.append(name)
            del reasons[name]
        elif not is_field and name in fields:
            fields.remove(name)
            reasons[name] = KEY
    return replace(table, fields=fields, left_out=reasons) if fields else table


def left_out(part: DataFile, settings: Settings) -> dict[str, str]:
    reasons = dict.fromkeys(settings.split.key, KEY)
    if settings.time_column:
        reasons[settings.time_column] = "time column"
    reasons = {name: reason for name, reason in reasons.items() if name not in settings.forced}
    reasons |= {name: funnel.DROPPED for name in settings.drop if name in part.names}
    reasons |= {name: funnel.PROTECTED for name in settings.protected if name in part.names}
    if part.dialect is None:
        kinds = zip(
            part.columns, table_files.open_parquet(part.uri).schema_arrow.types, strict=True
        )
        reasons |= {
            name: funnel.UNSUPPORTED
            for name, kind in kinds
            if not (cells.is_usable(kind) or lists.is_list_type(kind))
        }
    reasons |= {name: "pandas index" for name in part.columns if name.startswith("__index_level_")}
    return reasons | ({settings.weight: funnel.WEIGHT} if settings.weight else {})
