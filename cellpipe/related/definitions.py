"""What a model stores of its related tables, and of the *aggregates* that it reads from them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from cellpipe.settings import InputSettings
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY
from cellpipe.values.schema import AnyNotation, Notations

How = Literal[
    "count", "share", "pace", "sum", "mean", "lowest", "highest", "spread", "trend",
    "last", "since last", "since first", "distinct", "count ratio", "sum ratio", "mean ratio",
]  # fmt: skip

OTHER = "(other)"
"""The last value of a category, if that is none of its frequent ones."""


@dataclass(frozen=True)
class Filter:
    column: str
    value: str | None = None
    """A category's. Without one, the column is a number, which must be above 0."""


@dataclass(frozen=True)
class Series:
    """Some of a table's events, each with a value."""

    column: str = ""
    """Without one, every event counts. With one, only those in which it is not missing."""
    where: Filter | None = None

    @property
    def columns(self) -> list[str]:
        return [*filter(None, [self.column, self.where.column if self.where else ""])]


@dataclass(frozen=True)
class Aggregate:
    name: str
    """The field's."""
    table: str
    how: How
    series: Series = Series()
    window: float | None = None
    """How far it looks back from the row's time. None is all time."""
    recent: float | None = None
    """A ratio's shorter window."""

    def names_by(self, column: str) -> bool:
        """Whether it takes that column of its series for a category."""
        where = self.series.where
        return (
            where.value is not None if where and where.column == column else self.how == "distinct"
        )


@dataclass(frozen=True)
class Link:
    """A related table, as training understood it."""

    name: str
    key: dict[str, str]
    """For each joining column of its parent or of the main table, this table's."""
    parent: str | None = None
    time: str | None = None
    is_timed: bool = False
    """Whether its events have a time, if only a parent's."""
    lag: float = 0.0
    """An event counts for a row whose time is more than this after its own."""
    written: str | None = None
    """The column that says when an event became known. It counts as having happened no earlier."""
    written_lag: float = 0.0
    unit: float = DAY
    """Of time, in which trends and spans are given. It is 1 where times are plain numbers."""
    notations: Notations = field(default_factory=dict)
    """Of the times, and of each column of values. A category knows only its frequent values."""
    options: InputSettings = field(default_factory=InputSettings)
    first: float = 0.0
    """The time of training's first event."""
    depth: float = 0.0
    """How far the table reached back from a usual training row."""
    silence: float = 0.0
    """The longest that training's table went without any event."""
    matched: float = 1.0
    """The share of training's rows whose key it had."""

    @property
    def columns(self) -> list[str]:
        """Those that are read, apart from the ones by which other tables join this."""
        return [*dict.fromkeys([*self.key.values(), *self.notations])]

    @property
    def value_columns(self) -> list[str]:
        return [name for name in self.notations if name not in (self.time, self.written)]


@dataclass(frozen=True)
class Relations:
    links: dict[str, Link] = field(default_factory=dict)
    """Parents come before their children."""
    aggregates: list[Aggregate] = field(default_factory=list)
    time_column: str | None = None
    """The main table's."""
    time_notation: AnyNotation | None = None

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.aggregates]

    @property
    def columns(self) -> list[str]:
        """Those of the main table from which the aggregates follow."""
        is_timed = any(link.is_timed for link in self.links.values())
        return [*dict.fromkeys([*self.key_columns, *filter(None, [self.time_column] * is_timed)])]

    @property
    def key_columns(self) -> list[str]:
        """Those of the main table by which others join it."""
        roots = (link for link in self.links.values() if not link.parent)
        return [*dict.fromkeys(name for link in roots for name in link.key)]

    @property
    def categories(self) -> list[str]:
        """The aggregates that are no numbers."""
        return [
            one.name
            for one in self.aggregates
            if one.how == "last"
            and isinstance(self.links[one.table].notations[one.series.column], Category)
        ]

    def places(self, name: str) -> dict[str, int]:
        """Of the values that an aggregate can have, if it is a category."""
        one = self.aggregates[self.names.index(name)]
        notation = self.links[one.table].notations.get(one.series.column)
        values = [*notation.known, OTHER] if isinstance(notation, Category) else []
        return {value: at for at, value in enumerate(values)}

    def of_table(self, name: str) -> list[Aggregate]:
        return [one for one in self.aggregates if one.table == name]

    def lineage(self, name: str) -> list[Link]:
        """From the table that joins the main one, down to this."""
        link = self.links[name]
        return [*(self.lineage(link.parent) if link.parent else []), link]

    def children(self, name: str) -> list[Link]:
        return [link for link in self.links.values() if link.parent == name]

    def columns_of(self, name: str) -> list[str]:
        """All that a related table must have."""
        joining = (column for child in self.children(name) for column in child.key)
        return [*dict.fromkeys([*self.links[name].columns, *joining])]

    def reach(self, name: str) -> float:
        """The longest window on that table."""
        return max((one.window or math.inf for one in self.of_table(name)), default=0)

    def able_to_give(self, wanted: Collection[Aggregate]) -> "Relations":
        """With those of the aggregates that this lacks, and has the columns for."""

        def fits(one: Aggregate) -> bool:
            link = self.links.get(one.table)
            return link is not None and all(
                name in link.value_columns
                and (
                    one.how == "last"
                    or isinstance(link.notations[name], Category) == one.names_by(name)
                )
                for name in one.series.columns
            )

        return replace(
            self, aggregates=[one for one in wanted if one.name not in self.names and fits(one)]
        )

    def only(self, names: Collection[str]) -> "Relations":
        """Those aggregates, with just the tables and the columns that they need."""
        kept, links = [one for one in self.aggregates if one.name in names], {}
        needed = {link.name for one in kept for link in self.lineage(one.table)}
        for name, link in self.links.items():
            read = {column for one in kept if one.table == name for column in one.series.columns}
            if name in needed:
                notations = link.notations.items()
                used = {c: n for c, n in notations if c in (*read, link.time, link.written)}
                links[name] = replace(link, notations=used)
        return replace(self, links=links, aggregates=kept) if kept else Relations()
