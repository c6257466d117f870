"""DATA as a place, and the fragment after # that names a sheet, member, table or query in it."""

import re
from contextlib import suppress

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import parts
from cellpipe.sources.readers import passwords

_SQLITE = "sqlite:///"
_SCHEME = re.compile(r"(jdbc:)?[\w+.-]+://")


def parsed(data: str) -> tuple[str, str]:
    """(place, fragment). The place is the same in any process, and has no password."""
    if passwords.is_database(data):
        return passwords.hidden(data)
    data = data.removeprefix(_SQLITE)
    if (scheme := _SCHEME.match(data)) and scheme[0] not in ("s3://", "s3a://", "file://"):
        raise CellpipeError(
            f"{scheme[0]} is not supported. Use a local path, s3://, sqlite:/// or postgresql://."
        )
    storage.refuse_password(data)  # Whole, since a # may be in the password.
    # A name may hold # too, so the place is the longest start of DATA that is there.
    ends = [len(data), *reversed([mark.start() for mark in re.finditer("#", data)])]
    # Files come first, as a query's * would have a whole folder searched.
    found = (end for is_file in (True, False) for end in ends if _is_there(data[:end], is_file))
    end = next(found, ends[-1]) if "#" in data else len(data)
    return storage.absolute(data[:end]), data[end + 1 :]


def _is_there(place: str, is_one_file: bool) -> bool:
    # `storage` would take a "/.." in a query for a step up.
    if "/.." not in place.partition("#")[2]:
        with suppress(CellpipeError, OSError, pa.ArrowException):
            if is_one_file:
                return storage.info(place).is_file
            return parts.is_delta(place) or bool(parts.match(storage.absolute(place))[1])
    return False
