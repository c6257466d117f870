"""What a server serves: a fixed model, or whichever version an alias in the registry names."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cellpipe import storage
from cellpipe.errors import redact
from cellpipe_components.registry import models, tracking
from cellpipe_serving.server.prometheus import REGISTRY_PROBLEM
from cellpipe_serving.server.served import Served, Version

RETRY_SECONDS = 30
# A look at the alias, or the loading of a version, that takes longer counts as a problem.
LOOK_SECONDS, LOAD_SECONDS = 5, 30
_HELD = "versions"

_log = logging.getLogger("cellpipe")


def load(
    model: str, name: str, device: str, seconds: float, tracking_uri: str, shared: str = ""
) -> Served:
    """For models:/NAME@ALIAS, a thread then looks at the alias every `seconds`."""
    # MLflow's own default waits two minutes on a connection that has gone silent.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(LOAD_SECONDS))
    registered, alias, _ = models.parsed(model) or ("cellpipe", "", "")
    loader = Loader(device, tracking_uri, shared)
    oldest, *later = loader.held() or [loader.load(model)]
    served = Served(name or registered, oldest)
    for version in later:
        served.swap(version)
    loader.hold(served)
    if alias:
        follower = Follower(served, registered, alias, loader)
        threading.Thread(target=follower.follow, args=[seconds], daemon=True).start()
    return served


class Loader:
    """Loads versions, and keeps those in use in the folder that workers share, if there is one.

    A worker that replaces another starts from there. So it answers as the others do, though the
    registry be down or the run's folder hold another model by now.
    """

    def __init__(self, device: str, tracking_uri: str, shared: str = "") -> None:
        self._device, self.tracking_uri, self._shared = device, tracking_uri, shared
        self._numbers: list[str] = []

    def load(self, model: str) -> Version:
        with models.opened(model, self.tracking_uri) as file:
            version = Version(file.onnx, file.version, self._device)
            if self._shared:
                storage.write(self._file(version.number), storage.read(file.onnx))
        return version

    def hold(self, served: Served) -> None:
        numbers = [version.number for version in reversed(served.versions)]
        if self._shared and numbers != self._numbers:
            storage.write(f"{self._shared}/{_HELD}", " ".join(numbers).encode())
            for unloaded in set(self._numbers) - set(numbers):
                Path(self._file(unloaded)).unlink(missing_ok=True)
            self._numbers = numbers

    def held(self) -> list[Version]:
        """The current one last."""
        if self._shared and (held := Path(self._shared, _HELD)).exists():
            self._numbers = held.read_text().split()
        return [Version(self._file(number), number, self._device) for number in self._numbers]

    def _file(self, number: str) -> str:
        return f"{self._shared}/{number}.onnx"


class Follower:
    """Keeps a server on the version that an alias names."""

    def __init__(self, served: Served, name: str, alias: str, loader: Loader) -> None:
        self._served, self._name, self._alias, self._loader = served, name, alias, loader
        self._tried, self._again_at, self._has_problem = "", 0.0, False

    def follow(self, seconds: float) -> None:
        while True:
            time.sleep(seconds)
            self.look()

    def look(self) -> None:
        try:
            with tracking.connected(self._loader.tracking_uri):
                if self._caught_up():
                    self._tried, self._has_problem = "", False
                    REGISTRY_PROBLEM.set(0)
        except Exception as error:  # Whatever goes wrong, the next promotion must still be seen.
            self._report(str(error))

    def _caught_up(self) -> bool:
        served = self._served
        with self._within(LOOK_SECONDS):
            number = models.number(models.required(self._name, self._alias))
            others = [one.number for one in served.versions if one.number != number]
            withdrawn = [other for other in others if self._is_withdrawn(other, number)]
        # Earlier versions go at once. The current one can go only when another has been loaded.
        self._swap(served.current, withdrawn)
        if number == served.current.number:
            return True
        if not (version := next((one for one in served.versions if one.number == number), None)):
            if number == self._tried and time.monotonic() < self._again_at:
                return False
            self._tried, self._again_at = number, time.monotonic() + RETRY_SECONDS
            with self._within(LOAD_SECONDS):
                version = self._loader.load(f"models:/{self._name}/{number}")
        self._swap(version, withdrawn)
        _log.info("Serving version %s of %s.", number, self._name)
        return True

    def _swap(self, version: Version, withdrawn: list[str]) -> None:
        self._served.swap(version, withdrawn)
        self._loader.hold(self._served)

    def _is_withdrawn(self, number: str, aliased: str) -> bool:
        """Whether a version was rolled back, by the command or by hand, or was deleted."""
        from mlflow import MlflowException

        if int(number) > int(aliased):
            return True
        try:
            return models.ROLLED_BACK in models.numbered(self._name, number).tags
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return True
            raise

    @contextmanager
    def _within(self, seconds: float) -> Iterator[None]:
        """A call that hangs raises nothing, so another thread must report it."""
        alarm = threading.Timer(seconds, self._report, [f"MLflow has taken over {seconds} s."])
        alarm.start()  # A daemon, like the thread that makes it.
        try:
            yield
        finally:
            alarm.cancel()

    def _report(self, problem: str) -> None:
        if not self._has_problem:
            _log.warning(
                "Still serving version %s. %s", self._served.current.number, redact(problem)
            )
        self._has_problem = True
        REGISTRY_PROBLEM.set(1)
