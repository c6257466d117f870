"""The files that a path, a folder or a glob stands for."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from pyarrow import fs

from cellpipe import storage
from cellpipe.errors import CellpipeError

DELTA_LOG = "_delta_log"
_HIDDEN = re.compile(r"(^|/)([._]|~\$)[^/=]*(/|$)")
_LIST = "_cellpipe_parts.json"
# Where there are files of an earlier kind, those of a later one are taken for notes or copies.
_ENDINGS = ["csv|tsv|parquet|pq", "jsonl|ndjson", "feather|arrows?|ipc", "orc", "dta", "sas7bdat"]
_ENDINGS += ["xpt", "z?sav", "xls[xmb]?|ods|zip|db|sqlite3?", "json"]
_TABLES = [re.compile(rf"\.({endings})(\.\w+)?$", re.IGNORECASE) for endings in _ENDINGS]


@dataclass(frozen=True)
class Part:
    uri: str
    source: str
    """What messages call it: the file, or the sheet, table or member that it was staged from."""
    path: str = ""
    """Below DATA. Its folders may be partitions."""
    is_sheet: bool = False
    """It was staged as UTF-8 with commas, whatever the settings say of the user's text files."""


def under(uri: str) -> list[Part]:
    """The files of a path, folder or glob, or those that `record` listed there."""
    if storage.info(uri).type == fs.FileType.Directory and storage.info(f"{uri}/{_LIST}").is_file:
        return [Part(**part) for part in storage.read_json(f"{uri}/{_LIST}")["parts"]]
    root, paths = match(uri)
    return [Part(f"{root}/{path}", f"{root}/{path}", path) for path in paths]


def record(folder: str, parts: Iterable[Part]) -> None:
    storage.write_json(f"{folder}/{_LIST}", {"parts": list(map(asdict, parts))})


def match(uri: str) -> tuple[str, list[str]]:
    """(folder, paths of the data files below it)."""
    kind, pattern = storage.info(uri).type, ""
    if kind == fs.FileType.File:
        folder, _, name = uri.rpartition("/")
        return folder, [name]
    if kind == fs.FileType.NotFound:
        if not (glob := re.fullmatch(r"([^*?[]*)/([^/]*[*?[].*)", uri)):
            raise CellpipeError(f"There is no file or folder {uri}.")
        uri, pattern = glob.groups()
    every = storage.files_under(uri)
    paths = tables(every, pattern)
    _refuse_delta(uri, every, paths)
    return uri, paths


def tables(paths: Iterable[str], pattern: str = "") -> list[str]:
    """Those that the glob matches, but for hidden ones and notes."""
    steps = pattern.split("/") if pattern else []
    shown = [one for one in paths if _globbed(one.split("/"), steps) and not _HIDDEN.search(one)]
    # Hadoop's part files have no ending to go by.
    return next(filter(None, (list(filter(kind.search, shown)) for kind in _TABLES)), shown)


def is_delta(uri: str) -> bool:
    return storage.info(f"{uri}/{DELTA_LOG}").type == fs.FileType.Directory


def _refuse_delta(root: str, every: list[str], paths: list[str]) -> None:
    """A Delta table keeps the files that it has removed, and only its log tells them apart."""
    logs = (f"/{path}".partition(f"/{DELTA_LOG}/") for path in every)
    below = {folder for folder, is_log, _ in logs if is_log}
    reached = [root + one for one in below if any(f"/{p}".startswith(f"{one}/") for p in paths)]
    above = re.sub(r"(/[^/]+=[^/]*)+$", "", root)
    if reached or (above != root and is_delta(above)):
        raise CellpipeError(
            f"{min(reached, default=above)} is a Delta table, whose files hold removed rows too. "
            "Give that folder itself, with no glob."
        )


def _globbed(path: list[str], pattern: list[str]) -> bool:
    """Whether the pattern matches the path, or a folder above it."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return _globbed(path, pattern[1:]) or _globbed(path[1:], pattern)
    return fnmatch.fnmatchcase(path[0], pattern[0]) and _globbed(path[1:], pattern[1:])
