"""The scored table with a model's aggregates, as common table expressions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import sqlglot
from sqlglot import exp

from cellpipe.related.computing import DIGITS
from cellpipe.related.definitions import Aggregate, Link, Relations, Series
from cellpipe.related.primitives import PRIMITIVES, TINY
from cellpipe.values.categories import Category
from cellpipe.values.numbers import Number
from cellpipe_serving.sql.query import Node, Query, case, node, sql
from cellpipe_serving.sql.reading import Cells

_ROWS, _NOW, _TIME = "cellpipe_rows", "cellpipe_now", "happened"
# The parts of a summary. v and t are an event's value and its time from the row's, and mv, mt and
# lt are their means and the last t.
_PARTS = {
    "events": "CAST(COUNT(v) AS DOUBLE PRECISION)",
    "total": f"CASE WHEN ABS(SUM(v)) > {TINY} * MAX(ABS(v)) THEN SUM(v) ELSE 0 END",
    "squares": "SUM((v - mv) * (v - mv))",
    "time_squares": "SUM((t - mt) * (t - mt))",
    "products": "SUM((v - mv) * (t - mt))",
    "lowest": "MIN(v)",
    "highest": "MAX(v)",
    "first_time": "MIN(t)",
    "last_time": "MAX(t)",
    "latest": "MAX(CASE WHEN t = lt THEN v END)",
    "kinds": "CAST(COUNT(DISTINCT v) AS DOUBLE PRECISION)",
}
_OVER = {"mv": "AVG(v)", "mt": "AVG(t)", "lt": "MAX(t)"}


def alias(relations: Relations, name: str) -> str:
    """An aggregate's name may be too long for a column's."""
    return f"cellpipe_aggregate_{relations.names.index(name)}"


def widened(
    relations: Relations,
    dialect: str,
    table: str,
    columns: Sequence[str],
    missing: Sequence[str],
    places: Mapping[str, str],
) -> tuple[exp.Select, dict[str, exp.Select]]:
    """(the table's `columns` and each aggregate's `alias`, the expressions that this reads).

    A related table goes by its name, unless `places` has another. A category stands as its place
    among the known values.
    """
    query, now = Query(dialect), node(1.0)
    if relations.time_column in relations.columns and relations.time_column:
        notation = relations.time_notation or Number()
        assert not isinstance(notation, Category)
        now = Cells(query, relations.time_column, missing).number(notation)
    keys = {name: f"cellpipe_key_{at}" for at, name in enumerate(relations.key_columns)}
    selected = [query.column(name).as_(query.name(name)) for name in columns]
    selected += [_key(query, name).as_(key) for name, key in keys.items()]
    steps = {_ROWS: query.nested([*selected, now.as_(_NOW)], query.table(table))}
    whole = exp.select(exp.column(exp.Star(), _ROWS)).from_(_ROWS)
    for at, link in enumerate(relations.links.values()):
        steps[_events_of(relations, link.name)] = _events(relations, link, dialect, places)
        if own := relations.of_table(link.name):
            by = [*(keys[name] for name in relations.lineage(link.name)[0].key), _NOW][
                : None if link.is_timed else -1
            ]
            steps[name := f"cellpipe_aggregates_{at}"] = _Aggregates(relations, link, by).select(
                own
            )
            equal = (exp.column(one, _ROWS).eq(exp.column(one, name)) for one in by)
            whole = whole.join(name, exp.and_(*equal), join_type="left")
            whole = whole.select(*(exp.column(alias(relations, one.name), name) for one in own))
    return whole, steps


def _events_of(relations: Relations, name: str) -> str:
    return f"cellpipe_events_{[*relations.links].index(name)}"


def _key(query: Query, name: str) -> Node:
    """As text in which 007, 7 and 7.0 are one. A missing one is ''."""
    raw = query.column(name)
    text = query.let(sql("COALESCE(TRIM(CAST(x AS TEXT)), '')", x=raw))
    has_exponent = sql(
        "NOT a AND x LIKE '%E%' AND LTRIM(x, '0123456789.E') = ''", a=query.is_text(raw), x=text
    )
    whole = sql("CAST(CAST(CAST(x AS DOUBLE PRECISION) AS BIGINT) AS TEXT)", x=text)
    is_float = sql("x LIKE '%_.%' AND RTRIM(LTRIM(x, '-0123456789'), '0') = '.'", x=text)
    text = query.let(
        case([(has_exponent, whole), (is_float, sql("RTRIM(RTRIM(x, '0'), '.')", x=text))], text)
    )
    is_digits = sql("x <> '' AND LTRIM(x, '0123456789') = ''", x=text)
    return case([(is_digits, sql("'0' || LTRIM(x, '0')", x=text))], text)


def _events(
    relations: Relations, link: Link, dialect: str, places: Mapping[str, str]
) -> exp.Select:
    """With key_0 and on, the time, and columns numbered as the link's and its children's are."""
    query, own = Query(dialect), dict[str, Node]()

    def number(name: str) -> Node:
        notation = link.notations[name]
        assert not isinstance(notation, Category)
        value = Cells(query, name, link.options.missing).number(notation)
        return query.let(sql("CASE WHEN ABS(x) < 1e308 THEN x END", x=value))

    for at, name in enumerate(link.value_columns):
        if isinstance(notation := link.notations[name], Category):
            value, options = Cells(query, name, link.options.missing).among(
                notation, notation.known
            )
            known = [
                (query.is_among(value, parts), float(n)) for n, parts in enumerate(options) if parts
            ]
            place = query.let(
                case([(value.is_(exp.null()), exp.null()), *known], float(len(options)))
            )
            rare = sql("' ' || TRIM(CAST(x AS TEXT))", x=query.column(name))
            own[f"text_{at}"] = case(
                [(place.eq(node(float(len(options)))), rare)], exp.cast(place, "TEXT")
            )
            own[f"number_{at}"] = place
        else:
            own[f"number_{at}"] = number(name)
    for child in relations.children(link.name):
        for at, name in enumerate(child.key):
            own[f"{_events_of(relations, child.name)}_key_{at}"] = _key(query, name)
    keys = {f"key_{at}": _key(query, name) for at, name in enumerate(link.key.values())}
    time = number(link.time) if link.time else node(-1e300 if link.is_timed else 0.0)
    if link.written:
        written = sql("x + d", x=number(link.written), d=1.0 * (link.written_lag - link.lag))
        time = sql("CASE WHEN a >= b THEN a WHEN a < b THEN b END", a=time, b=written)
    columns = [value.as_(name) for name, value in (keys | own | {_TIME: time}).items()]
    read = query.nested(columns, query.table(places.get(link.name, link.name))).subquery("own")
    is_whole = exp.and_(f"own.{_TIME} IS NOT NULL", *(f"own.{name} <> ''" for name in keys))
    if not link.parent:
        return exp.select("*").from_(read).where(is_whole)

    parent, joining = (
        relations.links[link.parent],
        [f"{_events_of(relations, link.name)}_{k}" for k in keys],
    )
    roots = [f"key_{at}" for at in range(len(relations.lineage(link.name)[0].key))]
    parents = exp.select(*roots, *joining, f"MIN({_TIME}) AS {_TIME}").from_(
        _events_of(relations, parent.name)
    )
    time = exp.column(_TIME, "own")
    if parent.is_timed:
        theirs = sql("x + d", x=exp.column(_TIME, "parents"), d=1.0 * (parent.lag - link.lag))
        time = sql("CASE WHEN a < b THEN b ELSE a END", a=time, b=theirs)
    equal = exp.and_(
        *(f"own.{key} = parents.{other}" for key, other in zip(keys, joining, strict=True))
    )
    return (
        exp.select(
            *(f"parents.{one}" for one in roots), *(f"own.{one}" for one in own), time.as_(_TIME)
        )
        .from_(read)
        .join(parents.group_by(*roots, *joining).subquery("parents"), equal)
        .where(is_whole)
    )


class _Aggregates:
    """Each distinct row is joined to the events that it may see, and those are grouped."""

    def __init__(self, relations: Relations, link: Link, by: list[str]) -> None:
        self._relations, self._link, self._by = relations, link, by
        self._numbers = count()
        self._levels: tuple[dict[Node, str], dict[Node, str]] = {}, {}

    def select(self, aggregates: Sequence[Aggregate]) -> exp.Select:
        link, by, events = self._link, self._by, _events_of(self._relations, self._link.name)
        names = [alias(self._relations, one.name) for one in aggregates]
        formulas = [
            self._formula(one).as_(name) for one, name in zip(aggregates, names, strict=True)
        ]
        seen = [
            exp.condition(f"asked.{name} = key_{at}") for at, name in enumerate(by) if name != _NOW
        ]
        seen += [
            sql("t < n - d", t=exp.column(_TIME), n=exp.column(_NOW), d=1.0 * link.lag)
        ] * link.is_timed
        asked = exp.select(*by).distinct().from_(_ROWS).subquery("asked")
        paired, spread = (
            [value.as_(name) for value, name in level.items()] for level in self._levels
        )
        step = exp.select(*by, *paired).from_(asked).join(events, exp.and_(*seen), join_type="left")
        step = exp.select("*", *spread).from_(step.subquery("paired"))
        step = exp.select(*by, *formulas).from_(step.subquery("spread")).group_by(*by)
        rounded = [
            exp.column(name)
            if PRIMITIVES[one.how].is_exact
            else _rounded(exp.column(name)).as_(name)
            for one, name in zip(aggregates, names, strict=True)
        ]
        return exp.select(*by, *rounded).from_(step.subquery("grouped"))

    def _formula(self, one: Aggregate) -> Node:
        template, parts = PRIMITIVES[one.how].sql, {"unit": node(1.0 * self._link.unit)}
        for name in sorted(set(_names_in(template)) - {"unit"}):
            series = Series() if name == "all_events" else one.series
            window = one.recent if name.startswith("recent_") else one.window
            part = _PARTS[name.removeprefix("recent_").removeprefix("all_")]
            of_events = self._of_events(series, window, one.how == "distinct", {*_names_in(part)})
            parts[name] = sql(part, **of_events)
        return sql(template, **parts)

    def _of_events(
        self, series: Series, window: float | None, as_text: bool, names: set[str]
    ) -> dict[str, Node]:
        def column(name: str, kind: str = "number") -> Node:
            return exp.column(f"{kind}_{self._link.value_columns.index(name)}")

        value = (
            column(series.column, "text" if as_text else "number") if series.column else node(1.0)
        )
        age = sql("t - n", t=exp.column(_TIME), n=exp.column(_NOW) if self._link.is_timed else 0.0)
        tests = [
            exp.not_(exp.column(_TIME).is_(exp.null())),
            *[age >= node(-1.0 * (window or 0))] * bool(window),
        ]
        if series.column:
            tests.append(exp.not_(value.is_(exp.null())))
        if where := series.where:
            notation, given = self._link.notations[where.column], column(where.column)
            known = notation.known if isinstance(notation, Category) else ()
            tests.append(given > 0 if where.value is None else given.eq(known.index(where.value)))
        found = {
            name: self._let(0, exp.Case(ifs=[exp.If(this=exp.and_(*tests), true=own.copy())]))
            for name, own in (("v", value), ("t", age))
        }
        for name in sorted(names & _OVER.keys()):
            over = exp.Window(
                this=sql(_OVER[name], **found), partition_by=[*map(exp.column, self._by)]
            )
            found[name] = self._let(1, over)
        return found

    def _let(self, level: int, value: Node) -> Node:
        if value not in self._levels[level]:
            self._levels[level][value] = f"part_{next(self._numbers)}"
        return exp.column(self._levels[level][value])


def _names_in(template: str) -> Iterator[str]:
    return (one.name for one in sqlglot.parse_one(template, "postgres").find_all(exp.Column))


def _rounded(value: Node) -> Node:
    scale = sql(
        "POWER(a, d - CEIL(LN(ABS(NULLIF(x, 0))) / LN(a)))",
        a=exp.cast(node(10.0), "DOUBLE"),
        d=DIGITS,
        x=value,
    )
    return sql("CASE WHEN x = 0 THEN 0 ELSE FLOOR(x * s + 0.5) / s END", x=value, s=scale)
