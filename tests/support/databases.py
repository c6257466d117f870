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


def on_duckdb(query, rows, folder, request, **others):
    with duckdb.connect() as database:
        database.execute(f"SET TimeZone = '{ZONE}'")
        for name, table in ({TABLE: rows} | others).items():
            database.register(name, table)
        return database.execute(query).df()


def on_sqlite(query, rows, folder, request, **others):
    with closing(sqlite3.connect(":memory:")) as database:
        for name, table in ({TABLE: rows} | others).items():
            table.to_sql(name, database)
        return pd.read_sql(query, database)


def on_postgres(query, rows, folder, request, kinds=(), **others):
    def quoted(name):
        return '"{}"'.format(name.replace('"', '""'))

    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}
    script = f"SET TIME ZONE '{ZONE}';\n"
    for title, table in ({TABLE: rows} | others).items():
        own = {
            name: types[cells.dtype.kind] + "tz" * hasattr(cells.dtype, "tz")
            for name, cells in table.items()
        }
        columns = [f"{quoted(name)} {kind}" for name, kind in (own | dict(kinds)).items()]
        script += f"CREATE TABLE {quoted(title)} ({', '.join(columns)});\n"
        script += f"COPY {quoted(title)} FROM STDIN (FORMAT csv, HEADER);\n"
        script += f"{table.to_csv(index=False, quoting=csv.QUOTE_MINIMAL)}\\.\n"
    script += f"{query};"
    with servers.postgres() as psql:
        words = [*psql, "--csv", "--quiet", "-v", "ON_ERROR_STOP=1"]
        done = subprocess.run(words, input=script, capture_output=True, encoding="utf-8")
    assert not done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def on_spark(query, rows, folder, request, **others):
    request.getfixturevalue("java")
    with session(SparkSettings(conf={"spark.sql.session.timeZone": ZONE})) as spark:
        for at, (name, table) in enumerate(({TABLE: rows} | others).items()):
            data = saved(table, folder / f"spark-{at}.parquet", coerce_timestamps="us")
            spark.read.parquet(str(data)).createTempView(f"`{name}`")
        result = spark.sql(query)
        return pd.DataFrame(result.collect(), columns=result.columns)
