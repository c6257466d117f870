"""What a server serves: a fixed model, or whichever version an alias in the registry names."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cellpipe import storage
from cellpipe.errors import CellpipeError, redact
from cellpipe_components.registry import models, tracking
from cellpipe_serving.server.prometheus import REGISTRY_PROBLEM
from cellpipe_serving.server.served import EARLIER_KEPT, Served, Version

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
    follower = Follower(model, name, device, tracking_uri, shared)
    if follower.alias:
        threading.Thread(target=follower.follow, args=[seconds], daemon=True).start()
    return follower.served


class Follower:
    """Loads a model, and keeps a server on the version that its alias names.

    The versions in use are kept in the folder that workers share, if there is one. A worker that
    replaces another starts from there. So it answers as the others do, though the registry be down
    or the run's folder hold another model by now.
    """

    def __init__(self, model: str, name: str, device: str, tracking_uri: str, shared: str) -> None:
        self._name, self.alias, _ = models.parsed(model) or ("cellpipe", "", "")
        self._device, self.tracking_uri, self._shared = device, tracking_uri, shared
        self._tried, self._again_at, self._has_problem = "", 0.0, False
        self.served, held = Served(name or self._name), Path(shared, _HELD)
        self._held = held.read_text().split() if shared and held.exists() else []
        for number in self._held:
            self.served.swap(Version(f"{shared}/{number}.onnx", number, device))
        self._stored = set(self._held)
        if not self._held:
            current = self._load(model)
            self._recall_earlier(current.number)
            self._swap(current, [])

    def follow(self, seconds: float) -> None:
        while True:
            time.sleep(seconds)
            self.look()

    def look(self) -> None:
        try:
            with tracking.connected(self.tracking_uri):
                if self._caught_up():
                    self._tried, self._has_problem = "", False
                    REGISTRY_PROBLEM.set(0)
        except Exception as error:  # Whatever goes wrong, the next promotion must still be seen.
            self._report(str(error))

    def _caught_up(self) -> bool:
        served = self.served
        with self._within(LOOK_SECONDS):
            number = models.number(models.required(self._name, self.alias))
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
                version = self._load(f"models:/{self._name}/{number}")
        self._swap(version, withdrawn)
        _log.info("Serving version %s of %s.", number, self._name)
        return True

    def _recall_earlier(self, number: str) -> None:
        """Servers that saw the last promotions still have those champions, for older callers."""
        if self.alias != models.CHAMPION:
            return
        try:
            with tracking.connected(self.tracking_uri):
                earlier = [number]
                for _ in range(EARLIER_KEPT):
                    previous = models.numbered(self._name, earlier[-1]).tags.get(models.PREVIOUS)
                    if not previous or self._is_withdrawn(previous, earlier[-1]):
                        break
                    earlier.append(previous)
            for previous in reversed(earlier[1:]):
                self.served.swap(self._load(f"models:/{self._name}/{previous}"))
        except (CellpipeError, OSError) as error:
            _log.warning("An earlier champion will not answer. %s", redact(str(error)))

    def _load(self, model: str) -> Version:
        with models.opened(model, self.tracking_uri) as file:
            version = Version(file.onnx, file.version, self._device)
            if self._shared:
                storage.write(f"{self._shared}/{version.number}.onnx", storage.read(file.onnx))
                self._stored.add(version.number)
        return version

    def _swap(self, version: Version, withdrawn: list[str]) -> None:
        self.served.swap(version, withdrawn)
        numbers = [one.number for one in reversed(self.served.versions)]
        if self._shared and numbers != self._held:
            storage.write(f"{self._shared}/{_HELD}", " ".join(numbers).encode())
            for unloaded in self._stored - set(numbers):
                Path(self._shared, f"{unloaded}.onnx").unlink(missing_ok=True)
            self._held, self._stored = numbers, set(numbers)

    def _is_withdrawn(self, number: str, aliased: str) -> bool:
        """Whether a version was rolled back, by the command or by hand, or was deleted."""
        version = models.if_there(models.numbered, self._name, number)
        return int(number) > int(aliased) or not version or models.ROLLED_BACK in version.tags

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
            number = self.served.current.number
            _log.warning("Still serving version %s. %s", number, redact(problem))
        self._has_problem = True
        REGISTRY_PROBLEM.set(1)
