"""CELL's network as a member of a blend, where it also reads what the trees read.

Those numbers that its search left out, and the history fields, come after its own fields. A
history field is cut into equally full buckets, and so becomes a number like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto

from cellpipe import storage
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding
from cellpipe.models import network_model
from cellpipe.models.features import Features, Matrix
from cellpipe.models.interface import CODES
from cellpipe.models.network_model import NetworkLearner, NetworkModel
from cellpipe.models.nodes import Nodes
from cellpipe.models.tree_members import Learnt, TreeLearner
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.learning_curve import LearningCurve

_BUCKETS, _EDGE_ROWS = 24, 50_000
_TINY = 1e-30  # A float that is nearer to 0 may be taken for 0.
_FILE = "buckets.json"


@dataclass(frozen=True)
class Reading:
    """From the fine fields' codes to the network's."""

    fields: Sequence[Field]
    """Those of the trees, and then any lists."""
    coarse: Sequence[Field]
    edges: Matrix
    """A row for each history field, filled up with infinity."""
    counts: list[list[int]]
    """The training rows in each of its buckets."""

    @cached_property
    def inputs(self) -> list[Field]:
        histories = [
            Field(f"history {at}", "number", edges[: len(rows) - 2].tolist(), [], np.c_[rows])
            for at, (edges, rows) in enumerate(zip(self.edges, self.counts, strict=True))
        ]
        return [*self.coarse, *histories]

    @cached_property
    def recoding(self) -> Recoding:
        return Recoding.between(self.fields, self.coarse)

    def codes(self, fine: Codes, matrix: Matrix) -> Codes:
        """`matrix` has the same rows' features, which end with the history fields."""
        columns = zip(self.edges, matrix.T[matrix.shape[1] - len(self.edges) :], strict=True)
        buckets = [1 + np.searchsorted(edges, one, side="right") for edges, one in columns]
        return np.ascontiguousarray(np.column_stack([self.recoding(fine), *buckets]), np.int32)


@dataclass(frozen=True)
class HistoryNetwork:
    features: Features
    reading: Reading
    network: NetworkModel

    @property
    def fields(self) -> Sequence[Field]:
        return self.reading.fields

    @property
    def curve(self) -> LearningCurve:
        return self.network.curve

    def margins(self, codes: Codes) -> Vector:
        return self.network.margins(self.reading.codes(codes, self.features.of_new(codes)))

    def to_onnx(self) -> onnx.ModelProto:
        nodes, edges = Nodes("network"), self.reading.edges
        codes = nodes.recoded(CODES, self.reading.recoding)
        if len(edges):
            last = nodes.constant(np.array([-1]))
            histories = nodes.add("Unsqueeze", self.features.add_histories(nodes), last)
            lower_edges = np.c_[np.full(len(edges), -np.inf, np.float32), edges]
            is_reached = nodes.add("GreaterOrEqual", histories, nodes.constant(lower_edges))
            reached = nodes.add("Cast", is_reached, to=TensorProto.FLOAT)
            buckets = nodes.add("ReduceSum", reached, last, keepdims=0)
            codes = nodes.add(
                "Concat", codes, nodes.add("Cast", buckets, to=TensorProto.INT64), axis=1
            )
        margins = nodes.include(self.network.to_onnx(), codes)
        slots = sum(field.slots for field in self.fields)
        return nodes.model(slots, margins, self.network.network.network.outputs)

    def save(self, folder: str) -> None:
        self.features.save(folder)
        self.network.save(folder)
        edges = [field.edges for field in self.reading.inputs[len(self.reading.coarse) :]]
        storage.write_json(f"{folder}/{_FILE}", {"edges": edges, "counts": self.reading.counts})


@dataclass(frozen=True)
class HistoryLearner:
    fields: Sequence[Field]
    """As a `Reading` has them."""
    trees: TreeLearner
    network: NetworkLearner
    """Of the coarse fields."""

    def fit(self, rows: Side, stop_on: Side) -> HistoryNetwork:
        learnt = self.trees.learnt(rows)
        reading, learner, train = self._begun(learnt, rows)
        held = self.trees.held(stop_on)
        codes = reading.codes(held.codes, learnt.features.of_new(held.codes))
        network = learner.fit(train, _in_memory(held._replace(codes=codes), stop_on))
        return HistoryNetwork(learnt.features, reading, network)

    def refit(self, rows: Side, like: HistoryNetwork) -> HistoryNetwork:
        learnt = self.trees.counting(rows, like.features).learnt(rows)
        reading, learner, train = self._begun(learnt, rows)
        return HistoryNetwork(learnt.features, reading, learner.refit(train, like.network))

    def load(self, folder: str) -> HistoryNetwork:
        stored = storage.read_json(f"{folder}/{_FILE}")
        reading = self._reading(stored["edges"], stored["counts"])
        genome, settings = self.network.genome, self.network.settings
        network = network_model.load(folder, reading.inputs, genome, settings)
        return HistoryNetwork(Features.load(folder, self.fields), reading, network)

    def _begun(self, learnt: Learnt, rows: Side) -> tuple[Reading, NetworkLearner, Side]:
        features, train, history, _ = learnt
        matrix = features.of_training(train.codes, history, self.network.settings.seed)
        edges, counts = [], []
        for column in matrix[:_EDGE_ROWS, features.width - features.histories :].T:
            found = np.quantile(column, np.arange(1, _BUCKETS) / _BUCKETS, method="lower")
            # A rate that many rows share, such as that of a new value, gets a bucket of its own.
            found, times = np.unique(found, return_counts=True)
            found = np.union1d(found, np.nextafter(found[times > 1] + _TINY, np.inf))
            found = found[found > column.min()]
            buckets = 1 + np.searchsorted(found, column, side="right")
            edges.append(found.tolist())
            counts.append(np.bincount(buckets, minlength=len(found) + 2).tolist())
        reading = self._reading(edges, counts)
        side = _in_memory(train._replace(codes=reading.codes(train.codes, matrix)), rows)
        return reading, replace(self.network, fields=reading.inputs), side

    def _reading(self, edges: list[list[float]], counts: list[list[int]]) -> Reading:
        filled = np.full((len(edges), _BUCKETS), np.inf, np.float32)
        for row, own in zip(filled, edges, strict=True):
            row[: len(own)] = own
        return Reading(self.fields, self.network.fields, filled, counts)


def _in_memory(rows: Rows, like: Side) -> Side:
    return replace(Side.of(rows), crowding=like.crowding, is_together=like.is_together)
