"""A scorecard as one SELECT. Names and values enter it as sqlglot's nodes, and never as SQL."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import groupby

import pyarrow as pa
import sqlglot
from sqlglot import exp

from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import bins
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.fields.transforms import DatePart, DaysBetween, Transform
from cellpipe.onnx_inputs import Inputs
from cellpipe.records.scorecard import Bins, Column, Scorecard, Table
from cellpipe.settings import InputSettings
from cellpipe.sources.markers import NO_NUMBER
from cellpipe.values import cells
from cellpipe.values.dates import DAY
from cellpipe_serving.predictor import POINTS, Predictor

Node = exp.Expr

# Seconds since 1970 of the column x, whatever the session's time zone. sqlglot has no form that
# means this in all four, so each is written in its own dialect.
_SECONDS = {
    "duckdb": "CASE WHEN typeof(x) = 'TIMESTAMP WITH TIME ZONE' THEN epoch(CAST(x AS TIMESTAMPTZ)) "
    "ELSE epoch(CAST(NULLIF(CAST(x AS TEXT), '') AS TIMESTAMP)) END",
    "postgres": "CAST(CASE WHEN CAST(pg_typeof(x) AS TEXT) = 'timestamp with time zone' "
    "THEN EXTRACT(EPOCH FROM CAST(x AS TIMESTAMPTZ)) "
    "ELSE EXTRACT(EPOCH FROM CAST(NULLIF(CAST(x AS TEXT), '') AS TIMESTAMP)) END "
    "AS DOUBLE PRECISION)",
    "sqlite": "strftime('%s', x) + (strftime('%f', x) - strftime('%S', x))",
    "spark": "CASE WHEN typeof(x) = 'timestamp' THEN CAST(CAST(x AS TIMESTAMP_LTZ) AS DOUBLE) "
    "ELSE timestampdiff(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), "
    "CAST(NULLIF(CAST(x AS STRING), '') AS TIMESTAMP_NTZ)) / 1e6 END",
}
# The day of the month, or the month, of x whole days since 1970.
_CALENDAR = {
    "duckdb": "EXTRACT({part} FROM DATE '1970-01-01' + CAST(x AS INT))",
    "postgres": "EXTRACT({part} FROM DATE '1970-01-01' + CAST(x AS INT))",
    "sqlite": "CAST(strftime('%{code}', x * 86400, 'unixepoch') AS INTEGER)",
    "spark": "EXTRACT({part} FROM date_from_unix_date(CAST(x AS INT)))",
}
DIALECTS = list(_SECONDS)
_ROWS, _VALUES, _TOTALS = "scored", "as_read", "totals"


def select(predictor: Predictor, dialect: str, table: str, keys: Sequence[str] = ()) -> str:
    """The `keys`, the score and a classifier's points, for each row of the table."""
    card, output = predictor.scorecard, predictor.inputs.output
    if not card:
        raise CellpipeError("Only a scorecard can be written as SQL. Train with --model scorecard.")
    if dialect not in DIALECTS:
        raise CellpipeError(f"There is no dialect {dialect!r}. Choose from {listing(DIALECTS)}.")
    if taken := [key for key in keys if key in (output, POINTS)]:
        raise CellpipeError(f"A key cannot be named {taken[0]!r}: the scores have that name.")
    described = predictor.inputs
    writer = _Writer(card, dialect, described)
    # Inner names are numbered, so that none of the user's can clash with another.
    carried = [exp.column(f"key_{at}") for at in range(len(keys))]
    inner = exp.select(
        *(writer.raw(key).as_(f"key_{at}") for at, key in enumerate(keys)),
        *(
            (writer.derived(one.transform) if one.transform else writer.read(column)).as_(
                f"field_{at}"
            )
            for at, (one, column) in enumerate(zip(described.fields, card.columns, strict=True))
        ),
    ).from_(writer.table(table))
    units = reduce(_plus, map(writer.units, card.tables), exp.convert(card.base))
    middle = exp.select(*carried, exp.cast(units, "DOUBLE").as_("units")).from_(
        inner.subquery(_VALUES)
    )
    unlinked = _plus(_number(card.intercept), _number(card.slope) * exp.column("units"))
    scores = [unlinked.as_(output)]
    if predictor.objective.has_classes:
        odds_against = exp.Exp(this=-exp.paren(unlinked))
        scores = [
            exp.Div(this=_number(1), expression=exp.paren(1 + odds_against), typed=True).as_(
                output
            ),
            exp.Div(
                this=exp.column("units"), expression=_number(10**card.decimals), typed=True
            ).as_(POINTS),
        ]
    named = (column.as_(writer.name(key)) for column, key in zip(carried, keys, strict=True))
    outer = exp.select(*named, *scores).from_(middle.subquery(_TOTALS))
    return outer.sql(dialect, pretty=True) + "\n"


def caveat(predictor: Predictor) -> str:
    """A warning about what the query cannot read as training did, or nothing."""
    written = [
        name
        for name, one in predictor.inputs.notations.items()
        if one.unit
        or one.date_format
        or one.is_grouped
        or one.decimal == ","
        or one.holds == "duration"
    ]
    if not written:
        return ""
    return (
        f"The query needs {listing(written)} as plain numbers, or as dates of a date type or in "
        "ISO form, and not as the training file wrote them. A duration is in seconds."
    )


class _Writer:
    def __init__(self, card: Scorecard, dialect: str, described: Inputs) -> None:
        self._card, self._dialect, self._missing = card, dialect, described.options.missing
        self._spellings, self._trims = described.spellings, bool(described.notations)

    def name(self, text: str) -> exp.Identifier:
        if not text or "\0" in text or (self._dialect == "spark" and "${" in text):
            raise CellpipeError(f"{text!r} cannot be a name in {self._dialect}'s SQL. Rename it.")
        return exp.Identifier(this=text, quoted=True)

    def table(self, dotted: str) -> exp.Table:
        """Dots part the catalog, the schema and the table."""
        parts = map(self.name, reversed(dotted.rsplit(".", 2)))
        named = dict(zip(("this", "db", "catalog"), parts, strict=False))
        return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(_ROWS)))

    def raw(self, name: str) -> exp.Column:
        # With its table, since SQLite takes an unknown name alone for a text.
        return exp.Column(this=self.name(name), table=exp.to_identifier(_ROWS))

    def read(self, column: Column) -> Node:
        """As a number or a text, and null where it is missing."""
        raw = self.raw(column.name)
        text: Node = exp.cast(raw, "TEXT")
        if not _is_numeric(column):
            text = exp.Trim(this=text) if self._trims else text
            absent = self._is_among(text, map(self._text, ["", *self._missing]))
            return exp.case().when(absent, exp.null()).else_(text)
        word = exp.Lower(this=exp.Trim(this=text))
        markers = {*NO_NUMBER, *(marker.strip().lower() for marker in self._missing)}
        absent = self._is_among(word, map(self._text, sorted(markers)))
        number = exp.case().when(absent, exp.null())
        if column.form == "time":
            return number.else_(self._filled(_SECONDS[self._dialect], raw))
        if column.form == "truth":
            truth = number.when(word.eq("true"), _number(1)).when(word.eq("false"), _number(0))
            return truth.else_(exp.cast(text, "DOUBLE"))
        return number.else_(exp.cast(raw, "DOUBLE"))

    def derived(self, transform: Transform) -> Node:
        start, *ends = (
            self.read(Column(name=name, kind="number", edges=[], values=[], form="time"))
            for name in transform.sources
        )
        if isinstance(transform, DaysBetween):
            return _quotient(exp.Sub(this=ends[0], expression=start), DAY)
        if not isinstance(transform, DatePart):
            raise CellpipeError(
                f"SQL cannot find the words of {transform.source!r} as the model does. Train "
                "without kind=text for it, and with none of its words in --keep."
            )
        days = _quotient(start, DAY)
        if transform.part == "hour":
            return _remainder(_quotient(start, 3600), 24)
        if transform.part == "weekday":
            return _plus(_remainder(_plus(days, exp.convert(3)), 7), exp.convert(1))
        template = _CALENDAR[self._dialect].format(part=transform.part, code=transform.part[0])
        return self._filled(template, days)

    def _filled(self, template: str, x: Node) -> Node:
        parsed = sqlglot.parse_one(template, self._dialect)
        return parsed.transform(lambda node: x.copy() if isinstance(node, exp.Column) else node)

    def units(self, table: Table) -> Node:
        first, last = table.bins[0], table.bins[-1]

        def row(start: int) -> Node:
            return self._by_bin(last, lambda one: exp.convert(table.units[start + one]))

        if len(table.bins) == 1:
            return row(0)
        return self._by_bin(first, lambda one: row(one * len(last.names)))

    def _by_bin(self, binned: Bins, result: Callable[[int], Node]) -> Node:
        column, value = self._card.columns[binned.column], exp.column(f"field_{binned.column}")
        case = exp.case().when(value.is_(exp.null()), result(binned.of_code[MISSING]))
        if column.kind != "number":
            for one in sorted(set(binned.of_code[OTHER:]) - {binned.of_code[OTHER]}):
                codes = [code for code, its in enumerate(binned.of_code) if its == one]
                is_within = self._is_among(value, self._values(column, codes))
                case = case.when(is_within, result(one), copy=False)
            return case.else_(result(binned.of_code[OTHER]), copy=False)
        *runs, (top, _) = (
            (one, list(codes))
            for one, codes in groupby(range(1, len(binned.of_code)), binned.of_code.__getitem__)
        )
        for one, codes in runs:
            end, is_included = bins.bound(bins.span(column.field, codes)[1])
            is_within = value <= _number(end) if is_included else value < _number(end)
            case = case.when(is_within, result(one), copy=False)
        return case.else_(result(top), copy=False)

    def _is_among(self, value: Node, options: Iterable[Node]) -> Node:
        if self._dialect != "duckdb":
            return value.isin(*options)
        # DuckDB makes a join of a long IN or list_contains, and a join loses the rows' order.
        arguments = [exp.Array(expressions=list(options)), value.copy()]
        return exp.Anonymous(this="list_position", expressions=arguments) > 0

    def _values(self, column: Column, codes: list[int]) -> list[Node]:
        if _is_numeric(column):
            return list(map(_number, _as_numbers([column.values[code - 2] for code in codes])))
        spellings = column.field.text_codes()
        for raw, text in self._spellings.get(column.name, {}).items():
            spellings.setdefault(raw.strip(" "), spellings.get(text, OTHER))
        return [self._text(text) for text, code in spellings.items() if code in codes]

    def _text(self, text: str) -> Node:
        """In pieces where Spark would see a variable, or any database the end of the query."""
        pieces: list[Node] = [
            exp.Chr(expressions=[exp.convert(0)]) if piece == "\0" else exp.Literal.string(piece)
            for piece in re.split(r"(\0)|(?<=\$)(?=\{)", text)
            if piece is not None
        ]
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)


def _is_numeric(column: Column) -> bool:
    """A category of dates or truths goes by its meaning, which each database writes in its way."""
    if column.kind != "category":
        return True
    numbers = _as_numbers(column.values) if column.form in ("time", "truth") else [math.nan]
    return not any(map(math.isnan, numbers)) and len(set(numbers)) == len(numbers)


def _as_numbers(values: Sequence[object]) -> list[float]:
    return cells.parse(pa.array(map(str, values), pa.string()), InputSettings())[0].tolist()


def _quotient(value: Node, divisor: int) -> Node:
    """Rounded down, below zero too."""
    return exp.Floor(this=exp.Div(this=exp.paren(value), expression=_number(divisor), typed=True))


def _remainder(value: Node, divisor: int) -> Node:
    return exp.paren(exp.Sub(this=value, expression=_quotient(value, divisor) * divisor))


def _number(value: float) -> Node:
    """With an exponent, which every dialect reads as a double."""
    text = repr(max(min(float(value), 1.7976931348623157e308), -1.7976931348623157e308))
    return exp.Literal.number(text if "e" in text else f"{text}e0")


def _plus(left: Node, right: Node) -> Node:
    return exp.Add(this=left, expression=right)
