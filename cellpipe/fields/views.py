"""Views, tasks and histories: which fields they name, and which of them a model reads."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from cellpipe.errors import CellpipeError, suggestion
from cellpipe.fields.field import Field
from cellpipe.fields.transforms import HasWord
from cellpipe.settings import Settings

_ADVICE = {
    "views": "two or more views. Add them, as in --set views.user=age,city --set 'views.ad=ad_*'",
    "task": "a task column. Add it, as in --set task=genre",
    "history": "a list of earlier items, and the column of the item that is being scored. "
    "Add them, as in --set history.clicked_ads=ad",
    "sequences": "views of list columns. Add them, as in --set 'views.motion=acc_*'; "
    "for lists that are text, also --set 'input.lists.acc_x=|'",
}


def members(settings: Settings, names: Sequence[str]) -> dict[str, list[str]]:
    """Each view's columns among `names`, in that order."""
    return {
        view: [name for name in names if any(_matches(name, entry) for entry in entries)]
        for view, entries in settings.views.items()
    }


def places(settings: Settings, fields: Sequence[Field]) -> list[list[int]]:
    """Where in `fields` each view's are."""
    names = [field.name for field in fields]
    return [
        list(map(names.index, view_fields)) for view_fields in members(settings, names).values()
    ]


def check_columns(settings: Settings, columns: Sequence[str]) -> None:
    for view, entries in settings.views.items():
        for entry in entries:
            if not any(_matches(column, entry) for column in columns):
                raise CellpipeError(
                    f"No column matches {entry!r}, in the view {view!r}."
                    f"{suggestion(entry, columns)}"
                )


def check_needs(settings: Settings) -> None:
    """What can be told before any data is read."""
    met = {
        "views": len(settings.views) > 1,
        "task": settings.task,
        "history": settings.history,
        "sequences": settings.views,
    }
    for need in settings.spec.needs:
        if not met[need]:
            raise _unmet(settings, need)


def inputs(settings: Settings, fields: Sequence[Field]) -> list[Field]:
    """Those of `fields` that the model reads: a multi-view model has no use for the others."""
    check_needs(settings)
    needs = settings.spec.needs
    lists = {field.name for field in fields if field.length}
    for history, candidate in settings.history.items() if "history" in needs else ():
        if history not in lists or candidate in lists:
            raise CellpipeError(
                f"The history {history!r} must hold lists, and {candidate!r} single values. For "
                f"lists that are text, name the separator, as in --set 'input.lists.{history}=|'."
            )
    if settings.spec.is_scorecard:
        fields = [field for field in fields if _suits_a_scorecard(field, settings)]
    if settings.spec.ships and not settings.spec.network:
        if all(field.length for field in fields):
            raise CellpipeError(
                "Only a network reads lists, and no other field is usable. Use cell-network."
            )
        return [field for field in fields if not field.length]
    if not {"views", "sequences"}.intersection(needs):
        return list(fields)
    usable = [field.name for field in fields if field.length or "sequences" not in needs]
    wanted = {settings.task} if "task" in needs else set()
    for view, names in members(settings, usable).items():
        if not names and "sequences" in needs:
            raise _unmet(settings, "sequences", f" The view {view!r} has no list.")
        if not names:
            raise CellpipeError(
                f"No field of the view {view!r} is usable; `cellpipe profile` says why. "
                "Take the view out, or name one of its columns in --keep."
            )
        wanted.update(names)
    return [field for field in fields if field.name in wanted]


def _suits_a_scorecard(field: Field, settings: Settings) -> bool:
    """SQL cannot find a word as the model does, so one is taken only on request."""
    if not isinstance(field.transform, HasWord):
        return True
    return (
        field.name in settings.forced or settings.of_column(field.transform.source).kind == "text"
    )


def _matches(name: str, entry: str) -> bool:
    # A name such as size[cm] is no pattern for itself.
    return name == entry or fnmatchcase(name, entry)


def _unmet(settings: Settings, need: str, detail: str = "") -> CellpipeError:
    return CellpipeError(f"The model {settings.model} needs {_ADVICE[need]}.{detail}")
