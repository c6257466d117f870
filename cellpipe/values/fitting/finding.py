"""What one column's own cells say about its notation."""

from collections.abc import Sequence
from typing import NamedTuple

from cellpipe.values.notation import Habits
from cellpipe.values.schema import AnyNotation

FEW_VALUES = 10
EXAMINED = 5000
"""The most texts of a column that are taken apart. A stray among the others shows when read."""


class Doubt(NamedTuple):
    """The cells allow several readings, which differ."""

    attribute: str
    """Of the notation: its `decimal` or its `order`."""
    ways: Sequence[str]
    example: str
    likeliest: str = ""
    """What to take when nothing else tells, if that is safe."""

    def question(self, name: str) -> str:
        if self.attribute == "decimal":
            readings = "whose mark may stand before decimals or between thousands"
            remedy = (
                f"Name the decimal mark, as in --set 'columns.{name}.decimal=,' or with a point."
            )
        else:
            readings = f"which may be {' or '.join(self.ways)}"
            remedy = f"Say which, as in --set 'columns.{name}.date_format={self.ways[0]}'."
        return f"Column {name!r} holds {self.example[:60]!r}, {readings}. {remedy}"

    def warning(self, name: str, way: str) -> str:
        """If the `way` of the table's other columns is not the likeliest."""
        return (
            f"{name!r} holds {self.example!r}, which is read with a decimal comma, as other "
            f"columns have one. If that is wrong, set columns.{name}.decimal to a point."
        ) * (self.likeliest == "." != way)


class Finding(NamedTuple):
    notation: AnyNotation
    warning: str = ""
    error: str = ""
    doubt: Doubt | None = None
    shows: Habits = ()
    """Each as a `Doubt`'s attribute and a way in it."""


def are_strays(strays: int, texts: int) -> bool:
    """Whether so few texts are unreadable that they are slips, and make the column no category."""
    return texts - strays > max(FEW_VALUES, 20 * strays)
