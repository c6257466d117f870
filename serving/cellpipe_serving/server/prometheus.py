"""Prometheus metrics, of one process or added up over several.

prometheus_client keeps a process's values in files if `FOLDER_VARIABLE` is set when it is imported.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import prometheus_client as client
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from cellpipe.storage import has_ended
from cellpipe_serving.coverage import Odd

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
# A series in a file cannot be removed. A version's are left out once every process says this.
UNLOADED = -1

_OWN = client.CollectorRegistry()
client.ProcessCollector(registry=_OWN)
_counter = partial(client.Counter, registry=_OWN)
_gauge = partial(client.Gauge, registry=_OWN, multiprocess_mode="livemax")

REQUESTS = _counter("cellpipe_requests", "Requests to score.", ["route", "status"])
_SECONDS_EDGES = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)
SECONDS = client.Histogram(
    "cellpipe_request_seconds", "Their latency.", ["route"], buckets=_SECONDS_EDGES, registry=_OWN
)
MODEL = _gauge("cellpipe_model", "1 for the current version.", ["name", "version", "device"])
REGISTRY_PROBLEM = _gauge("cellpipe_registry_problem", "1 while the alias cannot be followed.")
WORKERS = _gauge("cellpipe_workers", "Processes that answer.", multiprocess_mode="livesum")
LOG_WRITTEN = _counter("cellpipe_log_written_rows", "Rows in the prediction log.")
LOG_DROPPED = _counter("cellpipe_log_dropped_rows", "Rows that it lost.")
LOG_WAITING = _gauge("cellpipe_log_waiting_rows", "Rows on their way.", multiprocess_mode="all")
SHADOW_ROWS = _counter("cellpipe_shadow_rows", "Rows that the shadow was given.", ["outcome"])
SHADOW_PROBLEM = _gauge("cellpipe_shadow_problem", "1 while the shadow cannot be loaded.")
_OF_FIELDS = [
    _counter("cellpipe_field_missing", "Missing cells.", ["version", "field"]),
    _counter("cellpipe_field_unseen", "Rare or new values.", ["version", "field"]),
    _counter("cellpipe_field_out_of_range", "Numbers far from training's.", ["version", "field"]),
]
_USUAL_MEAN = _gauge("cellpipe_score_training_mean", "The mean score in training.", ["version"])
_SHIFTED = _gauge("cellpipe_score_shifted", "1 while the mean score has shifted.", ["version"])
# These two are shown as one histogram. A `Histogram` would take one score at a time, and the same
# edges for every version.
_BUCKETS = _counter("score_buckets", "", ["version", "edge"])
_SUM = _gauge("score_sum", "", ["version"], multiprocess_mode="sum")


class Tally:
    """What one version has been sent, and the scores that it gave."""

    def __init__(
        self, version: str, fields: Sequence[str], edges: Sequence[float], usual_mean: float | None
    ) -> None:
        if usual_mean is not None:
            _USUAL_MEAN.labels(version).set(usual_mean)
        self.shifted = _SHIFTED.labels(version)
        self._edges, self._sum = np.array(edges), _SUM.labels(version)
        self._buckets = [_BUCKETS.labels(version, edge) for edge in [*self._edges, "+Inf"]]
        self._fields = [[kind.labels(version, name) for kind in _OF_FIELDS] for name in fields]

    def add_fields(self, fields: Sequence[Odd]) -> None:
        for counters, odd in zip(self._fields, fields, strict=True):
            if odd.missing or odd.unseen or odd.out_of_range:
                for counter, count in zip(counters, odd[:3], strict=True):
                    if count:
                        counter.inc(count)

    def add_scores(self, scores: np.ndarray) -> None:
        counts = np.bincount(self._edges.searchsorted(scores)).tolist()
        for bucket, count in zip(self._buckets, counts, strict=False):
            if count:
                bucket.inc(count)
        self._sum.inc(float(scores.sum()))


class Exposition:
    """What /metrics shows: this process's values, or those of all that write to the folder."""

    def text(self) -> bytes:
        return client.generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        if folder := os.environ.get(FOLDER_VARIABLE):
            _forget_ended_workers(folder)
        source = MultiProcessCollector(None, folder) if folder else _OWN
        families = {family.name: family for family in source.collect()}
        if folder:
            _count_lost_rows(*(families[f"cellpipe_log_{n}_rows"] for n in ("waiting", "dropped")))
        model = families["cellpipe_model"]
        model.samples = [sample for sample in model.samples if sample.value != UNLOADED]
        loaded = {sample.labels["version"] for sample in model.samples}
        for family in families.values():
            family.samples = [
                sample
                for sample in family.samples
                if "version" not in sample.labels
                or (sample.labels["version"] in loaded and not sample.name.endswith("_created"))
            ]
        yield _scores(families.pop("score_buckets"), families.pop("score_sum"))
        yield from families.values()


def _forget_ended_workers(folder: str) -> None:
    """Their gauges go, and their counts stay."""
    for file in Path(folder).glob("gauge_live*.db"):
        if has_ended(worker := int(file.stem.rpartition("_")[2])):
            with suppress(FileNotFoundError):  # Another worker was quicker.
                mark_process_dead(worker, folder)


def _count_lost_rows(waiting: Metric, dropped: Metric) -> None:
    """The rows that waited in a worker when it was killed count as dropped."""
    every = sum(one.value for one in waiting.samples)
    lost = sum(one.value for one in waiting.samples if has_ended(int(one.labels["pid"])))
    waiting.samples = [waiting.samples[0]._replace(labels={}, value=every - lost)]
    dropped.samples = [one._replace(value=one.value + lost) for one in dropped.samples]


def _scores(buckets: Metric, sums: Metric) -> Metric:
    histogram = HistogramMetricFamily("cellpipe_score", "The scores given.", labels=["version"])
    for total in sums.samples:
        version = total.labels["version"]
        counts = {
            s.labels["edge"]: s.value for s in buckets.samples if s.labels["version"] == version
        }
        edges = sorted(counts, key=float)
        below = np.cumsum([counts[edge] for edge in edges]).tolist()
        histogram.add_metric([version], list(zip(edges, below, strict=True)), total.value)
    return histogram
