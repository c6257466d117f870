"""A scorecard as one SELECT."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import groupby

from sqlglot import exp

from cellpipe.errors import CellpipeError
from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.fields.transforms import DatePart, DaysBetween, Transform
from cellpipe.onnx_inputs import Inputs
from cellpipe.records.scorecard import Bins, Column, Scorecard, Table
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, Date
from cellpipe_serving.predictor import POINTS, REFER, Predictor
from cellpipe_serving.referral import BETWEEN, marked_codes
from cellpipe_serving.sql import aggregating
from cellpipe_serving.sql.query import ROWS, Node, Part, Query, case, node, quotient, remainder, sql
from cellpipe_serving.sql.reading import Cells

# The day of the month, or the month, of x whole days since 1970.
_CALENDAR = {
    "duckdb": "EXTRACT({part} FROM DATE '1970-01-01' + CAST(x AS INT))",
    "postgres": "EXTRACT({part} FROM DATE '1970-01-01' + CAST(x AS INT))",
    "sqlite": "CAST(strftime('%{code}', x * 86400, 'unixepoch') AS INTEGER)",
    "spark": "EXTRACT({part} FROM date_from_unix_date(CAST(x AS INT)))",
}


def select(
    predictor: Predictor,
    dialect: str,
    table: str,
    keys: Sequence[str] = (),
    places: Mapping[str, str] | None = None,
) -> str:
    """The `keys`, the score, a classifier's points and the mark, for each row of the table.

    `places` has the related tables that go by other names in the database.
    """
    card, output = predictor.scorecard, predictor.inputs.output
    if not card:
        raise CellpipeError("Only a scorecard can be written as SQL. Train with --model scorecard.")
    if taken := [key for key in keys if key in (output, POINTS, REFER)]:
        raise CellpipeError(f"A key cannot be named {taken[0]!r}: the scores have that name.")
    query = Query(dialect)
    named = [query.column(key).as_(query.name(key)) for key in keys]
    written = _Tables(query, card, predictor.inputs)
    tables = map(written.units, card.tables)
    total = reduce(lambda a, b: exp.Add(this=a, expression=b), tables, node(card.base))
    units = query.let(exp.cast(total, "DOUBLE"))
    mark = query.let(written.mark())
    unlinked = sql("a + b * x", a=card.intercept, b=card.slope, x=units)
    scores = [unlinked.as_(output)]
    if predictor.objective.has_classes:
        probability = sql("1e0 / (1 + EXP(-x))", dialect, x=unlinked)
        points = sql("x / n", dialect, x=units, n=10.0**card.decimals)
        scores = [probability.as_(output), points.as_(POINTS)]
    source, steps, relations = (
        query.table(table),
        dict[str, exp.Select](),
        predictor.inputs.relations,
    )
    if relations.aggregates:
        own = [
            name
            for name in dict.fromkeys([*keys, *predictor.columns])
            if name not in relations.names
        ]
        missing = predictor.inputs.options.missing
        whole, steps = aggregating.widened(relations, dialect, table, own, missing, places or {})
        source = whole.subquery(ROWS)
    selected = query.nested([*named, *scores, mark.as_(REFER)], source)
    for name, step in steps.items():
        selected = selected.with_(name, step, copy=False)
    return selected.sql(dialect, pretty=True) + "\n"


class _Tables:
    def __init__(self, query: Query, card: Scorecard, described: Inputs) -> None:
        self._query, self._card, self._described = query, card, described
        self._numbers: dict[str, Node] = {}
        self._fields = [
            (self._derived(one.transform), []) if one.transform else self._field(column)
            for one, column in zip(described.fields, card.columns, strict=True)
        ]

    def units(self, table: Table) -> Node:
        first, last = table.bins[0], table.bins[-1]

        def row(start: int) -> Node:
            return self._by_bin(last, lambda one: table.units[start + one])

        if len(table.bins) == 1:
            return row(0)
        return self._by_bin(first, lambda one: row(one * len(last.names)))

    def mark(self) -> Node:
        names = node("")
        for at, column in enumerate(self._card.columns):
            if (marked := marked_codes(self._card, at)).any():
                binned = Bins(column=at, of_code=marked.astype(int).tolist(), names=[])
                name = self._by_bin(binned, ["", BETWEEN + column.name].__getitem__)
                names = exp.DPipe(this=names, expression=name)
        return exp.Substring(this=names, start=node(len(BETWEEN) + 1))

    def _field(self, column: Column) -> tuple[Node, Sequence[Sequence[Part]]]:
        """(its value or null, what that is for each of the column's `values`)."""
        notation, relations = self._described.notations[column.name], self._described.relations
        if column.name in relations.names:
            places = relations.places(column.name)
            value = self._query.column(aggregating.alias(relations, column.name))
            return value, [[float(places[one])] if one in places else [] for one in column.values]
        if not isinstance(notation, Category):
            return self._number(column.name), [[float(value)] for value in column.values]
        cells = Cells(self._query, column.name, self._described.options.missing)
        return cells.among(notation, column.values)

    def _number(self, name: str) -> Node:
        if name not in self._numbers:
            notation = self._described.notations[name]
            meant = (notation.of or Date()) if isinstance(notation, Category) else notation
            cells = Cells(self._query, name, self._described.options.missing)
            self._numbers[name] = cells.number(meant)
        return self._numbers[name]

    def _derived(self, transform: Transform) -> Node:
        if not isinstance(transform, DatePart | DaysBetween):
            raise CellpipeError(
                f"SQL cannot find the words of {transform.source!r} as the model does. Train "
                "without kind=text for it, and with none of its words in --keep."
            )
        start, *ends = map(self._number, transform.sources)
        days = quotient(start, DAY)
        if isinstance(transform, DaysBetween):
            value = quotient(sql("a - b", a=ends[0], b=start), DAY)
        elif transform.part == "hour":
            value = remainder(quotient(start, 3600), 24)
        elif transform.part == "weekday":
            value = sql("x + 1", x=remainder(sql("x + 3", x=days), 7))
        else:
            dialect, part = self._query.dialect, transform.part
            value = sql(_CALENDAR[dialect].format(part=part, code=part[0]), dialect, x=days)
        return self._query.let(value)

    def _by_bin(self, binned: Bins, result: Callable[[int], Part]) -> Node:
        column, (value, options) = self._card.columns[binned.column], self._fields[binned.column]
        branches: list[tuple[Node, Part]] = [
            (value.is_(exp.null()), result(binned.of_code[MISSING]))
        ]
        if column.kind != "number":
            for one in sorted(set(binned.of_code[OTHER:]) - {binned.of_code[OTHER]}):
                within = zip(options, binned.of_code[OTHER + 1 :], strict=True)
                among = [part for parts, its in within if its == one for part in parts]
                branches.append((self._query.is_among(value, among), result(one)))
            return case(branches, result(binned.of_code[OTHER]))
        *runs, (top, _) = (
            (one, list(codes))
            for one, codes in groupby(range(1, len(binned.of_code)), binned.of_code.__getitem__)
        )
        for one, codes in runs:
            end, is_included = bins.bound(bins.span(column.field, codes)[1])
            branches.append((value <= node(end) if is_included else value < node(end), result(one)))
        return case(branches, result(top))
