"""A database's URI without its password, which stays in this process and is written nowhere."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from cellpipe.errors import CellpipeError, conceal

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_QUERY = re.compile(r"#(?=[\s(]*(select|with|values|table)[\s*(]|\s*(--|/\*)\s)", re.IGNORECASE)
# People paste passwords as they are, so the user part may hold anything.
_SERVER = re.compile(
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>.*?))?@)??"
    r"(?P<place>(?:(?:[\w.%-]*|\[[\da-f:.]+\])(?::\d+)?)(?:,[\w.%-]+(?::\d+)?)*(?:/[^@?]*)?)"
    r"(?:\?(?P<parameters>[a-z_]{4,}=.*))?",
    re.IGNORECASE | re.DOTALL,
)
_secrets: dict[str, list[str]] = {}


class Parsed(NamedTuple):
    server: str
    """The URI up to its fragment, with no password."""
    fragment: str
    secrets: list[str]
    """As parameters of a URI."""


def is_database(data: str) -> bool:
    return bool(_SCHEME.match(data))


def parsed(data: str) -> Parsed:
    rest = data.partition("://")[2]
    query = _QUERY.search(rest)
    cut = query.start() if query else rest.rfind("#")
    if cut < 0 or (not query and "@" in rest[cut:]):
        cut = len(rest)
    if not (uri := _SERVER.fullmatch(rest[:cut])):
        raise CellpipeError(
            "A database is named as postgresql://user@host:5432/name#table, or with #SELECT ... "
            "If its password has odd characters, put it in the variable PGPASSWORD."
        )
    given = [("password", uri["password"])] * bool(uri["password"])
    given += re.findall(r"(?s)(\w+)=(.*?)(?:&(?=[a-z_]{4,}=)|$)", uri["parameters"] or "")
    secrets = [f"{key}={_encoded(text)}" for key, text in given if "password" in key.lower()]
    others = "&".join(f"{key}={text}" for key, text in given if "password" not in key.lower())
    user = f"{_encoded(uri['user'])}@" if uri["user"] else ""
    server = f"postgresql://{user}{uri['place']}{'?' * bool(others)}{others}"
    return Parsed(server, rest[cut + 1 :], secrets)


def hidden(data: str) -> tuple[str, str]:
    """(server, fragment), which may be stored. `restored` knows the password from now on."""
    server, fragment, secrets = parsed(data)
    if secrets:
        _secrets[server] = secrets
        conceal(data.removesuffix(f"#{fragment}"), server)
    return server, fragment


def restored(server: str) -> str:
    """For connecting. Without a password, libpq looks in PGPASSWORD and ~/.pgpass."""
    secrets = "&".join(_secrets.get(server, []))
    return f"{server}{'&' if '?' in server else '?'}{secrets}" if secrets else server


def _encoded(text: str) -> str:
    """Text that is not all well encoded is taken as it stands."""
    is_encoded = re.fullmatch(r"([^%]|%[\da-fA-F]{2})*", text) and "\ufffd" not in unquote(text)
    return quote(unquote(text) if is_encoded else text, safe="")
