"""A table, a view or a query of a PostgreSQL server, streamed as Arrow by ADBC."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import passwords, reader, values
from cellpipe.sources.readers.reader import Source

# The session writes values as text in one way, whatever the server's and the user's defaults.
_SESSION = [
    "set transaction read only",
    "set local datestyle = iso",
    "set local intervalstyle = postgres",
    "set local extra_float_digits = 3",
]
_TABLES = """select n.nspname::text, c.relname::text, pg_table_is_visible(c.oid)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^(pg_|information_schema$)'
    order by 1, 2"""
_AS_THEY_ARE = ["smallint", "integer", "bigint", "double precision", "boolean"]
_TIMES = ["date", "timestamp without time zone", "timestamp with time zone"]
# How each type is asked for. The others, such as uuid, an enum or json, come as text.
_SELECTED = {
    **{kind + brackets: "{0}" for kind in _AS_THEY_ARE for brackets in ("", "[]")},
    **dict.fromkeys(_TIMES, "case when isfinite({0}) then {0} end"),
    # Through text, a real stays the 0.1 that it was written as.
    "real": "{0}::text::float8",
    "real[]": "{0}::text[]::float8[]",
    "numeric[]": "{0}::float8[]",
    "money": "{0}::numeric::float8",
    "interval": "(extract(epoch from {0}) * 1000000)::bigint",
    "bytea": "encode({0}, 'hex')",
}


def batches(source: Source) -> Iterator[pa.Table]:
    with _query(source) as (cursor, query, names):
        # Columns go by their places, since PostgreSQL need not accept their names back.
        places = [f"c{place}" for place in range(len(names))]
        numbered = f"({query}\n) as t ({', '.join(places)})"
        types = ", ".join(f"pg_typeof({place})::text" for place in places)
        nothing = f"(select * from {numbered} limit 0) as t"
        cursor.execute(f"select {types} from (select 1) as one left join {nothing} on true")
        kinds = cursor.fetchall()[0]
        selected = (
            _SELECTED.get(kind, "{0}::text[]" if kind.endswith("[]") else "{0}::text").format(place)
            + f" as {place}"
            for place, kind in zip(places, kinds, strict=True)
        )
        cursor.execute(f"select {', '.join(selected)} from {numbered}")
        stream = cursor.fetch_record_batch()
        for batch in chain([stream.schema.empty_table()], stream):
            columns = zip(batch.columns, kinds, strict=True)
            yield pa.table([_finished(*column, source.decimal) for column in columns], names)


def _finished(column: pa.Array, kind: str, decimal: str) -> pa.Array:
    if kind == "interval":
        return column.cast(pa.duration("us"))
    if kind == "numeric":
        # As text it stays exact. 12.50 and 12.5 are one value.
        shortest = pc.replace_substring_regex(column, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
        plain = pc.replace_substring_regex(shortest, values.AS_IF_GROUPED.pattern, r"\00")
        return pc.replace_substring(plain, ".", decimal)
    return pc.utf8_trim_whitespace(column) if pa.types.is_string(column.type) else column


def fingerprint(source: Source) -> str:
    """A sum of the rows' hashes, which the server works out."""
    with _query(source) as (cursor, query, names):
        hashed = "('x' || left(encode(sha256(textsend(row(t.*)::text)), 'hex'), 16))::bit(64)::int8"
        cursor.execute(f"select count(*), sum({hashed})::text from ({query}\n) as t")
        return storage.digest([names, cursor.fetchall()])


@contextmanager
def _query(source: Source) -> Iterator[tuple[Any, str, list[str]]]:
    """(a cursor in a read-only transaction, the query, its columns)."""
    driver = reader.library("adbc_driver_postgresql.dbapi", "postgres", source)
    # Until the server has taken the password, what follows a # may be the rest of it.
    shown = source.name
    try:
        with (
            driver.connect(passwords.restored(source.uri)) as connection,
            connection.cursor() as cursor,
        ):
            shown = source.named(source.fragment)
            for statement in _SESSION:
                cursor.execute(statement)
            cursor.execute(_TABLES)
            tables = {}
            for schema, table, is_visible in cursor.fetchall():
                is_short = is_visible and source.fragment.lower() != f"{schema}.{table}".lower()
                tables[table if is_short else f"{schema}.{table}"] = schema, table
            query = reader.query(source, tables)
            cursor.execute(f"select * from ({query}\n) as t limit 0")
            names = [column[0] for column in cursor.description]
            cursor.fetchall()
            yield cursor, query, names
    except (driver.Error, pa.ArrowException, OSError) as error:
        raise CellpipeError(f"PostgreSQL cannot read {shown}: {_reason(str(error))}") from None


def _reason(message: str) -> str:
    """The server's own words, without the driver's and the queries that it was given."""
    reason = message.rpartition("ERROR:")[2].rpartition("[libpq]")[2].strip().splitlines()[0]
    is_password = "password" in reason.lower()
    return f"{reason}." + " Give the password in the variable PGPASSWORD." * is_password
