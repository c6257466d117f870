"""DATA as a place, and the fragment after # that names a sheet, member, table or query in it."""

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources import parts
from cellpipe.sources.readers import passwords

_SQLITE = "sqlite:///"
_SCHEME = re.compile(r"[\w+.:-]+://")


class Address(NamedTuple):
    place: str
    """The same in any process, and without a password."""
    fragment: str

    def __str__(self) -> str:
        return f"{self.place}#{self.fragment}" if self.fragment else self.place


def parsed(data: str) -> Address:
    if passwords.is_database(data):
        return Address(*passwords.hidden(data))
    data = data.removeprefix(_SQLITE)
    if (scheme := _SCHEME.match(data)) and scheme[0] not in ("s3://", "s3a://", "file://"):
        raise CellpipeError(
            f"{scheme[0]} is not supported. Use a local path, s3://, sqlite:/// or postgresql://."
        )
    # A name may hold # too, so the place is the longest start of DATA that is there.
    ends = [len(data), *reversed([mark.start() for mark in re.finditer("#", data)])]
    tests = (_is_file, _has_files) if len(ends) > 1 else ()
    end = next((end for test in tests for end in ends if test(data[:end])), ends[-1])
    return Address(storage.absolute(data[:end]), data[end + 1 :])


def _is_file(place: str) -> bool:
    if place.startswith("s3"):
        with suppress(CellpipeError, OSError, pa.ArrowException):
            if _SCHEME.match(place):
                return storage.info(place).is_file
    # Not by `storage`, which would take a "/.." in a query for a step up.
    path = unquote(place.removeprefix("file://")) if place.startswith("file://") else place
    return os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113


def _has_files(place: str) -> bool:
    if "/.." not in place.partition("#")[2]:
        with suppress(CellpipeError, OSError, pa.ArrowException):
            uri = storage.absolute(place)
            return parts.is_delta(uri) or bool(parts.match(uri)[1])
    return False
