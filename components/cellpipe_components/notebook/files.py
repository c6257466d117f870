"""A fitted estimator's files. Those that scoring does not need are made when first asked for.

Until all are made, the run's work folder waits in memory, so no copy of the rows lies on a disk.
"""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from cellpipe import settings, storage
from cellpipe.records import run_folder
from cellpipe.scan import crosses
from cellpipe_components.steps import fitted, measuring, publishing
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work

MODEL, SETTINGS = "model.onnx", "settings.yaml"


class Files:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files

    def get(self, name: str) -> bytes | None:
        return self._files.get(name)

    def __getitem__(self, name: str) -> bytes:
        content = self.get(name)
        assert content is not None
        return content

    def whole(self) -> dict[str, bytes]:
        return self._files

    @contextmanager
    def folder(self, *names: str) -> Iterator[str]:
        """A temporary one with those of these files that there are, for the readers of files."""
        with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
            for name in names:
                if (content := self.get(name)) is not None:
                    Path(folder, name).write_bytes(content)
            yield folder

    @cached_property
    def metrics(self) -> dict[str, Any]:
        with self.folder(run_folder.METRICS) as folder:
            return run_folder.read_metrics(folder)


class FilesToCome(Files):
    def __init__(
        self, work: Work, scratch: tempfile.TemporaryDirectory[str], others: dict[str, bytes]
    ) -> None:
        """`work` has been exported, and lies in `scratch`."""
        model, dumped = (
            storage.read(work.path("export", MODEL)),
            settings.dump(work.request.settings),
        )
        super().__init__({MODEL: model, SETTINGS: dumped.encode(), **others})
        self._work, self._scratch, self._folder = work, Path(scratch.name), work.path("early")
        self._trained: fitted.Fitted | None = fitted.load(work)
        self._has_crosses = False
        self._keep(measuring.describe(self._trained, self._folder))
        self._lock, self._waiting = threading.Lock(), _contents(self._scratch)
        scratch.cleanup()

    def get(self, name: str) -> bytes | None:
        if name not in self._files and self._trained:
            if name == run_folder.METRICS:
                with self._on_disk():
                    self._keep(measuring.measure(self._work, self._trained, self._folder)[0])
            elif name == crosses.FILE and not self._has_crosses:
                with self._on_disk():
                    self._keep(measuring.write_crosses(self._work, self._trained, self._folder))
                self._has_crosses = True
            elif name == run_folder.REPORT:
                self.whole()
        return super().get(name)

    def whole(self) -> dict[str, bytes]:
        if self._trained:
            with self._on_disk():
                run_through(self._work)
                self._files = publishing.run_files(self._work) | self._files
            self._trained, self._waiting = None, {}
        return self._files

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        """In its old place, which the steps' manifests name."""
        with self._lock:
            self._scratch.mkdir(mode=0o700)
            try:
                for path, content in self._waiting.items():
                    storage.write(str(path), content)
                yield
            finally:
                shutil.rmtree(self._scratch)

    def _keep(self, names: list[str]) -> None:
        self._files |= {name: storage.read(f"{self._folder}/{name}") for name in names}


def _contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
