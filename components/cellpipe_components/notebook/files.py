"""A fitted estimator's files. Those that scoring does not need are made when first asked for.

Until all are made, the run's work folder stays in the temporary folder.
"""

import tempfile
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
        model, dumped = storage.read(work.path("export", MODEL)), settings.dump(work.settings)
        super().__init__({MODEL: model, SETTINGS: dumped.encode(), **others})
        self._work, self._scratch, self._folder = work, scratch, work.path("early")
        self._trained: fitted.Fitted | None = fitted.load(work)
        self._has_crosses = False
        self._keep(measuring.describe(self._trained, self._folder))

    def get(self, name: str) -> bytes | None:
        if name not in self._files and self._trained:
            if name == run_folder.METRICS:
                self._keep(measuring.measure(self._work, self._trained, self._folder)[0])
            elif name == crosses.FILE and not self._has_crosses:
                self._keep(measuring.write_crosses(self._work, self._trained, self._folder))
                self._has_crosses = True
            elif name == run_folder.REPORT:
                self.whole()
        return super().get(name)

    def whole(self) -> dict[str, bytes]:
        if self._trained:
            run_through(self._work)
            self._files, self._trained = publishing.run_files(self._work) | self._files, None
            self._scratch.cleanup()
        return self._files

    def _keep(self, names: list[str]) -> None:
        self._files |= {name: storage.read(f"{self._folder}/{name}") for name in names}
