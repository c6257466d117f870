"""The notations' twins in SQL. A column may be typed, or be text as training's files wrote it.

Any other cell stops the query, with the column's name.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from sqlglot import exp

from cellpipe.errors import CellpipeError
from cellpipe.values import dates
from cellpipe.values.categories import Category
from cellpipe.values.dates import DAY, DAY_FIRST, SERIAL_EPOCH, Date, Duration
from cellpipe.values.notation import NO_VALUE, UnreadableError
from cellpipe.values.numbers import TRUTHS, Number
from cellpipe.values.pseudonyms import loosely
from cellpipe_serving.sql.query import Node, Part, Query, case, node, quotient, replaced, sql

# Seconds since 1970 of a typed or ISO date, whatever the session's time zone.
_SECONDS = {
    "duckdb": "CASE WHEN typeof(x) = 'TIMESTAMP WITH TIME ZONE' THEN epoch(CAST(x AS TIMESTAMPTZ)) "
    "ELSE epoch(CAST(CAST(x AS TEXT) AS TIMESTAMP)) END",
    "postgres": "CAST(CASE WHEN CAST(pg_typeof(x) AS TEXT) = 'timestamp with time zone' "
    "THEN EXTRACT(EPOCH FROM CAST(CAST(x AS TEXT) AS TIMESTAMPTZ)) "
    "ELSE EXTRACT(EPOCH FROM CAST(CAST(x AS TEXT) AS TIMESTAMP)) END AS DOUBLE PRECISION)",
    "sqlite": "COALESCE(strftime('%s', x) + (strftime('%f', x) - strftime('%S', x)), otherwise)",
    "spark": "CASE WHEN typeof(x) = 'timestamp' THEN CAST(CAST(x AS TIMESTAMP_LTZ) AS DOUBLE) "
    "ELSE timestampdiff(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), "
    "CAST(CAST(x AS STRING) AS TIMESTAMP_NTZ)) / 1e6 END",
}
_ISO = re.compile(r"9999-99-99([t ]99:99(:99(\.9+)?)?z?)?")
_COMPACT = r"(?P<Y>9999)(?P<m>99)(?P<d>99)(\.9|[t ]?(?P<hour>99)(?P<minute>99)(?P<second>99)z?)?"
_NO_KNOWN_NUMBER = -1.25e300
_IS_PLAIN = "LTRIM(x, '0123456789.e+-') = ''"
_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
_SPACES = " \t\xa0"
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class Cells:
    """One column of the table."""

    def __init__(self, query: Query, name: str, missing: Sequence[str]) -> None:
        self._query, self._name, self._missing = query, name, missing
        self._raw = query.column(name)
        self._text = sql("TRIM(CAST(x AS TEXT))", x=self._raw)

    def number(self, notation: Number | Date | Duration, otherwise: float | None = None) -> Node:
        """Null where it is missing. With `otherwise`, an unreadable cell is that."""
        query, word = self._query, sql("LOWER(x)", x=self._text)
        markers = sorted({*NO_VALUE, *(marker.strip().lower() for marker in self._missing)})
        word = query.let(case([(query.is_among(word, markers), exp.null())], word))
        rest = query.refusal(self._name, word) if otherwise is None else node(otherwise)
        if isinstance(notation, Number):
            branches = self._as_number(notation, word)
        elif isinstance(notation, Date):
            branches = self._as_date(notation, word, rest)
        else:
            branches = self._as_duration(notation, word)
        return query.let(case([(word.is_(exp.null()), exp.null()), *branches], rest))

    def among(
        self, notation: Category, values: Sequence[str]
    ) -> tuple[Node, Sequence[Sequence[Part]]]:
        """(a category's value or null, what that is for each of these known `values`)."""
        # Numbers and dates go by their meaning, as each database writes them in its own way.
        if of := notation.of:
            plain = Number() if isinstance(of, Number) else of
            with suppress(UnreadableError):
                numbers = [[one] for one in plain.values(values)]
                if all(abs(one) < 2**53 for (one,) in numbers):
                    return self.number(of, _NO_KNOWN_NUMBER), numbers
        value, keys = self._category(notation)
        return value, [sorted(keys[one]) for one in values]

    def _category(self, notation: Category) -> tuple[Node, dict[str, list[str]]]:
        """(a key for each cell or null, the keys that stand for each known value)."""
        keys: dict[str, list[str]] = {value: [] for value in ("", *notation.readable)}
        for loose, value in notation.respelt.items():
            # Some databases change the case of ASCII letters alone, and none composes accents.
            forms = [loose, loose.upper(), loose.title(), *[value] * (loosely(value) == loose)]
            forms += [unicodedata.normalize("NFD", form) for form in forms]
            bare = ("".join(form.split()) for form in forms)
            keys[value] += {one for f in bare for one in (f.lower(), f.translate(_ASCII_LOWER))}
        exact = {text.strip(" "): value for text, value in notation.written.items()}
        exact = {a: b for a, b in exact.items() if loosely(a) not in keys.get(b, ())}
        exact |= {
            one: one for one in notation.readable if notation.respelt.get(loosely(one)) != one
        }
        exact |= dict.fromkeys(self._missing, "")
        for spelling, value in exact.items():
            keys.get(value, []).append(f" {spelling}")
        query, text = self._query, self._text
        if query.dialect == "postgres":  # A NUMERIC's text is padded to its scale.
            is_padded = sql("a AND x LIKE '%.%'", a=self._has_type("numeric"), x=text)
            text = case([(is_padded, sql("RTRIM(RTRIM(x, '0'), '.')", x=text))], text)
        text = query.let(text)
        # A whole number that went through a float is the same category.
        is_float = sql("x LIKE '%_.0' AND LTRIM(x, '-0123456789') = '.0'", x=text)
        text = query.let(case([(is_float, sql("SUBSTRING(x, 1, LENGTH(x) - 2)", x=text))], text))
        as_it_is = [(query.is_among(text, exact), sql("' ' || x", x=text))] if exact else []
        key = query.let(case(as_it_is, replaced(sql("LOWER(x)", x=text), _SPACES)))
        is_missing = query.is_among(key, sorted({"", *keys.pop("")}))
        return query.let(case([(is_missing, exp.null())], key)), keys

    def _as_number(self, notation: Number, word: Node) -> Iterator[tuple[Node, Part]]:
        truths = TRUTHS if notation.is_truth else {"false": 0, "true": 1}
        for truth in (0, 1):
            yield word.isin(*(text for text in truths if truths[text] == truth)), float(truth)
        if notation.dresses or notation.decimal == ",":
            yield self._as_written(notation, word)
        yield sql("LTRIM(x, '+-') IN ('inf', 'infinity')", x=word), _infinity(word, self._query)
        # A number's text may have fewer digits than it, but PostgreSQL casts no boolean.
        value = word if notation.is_truth else self._raw
        if self._query.dialect == "postgres":  # Through text, a real stays the 0.7 that it was.
            yield self._has_type("real"), exp.cast(word, "DOUBLE")
        yield sql(_IS_PLAIN, x=word), exp.cast(value, "DOUBLE")

    def _has_type(self, kind: str) -> Node:
        """In PostgreSQL."""
        return sql("CAST(pg_typeof(x) AS TEXT) = a", x=self._raw, a=kind)

    def _as_written(self, notation: Number, word: Node) -> tuple[Node, Node]:
        query, factors = self._query, dict[str, float]()
        for dress in sorted({"1", *notation.dresses}):
            for text in (dress, f"-{dress}"):
                with suppress(UnreadableError):
                    factors[text] = notation.of_text(text).value
        ends = "SUBSTRING(x, 1, n) = a AND SUBSTRING(x, LENGTH(x) - m + 1, m) = b"
        fitting = {
            dress: sql(ends, x=word, a=before, n=len(before), b=after, m=len(after))
            for dress in sorted(factors, key=len, reverse=True)
            for before, is_there, after in [dress.partition("1")]
            if is_there
        }
        inside = "SUBSTRING(x, n + 1, ABS(LENGTH(x) - m))"
        bodies = (
            (fits, sql(inside, x=word, n=dress.index("1"), m=len(dress) - 1))
            for dress, fits in fitting.items()
        )
        digits = query.let(replaced(case(bodies, word), f"{_SPACES}\u202f'\u2019"))
        factor = case(((fits, factors[dress]) for dress, fits in fitting.items()), 1.0)
        marks = [
            (sql("x LIKE '%,%,%' OR x LIKE '%,%.%'", x=digits), node(".")),
            (sql("x LIKE '%.%.%' OR x LIKE '%.%,%'", x=digits), node(",")),
        ]
        is_digits = sql("x <> '' AND LTRIM(x, '0123456789.,') = ''", x=digits)
        for seen in ".,":
            is_doubtful = sql(
                "x LIKE a AND x NOT LIKE '0%' AND LENGTH(x) <= 7", x=digits, a=f"_%{seen}___"
            )
            thousands = exp.cast(replaced(digits, seen), "DOUBLE")
            is_in_range = thousands <= node(10.0 * notation.largest)
            near, far = (notation.decimal_mark(seen, one) for one in (True, False))
            marks.append((is_doubtful, case([(is_in_range, near)] * (near != far), far)))
        marks = [(exp.not_(is_digits), node("")), *marks, (digits.like(node("%,%")), node(","))]
        mark = query.let(case(marks, "."))
        pointed = replaced(replaced(digits, "."), ",", ".")
        bare = case([(mark.eq(node(",")), pointed)], replaced(digits, ","))
        # Without a mark, a text of digits alone is refused, and any other may be a plain number.
        is_written = sql("a AND (m <> '' OR d)", a=query.is_text(self._raw), m=mark, d=is_digits)
        number = sql("f * CAST(x AS DOUBLE PRECISION)", f=factor, x=bare)
        return is_written, case([(mark.eq(node("")), query.refusal(self._name, word))], number)

    def _as_date(self, notation: Date, word: Node, rest: Node) -> Iterator[tuple[Node, Part]]:
        query, plain = self._query, self._without_pattern(notation)
        shapes = [shape for shape in notation.shapes if not _ISO.fullmatch(shape)]
        if "99999999" in shapes:
            shapes.append("99999999.9")
            yield word.isin("0", "0.0"), exp.null()
        if shapes:
            fitting = self._fitting(word, shapes)
            parts = {shape: _parts(shape, word, plain) for shape in shapes}
            year, month, day, clock = (
                query.let(case(((fits, parts[shape][at]) for shape, fits in fitting), exp.null()))
                for at in range(4)
            )
            yield exp.not_(year.is_(exp.null())), _seconds(query, year, month, day, clock, notation)
        is_iso = sql("x LIKE '____-__-__%'", x=word)
        if query.dialect in ("postgres", "spark"):  # They would pass over a text's offset.
            has_none = sql("LTRIM(SUBSTRING(x, 12), '0123456789:.z') = ''", x=word)
            is_iso = sql("a AND (b OR NOT c)", a=is_iso, b=has_none, c=query.is_text(self._raw))
        yield is_iso, query.own(_SECONDS, x=self._raw, otherwise=rest)
        if notation.per_second:
            start = float(SERIAL_EPOCH * (notation.per_second < 1))
            template = "(CAST(x AS DOUBLE PRECISION) - a) " + ("* 86400" if start else "/ b")
            yield (
                sql(_IS_PLAIN, x=word),
                sql(template, x=word, a=start, b=1.0 * notation.per_second),
            )

    def _as_duration(self, notation: Duration, word: Node) -> Iterator[tuple[Node, Part]]:
        for shape, fits in self._fitting(word, sorted({*notation.shapes, "99:99:99"})):
            if not (match := dates.SPAN.fullmatch(shape)):
                raise self._refused("its durations")
            yield fits, sql("d * 86400 + c", d=_cut(word, match, "day"), c=_clock(word, match))
        yield sql(_IS_PLAIN, x=word), exp.cast(word, "DOUBLE")

    def _fitting(self, word: Node, shapes: Sequence[str]) -> list[tuple[str, Node]]:
        """Each shape, with whether a cell has it. Those with the fewest letters come first."""
        own = self._query.let(replaced(word, "012345678", "9"))
        patterns = {shape: shape.replace("#", "_") for shape in shapes}
        ordered = sorted(shapes, key=lambda shape: patterns[shape].count("_"))
        return [(shape, own.like(node(patterns[shape]))) for shape in ordered]

    def _without_pattern(self, notation: Date) -> Date:
        """A notation that reads the dates of the user's pattern alike."""
        moment = datetime(2024, 1, 2, tzinfo=UTC)
        for order in dates.ORDERS if notation.pattern else ():
            with suppress(UnreadableError):
                plain = Date(order, order)
                if plain.of_text(moment.strftime(notation.pattern)).value == moment.timestamp():
                    return plain
        if notation.pattern:
            raise self._refused(f"dates written as {notation.pattern}")
        return notation

    def _refused(self, what: str) -> CellpipeError:
        return CellpipeError(
            f"SQL cannot read {self._name!r} as the model does, with {what}. Train on a table in "
            "which it has a type, or is in ISO form."
        )


def _infinity(word: Node, query: Query) -> Node:
    if query.dialect != "sqlite":
        return exp.cast(word, "DOUBLE")
    return sql("CASE WHEN x LIKE '-%' THEN -9e999 ELSE 9e999 END", x=word)


def _parts(shape: str, word: Node, notation: Date) -> tuple[Part, Part, Part, Part]:
    """The year, the month, the day and the clock's seconds of a text of this shape."""
    if compact := re.fullmatch(_COMPACT, shape):
        year, month, day = (_cut(word, compact, part) for part in "Ymd")
        return year, month, day, _clock(word, compact)
    match = dates.MOMENT.fullmatch(shape)
    assert match
    runs = list(re.finditer("9+|#+", match["day"]))
    if [run[0] for run in runs] == ["9" * 8]:
        runs = list(re.finditer("^9999|99", match["day"]))
    parts = "".join("b" if "#" in run[0] else "Y" if len(run[0]) == 4 else "n" for run in runs)
    formats, order = dates.FORMATS[parts], notation.order_of(match["day"])
    found = dict(zip(formats.get("") or formats.get(order, formats[DAY_FIRST]), runs, strict=True))
    cut = {code.lower(): _cut(word, run, 0) for code, run in found.items()}
    if name := found.get("b"):
        place = "(POSITION(SUBSTRING(x, n, 3) IN a) + 2) / 3"
        cut["m"] = sql(place, x=word, n=name.start() + 1, a=_MONTHS)
    return cut["y"], cut["m"], cut.get("d", 1), _clock(word, match)


def _cut(word: Node, match: re.Match[str], group: str | int) -> Part:
    """The number that a cell has in the place of this group of its shape."""
    if not (isinstance(group, int) or match.groupdict().get(group)):
        return 0
    piece = sql("SUBSTRING(x, a, n)", x=word, a=match.start(group) + 1, n=len(match[group]))
    return exp.cast(replaced(piece, "," * ("," in match[group]), "."), "DOUBLE")


def _clock(word: Node, match: re.Match[str]) -> Part:
    named = match.groupdict()
    if not named["hour"]:
        return 0
    parts = {
        key: _cut(word, match, key) for key in ("hour", "minute", "second", "hours", "minutes")
    }
    hour = "hour"
    if half := named.get("half"):
        hour = f"(CASE WHEN hour = 12 THEN 0 ELSE hour END + {12 * (half == 'p')})"
    sign = "+" if named.get("sign") == "-" else "-"
    template = f"3600 * {hour} + 60 * minute + second {sign} (3600 * hours + 60 * minutes)"
    return sql(template, **parts)


def _seconds(query: Query, year: Node, month: Node, day: Node, clock: Node, of: Date) -> Node:
    """By Hinnant's count of years that begin in March. 14 is a day, wherever it stands."""
    century = of.last_year // 100 * 100
    full = "CASE WHEN y > 99 THEN y WHEN y > last THEN y + c - 100 ELSE y + c END"
    year = sql(full, y=year, last=of.last_year % 100, c=century)
    month, day = (
        query.let(sql(f"CASE WHEN m > 12 THEN {a} ELSE {b} END", m=month, d=day))
        for a, b in ("dm", "md")
    )
    year = query.let(sql("y - CASE WHEN m < 3 THEN 1 ELSE 0 END", y=year, m=month))
    months = sql("153 * CASE WHEN m < 3 THEN m + 9 ELSE m - 3 END + 2", m=month)
    leaps = sql("a - b + c", a=quotient(year, 4), b=quotient(year, 100), c=quotient(year, 400))
    days = sql(
        "365 * y + leaps + m + d - 719469", y=year, leaps=leaps, m=quotient(months, 5), d=day
    )
    return sql("days * n + clock", days=days, n=DAY, clock=clock)
