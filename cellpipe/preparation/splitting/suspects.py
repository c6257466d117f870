"""The columns, and sets of columns, that may name a client. A sample of the rows shows them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellpipe.preparation.splitting.agreement import Agreement, Groups, commonest
from cellpipe.preparation.splitting.sample import MISSING, Column, Sample

CLEAR, _LIKELY = 12, 3
"""In log likelihood. Chance reaches the first about once in a million columns."""
COMMON = 0.05
"""A value with more of the rows, such as 0 or "unknown", is no client's."""
_FEWEST_VALUES = 50
_SEEDS, _FEWEST_SEED_VALUES, _LONGEST, _PAIRS = 3, 20, 6, 4000
# So many times as many rows must share a set's values as would if its columns were independent.
_LIFT = 5
_FIXED, _WORTHWHILE = 0.8, 0.02


class Suspect(NamedTuple):
    names: list[str]
    agreement: Agreement
    is_id: bool
    """Whether it is one column whose values are names, and no amounts."""
    fixes_fields: bool
    """Whether several other fields are the same in all of a value's rows."""
    is_betrayed: bool
    """Whether those fields tell its values apart too."""


class _Key(NamedTuple):
    columns: list[Column]
    values: NDArray[Any]
    groups: Groups
    agreement: Agreement


def find(sample: Sample, classes: NDArray[Any], dropped: Collection[str]) -> list[Suspect]:
    """The likeliest first. `classes` are the rows' labels, or whether their number is high."""
    search = _Search(sample, classes, dropped)
    most = len(classes) - _FEWEST_SEED_VALUES
    recurring = [one for one in sample.columns if _FEWEST_SEED_VALUES <= one.ranks.max() < most]
    singles = [(one, search.key([one], one.ranks).agreement) for one in recurring]
    singles.sort(key=lambda single: -single[1].evidence)
    clear = [one for one, agreement in singles if agreement.evidence >= _LIKELY]
    keys = [search.key([one], one.ranks) for one in clear[: 10 * _SEEDS]]
    keys += [key for one, _ in singles[:_SEEDS] for key in search.grown(one)]
    keys = [
        key
        for key in keys
        if key.agreement.evidence >= _LIKELY and len(key.groups.sizes) >= _FEWEST_VALUES
    ]
    keys.sort(key=lambda key: -search.merit(key))
    ids = [key for key in keys if search.is_id(key)]
    # Loans may each have an outcome, and one client's loans still the same.
    wider = [key for key in ids[1:] if search.joins(key, ids[0])]
    # An id of very many values may have too few pairs in the sample for their labels to show it.
    longest = sorted(recurring, key=lambda one: -one.ranks.max())[:_SEEDS]
    silent = filter(search.is_id, (search.key([one], one.ranks) for one in longest))
    chosen = [*wider[:1], *keys[:1], *ids[:1], *(k for k in silent if search.fixed_by(k)[0])]
    distinct = {tuple(one.name for one in key.columns): key for key in chosen}
    return [
        Suspect([*names], key.agreement, search.is_id(key), *search.fixed_by(key))
        for names, key in distinct.items()
    ]


class _Search:
    def __init__(self, sample: Sample, classes: NDArray[Any], dropped: Collection[str]) -> None:
        self._sample, self._classes, self._dropped = sample, classes, dropped
        self._usual = commonest(classes)
        self._chance = np.array([_chance(one.ranks) for one in sample.columns])

    def key(self, columns: list[Column], values: NDArray[Any]) -> _Key:
        rows = np.bincount(values)
        groups = Groups(values, (values != MISSING) & (rows[values] <= COMMON * len(values)))
        return _Key(columns, values, groups, groups.agreement(self._classes, self._usual))

    def grown(self, seed: Column) -> Iterator[_Key]:
        """The seed with more and more of the columns that stay constant along with it."""
        key = self.key([seed], seed.ranks)
        best, by_chance = key.agreement.within, _chance(seed.ranks)
        while len(key.columns) < _LONGEST:
            fixed, error = self._fixed(key)
            # A column that is wholly fixed would add nothing.
            sure = np.where(fixed < 1 - _WORTHWHILE, fixed - 3 * error, 0)
            if sure.max() <= 0:
                return
            at = int(np.where(sure >= 0.7 * sure.max(), self._chance, 1).argmin())
            column, by_chance = self._sample.columns[at], by_chance * self._chance[at]
            key = self.key([*key.columns, column], _joined([key.values, column.ranks]))
            twins = (key.groups.sizes * (key.groups.sizes - 1.0)).sum() / len(key.values) ** 2
            if twins >= _LIFT * by_chance and key.agreement.within > best + _WORTHWHILE:
                best = key.agreement.within
                yield key

    def merit(self, key: _Key) -> float:
        """Of keys that do about as well, the plainest is the best."""
        is_plain = self.is_id(key) and (key.columns[0].is_text or self._is_dense(key))
        plainness = 2 * self.is_id(key) + is_plain - len(key.columns)
        return key.agreement.within + _WORTHWHILE * plainness

    def is_id(self, key: _Key) -> bool:
        """An amount's neighbouring values have like labels, and an id's do not."""
        (column, *others), groups = key.columns, key.groups
        if (
            others
            or len(groups.sizes) < _FEWEST_VALUES
            or not (column.is_text or column.whole_range)
        ):
            return False
        if column.is_text or column.name in self._dropped or self._is_dense(key):
            return True
        is_usual = self._classes[groups.order] == self._usual
        rates = np.add.reduceat(is_usual, groups.starts, dtype=float) / groups.sizes
        trend = abs(np.corrcoef(rates, np.arange(len(rates)))[0, 1]) if rates.std() else 0
        return bool(trend < max(4 / np.sqrt(len(rates)), 0.08))

    def fixed_by(self, key: _Key) -> tuple[bool, bool]:
        """(whether it fixes several other fields, whether those tell its values apart)."""
        own, (fixed, error) = {*self._dropped, *(one.name for one in key.columns)}, self._fixed(key)
        paired = zip(self._sample.columns, fixed - 2 * error >= _FIXED, strict=True)
        firsts = key.groups.order[key.groups.starts]
        ranks = [one.ranks[firsts] for one, is_fixed in paired if is_fixed and one.name not in own]
        return len(ranks) > 1, len(ranks) > 1 and _joined(ranks).max() >= len(firsts) / 2

    def joins(self, wider: _Key, narrower: _Key) -> bool:
        """Whether the labels agree within `wider` even with one row for each of the other's."""
        is_used = np.zeros(len(self._classes), bool)
        is_used[narrower.groups.order[narrower.groups.starts]] = True
        found = Groups(wider.values, is_used & (wider.values != MISSING))
        within, beside, evidence = found.agreement(self._classes, self._usual)
        return evidence >= CLEAR and within - beside >= 0.5

    def _is_dense(self, key: _Key) -> bool:
        """Whether its numbers leave few gaps, as a numbering does."""
        return key.columns[0].whole_range * self._sample.share < 2 * len(key.groups.sizes)

    def _fixed(self, key: _Key) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(how far each column agrees within the key's values, from 0 to 1; its standard error)."""
        later, earlier = key.groups.pairs
        step = len(later) // _PAIRS + 1
        later, earlier, pairs = later[::step], earlier[::step], max(len(later[::step]), 1)
        same = [np.count_nonzero(c.ranks[later] == c.ranks[earlier]) for c in self._sample.columns]
        room = np.maximum(1 - self._chance, 1e-9)
        error = np.sqrt((self._chance * room + 1 / pairs) / pairs) / room
        return (np.array(same) / pairs - self._chance) / room, error


def _chance(ranks: NDArray[Any]) -> float:
    """That two rows are equal."""
    rows = np.bincount(ranks).astype(np.float64)
    return float((rows * (rows - 1)).sum() / max(len(ranks) * (len(ranks) - 1), 1))


def _joined(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The ranks of their values together, by the first column and then by the next."""
    joined = columns[0]
    for ranks in columns[1:]:
        joined = 1 + np.unique(joined.astype(np.int64) << 32 | ranks, return_inverse=True)[1]
    return joined
