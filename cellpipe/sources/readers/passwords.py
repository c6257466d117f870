"""Addresses that hold a password, which stays in this process and is written nowhere.

The library that will connect parses each one first. If it would take a part of the password for
anything else, such as the host, the address is refused and not repeated.
"""

import re
from contextlib import suppress

from cellpipe.errors import QUERY, CellpipeError, conceal, may_hold_password
from cellpipe.sources.readers import reader

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_ENCODE = "In a password, write @ / ? # % & = as %40 %2F %3F %23 %25 %26 %3D"
# What libpq's parts are like, before decoding, when none has taken a piece of another.
_NAME, _PASSWORD = r"[^@:?&=;]*", r"(?s)(?!.*[?&;]\w+=).+"
_PARTS = {
    "user": _NAME,
    "dbname": _NAME,
    "host": r"[^@?&=;]*",
    "port": r"[\d,]*",
    "password": _PASSWORD,
}
_typed: dict[str, str] = {}


def is_database(data: str) -> bool:
    return bool(_SCHEME.match(data))


def hidden(data: str) -> tuple[str, str]:
    """(server, fragment), which may be stored. `restored` knows the password from now on."""
    typed, _, fragment = data.partition("#")
    uri = _SCHEME.sub("postgresql://", typed, count=1).replace(" ", "%20")
    parts = _parts(uri)
    if parts is None or (re.search("[@#&=]", fragment) and not QUERY.match(f"#{fragment}")):
        raise CellpipeError(
            "PostgreSQL would misread this address, which is not shown as it may hold a password. "
            f"Write postgresql://user@host:5432/name#table, or #SELECT ... {_ENCODE}, or put it "
            "in the variable PGPASSWORD."
        )
    if not any("password" in name for name in parts):
        return uri, fragment
    server = _written({name: text for name, text in parts.items() if "password" not in name})
    _typed[server] = uri
    conceal(typed, server)
    return server, fragment


def restored(server: str) -> str:
    """For connecting. Without a password, libpq looks in PGPASSWORD and ~/.pgpass."""
    return _typed.get(server, server)


def checked_store(uri: str) -> str:
    """MLflow's address, whose password no message will show from now on."""
    if may_hold_password(uri):
        if not (shown := _store_without_password(uri)):
            raise CellpipeError(
                "MLflow would misread its address, which is not shown as it may hold a password. "
                f"Write SCHEME://user:password@host:port. {_ENCODE}, or put a server's in the "
                "variable MLFLOW_TRACKING_PASSWORD."
            )
        conceal(uri, shown)
    return uri


def _parts(uri: str) -> dict[str, str] | None:
    """As libpq divides it, but still encoded, so that a raw @ can be told from a %40."""
    psycopg = reader.library("psycopg", "postgres", reader.Source("", "PostgreSQL"))
    try:
        # Its errors quote the address, and a password of bytes that are not UTF-8 cannot be sent.
        psycopg.conninfo.conninfo_to_dict(uri)
        parts: dict[str, str] = psycopg.conninfo.conninfo_to_dict(uri.replace("%", "%25"))
    except (psycopg.Error, UnicodeError):
        return None
    forms = {name: _PARTS.get(name, ".+" if "password" in name else "[^@]*") for name in parts}
    is_whole = all(re.fullmatch(forms[name], parts[name]) for name in parts)
    return parts if is_whole and not uri.endswith("&") else None


def _written(parts: dict[str, str]) -> str:
    """A socket's folder, an IPv6 address and a list of hosts go among the parameters."""
    user, name = parts.pop("user", ""), parts.pop("dbname", "")
    is_plain = re.fullmatch(r"[\w.-]+", parts.get("host", ""))
    place = ":".join(parts.pop(key) for key in ("host", "port") if is_plain and key in parts)
    others = "&".join(map("=".join, parts.items()))
    return f"postgresql://{user}{'@' * bool(user)}{place}/{name}{'?' * bool(others)}{others}"


def _store_without_password(uri: str) -> str:
    """Nothing, if its library would not find the whole password."""
    from sqlalchemy import exc, make_url
    from urllib3.util import parse_url

    with suppress(ValueError, exc.ArgumentError, UnicodeError):
        uri.encode()
        if uri.startswith(("http://", "https://")):
            server = parse_url(uri)
            shown = server._replace(auth=None).url
            is_whole = server.auth and not re.search("[@?#]", shown) and "=" not in server.auth
            return shown if is_whole and server.host else ""
        database = make_url(uri)
        database.get_dialect()
        shown = str(database._replace(username=None, password=None).set(query={}))
        parameters = uri.partition("?")[2].split("&") if database.password is None else []
        is_whole = all(re.fullmatch(r"[a-z_]{4,}=[^=]+", one) for one in parameters)
        is_whole &= database.password is None or bool(re.match(_PASSWORD, database.password))
        if is_whole and uri.count("@") == bool(database.username) and not may_hold_password(shown):
            return shown
    return ""
