"""What a server serves: a fixed model, or whichever version an alias in the registry names."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cellpipe.errors import redact
from cellpipe_components.registry import models, tracking
from cellpipe_serving.server.prometheus import REGISTRY_PROBLEM
from cellpipe_serving.server.served import Served, Version

RETRY_SECONDS = 30
# A look at the alias, or the loading of a version, that takes longer counts as a problem.
LOOK_SECONDS, LOAD_SECONDS = 5, 30

_log = logging.getLogger("cellpipe")


def load(model: str, name: str, device: str, seconds: float, tracking_uri: str) -> Served:
    """For models:/NAME@ALIAS, a thread then looks at the alias every `seconds`."""
    if not (parsed := models.parsed(model)):
        with models.opened(model, tracking_uri) as file:
            return Served(name or "cellpipe", Version(file.onnx, file.version, device))
    registered, alias, number = parsed
    # MLflow's own default waits two minutes on a connection that has gone silent.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(LOAD_SECONDS))
    with tracking.connected(tracking_uri):
        number = number or models.number(models.required(registered, alias))
        served = Served(name or registered, _version(registered, number, device))
    if alias:
        follower = Follower(served, registered, alias, device, tracking_uri)
        threading.Thread(target=follower.follow, args=[seconds], daemon=True).start()
    return served


class Follower:
    """Keeps a server on the version that an alias names."""

    def __init__(
        self, served: Served, name: str, alias: str, device: str, tracking_uri: str
    ) -> None:
        self._served, self._name, self._alias = served, name, alias
        self._device, self._tracking_uri = device, tracking_uri
        self._tried, self._again_at, self._has_problem = "", 0.0, False

    def follow(self, seconds: float) -> None:
        while True:
            time.sleep(seconds)
            self.look()

    def look(self) -> None:
        try:
            with tracking.connected(self._tracking_uri):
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
        served.swap(served.current, withdrawn)
        if number == served.current.number:
            return True
        if not (version := next((one for one in served.versions if one.number == number), None)):
            if number == self._tried and time.monotonic() < self._again_at:
                return False
            self._tried, self._again_at = number, time.monotonic() + RETRY_SECONDS
            with self._within(LOAD_SECONDS):
                version = _version(self._name, number, self._device)
        served.swap(version, withdrawn)
        _log.info("Serving version %s of %s.", number, self._name)
        return True

    def _is_withdrawn(self, number: str, aliased: str) -> bool:
        """Whether a version was rolled back, by the command or by hand, or was deleted."""
        from mlflow import MlflowException

        if int(number) > int(aliased):
            return True
        try:
            return (
                models.ROLLED_BACK in tracking.client().get_model_version(self._name, number).tags
            )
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


def _version(name: str, number: str, device: str) -> Version:
    with models.downloaded(tracking.client().get_model_version(name, number)) as folder:
        return Version(str(folder / "model.onnx"), number, device)
