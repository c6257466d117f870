"""The model versions that answer requests, and what they have been sent."""

import logging
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.values.categories import Category
from cellpipe_serving.coverage import Coverage, Seen
from cellpipe_serving.predictor import Predictor, Scores
from cellpipe_serving.referral import Referral
from cellpipe_serving.related import Aggregator
from cellpipe_serving.server import prometheus, values

PROBABILITY_EDGES = [0.001, 0.003, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10]
EARLIER_KEPT, _LATEST_ROWS = 2, 500

_log = logging.getLogger("cellpipe")


class Model:
    """One model.onnx, seen to score before it is used."""

    def __init__(self, uri: str, number: str, device: str) -> None:
        # Requests run side by side; threads inside one would only add to its wait.
        self.number, self.predictor = number, Predictor(uri, device, threads=1)
        self.inputs, self.columns = self.predictor.inputs.inputs, frozenset(self.predictor.columns)
        self.relations = self.predictor.inputs.relations
        self.aggregator = Aggregator(self.relations)
        self.output = self.predictor.inputs.output
        for notation in self.predictor.schema.columns.values():
            if isinstance(notation, Category):
                notation.reading("\0")  # Or the first new value waits while spellings are listed.
        nulls = self.feed(dict.fromkeys(self.columns, (None,)))
        if not np.isfinite(self.predictor.run(nulls)).all():
            raise CellpipeError(f"Version {number} gives no {self.output} for a row of nulls.")

    def feed(self, columns: Mapping[str, Sequence[Any]]) -> dict[str, np.ndarray]:
        schema = self.predictor.schema
        return {one.name: values.to_array(one, columns[one.column], schema) for one in self.inputs}


class Version(Model):
    """A model that answers."""

    def __init__(self, uri: str, number: str, device: str) -> None:
        super().__init__(uri, number, device)
        self._coverage, self.referral = Coverage(self.predictor), Referral(self.predictor)
        edges = self.predictor.inputs.score_edges or PROBABILITY_EDGES
        usual = self.predictor.reference and self.predictor.reference.scores
        self._tally = prometheus.Tally(
            number, self.predictor.fields, edges, usual.mean if usual else None
        )
        self._latest, self._warned = Seen(), False

    def score(self, feed: dict[str, np.ndarray]) -> Scores:
        """The rows and their scores count in the metrics."""
        scores = self.predictor.run(feed)
        seen = self._coverage.seen(feed, scores)
        self._tally.add_fields(seen.fields)
        self._tally.add_scores(self.predictor.objective.headline(scores))
        # Two threads may lose a request's rows here, which leaves the mean as good as it was.
        self._latest = latest = self._latest + Seen(seen.rows, seen.score_sum)
        if latest.rows >= _LATEST_ROWS:
            self._latest, shift = Seen(), self._coverage.shift(latest.rows, latest.score_sum)
            self._tally.shifted.set(bool(shift))
            if shift and not self._warned:
                _log.warning("Version %s: %s", self.number, shift)
            self._warned = bool(shift)
        return scores


class Served:
    """The current version, then earlier ones that can do without a field that it needs."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.versions: list[Version] = []

    @property
    def current(self) -> Version:
        return self.versions[0]

    def swap(self, version: Version, withdrawn: Container[str] = ()) -> None:
        """Make `version` current, if it is not. Those numbered in `withdrawn` answer no more."""
        useful = [
            old
            for old in self.versions
            if old.number not in withdrawn and not version.columns <= old.columns
        ]
        earlier, self.versions = self.versions, [version, *useful[:EARLIER_KEPT]]
        for one in [*self.versions, *earlier]:
            state = one is version if one in self.versions else prometheus.UNLOADED
            prometheus.MODEL.labels(self.name, one.number, one.predictor.device).set(state)

    def choose(self, has_all: Callable[[frozenset[str]], bool]) -> tuple[Version, str]:
        """The newest version whose fields a request has, and a warning unless that is current."""
        current, *earlier = self.versions
        if earlier and not has_all(current.columns):
            for version in filter(lambda version: has_all(version.columns), earlier):
                needed = sorted(current.columns - version.columns)
                return version, (
                    f"Version {version.number} answered, since version {current.number} also "
                    f"needs the fields {needed}. Send them."
                )
        return current, ""
