"""A real PostgreSQL server, whose password must be written nowhere."""

import os
import subprocess
import uuid
from datetime import timedelta
from urllib.parse import quote

import pytest

from cellpipe.errors import CellpipeError, redact
from cellpipe.sources.readers import passwords
from cellpipe_components.kubeflow import cluster
from cellpipe_components.work import locations
from containers import accounts, fingerprint, read
from helpers import QUICK_FLAGS, command, predictions, prepare, prepared, saved, succeeds
from servers import postgres

PASSWORD = "Zq7@k/w#x y?%:&Vv9"
FRAME = accounts().assign(
    branch=lambda rows: [uuid.UUID(int=2**100 + age // 20) for age in rows.age],
    paid=lambda rows: rows.seen.dt.tz_localize("Asia/Tokyo"),
)
COLUMNS = """age int, amount numeric(12, 4), city text, score real, y smallint, owner boolean,
    opened date, seen timestamp, branch uuid, paid timestamptz"""


class Server:
    def __init__(self, psql):
        self.psql, self.place = psql, f"/postgres?host={psql[3]}"
        self.uri = f"postgresql://test:{quote(PASSWORD, safe='')}@{self.place}"

    def run(self, statement, rows=""):
        words = [*self.psql, "-Atc", statement]
        environment = os.environ | {"PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "utf8"}
        return subprocess.check_output(words, input=rows, text=True, env=environment).strip()


@pytest.fixture(scope="module")
def server():
    with postgres(PASSWORD) as psql:
        server = Server(psql)
        server.run(f"create table accounts ({COLUMNS}); create sequence counter")
        server.run("copy accounts from stdin csv header", FRAME.to_csv(index=False))
        server.run('create schema "Old"; create view "Old".t as select 1 as t, 2 as "a b"')
        yield server


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    monkeypatch.setattr(passwords, "_typed", {})


def test_a_table_and_a_query_give_the_result_of_the_csv_file(server, tmp_path):
    clean = prepared(prepare(tmp_path, saved(FRAME, tmp_path / "t.csv")))
    query = "SELECT * FROM accounts WHERE city NOT LIKE 'a://b:c@d/../#%' -- all of them"
    for fragment in ("accounts", "public.accounts", query):
        assert prepared(prepare(tmp_path, f"{server.uri}#{fragment}")) == clean


def test_other_types_arrive_usable(server, tmp_path):
    query = """select 12345678901234567890::numeric a, 100.50 b, interval '3 days 1 hour' c,
        'infinity'::date d, array['x', 'y'] e, 'p'::char(3) f, '{}'::jsonb g, null h;"""
    cells = [cell for (cell,) in read(f"{server.uri}#{query}", tmp_path).values()]
    assert cells[:3] == ["12345678901234567890", "100.5", timedelta(days=3, hours=1)]
    assert cells[3:] == [None, ["x", "y"], "p", "{}", None]
    assert read(f"{server.uri}#Old.t", tmp_path) == {"t": [1], "a b": [2]}


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        ("", "several tables: 'Old.t', 'accounts'"),
        ("acounts", "Did you mean 'accounts'"),
        ("select nothing from accounts", 'column "nothing" does not exist'),
        ("select 1 / (age - 70) from accounts", "division by zero"),
        ("select y, y from accounts", "more than one column named 'y'"),
        ("select from accounts", "cannot read"),
        ("delete from accounts", "only reads"),
        ("with a as (delete from accounts returning *) select * from a", "cannot read"),
        ("select 1) a; commit; delete from accounts; select * from (select 1", "cannot read"),
        ("select nextval('counter')", "read-only"),
    ],
)
def test_a_query_is_refused_with_the_cause(fragment, message, server, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        read(f"{server.uri}#{fragment}", tmp_path)
    assert server.run("select count(*) from accounts") == "600"


def test_the_fingerprint_follows_the_rows_and_not_their_order(server):
    server.run(
        "create temp table u as values (1, null), (null, 1), (2, 2); create table t as table u"
    )
    before = fingerprint(data := f"{server.uri}#public.t")
    server.run("update t set column1 = 1 where column1 = 1")
    assert server.run("table t").endswith("1|")
    assert fingerprint(data) == before
    server.run("update t set column1 = 1, column2 = null where column2 = 1")
    assert fingerprint(data) != before
    server.run("drop table t")


def test_the_password_may_be_a_parameter_or_a_variable(server, tmp_path, monkeypatch):
    bare = f"postgresql://test@{server.place}"
    with pytest.raises(CellpipeError, match="PGPASSWORD"):
        read(f"{bare}#Old.t", tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("PGPASSWORD", PASSWORD)
        assert read(f"{bare}#Old.t", tmp_path)["t"] == [1]
    assert read(f"{bare}&password={quote(PASSWORD)}#Old.t", tmp_path)["t"] == [1]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("postgres://me:p%40ss@127.0.0.1:1/bank", "postgresql://me@127.0.0.1:1/bank"),
        ("postgresql+psycopg://me:a b@127.0.0.1/bank#t", "postgresql://me@127.0.0.1/bank#t"),
        (
            "postgresql://127.0.0.1:1/b?password=a@b c&sslmode=require",
            "postgresql://127.0.0.1:1/b?sslmode=require",
        ),
        ("postgresql://me:pw@/b#select 'x:y@z#'", "postgresql://me@/b#select 'x:y@z#'"),
    ],
)
def test_a_uri_is_kept_without_its_password_and_is_no_kubeflow_parameter_with_it(typed, shown):
    assert locations.absolute(typed) == locations.absolute(shown) == shown
    cluster.refuse_credentials(shown)
    with pytest.raises(CellpipeError, match="PGPASSWORD"):
        cluster.refuse_credentials(typed)


def test_the_rest_of_a_password_after_a_raw_hash_is_in_no_message(server, tmp_path):
    with pytest.raises(CellpipeError, match="PGPASSWORD") as raised:
        read(f"postgresql://test@{server.place}&password=Zq7#Vv9", tmp_path)
    assert "Vv9" not in str(raised.value)


def test_submit_refuses_a_password(server):
    outcome = command("submit", f"{server.uri}#accounts", "--label", "y", "--host", "")
    assert "holds a credential" in outcome.text


def test_the_password_is_in_no_work_folder_and_no_message(server, tmp_path):
    work = prepare(tmp_path, data := f"{server.uri}#accounts", last="ingest")
    assert work.request.data == {"data": f"postgresql://test@{server.place}#accounts"}
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"Vv9" in p.read_bytes()]
    assert redact(f"{data} is late.") == f"postgresql://{server.place}#accounts is late."


@pytest.mark.heavy
def test_the_password_is_in_nothing_that_a_run_writes(server, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("CELLPIPE_HOME", str(tmp_path / "home"))
    table, run = f"{server.uri}#accounts", tmp_path / "run"
    other = f"postgresql://test@{server.place}&password={quote(PASSWORD)}#table accounts limit 300"
    flags = "--label", "y", "--model", "lr", "--work-root", tmp_path / "work", *QUICK_FLAGS
    said = [succeeds("run", table, "--test", other, "--out", run, *flags)]
    scores = predictions(run, table, tmp_path)
    assert scores == pytest.approx(predictions(run, saved(FRAME, tmp_path / "t.csv"), tmp_path))
    watch = "monitor", run, table, "--time-column", "seen", "--out", tmp_path / "watch"
    said += [succeeds(*watch, "--labels", other, "--keys", "seen")]
    failures = [
        command(*watch, "--since", "2031-01-01"),
        command(*watch, "--labels", f"{server.uri}#select 1", "--keys", "seen"),
        command("profile", f"{server.uri.replace('@', '!@')}#accounts", *flags[:2]),
    ]
    assert [outcome.status for outcome in failures] == [1, 1, 1]
    said += [caplog.text, *(outcome.text for outcome in failures)]
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert {"request.json", "mlflow.db", "monitor.json", "report.html"} <= {p.name for p in files}
    written = files | {"output": "".join(said).encode()}
    marks = [mark.encode() for end in ("Zq7@k", "&Vv9") for mark in (end, quote(end))]
    assert [name for name, content in written.items() if any(m in content for m in marks)] == []
