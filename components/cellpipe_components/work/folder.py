"""The work folder of a run. Steps share nothing else, so each can run in a pod of its own."""

import functools
import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pyarrow import fs
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from cellpipe import clock, storage
from cellpipe.errors import CellpipeError
from cellpipe.settings import Settings
from cellpipe.storage import digest
from cellpipe_components.work import checkpoints, order, pacing
from cellpipe_components.work.request import Request

T = TypeVar("T")

MANIFEST, REQUEST = "manifest.json", "request.json"
_KEY, _CLEARED, _ASKED = "key", "cleared", "asked.json"
# Registering and the gate read the first two steps' results, and publish those of the last two.
_OF_THE_TABLE, _PUBLISHED = ("ingest", "profile"), ("export", "evaluate")
_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


@dataclass(frozen=True)
class Work:
    uri: str

    @staticmethod
    def of(root: str, request: Request) -> "Work":
        """A repeated command gets the same folder, and so finds what it has already done."""
        return Work.writing_to(root, request.out or request)

    @staticmethod
    def writing_to(root: str, out: str | Request) -> "Work":
        return Work(f"{storage.absolute(root)}/{digest(out)[:16]}")

    @staticmethod
    def start(root: str, request: Request) -> "Work":
        work = Work.of(root, request)
        check_writable(request.out or work.uri)
        checkpoints.set_aside(work.uri)
        work.ask(request)
        if work.is_cleared and not work.has_finished(order.STEPS[-1].name):
            work.empty()
        return work

    def clear(self) -> None:
        """Once a run has finished: remove all that holds any of the table, or was learnt from it.

        The published files and the steps' manifests stay. So the same request reads the table
        again for the gate, but trains and registers no second model.
        """
        if self.settings.keep_work:
            return
        storage.write(self.path(_CLEARED), b"")
        checkpoints.discard(self.uri)
        for name in (one.name for one in order.STEPS if one.name not in _PUBLISHED):
            if name in _OF_THE_TABLE or not self.has_finished(name):
                self.remove(name)
            for file in set(storage.names_in(self.path(name))) - {_KEY, MANIFEST}:
                storage.remove(self.path(name, file))

    @property
    def is_cleared(self) -> bool:
        return storage.info(self.path(_CLEARED)).is_file

    def empty(self) -> None:
        """Remove every step's result."""
        for one in reversed(order.STEPS):
            self.remove(one.name)
        checkpoints.discard(self.uri)
        storage.remove(self.path(_CLEARED))

    def remove(self, step: str) -> None:
        """The key goes first, so that a part of the folder is never taken for all of it."""
        storage.remove(self.path(step, _KEY))
        storage.remove(self.path(step))

    def ask(self, request: Request) -> None:
        storage.write_json(self.path(REQUEST), request.model_dump())
        if request.settings.time_limit:
            storage.write_json(self.path(_ASKED), {"at": time.time()})

    def path(self, *parts: str) -> str:
        return "/".join([self._home(parts[0]).uri, *parts])

    @functools.cached_property
    def request(self) -> Request:
        return Request.model_validate(self._read(self.path(REQUEST)))

    @property
    def settings(self) -> Settings:
        """Once the table is encoded, they have the effort that suits a time limit."""
        settings = self.request.settings
        if not (settings.time_limit and self.has_finished("encode")):
            return settings
        return settings.model_copy(update={"effort": self.manifest("encode")["effort"]})

    def seconds_for(self, step: str) -> float:
        """Its part of a time limit, which counts from when the run was asked for."""
        if not (self.settings.time_limit and order.named(step).time):
            return math.inf
        left = self._read(self.path(_ASKED))["at"] + self.settings.seconds - time.time()
        preparing = sum(self.manifest(one.name)["seconds"] for one in order.up_to("encode"))
        return pacing.seconds(step, self.request.steps, left, preparing)

    @property
    def out(self) -> str:
        return self.request.out or self.path("run")

    def manifest(self, step: str) -> dict[str, Any]:
        return self._read(self.path(step, MANIFEST))

    def finished(self, step: str) -> str:
        """The folder of a step, which must have finished."""
        self.manifest(step)
        return self.path(step)

    def result(self, step: str, key: str, kind: type[T]) -> T:
        return _adapter(kind).validate_python(self.manifest(step)[key])

    def has_begun(self, step: str) -> bool:
        """Whether the step's folder is for this request's data and settings."""
        uri, key = self.path(step, _KEY), self._home(step).request.key(step)
        return storage.info(uri).is_file and storage.read(uri) == key.encode()

    def has_finished(self, step: str) -> bool:
        return self.has_begun(step) and storage.info(self.path(step, MANIFEST)).is_file

    def _home(self, name: str) -> "Work":
        """The models of a comparison share some steps, whatever their own seeds are."""
        is_shared = any(step.name == name for step in order.shared()) and self.request.prepared
        return Work(self.request.prepared) if is_shared else self

    def _read(self, uri: str) -> dict[str, Any]:
        if not storage.info(uri).is_file:
            raise CellpipeError(
                f"There is no {uri}, so an earlier step has not finished. On a "
                "cluster, every pod must see the same work_root."
            )
        return storage.read_json(uri)


def step(function: Callable[[Work, str], Mapping[str, object]]) -> Callable[[Work], None]:
    """Give a function a folder of its name, and write what it returns there last.

    A finished step is skipped, and one that was cut short keeps its folder and checkpoint.
    """
    name = function.__name__

    @functools.wraps(function)
    def run(work: Work) -> None:
        if name not in work.request.steps or work.has_finished(name):
            return
        folder, began = work.path(name), time.perf_counter()
        # What later steps made came from this step's earlier result, unless that was only cleared.
        later = [] if work.is_cleared else [one.name for one in order.after(name)]
        for stale in reversed([name] * (not work.has_begun(name)) + later):
            work.remove(stale)
        storage.write(f"{folder}/{_KEY}", work.request.key(name).encode())
        checkpoints.take_up(work.uri, name, work.settings.model_dump(mode="json"))
        with clock.within(work.seconds_for(name)):
            content = to_jsonable_python(function(work, folder))
        seconds = round(time.perf_counter() - began, 3)
        storage.write_json(f"{folder}/{MANIFEST}", {"seconds": seconds, **content})

    return run


def check_writable(uri: str) -> None:
    """Find out now, not after hours of search, that the result cannot be written."""
    if uri.startswith("s3://"):
        bucket = "/".join(uri.split("/")[:3])
        if storage.info(bucket).type == fs.FileType.NotFound:
            raise CellpipeError(f"Cannot write to {uri}: there is no bucket {bucket}.")
        return
    nearest = next(path for path in [Path(uri), *Path(uri).parents] if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise CellpipeError(f"Cannot write to {uri}: {nearest} is not a writable folder.")
