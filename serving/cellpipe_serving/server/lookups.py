"""The related tables that a server holds, for each model that reads them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cellpipe.errors import redact
from cellpipe.related import given
from cellpipe.settings import Settings
from cellpipe_serving import related
from cellpipe_serving.related import Held, Row
from cellpipe_serving.server.served import Model

LOOK_SECONDS = 30

_log = logging.getLogger("cellpipe")


class _Loaded(NamedTuple):
    fingerprints: list[str]
    tables: dict[str, Held]


class Lookups:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._places = settings, given.places(settings)
        self._loaded = WeakKeyDictionary[Model, _Loaded]()
        self._locks = WeakKeyDictionary[Model, threading.Lock]()

    def completed(self, model: Model, rows: Sequence[Row]) -> Sequence[dict[str, Any]]:
        """The rows with the model's aggregates."""
        if model not in self._loaded:
            self.refresh(model)
        return model.aggregator.completed(rows, self._loaded[model].tables)

    def computable(self, models: Iterable[Model], rows: Sequence[Row]) -> set[str]:
        """The aggregates that the rows need not have."""
        return {
            one.name
            for model in models
            for one in model.relations.aggregates
            if one.table in self._places or all(one.table in row for row in rows)
        }

    def refresh(self, model: Model) -> None:
        """Requests are answered from the old tables until the new ones are whole."""
        with self._locks.setdefault(model, threading.Lock()):
            places = [self._places[name] for name in model.relations.links if name in self._places]
            fingerprints = list(map(_fingerprint, places))
            if model not in self._loaded or self._loaded[model].fingerprints != fingerprints:
                tables = related.load(model.relations, self._settings) if places else {}
                self._loaded[model] = _Loaded(fingerprints, tables)

    def follow(self, models: Callable[[], list[Model]], shadow: Callable[[], Any]) -> None:
        """Load the tables now, and again whenever they change. The shadow's may fail."""
        for model in models():
            self.refresh(model)
        if self._places:
            threading.Thread(target=self._follow, args=[models, shadow], daemon=True).start()

    def _follow(self, models: Callable[[], list[Model]], shadow: Callable[[], Any]) -> None:
        while True:
            time.sleep(LOOK_SECONDS)
            for model in filter(None, [*models(), shadow()]):
                try:
                    self.refresh(model)
                except (
                    Exception
                ) as error:  # A file may be half written, and whole by the next look.
                    _log.warning("The related tables stay as they were. %s", redact(str(error)))


def _fingerprint(data: str) -> str:
    from cellpipe.sources import staging  # Only a server with tables needs their readers.

    return staging.fingerprint(data)
