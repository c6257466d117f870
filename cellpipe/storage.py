"""Files by URI: local paths and s3://. A write is whole or absent, so a task can be retried."""

import errno
import hashlib
import json
import os
import posixpath
import re
import shutil
import socket
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from pydantic_core import to_json

from cellpipe.errors import CellpipeError, NoRoomError, may_hold_password, redact
from cellpipe.versions import WORK_FILE, Format

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
GROWING = ".cellpipe-live"
"""In the name of a small file that is written again and again, and may be read meanwhile."""
_DRAFT = re.compile(r"\..*\.(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{12}\.draft")
_ABANDONED_SECONDS, _READS_OF_A_GROWING_FILE = 86_400, 20
# S3's limit on a copy in one request, which is how pyarrow moves a file.
_LARGEST_COPY = 5 * 10**9
# pyarrow's default gives up after 3 silent seconds, and a server is silent while it copies.
_SILENT_SECONDS = 120
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_S3_CREDENTIALS = (
    "An s3:// URI cannot hold credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
)


def home() -> Path:
    """The folder that runs on one machine share: the MLflow store, and work folders."""
    return Path(os.environ.get("CELLPIPE_HOME") or "~/.cellpipe").expanduser().resolve()


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()


def absolute(uri: str) -> str:
    """The URI in a form that means the same in any process."""
    scheme, separator, rest = uri.partition("://")
    refuse_password(uri)
    if not separator or scheme == "file":
        return str(Path(unquote(rest) if separator else uri).expanduser().resolve())
    if scheme not in ("s3", "s3a"):
        raise CellpipeError(f"{scheme}:// is not supported. Use a local path or s3://.")
    if redact(uri) != uri:
        raise CellpipeError(_NO_S3_CREDENTIALS)
    return f"s3://{rest.rstrip('/')}"


def refuse_password(uri: str) -> None:
    """A mistyped address would pass for a path, and be quoted or even made as a folder."""
    if may_hold_password(uri) and not os.path.lexists(uri):
        raise CellpipeError(
            _NO_S3_CREDENTIALS
            if uri.startswith(("s3://", "s3a://"))
            else "A path that does not exist is not shown, as it seems to hold a password. A table "
            "in a database is named as postgresql://user@host:5432/name#table."
        )


def locate(uri: str) -> tuple[fs.FileSystem, str]:
    uri = absolute(uri)
    if uri.startswith("s3://"):
        return _s3(os.environ.get("AWS_ENDPOINT_URL")), uri.removeprefix("s3://")
    return fs.LocalFileSystem(), uri


@cache
def _s3(endpoint: str | None) -> fs.FileSystem:
    return fs.S3FileSystem(endpoint_override=endpoint, request_timeout=_SILENT_SECONDS)


def info(uri: str) -> fs.FileInfo:
    system, path = locate(uri)
    return system.get_file_info(path)


def files_under(folder: str) -> list[str]:
    """Paths of all files below `folder`, relative to it, in order of name."""
    system, path = locate(folder)
    entries = system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return sorted(posixpath.relpath(entry.path, path) for entry in entries if entry.is_file)


def names_in(folder: str) -> list[str]:
    """Of the files and folders directly in `folder`."""
    system, path = locate(folder)
    entries = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    return sorted(entry.base_name for entry in entries)


def open_file(uri: str) -> pa.NativeFile:
    system, path = locate(uri)
    if isinstance(system, fs.LocalFileSystem) or GROWING not in posixpath.basename(path):
        return system.open_input_file(path)
    # S3 is asked for the size and then for each part, and may answer from different files.
    for _ in range(_READS_OF_A_GROWING_FILE):
        with system.open_input_file(path) as file:
            content = file.read()
        if len(content) == system.get_file_info(path).size:
            return pa.BufferReader(content)
    raise OSError(f"{uri} changes faster than it can be read. Try again.")


def open_stream(uri: str) -> pa.NativeFile:
    """The file's bytes, decompressed when its name ends in .gz, .bz2, .zst or .lz4."""
    system, path = locate(uri)
    return system.open_input_stream(path)


def read(uri: str) -> bytes:
    with open_file(uri) as file:
        return file.read()


@contextmanager
def new_file(uri: str, compression: str | None = None) -> Iterator[pa.NativeFile]:
    """It appears under its name only once it is complete."""
    with _draft(uri) as draft, _create(draft, compression) as file:
        yield file


def write(uri: str, content: bytes) -> None:
    with new_file(uri) as file:
        file.write(content)


def copy(stream: IO[bytes], uri: str) -> None:
    """Write all of a stream, and close it."""
    with stream, new_file(uri) as file:
        shutil.copyfileobj(stream, file, 2**22)


@contextmanager
def staged(folder: str, files: Mapping[str, bytes]) -> Iterator[None]:
    """Write the files now, and give them their names, in order, once the block has succeeded.

    So a full disk is met before the block runs, and replaces none of the folder's files.
    """
    sweep(folder)
    with ExitStack() as stack:
        for name, content in reversed(list(files.items())):
            with _create(stack.enter_context(_draft(f"{folder}/{name}"))) as file:
                file.write(content)
        yield


def write_together(folder: str, files: Mapping[str, bytes]) -> None:
    with staged(folder, files):
        pass


@contextmanager
def needing_room(what: str) -> Iterator[None]:
    """The system's own error for a full disk does not say where."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM or isinstance(error, NoRoomError):
            raise
        full = NoRoomError(
            f"Cannot write {what}: {os.strerror(error.errno)}. Make room there, and try again."
        )
        full.errno = error.errno
        raise full from None


@contextmanager
def _draft(uri: str) -> Iterator[str]:
    """A hidden URI beside `uri`. Its file moves there after the block, or else is removed."""
    uri = absolute(uri)
    folder, name = posixpath.split(uri)
    draft = f"{folder}/.{name}.{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:12]}.draft"
    try:
        with needing_room(uri):
            yield draft
            _move(draft, uri)
    except BaseException:
        with suppress(OSError):  # The first error is the one to show.
            remove(draft)
        raise


def sweep(folder: str) -> None:
    """Remove the drafts that killed processes have left in the folder.

    A process on another machine counts as killed once its draft has not changed for a day.
    """
    with suppress(OSError):  # Tidying is no reason for a write to fail.
        for found in filter(None, map(_DRAFT.fullmatch, names_in(folder))):
            draft = f"{folder}/{found[0]}"
            is_old = (info(draft).mtime_ns or 0) / 1e9 < time.time() - _ABANDONED_SECONDS
            if is_old or (found["machine"] == _machine() and has_ended(int(found["process"]))):
                remove(draft)


def has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # On Windows, signal 0 is Ctrl-C.
            os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _machine() -> str:
    return digest(socket.gethostname())[:8]


def _create(uri: str, compression: str | None = None) -> pa.NativeFile:
    system, path = locate(uri)
    if isinstance(system, fs.LocalFileSystem):
        system.create_dir(posixpath.dirname(path))
    return system.open_output_stream(path, compression=compression)


def _move(source: str, target: str) -> None:
    (system, old), (_, new) = locate(source), locate(target)
    if isinstance(system, fs.LocalFileSystem) or info(source).size <= _LARGEST_COPY:
        system.move(old, new)
        return
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    # boto3's `copy` would stay on the server, but sets a condition that SeaweedFS fails.
    try:
        with open_file(source) as file:
            boto3.client("s3").upload_fileobj(file, *new.split("/", 1))
    except (BotoCoreError, ClientError) as error:
        raise OSError(f"Cannot write {target}: {error}") from None
    system.delete_file(old)


def remove(uri: str) -> None:
    system, path = locate(uri)
    kind = system.get_file_info(path).type
    if kind == fs.FileType.Directory:
        system.delete_dir(path)
    elif kind == fs.FileType.File:
        system.delete_file(path)


def json_bytes(content: dict[str, Any], format: Format = WORK_FILE) -> bytes:
    stamped = {"format": format.number, **content}
    return f"{json.dumps(stamped, indent=2, ensure_ascii=False, allow_nan=False)}\n".encode()


def write_json(uri: str, content: dict[str, Any], format: Format = WORK_FILE) -> None:
    write(uri, json_bytes(content, format))


def read_json(uri: str, format: Format = WORK_FILE) -> dict[str, Any]:
    content = json.loads(read(uri))
    return format.upgraded(content, content.pop("format", None), uri)


def write_table(uri: str, table: pa.Table, format: Format = WORK_FILE) -> None:
    with new_file(uri) as file:
        stamped = table.replace_schema_metadata({"format": str(format.number)})
        pq.write_table(stamped, file, write_statistics=False)


def read_table(uri: str, columns: list[str] | None = None, format: Format = WORK_FILE) -> pa.Table:
    with open_file(uri) as file:
        return table_in(file, uri, format, columns)


def table_in(
    file: pa.NativeFile, name: str, format: Format, columns: list[str] | None = None
) -> pa.Table:
    table = pq.ParquetFile(file).read(columns, use_threads=False)
    return format.upgraded(table, table.schema.metadata[b"format"].decode(), name)
