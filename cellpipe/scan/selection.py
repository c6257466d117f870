"""Which pairs to add to the main effects, and how often other rows would add them too."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from cellpipe.scan import near_copies
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import Pair
from cellpipe.settings import ScanSettings

RESAMPLED_SHARE = 0.8
_MOST_RIVALS = 100
# Of the bar. A pair that passed it needs only this much once the better pairs are in the model.
_STILL_NEEDED = 0.5


def add_stable(model: Additive, pairs: Iterable[Pair], settings: ScanSettings) -> dict[Pair, float]:
    """Tests the pairs, and adds those that hold. Returns their stability."""
    tested = supports(model, pairs)
    distinct = _distinct(model, tested)
    tested = {pair: support for pair, support in tested.items() if distinct.issuperset(pair)}
    least = bar(tested.values(), len(tested), settings.fdr)
    shares = _stability(model, tested, least, settings.resamples)
    stable = {pair: tested[pair] for pair in shares if shares[pair] >= settings.min_stability}
    return {pair: shares[pair] for pair in add_best(model, stable, least)}


def supports(model: Additive, pairs: Iterable[Pair]) -> dict[Pair, float]:
    return {pair: model.support(pair) for pair in pairs}


def bar(tested: Collection[float], tests: int, fdr: float) -> float:
    """The support above which pairs are likelier real than not, and at most `fdr` are false.

    The share of real pairs is estimated from all the supports, and gives each pair's chance of
    being false (Efron's local false discovery rate). Of the `tests`, those not given have none.
    """
    ranked = np.sort(np.fromiter(tested, float))[::-1]
    shares = np.geomspace(0.5 / (tests + 1), 0.5, 100)[:, None]
    likelihood = np.logaddexp(np.log(shares) + ranked, np.log1p(-shares)).sum(axis=1)
    share = shares[(likelihood + (tests - len(ranked)) * np.log1p(-shares[:, 0])).argmax(), 0]
    even = np.log((1 - share) / share)
    is_false = np.exp(-np.logaddexp(0, ranked - even))
    rates = np.cumsum(is_false) / np.arange(1, len(ranked) + 1)
    return float(ranked[rates > fdr].max(initial=even))


def add_best(model: Additive, tested: Mapping[Pair, float], least: float) -> list[Pair]:
    """Pairs with more than the `least` support join the model, unless better ones explain them."""
    queue, added = [(-tested[pair], pair) for pair in _best(tested, least)], list[Pair]()
    while queue:
        _, pair = heapq.heappop(queue)
        # Support mostly falls as others are added, so the rest need no new test.
        support = model.support(pair)
        if support <= _STILL_NEEDED * least:
            continue
        if queue and support < -queue[0][0]:
            heapq.heappush(queue, (-support, pair))
        else:
            model.add(pair)
            added.append(pair)
    return added


def _best(tested: Mapping[Pair, float], least: float) -> list[Pair]:
    above = [pair for pair, support in tested.items() if support > least]
    return sorted(above, key=lambda pair: (-tested[pair], pair))[:_MOST_RIVALS]


def _distinct(model: Additive, tested: Mapping[Pair, float]) -> set[int]:
    """Of fields that are near-copies, the one whose pairs have the most support."""
    totals = np.zeros(len(model.mains))
    for pair, support in tested.items():
        totals[list(pair)] += max(support, 0)
    order = np.argsort(-totals, kind="stable").tolist()
    return set(near_copies.distinct(near_copies.matrix(model.sample), order))


def _stability(
    model: Additive, tested: Mapping[Pair, float], least: float, resamples: int
) -> dict[Pair, float]:
    """The share of resamples of the rows in which each pair is added.

    Like the split, the resamples follow from the rows and not from the run's seed.
    """
    rivals = _best(tested, _STILL_NEEDED * least)
    random, counts = np.random.default_rng(0), Counter[Pair]()
    for _ in range(resamples if rivals else 0):
        part = model.on(np.flatnonzero(random.random(len(model.margins)) < RESAMPLED_SHARE))
        counts.update(add_best(part, supports(part, rivals), least))
    return {pair: count / resamples for pair, count in counts.items()}
