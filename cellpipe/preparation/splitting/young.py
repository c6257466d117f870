"""Whether the newest rows' labels are still coming in, when no horizon says so.

Their rate then falls ever further below what the rows' fields would have it be. A real change of
the rate shows as a step to a new level, or as a trend through the whole table.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, xlogy

from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import marking
from cellpipe.preparation.splitting.agreement import commonest
from cellpipe.preparation.splitting.sample import MISSING, Column, Sample
from cellpipe.preparation.table import Chunk, Table
from cellpipe.values.cells import Mask, Numbers

_PERIODS, _FEWEST_PERIODS = 24, 5
# The newest period must show at most this share of its expected rate. At the second, no real
# change is believed.
_FALLEN, _VANISHED = 0.75, 0.15
# In deviance: what a fall must explain, and how much better a step must fit to be taken for one.
_CLEAR, _STEP_LEAD = 20, 2
_FIELDS, _BINS, _SWEEPS, _RIDGE = 24, 12, 3, 10


class Young(NamedTuple):
    start: float
    """The time of the first young row."""
    shown: float
    """The newest rows' rate, as a share of the expected one."""


class _Fall(NamedTuple):
    deviance: float
    period: int
    shown: float


def find(
    table: Table, sample: Callable[[], Sample], crowding: float, engine: Engine, folder: str
) -> Young | None:
    """The rarer classes are those that come late. So many rows are worth one as `crowding` says."""
    drawn = sample()
    times = drawn.times[is_timed := np.isfinite(drawn.times)]
    if not len(times):
        return None
    starts = np.unique(np.quantile(times, np.arange(_PERIODS) / _PERIODS, method="higher"))
    if len(moments := np.unique(times)) <= 2 * _PERIODS:
        starts = moments
    usual, period = commonest(drawn.labels), np.searchsorted(starts[1:], drawn.times, side="right")
    is_early = is_timed & (period < len(starts) * 2 / 3)
    if len(starts) < _FEWEST_PERIODS or (drawn.labels[is_early] == usual).all():
        return None
    fields = [one for one in drawn.columns if one.name not in table.dropped]
    scores = _scores(fields, drawn.labels != usual, is_early)
    sampled = np.bincount(period[is_timed])
    middles, expected = (
        np.bincount(period[is_timed], x) / sampled for x in (times, scores[is_timed])
    )
    counts = engine.map(partial(_count, starts, usual, folder), table.chunks, "reading labels")
    rows, weight, came = np.sum(counts, axis=0)
    fall = onset(came / weight * rows, expected * rows, middles, crowding)
    # The quick model falls short of a fall that the fields do explain.
    if (
        not fall
        or fall.shown > _FALLEN * min(expected[-1] / expected[: fall.period].mean(), 1) ** 0.5
    ):
        return None
    return Young(float(starts[fall.period]), fall.shown)


def onset(came: Numbers, expected: Numbers, times: Numbers, crowding: float = 1) -> _Fall | None:
    """From each period's events, those that its rows' fields would give, and its mean time."""

    def best(shape: Callable[[int], Numbers], firsts: range) -> _Fall:
        falls = []
        for first in firsts:
            shown = np.linspace(0, 1, 101)[:, None]
            means = expected * (1 - (1 - shown) * shape(first)) + 1e-9
            means *= came.sum() / means.sum(axis=1, keepdims=True)
            deviances = 2 * xlogy(came, came / means).sum(axis=1)
            falls.append(_Fall(deviances.min(), first, float(shown[deviances.argmin(), 0])))
        return min(falls)

    def ramp(first: int) -> Numbers:
        return ((times - times[first - 1]) / (times[-1] - times[first - 1])).clip(min=0)

    def step(first: int) -> Numbers:
        return (np.arange(count) >= first).astype(np.float64)

    count = len(came)
    later = count // 3 + 1
    flat = best(lambda _: np.zeros(count), range(1))
    falling, trend = best(ramp, range(later, count)), best(ramp, range(1, later))
    stepped = best(step, range(1, count - 1))
    # Rates wander by more than chance, and a client's rows make neighbouring periods alike.
    noise = max(min(falling, trend, stepped).deviance / (count - 3), 1) * min(crowding, 4)
    fall = min(falling, trend, stepped._replace(deviance=stepped.deviance + _STEP_LEAD * noise))
    ratios = came / expected
    is_unheard_of = ratios[-1] < 0.9 * ratios[: fall.period].min()
    if flat.deviance - fall.deviance < _CLEAR * noise or not is_unheard_of:
        return None
    if fall.shown <= _VANISHED:
        return fall._replace(period=max(fall.period, later))
    return fall if fall is falling and fall.shown <= _FALLEN else None


def _count(starts: Numbers, usual: float, folder: str, chunk: Chunk) -> list[np.ndarray]:
    """Each period's rows, their weight, and that of the rarer classes."""
    marks = marking.stored(folder, chunk.number)
    is_used = np.isfinite(marks["time"]) & ~np.isnan(marks["label"])
    period = np.searchsorted(starts[1:], marks["time"], side="right")
    weights = marks.get("weight", 1.0) * is_used
    amounts = is_used, weights, weights * (marks["label"] != usual)
    return [np.bincount(period, one, len(starts)) for one in amounts]


def _scores(columns: list[Column], came: Mask, is_learnt: Mask) -> Numbers:
    """Of a quick additive model of the best columns."""
    labels, rate = came[is_learnt], came[is_learnt].mean()
    margins = np.full(len(came), logit(min(rate, 0.999)))

    def effects(bins: np.ndarray, expected: Numbers) -> tuple[Numbers, float]:
        amounts = labels - expected, expected * (1 - expected)
        slope, curvature = (np.bincount(bins[is_learnt], x, bins.max() + 1) for x in amounts)
        return slope / (curvature + _RIDGE), (slope**2 / (curvature + 1)).sum() - 2 * len(slope)

    binned = [_bins(one, is_learnt) for one in columns]
    gains = [effects(bins, np.full(len(labels), rate))[1] for bins in binned]
    best = [binned[at] for at in np.argsort(gains)[::-1][:_FIELDS] if gains[at] > 0]
    for bins in best * _SWEEPS:
        margins += effects(bins, expit(margins[is_learnt]))[0].clip(-1, 1)[bins]
    return expit(margins)


def _bins(column: Column, is_learnt: Mask) -> np.ndarray:
    rows = np.bincount(column.ranks[is_learnt], minlength=column.ranks.max() + 1)
    if column.is_text:
        bins = np.argsort(np.argsort(-rows, kind="stable")).clip(max=2 * _BINS)
    else:
        bins = 1 + ((np.cumsum(rows) - rows / 2) / rows.sum() * _BINS).astype(int).clip(
            max=_BINS - 1
        )
        bins[MISSING] = 0
    return bins.astype(np.uint8)[column.ranks]
