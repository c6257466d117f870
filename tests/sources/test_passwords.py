"""Odd passwords in right and mistyped addresses. Nothing here connects to anything."""

import random
from urllib.parse import quote, unquote

import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import make_url
from urllib3.util import parse_url

from cellpipe import errors
from cellpipe.errors import CellpipeError, redact
from cellpipe.sources.readers import passwords, postgres
from cellpipe_components.kubeflow import cluster
from cellpipe_components.registry import tracking
from cellpipe_components.work import locations
from helpers import command
from servers import free_port

PORT = free_port()
PLACE = f"127.0.0.1:{PORT}"
MARKS = ["Zq7", "Kx4", "Vv9", "918273"]
ODD = [*" @:/?#%&=;,'\"\\[]\né密", "://", "%40", "\udce9"]
RIGHT = [
    f"postgresql://me:{{}}@{PLACE}/bank",
    f"postgres://me@{PLACE}/bank?password={{}}",
    f"postgresql+psycopg2://me:{{}}@{PLACE}/bank?sslmode=disable",
    f"postgresql://{PLACE}/bank?user=me&password={{}}&sslmode=disable",
]
MISTYPED = [
    *(
        f"{scheme}me:{{}}@{PLACE}/bank"
        for scheme in ["postgres:/", "postgress://", "postgresql//", "postgresql:", " postgres://"]
    ),
    f"me:{{}}@{PLACE}/bank",
    f"postgresql:///me:{{}}@{PLACE}/bank",
    f"jdbc:postgresql://{PLACE}/bank?user=me&password={{}}",
    f"postgresql://{PLACE}?password={{}}",
    f"postgresql://{PLACE}/bank&password={{}}",
    f"postgresql://{PLACE}/bank?pasword={{}}",
    f"host=127.0.0.1 port={PORT} password='{{}}'",
    f"Server=127.0.0.1;Port={PORT};Pwd={{}}",
    f"s3://KEY:{{}}@{PLACE}/t.csv",
]
STORES = [f"http://me:{{}}@{PLACE}", f"http:/me:{{}}@{PLACE}", f"http://{PLACE}?password={{}}"]


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    monkeypatch.setattr(passwords, "_typed", {})
    monkeypatch.setattr(errors, "_shown_as", {})


def without_port(form):
    """Every worker must collect the same names."""
    return form.replace(str(PORT), "port")


def odd_passwords(count=120):
    draws = random.Random(0)
    for _ in range(count):
        marks = draws.sample(MARKS, draws.randint(2, 3))
        odd = ("".join(draws.choices(ODD, k=draws.choice([0, 0, 1, 1, 2]))) for _ in range(4))
        yield next(odd) + "".join(mark + next(odd) for mark in marks)


def outcome(function, address):
    """(its result or None, all that could be shown or stored)."""
    try:
        result = function(address)
    except CellpipeError as error:
        return None, str(error)
    return result, redact(f"Error: {address} failed.")


def leaks(text):
    return [mark for mark in MARKS if mark in text]


@pytest.mark.parametrize("form", RIGHT + MISTYPED, ids=without_port)
def test_a_table_is_refused_unseen_unless_libpq_finds_the_whole_password(form):
    for password in odd_passwords():
        stored, said = outcome(locations.absolute, f"{form.format(password)}#t")
        assert not leaks(f"{stored} {said}"), password
        if stored:
            parts = conninfo_to_dict(passwords.restored(stored.removesuffix("#t")))
            found = parts["host"], parts["port"], parts["password"]
            assert found == ("127.0.0.1", str(PORT), unquote(password))


@pytest.mark.parametrize("form", RIGHT, ids=without_port)
def test_any_password_works_once_it_is_encoded(form):
    for password in (one.replace("\udce9", "") for one in odd_passwords(30)):
        server = locations.absolute(form.format(quote(password, safe="")))
        assert conninfo_to_dict(passwords.restored(server))["password"] == password
        assert locations.absolute(server) == server


@pytest.mark.parametrize("form", RIGHT + MISTYPED + STORES, ids=without_port)
def test_a_store_is_refused_unseen_unless_its_library_finds_the_host(form):
    for password in odd_passwords():
        uri, said = outcome(tracking.resolve, form.format(password))
        assert not leaks(said), password
        if uri:
            found = parse_url(uri) if uri.startswith("http") else make_url(uri)
            assert (found.host, found.port) == ("127.0.0.1", PORT), password


@pytest.mark.parametrize("form", RIGHT + MISTYPED + STORES, ids=without_port)
def test_no_such_address_is_a_kubeflow_parameter(form):
    for password in odd_passwords():
        with pytest.raises(CellpipeError, match="holds a credential"):
            cluster.refuse_credentials(form.format(password))


@pytest.mark.parametrize(
    "text",
    [
        "models:/clicks@champion",
        "/data/10:00/a@b.csv",
        "s3://bucket/10:00/password.csv",
        f"postgresql://me@{PLACE}/bank#select * from t where password = 'a:b@c'",
        "label: y\ndrop: [password]\npositive: a@b",
        f"k8s://https://{PLACE}",
    ],
    ids=without_port,
)
def test_other_texts_are_not_taken_for_passwords(text):
    assert not errors.may_hold_password(text)


@pytest.mark.parametrize(
    "place", ["DATA", "--valid", "--test", "--tracking-uri", "a word too many"]
)
@pytest.mark.parametrize(
    "form", [RIGHT[0], MISTYPED[0], f"postgresql://{PLACE}?password={{}}"], ids=without_port
)
def test_a_command_refuses_before_it_connects_or_writes(form, place, tmp_path, monkeypatch):
    def connect(*_, **__):
        pytest.fail("It went on to connect.")

    monkeypatch.setattr(postgres, "_query", connect)
    monkeypatch.setattr("mlflow.set_tracking_uri", connect)
    (table := tmp_path / "t.csv").write_text(
        "a,y\n" + "".join(f"{n / 7},{n % 3 // 2}\n" for n in range(400))
    )
    address = form.format(f"Zq7 @{PLACE}/Vv9@")
    words = [address] if place == "DATA" else [table, *[place] * place.startswith("--"), address]
    flags = "--label", "y", "--out", tmp_path / "run", "--work-root", tmp_path / "work"
    refused = command("run", *words, *flags)
    assert (refused.status > 0, "password" in refused.text) == (True, True), refused.text
    written = [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not leaks(f"{refused.text} {written}")
