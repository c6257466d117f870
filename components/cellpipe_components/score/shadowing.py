"""Which model is a server's shadow: a fixed one, or whichever version an alias names."""

import logging
import threading
import time

from cellpipe.errors import redact
from cellpipe_components.registry import models, tracking
from cellpipe_components.score.following import LOAD_SECONDS, RETRY_SECONDS
from cellpipe_serving.server.prometheus import SHADOW_PROBLEM
from cellpipe_serving.server.served import Model
from cellpipe_serving.server.shadow import Shadow

_log = logging.getLogger("cellpipe")


def start(model: str, device: str, seconds: float, tracking_uri: str) -> Shadow:
    """A thread looks every `seconds`. A shadow that cannot be loaded stops no server."""
    follower, looked = ShadowFollower(model, device, tracking_uri), threading.Event()

    def follow() -> None:
        while True:
            follower.look()
            looked.set()
            time.sleep(seconds)

    threading.Thread(target=follow, daemon=True).start()
    looked.wait(LOAD_SECONDS)  # So that the first requests are scored too.
    return follower.shadow


class ShadowFollower:
    def __init__(self, model: str, device: str, tracking_uri: str) -> None:
        self._model, self._device, self._tracking_uri = model, device, tracking_uri
        self.shadow, self._loaded, self._has_problem = Shadow(), "", False
        self._tried, self._again_at = "", 0.0

    def look(self) -> None:
        try:
            if (wanted := self._wanted()) != self._loaded:
                if wanted == self._tried and time.monotonic() < self._again_at:
                    return
                self._tried, self._again_at = wanted, time.monotonic() + RETRY_SECONDS
                with models.opened(wanted, self._tracking_uri) as file:
                    self.shadow.model = Model(file.onnx, file.version, self._device)
                self._loaded = wanted
                _log.info("The shadow is version %s of %s.", file.version, file.name or wanted)
            self._tried, self._has_problem = "", False
        except Exception as error:  # Whatever goes wrong, the next challenger must still be seen.
            if not self._has_problem:
                model = self.shadow.model
                state = f"The shadow stays version {model.number}" if model else "No shadow yet"
                _log.warning("%s. %s", state, redact(str(error)))
            self._has_problem = True
        SHADOW_PROBLEM.set(self._has_problem)

    def _wanted(self) -> str:
        name, alias, _ = models.parsed(self._model) or ("", "", "")
        if not alias:
            return self._model
        with tracking.connected(self._tracking_uri):
            return models.uri(models.required(name, alias))
