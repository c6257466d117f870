"""A query in the making. Names and values enter it as sqlglot's nodes, and never as SQL."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce

import sqlglot
from sqlglot import exp

from cellpipe.errors import CellpipeError, listing

Node = exp.Expr
Part = Node | str | int | float

DIALECTS = ["duckdb", "postgres", "sqlite", "spark"]
ROWS, _LARGEST = "scored", 1.7976931348623157e308
_IS_TEXT = {
    "duckdb": "typeof(x) = 'VARCHAR'",
    "postgres": "CAST(pg_typeof(x) AS TEXT) IN ('text', 'character varying', 'character')",
    "sqlite": "typeof(x) = 'text'",
    "spark": "typeof(x) = 'string'",
}
# Each of these fails, and shows its argument.
_FAILING = {
    "duckdb": "error",
    "postgres": "concat",
    "sqlite": "json_extract",
    "spark": "raise_error",
}


class Query:
    def __init__(self, dialect: str) -> None:
        if dialect not in DIALECTS:
            raise CellpipeError(
                f"There is no dialect {dialect!r}. Choose from {listing(DIALECTS)}."
            )
        self.dialect = dialect
        self._levels = defaultdict[int, list[Node]](list)
        self._level_of: dict[str, int] = {}

    def let(self, node: Node) -> Node:
        """A column that holds the value. It is numbered, so that no name of the user's clashes."""
        name = f"value_{len(self._level_of)}"
        below = (self._level_of[one.name] for one in node.find_all(exp.Column) if not one.table)
        self._level_of[name] = level = 1 + max(below, default=-1)
        self._levels[level].append(node.as_(name))
        return exp.column(name)

    def table(self, name: str) -> Node:
        """Dots part the catalog, the schema and the table."""
        parts = map(self.name, reversed(name.rsplit(".", 2)))
        named = dict(zip(("this", "db", "catalog"), parts, strict=False))
        return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(ROWS)))

    def nested(self, columns: Iterable[Node], source: Node) -> exp.Select:
        """The `source` goes by the name `ROWS`."""
        for level, values in sorted(self._levels.items()):
            inner = exp.select(*[exp.Star()] * bool(level), *values).from_(source, copy=False)
            if self.dialect in ("postgres", "sqlite"):  # Or they copy each value into all its uses.
                inner = inner.offset(0, copy=False)
            source = inner.subquery(f"step_{level}", copy=False)
        return exp.select(*columns).from_(source, copy=False)

    def name(self, text: str) -> exp.Identifier:
        if not text or "\0" in text or (self.dialect == "spark" and "${" in text):
            raise CellpipeError(f"{text!r} cannot be a name in {self.dialect}'s SQL. Rename it.")
        return exp.Identifier(this=text, quoted=True)

    def column(self, name: str) -> Node:
        # With its table, since SQLite takes an unknown name alone for a text.
        return self.let(exp.Column(this=self.name(name), table=exp.to_identifier(ROWS)))

    def own(self, templates: Mapping[str, str], **parts: Part) -> Node:
        """For what sqlglot cannot say alike in all the dialects."""
        return sql(templates[self.dialect], self.dialect, **parts)

    def is_text(self, value: Node) -> Node:
        return self.own(_IS_TEXT, x=value)

    def is_among(self, value: Node, options: Iterable[Part]) -> Node:
        if self.dialect != "duckdb":
            return value.isin(*map(node, options))
        # DuckDB makes a join of a long IN or list_contains, and a join loses the rows' order.
        arguments = [exp.Array(expressions=list(map(node, options))), value.copy()]
        return exp.Anonymous(this="list_position", expressions=arguments) > 0

    def refusal(self, name: str, cell: Node) -> Node:
        """It stops the query, where a database might otherwise take the cell for 0."""
        message = sql("a || b", a=f"Column {name} is not written as in training: ", b=cell)
        arguments = [node("{}")] * (self.dialect == "sqlite") + [message]
        return exp.cast(exp.Anonymous(this=_FAILING[self.dialect], expressions=arguments), "DOUBLE")


def sql(template: str, read: str = "postgres", /, **parts: Part) -> Node:
    """The template, with these parts in place of its columns."""

    def filled(old: Node) -> Node:
        if not isinstance(old, exp.Column):
            return old
        new = node(parts[old.name])
        return exp.paren(new) if isinstance(new, exp.Binary) else new

    return sqlglot.parse_one(template, read).transform(filled)


def case(branches: Iterable[tuple[Node, Part]], otherwise: Part) -> Node:
    ifs = [exp.If(this=condition, true=node(result)) for condition, result in branches]
    return exp.Case(ifs=ifs, default=node(otherwise)) if ifs else node(otherwise)


def node(part: Part) -> Node:
    if isinstance(part, int):
        return exp.convert(part)
    if isinstance(part, float):  # With an exponent, which every dialect reads as a double.
        text = repr(max(min(float(part), _LARGEST), -_LARGEST))
        return exp.Literal.number(text if "e" in text else f"{text}e0")
    if not isinstance(part, str):
        return part.copy()
    # In pieces where Spark would see a variable, or any database the end of the query.
    pieces: list[Node] = [
        exp.Chr(expressions=[exp.convert(0)]) if piece == "\0" else exp.Literal.string(piece)
        for piece in re.split(r"(\0)|(?<=\$)(?=\{)", part)
        if piece is not None
    ]
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)


def replaced(text: Node, olds: Iterable[str], new: str = "") -> Node:
    return reduce(lambda x, old: sql("REPLACE(x, a, b)", x=x, a=old, b=new), olds, text)


def quotient(value: Node, divisor: int) -> Node:
    """Rounded down, below zero too."""
    return exp.Floor(
        this=exp.Div(this=exp.paren(value), expression=node(1.0 * divisor), typed=True)
    )


def remainder(value: Node, divisor: int) -> Node:
    return sql("x - q * d", x=value, q=quotient(value, divisor), d=divisor)
