"""The work folder of a run. Steps share nothing else, so each can run in a pod of its own."""

import functools
import os
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pyarrow import fs
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from cellpipe import storage
from cellpipe.data.table import Role
from cellpipe.errors import CellpipeError
from cellpipe.settings import Settings

T = TypeVar("T")

MANIFEST = "manifest.json"


def home() -> Path:
    """Where successive runs share their MLflow store."""
    return Path(os.environ.get("CELLPIPE_HOME") or "~/.cellpipe").expanduser().resolve()


class Request(BaseModel):
    data: dict[Role, str]
    out: str
    settings: Settings


@dataclass(frozen=True)
class Work:
    uri: str

    @staticmethod
    def start(
        root: str, settings: Settings, data: str, valid: str = "", test: str = "", out: str = ""
    ) -> "Work":
        """A new folder under `root`. Without `out`, the run's folder goes inside it."""
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"
        work = Work(f"{storage.absolute(root)}/{name}")
        given: dict[Role, str] = {"data": data, "valid": valid, "test": test}
        if not data:
            raise CellpipeError("No data was given.")
        out = storage.absolute(out) if out else work.path("run")
        _check_folder(out)
        request = Request(data={k: v for k, v in given.items() if v}, out=out, settings=settings)
        storage.write_json(work.path("request.json"), request.model_dump())
        return work

    def path(self, *parts: str) -> str:
        return "/".join([self.uri, *parts])

    @functools.cached_property
    def request(self) -> Request:
        return Request.model_validate(storage.read_json(self.path("request.json")))

    @property
    def settings(self) -> Settings:
        return self.request.settings

    def manifest(self, step: str) -> dict[str, Any]:
        if not storage.info(self.path(step, MANIFEST)).is_file:
            raise CellpipeError(
                f"The step {step} has not finished in {self.uri}. On a cluster, every pod must "
                "see the same work root."
            )
        return storage.read_json(self.path(step, MANIFEST))

    def result(self, step: str, key: str, kind: type[T]) -> T:
        return TypeAdapter(kind).validate_python(self.manifest(step)[key])


def step(function: Callable[[Work, str], Mapping[str, object]]) -> Callable[[Work], None]:
    """Give a function a fresh folder of its name, and write what it returns there last."""

    @functools.wraps(function)
    def run(work: Work) -> None:
        folder, began = work.path(function.__name__), time.perf_counter()
        storage.remove(folder)
        content = to_jsonable_python(function(work, folder))
        seconds = round(time.perf_counter() - began, 3)
        storage.write_json(f"{folder}/{MANIFEST}", {"seconds": seconds, **content})

    return run


def _check_folder(uri: str) -> None:
    """Find out now, not after hours of search, that the result cannot be written."""
    if uri.startswith("s3://"):
        bucket = "/".join(uri.split("/")[:3])
        if storage.info(bucket).type == fs.FileType.NotFound:
            raise CellpipeError(f"Cannot write to {uri}: there is no bucket {bucket}.")
        return
    nearest = next(path for path in [Path(uri), *Path(uri).parents] if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise CellpipeError(f"Cannot write to {uri}: {nearest} is not a writable folder.")
