"""A query over some rows, on each real database."""

import csv
import io
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import pandas as pd

import servers
from cellpipe.settings import SparkSettings
from cellpipe_spark.session import session
from helpers import saved

TABLE = "my 'clients\"; --"
# A date must mean the same in a session that is far from UTC.
ZONE = "Pacific/Auckland"


def on_duckdb(query, rows, folder, request):
    with duckdb.connect() as database:
        database.execute(f"SET TimeZone = '{ZONE}'")
        database.register(TABLE, rows)
        return database.execute(query).df()


def on_sqlite(query, rows, folder, request):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(TABLE, database)
        return pd.read_sql(query, database)


def on_postgres(query, rows, folder, request, kinds=()):
    def quoted(name):
        return '"{}"'.format(name.replace('"', '""'))

    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}
    own = {
        name: types[cells.dtype.kind] + "tz" * hasattr(cells.dtype, "tz")
        for name, cells in rows.items()
    }
    columns = [f"{quoted(name)} {kind}" for name, kind in (own | dict(kinds)).items()]
    script = f"CREATE TABLE {quoted(TABLE)} ({', '.join(columns)}); SET TIME ZONE '{ZONE}';\n"
    script += f"COPY {quoted(TABLE)} FROM STDIN (FORMAT csv, HEADER);\n"
    script += f"{rows.to_csv(index=False, quoting=csv.QUOTE_MINIMAL)}\\.\n{query};"
    with servers.postgres() as psql:
        words = [*psql, "--csv", "--quiet", "-v", "ON_ERROR_STOP=1"]
        done = subprocess.run(words, input=script, capture_output=True, encoding="utf-8")
    assert not done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def on_spark(query, rows, folder, request):
    request.getfixturevalue("java")
    data = saved(rows, folder / "spark.parquet", coerce_timestamps="us")
    with session(SparkSettings(conf={"spark.sql.session.timeZone": ZONE})) as spark:
        spark.read.parquet(str(data)).createTempView(f"`{TABLE}`")
        result = spark.sql(query)
        return pd.DataFrame(result.collect(), columns=result.columns)
